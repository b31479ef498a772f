package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

func newImport(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "import URL --conf FOLDER",
		Short: "Copy a Hadoop ResourceManager's live policy and partitions into a conf folder",
		Long: `Read a running Hadoop ResourceManager, whose live policy and labels are often in
its stores rather than its files, and write into the folder that --conf names:

  capacity-scheduler.xml   the live policy
  partitions.xml           its labels, and the nodes that have each
  yarn-site.xml            its settings, unless the folder has this file
  resource-types.xml       its resource types, unless the folder has this file

A file that is replaced is kept beside the new one. The ResourceManager is only
read; with ACLs on, that takes an administrator.`,
		Example: "  cp -r /etc/hadoop/conf heddle-conf\n  heddle import http://rm.example.com:8088 --conf heddle-conf",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("conf") || g.ConfDir == "" {
				return usagef("name the folder to write with --conf; import never writes to $HADOOP_CONF_DIR unasked")
			}
			server, err := serverURL(args[0])
			if err != nil {
				return err
			}
			dir := g.ConfDir
			if !fileExists(dir) {
				g.ConfDir = site.DefaultConfDir() // for the way to log in
			}
			return g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
				hadoop, err := c.ReadHadoop(cmd.Context(), server)
				if err != nil {
					return err
				}
				return writeImport(cmd, dir, server, hadoop)
			})(cmd, args)
		},
	}
}

// serverURL accepts host:port, or the address of any page of Hadoop's UI.
func serverURL(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", usagef("%q is not the address of a ResourceManager's web UI, such as http://rm.example.com:8088", text)
	}
	prefix, _, _ := strings.Cut(u.Path, "/ws/v1")
	prefix, _, _ = strings.Cut(prefix+"/", "/cluster/")
	return u.Scheme + "://" + u.Host + strings.TrimRight(prefix, "/"), nil
}

func writeImport(cmd *cobra.Command, dir, server string, hadoop client.Hadoop) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	types := hadoop.Settings.Clone()
	types.DeleteFunc(func(p conf.Property) bool { return !strings.HasPrefix(p.Key, "yarn.resource-types") })
	hadoop.Settings.DeleteFunc(func(p conf.Property) bool { return strings.HasPrefix(p.Key, "yarn.resource-types") })
	partitions := site.PartitionKeys(hadoop.Partitions)
	partitions.Set(site.ImportedKey, server)
	for _, file := range []struct {
		name    string
		content *conf.Config
		replace bool
	}{
		{"yarn-site.xml", hadoop.Settings, false},
		{"resource-types.xml", types, false},
		{site.PartitionsFile, partitions, true},
		{site.PolicyFile, cmp.Or(hadoop.Policy, conf.New()), hadoop.Policy != nil},
	} {
		path := filepath.Join(dir, file.name)
		if exists := fileExists(path); exists && file.replace || !exists && file.content.Len() > 0 {
			if err := writeKeepingOld(cmd, path, file.content.XML()); err != nil {
				return err
			}
		}
	}
	policyPath := filepath.Join(dir, site.PolicyFile)
	switch {
	case hadoop.Policy == nil && !fileExists(policyPath):
		return fmt.Errorf("this ResourceManager reads its policy from its own %s, and does not serve it: copy that file into %s",
			site.PolicyFile, dir)
	case hadoop.Policy == nil:
		cmd.PrintErrf("Kept %s: this ResourceManager reads its policy from that file.\n", policyPath)
	}
	cmd.PrintErrf("Next: heddle check --conf %s %s\n", dir, policyPath)
	return nil
}

// writeKeepingOld moves different content aside, under a name not yet taken.
func writeKeepingOld(cmd *cobra.Command, path string, content []byte) error {
	old, err := os.ReadFile(path)
	note := ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case bytes.Equal(old, content):
		cmd.PrintErrf("%s is up to date.\n", path)
		return nil
	default:
		kept := path + ".before-import"
		for n := 2; fileExists(kept); n++ {
			kept = fmt.Sprintf("%s.before-import-%d", path, n)
		}
		if err := os.WriteFile(kept, old, 0o600); err != nil {
			return err
		}
		note = "; the old one is " + filepath.Base(kept)
	}
	return done(cmd, replaceFile(path, 0o644, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}), "Wrote %s%s.", path, note)
}
