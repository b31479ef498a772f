// Package site turns a folder of Hadoop's files into typed settings.
//
// [Load] reads what every command needs: resource types and the managers'
// addresses. The settings of each part (manager, agent, security) are read on
// demand, so that a mistake in one does not stop a program that has no use for it.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// PolicyFile is the name of the file that holds the queues.
const PolicyFile = "capacity-scheduler.xml"

// files are layered in this order; each may be missing.
var files = []string{"core-site.xml", "yarn-site.xml", "resource-types.xml", "node-resources.xml", PartitionsFile}

// Options are what the command line says about a site.
type Options struct {
	// ConfDir holds Hadoop's files. Empty selects the built-in settings for one machine.
	ConfDir string
	// DataDir holds state and logs. Empty selects the user's XDG state folder.
	DataDir string
	// TrustNetwork allows listening beyond loopback without Kerberos.
	TrustNetwork bool
	// Nodes are --nodes specifications; see [ParseNodes].
	Nodes []string
	// LargestMB, unless it is 0, bounds a container under the built-in settings.
	LargestMB int64
}

// Site is a loaded configuration folder.
type Site struct {
	Options
	// Config holds the properties of every file but the policy's.
	Config *conf.Config
	// Warnings arose while loading.
	Warnings conf.Problems
	// Types are the cluster's resource types, with any that Options.Nodes names.
	Types resource.Types
	// Groups are the parsed Options.Nodes.
	Groups []NodeGroup
	// Managers has one entry, or under high availability one for each manager.
	Managers []ManagerAddresses
	// HA is yarn.resourcemanager.ha.enabled.
	HA bool
	// HTTPS says that the HTTP servers use TLS.
	HTTPS bool

	selfID   string
	bindHost string
	kerberos bool
}

// DefaultConfDir returns the folder that the environment names, if any.
func DefaultConfDir() string {
	return cmp.Or(os.Getenv("HADOOP_CONF_DIR"), os.Getenv("YARN_CONF_DIR"))
}

// Load reads a site. An error about the files is a [conf.Problems].
func Load(options Options) (*Site, error) {
	s := &Site{Options: options}
	var err error
	if s.DataDir, err = dataDir(options.DataDir); err != nil {
		return nil, err
	}
	problems, err := s.readFiles()
	if err != nil {
		return nil, err
	}
	s.Config.Variables = s.variable
	r := conf.NewReader(s.Config)
	s.readCore(r)
	problems = append(problems, r.Problems()...).Sorted()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	s.Warnings = problems
	if s.Groups, s.Types, err = ParseNodes(options.Nodes, s.Types); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload reads the same folder again, into a new Site.
func (s *Site) Reload() (*Site, error) { return Load(s.Options) }

// Builtin reports whether s holds the built-in settings for one machine.
func (s *Site) Builtin() bool { return s.ConfDir == "" }

func (s *Site) readFiles() (conf.Problems, error) {
	if s.Builtin() {
		s.Config = builtinSettings(s.LargestMB)
		return nil, nil
	}
	if info, err := os.Stat(s.ConfDir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder that can be read; --conf (or $HADOOP_CONF_DIR) names the folder that holds yarn-site.xml",
			s.ConfDir)
	}
	s.Config = conf.New()
	var problems conf.Problems
	for _, name := range files {
		if path := filepath.Join(s.ConfDir, name); exists(path) {
			c, found := conf.Load(path)
			problems = append(append(problems, found...), s.Config.Merge(c)...)
		}
	}
	return problems, nil
}

func (s *Site) readCore(r *conf.Reader) {
	s.kerberos = r.Enum("hadoop.security.authentication", "simple", "simple", "kerberos") == "kerberos"
	s.Types = readTypes(r)
	s.readAddresses(r)
}

// variable adds the defaults of Hadoop's that site files commonly refer to.
func (s *Site) variable(name string) (string, bool) {
	if _, set := s.Config.Lookup(name); !set {
		switch name {
		case "yarn.resourcemanager.hostname", "yarn.nodemanager.hostname":
			return loopback, true
		case "hadoop.tmp.dir":
			return "/tmp/hadoop-${user.name}", true
		case "yarn.log.dir", "hadoop.log.dir":
			return cmp.Or(os.Getenv("HADOOP_LOG_DIR"), s.DataDir), true
		}
	}
	// Ambari's files refer to system properties such as hdp.version.
	for option := range strings.FieldsSeq(os.Getenv("HADOOP_OPTS")) {
		if value, found := strings.CutPrefix(option, "-D"+name+"="); found {
			return value, true
		}
	}
	return conf.ProcessVariables(name)
}

// section reads the settings of one part.
func section[T any](s *Site, read func(*Site, *conf.Reader) T) (T, conf.Problems) {
	r := conf.NewReader(s.Config)
	settings := read(s, r)
	return settings, r.Problems().Sorted()
}

// exists is true of a broken link too, which reading will then report.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func dataDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "heddle"), nil
	}
	// Without a home there is no default; only a daemon needs one.
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "heddle"), nil
	}
	return "", nil
}
