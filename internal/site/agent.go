package site

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth"
	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

const agentPrefix = "yarn.nodemanager."

// Keys that an agent's messages refer to.
const (
	AgentAddressKey = agentPrefix + "address"
	ShufflePortKey  = "mapreduce.shuffle.port"
	GPUDevicesKey   = agentPrefix + "resource-plugins.gpu.allowed-gpu-devices"
)

// Agent holds the settings of one agent.
type Agent struct {
	// Site is what the settings were read from.
	Site *Site

	Address       string // for the container-management protocol; port 0 picks one, and keeps it
	WebAddress    string
	WebAddressKey string
	BindHost      string
	AllowedHosts  []string
	Shuffle       []string // the names under which MapReduce's shuffle is served; none if it is off
	ShufflePort   int
	ShuffleTLS    bool
	Java          JavaServices

	StateDir  string
	LocalDirs []string
	LogDirs   []string

	// Size is what the node offers. A zero for memory or vcores is filled in from Hardware.
	Size            resource.Vector
	Hardware        Hardware
	Simulated       bool // Size is made up, GPUs included
	Partition       string
	PartitionScript Script // if it has a path, it names the partition
	GPUs            GPUs

	Recover       bool          // containers outlive a crash of the agent
	Supervised    bool          // and a SIGTERM too
	KillDelay     time.Duration // between SIGTERM and SIGKILL
	DeleteDelay   time.Duration // before a finished container's folder goes
	EnvWhitelist  []string
	AdminEnv      [][2]string // name and value
	Home          string      // the value of HOME
	KeepScript    bool
	Launcher      string // an operator's executable; empty for the process launcher
	Docker        Docker
	Users         Users
	Limits        Limits
	Cache         Cache
	Logs          Logs
	Disks         Disks
	HealthScripts []Script
	Viewers       Viewers
}

// Viewers says who may see an application's containers and logs on a node,
// besides its owner and those on its own list.
type Viewers struct {
	Restricted bool // yarn.acl.enable; without it, everybody may
	Admins     auth.ACL
	Groups     auth.GroupOptions
}

// Cache bounds the localized resources.
type Cache struct {
	TargetBytes, MaxResourceBytes int64
	Downloads                     int
}

// Agent reads the settings of this machine's agent.
func (s *Site) Agent() (Agent, conf.Problems) {
	a, problems := section(s, readAgent)
	if a.Users.Switch {
		problems = append(problems, a.Users.readExecutorFile(filepath.Join(s.ConfDir, executorFile))...)
	}
	// Operators keep the shuffle's keys in MapReduce's own file too.
	if path := filepath.Join(s.ConfDir, "mapred-site.xml"); len(a.Shuffle) > 0 && exists(path) {
		c, found := conf.Load(path)
		r := conf.NewReader(c)
		a.readShuffle(r, a.ShufflePort)
		problems = slices.Concat(problems, found, r.Problems())
	}
	return a, problems
}

func readAgent(s *Site, r *conf.Reader) Agent {
	a := Agent{Site: s}
	a.readAddresses(r)
	a.readFolders(r)
	a.readSize(r)
	a.readPartition(r)
	a.readServices(r)
	a.readLaunch(r)
	a.readStorage(r)
	a.Docker = readDocker(r)
	a.Users = readUsers(r, s.kerberos)
	a.Limits = readLimits(r)
	a.Disks = readDisks(r, s.Builtin())
	a.HealthScripts = readHealthScripts(r)
	a.Viewers = Viewers{Restricted: r.Bool("yarn.acl.enable", false), Admins: auth.ACL{All: true}, Groups: auth.ReadGroupOptions(r)}
	if admins, set := r.Untrimmed("yarn.admin.acl"); set {
		a.Viewers.Admins = auth.ParseACL(admins.Value)
	}
	return a
}

// Simulating returns the settings of one of several agents in a process, which
// has folders and ports of its own and claims to be of the group's size.
func (a Agent) Simulating(name string, group NodeGroup) Agent {
	below := func(dirs []string) (own []string) {
		for _, dir := range dirs {
			own = append(own, filepath.Join(dir, name))
		}
		return own
	}
	anyPort := func(address string) string {
		host, _, _ := net.SplitHostPort(address)
		return net.JoinHostPort(host, "0")
	}
	a.StateDir, a.LocalDirs, a.LogDirs = filepath.Join(a.StateDir, name), below(a.LocalDirs), below(a.LogDirs)
	a.Address, a.WebAddress, a.ShufflePort = anyPort(a.Address), anyPort(a.WebAddress), 0
	a.Size, a.Partition, a.PartitionScript, a.Simulated = group.Size, group.Partition, Script{}, true
	a.Limits.Hierarchy = ""
	a.Java.Services = nil // their ports cannot be shared
	return a
}

func (a *Agent) readAddresses(r *conf.Reader) {
	// An agent on loopback would be of no use to a manager on another machine.
	host := loopback
	if manager, _, _ := net.SplitHostPort(a.Site.Managers[0].Tracker); manager != "localhost" && !net.ParseIP(manager).IsLoopback() {
		host = "0.0.0.0"
	}
	host = r.String(agentPrefix+"hostname", host)
	a.BindHost = r.String(agentPrefix+"bind-host", "")
	a.Address = ReadAddress(r, AgentAddressKey, host, 0)
	if !r.Has(agentPrefix + "hostname") {
		host, _, _ = net.SplitHostPort(a.Address)
	}
	a.WebAddressKey = agentPrefix + "webapp.address"
	a.WebAddress = ReadAddress(r, a.WebAddressKey, host, 8042)
	if secure := ReadAddress(r, agentPrefix+"webapp.https.address", host, 8044); a.Site.HTTPS {
		a.WebAddressKey, a.WebAddress = agentPrefix+"webapp.https.address", secure
	}
	a.AllowedHosts = r.Strings("heddle.http.allowed-hosts")
}

func (a *Agent) readFolders(r *conf.Reader) {
	own := filepath.Join(a.Site.DataDir, "agent")
	a.LocalDirs = readFolders(r, agentPrefix+"local-dirs", filepath.Join(own, "local"))
	a.LogDirs = readFolders(r, agentPrefix+"log-dirs", filepath.Join(own, "logs"))
	// Hadoop's own state may lie in the same folder, and is left alone.
	a.StateDir = filepath.Join(readFolders(r, agentPrefix+"recovery.dir", own)[0], "state")
	a.Recover = r.Bool(agentPrefix+"recovery.enabled", true)
	a.Supervised = r.Bool(agentPrefix+"recovery.supervised", true) && a.Recover
}

func readFolders(r *conf.Reader, key, fallback string) []string {
	var folders []string
	seen := map[string]bool{}
	for _, text := range r.Strings(key) {
		folder := filepath.Clean(strings.TrimPrefix(text, "file:"))
		switch {
		case !filepath.IsAbs(folder):
			r.Errorf(key, "%q is not an absolute path on this machine", text)
		case !seen[folder]:
			seen[folder] = true
			folders = append(folders, folder)
		}
	}
	if len(folders) == 0 {
		return []string{fallback}
	}
	return folders
}

func (a *Agent) readPartition(r *conf.Reader) {
	const key = agentPrefix + "node-labels.provider"
	a.Partition = r.String(key+".configured-node-partition", "")
	if a.Partition != "" && !partitionName.MatchString(a.Partition) {
		r.Errorf(key+".configured-node-partition", "%q is not a partition name: use letters, digits, '-' and '_'", a.Partition)
	}
	script := Script{
		Path:     r.String(key+".script.path", ""),
		Args:     strings.Fields(r.String(key+".script.opts", "")),
		Interval: r.Duration(key+".fetch-interval-ms", 10*time.Minute, time.Millisecond),
		Timeout:  r.Interval(key+".fetch-timeout-ms", 20*time.Minute, time.Millisecond),
	}
	switch provider := r.String(key, "config"); strings.ToLower(provider) {
	case "config":
	case "script":
		if a.Partition, a.PartitionScript = "", script; script.Path == "" {
			r.Errorf(key, "is script, so %s.script.path must be set", key)
		}
	default:
		r.Warnf(key, "the Java class %s cannot run in heddle's agent; use config or script", provider)
	}
}

func (a *Agent) readLaunch(r *conf.Reader) {
	a.KillDelay = r.Duration(agentPrefix+"sleep-delay-before-sigkill.ms", 250*time.Millisecond, time.Millisecond)
	a.DeleteDelay = r.Duration(agentPrefix+"delete.debug-delay-sec", 0, time.Second)
	a.KeepScript = r.Bool(agentPrefix+"log-container-debug-info.enabled", true)
	a.EnvWhitelist = r.Strings(agentPrefix+"env-whitelist", "JAVA_HOME", "HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_CONF_DIR",
		"CLASSPATH_PREPEND_DISTCACHE", "HADOOP_YARN_HOME", "HADOOP_HOME", "PATH", "LANG", "TZ")
	a.AdminEnv = readAdminEnv(r)
	a.Home = r.String(agentPrefix+"user-home-dir", "/home/")
	a.Launcher = conf.Get(r, "heddle.agent.launcher", "", func(text string) (string, error) {
		if strings.EqualFold(text, "process") {
			return "", nil
		}
		if !filepath.IsAbs(text) {
			return "", fmt.Errorf("%q is neither process nor the absolute path of a launcher", text)
		}
		return text, nil
	})
}

// readAdminEnv reads NAME=VALUE pairs from a list, and from a key for each name.
func readAdminEnv(r *conf.Reader) (pairs [][2]string) {
	const key = agentPrefix + "admin-env"
	for _, item := range r.Strings(key, "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX") {
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			r.Warnf(key, "%q is not NAME=VALUE, and is left out; for a value with commas, set %s.NAME", item, key)
		} else if name = strings.TrimSpace(name); !r.Has(key + "." + name) {
			pairs = append(pairs, [2]string{name, strings.TrimSpace(value)})
		}
	}
	for _, own := range r.Keys(key + ".") {
		pairs = append(pairs, [2]string{strings.TrimPrefix(own, key+"."), r.String(own, "")})
	}
	return pairs
}

func (a *Agent) readStorage(r *conf.Reader) {
	a.Cache = Cache{
		TargetBytes:      r.Int64In(agentPrefix+"localizer.cache.target-size-mb", 10240, 0, resource.MaxAmount) << 20,
		MaxResourceBytes: r.Int64In("heddle.agent.max-resource-size-mb", 102400, 1, resource.MaxAmount) << 20,
		Downloads:        r.IntIn(agentPrefix+"localizer.fetch.thread-count", 4, 1, 1024),
	}
	a.Logs = readLogs(a.Site, r)
}
