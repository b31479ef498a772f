package cli

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/daemon"
	"heddle/internal/resource"
	"heddle/internal/site"
	"heddle/internal/version"
)

func newUp(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a whole cluster on this machine",
		Long: `Run a manager and an agent in one process, until Ctrl-C, which also kills the
applications that have started. It needs no configuration; with --conf it runs yours.

With --nodes, agents simulate nodes of the sizes given, so that a policy can be tried on
one machine. The partitions and resource types named need no other declaration.`,
		Example: `  heddle up
  heddle up --nodes '4x memory=64Gi,vcores=16' --nodes '2x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu'`,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			_, _, err := site.ParseNodes(g.Nodes, resource.Basic())
			return err
		}),
	}
	cmd.Flags().StringArrayVar(&g.Nodes, "nodes", nil, "simulate these nodes: `'COUNTx memory=M,vcores=N[,TYPE=N][,partition=P]'`")
	return serving(g, cmd, slog.LevelWarn, func(s *site.Site, logs daemon.Logs) error {
		if g.DataDir == "" && s.DataDir != "" && g.Nodes != nil {
			// Each simulated cluster keeps its own partitions and edits, apart from the real one's.
			sum := sha256.Sum256([]byte(strings.Join(g.Nodes, "\n")))
			s.DataDir = filepath.Join(s.DataDir, fmt.Sprintf("pretended-%x", sum[:4]))
		}
		ctx, stop := untilHangUp(cmd.Context())
		defer stop()
		return daemon.Up(ctx, s, logs, func(c daemon.Cluster) { greet(cmd.OutOrStdout(), s, c) })
	})
}

func greet(w io.Writer, s *site.Site, c daemon.Cluster) {
	run := invocation() + " run"
	if !s.Builtin() && s.ConfDir != site.DefaultConfDir() || c.OwnPorts {
		run += " --conf " + shellWord(c.ConfDir)
	}
	fmt.Fprintf(w, `heddle %s is up: %s with %s.

  Web UI          %s
  Run a command   %s -- echo hello
  Run Spark       HADOOP_CONF_DIR=%s spark-submit --master yarn ...

Ctrl-C stops it.
`, version.Number, count(c.Nodes, "node"), c.Total, c.URL, run, shellWord(c.ConfDir))
}

// invocation is how the user started this program.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/heddle"
	}
	return shellWord(os.Args[0])
}

// shellWord quotes text if a shell would not take it as it is.
func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
