package site

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
)

const (
	executorPrefix = agentPrefix + "linux-container-executor."
	executorFile   = "container-executor.cfg"
)

// Users says whom containers run as.
type Users struct {
	Switch    bool           // as other users than the agent's own
	LocalUser string         // if set, the one user that runs them all
	Pattern   *regexp.Regexp // if set, what submitters' names must match
	Banned    []string
	MinUID    int
	Allowed   []string // system users who are exempt from MinUID
}

// Limits says how containers are held to their size.
type Limits struct {
	Cgroups   bool     // use them where they work
	Required  []string // the controllers without which the agent must not start
	Hierarchy string   // empty for a folder below the agent's own cgroup
	MountPath string
	StrictCPU bool

	Physical     bool // kill a container that exceeds its memory
	KernelMemory bool // and let the kernel do it
	Virtual      bool
	VirtualRatio float64
	Interval     time.Duration // between measurements
}

// Docker says whether and how applications may run in images.
type Docker struct {
	Allowed         bool
	ByDefault       bool   // for containers that name no runtime
	Engine          string // docker or podman; empty to look for either
	Images          []string
	DefaultImage    string
	ReadOnlyMounts  []string
	ReadWriteMounts []string
	DefaultMounts   []string
	Networks        []string
	DefaultNetwork  string
	Capabilities    []string
}

func readUsers(r *conf.Reader, kerberos bool) Users {
	const key, nonsecure = agentPrefix + "container-executor.class", executorPrefix + "nonsecure-mode."
	u := Users{Banned: []string{"yarn", "mapred", "hdfs", "bin"}, MinUID: 1000}
	switch class := r.String(key, "DefaultContainerExecutor"); class[strings.LastIndexByte(class, '.')+1:] {
	case "DefaultContainerExecutor":
		if kerberos {
			r.Warnf(key, "with Kerberos on, containers still run as the agent's own user, and can read its keytab; set this to "+
				"org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor")
		}
	case "LinuxContainerExecutor":
		u.Switch = true
	default:
		r.Errorf(key, "the Java class %s cannot run in heddle's agent; use Hadoop's Default or Linux executor, and heddle.agent.launcher", class)
	}
	limited, local := r.Bool(nonsecure+"limit-users", true), r.String(nonsecure+"local-user", "nobody")
	pattern := conf.Get(r, nonsecure+"user-pattern", regexp.MustCompile(`^[_.A-Za-z0-9][-@_.A-Za-z0-9]{0,255}?[$]?$`),
		func(text string) (*regexp.Regexp, error) { return regexp.Compile("^(?:" + text + ")$") })
	if !kerberos {
		u.Pattern = pattern
		if limited {
			u.LocalUser = local
		}
	}
	// The agent is root itself, and needs neither Hadoop's setuid program nor its group.
	r.MarkRead(executorPrefix+"path", executorPrefix+"group")
	return u
}

// readExecutorFile reads the rules about users from Hadoop's container-executor.cfg.
func (u *Users) readExecutorFile(path string) (problems conf.Problems) {
	at := conf.Property{Source: conf.Source{File: path}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return conf.Problems{at.Errorf("%v", err)}
	}
	var unread []conf.Property
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		at.Source.Line++
		line, _, _ = strings.Cut(line, "#")
		key, value, isSetting := strings.Cut(line, "=")
		at.Key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !isSetting && at.Key != "" && !strings.HasPrefix(at.Key, "[") {
			problems = append(problems, at.Errorf("this line is not KEY=VALUE"))
		}
		if value == "" {
			continue
		}
		switch strings.ToLower(at.Key) {
		case "banned.users":
			u.Banned = conf.SplitList(value)
		case "allowed.system.users":
			u.Allowed = conf.SplitList(value)
		case "min.user.id":
			if u.MinUID, err = strconv.Atoi(value); err != nil {
				problems = append(problems, at.Errorf("%q is not a whole number", value))
			}
		case executorPrefix + "group":
		default:
			unread = append(unread, at)
		}
	}
	if len(unread) > 0 {
		problems = append(problems, unread[0].Warnf("heddle reads only banned.users, allowed.system.users and min.user.id from this file, and ignores %d of its settings; "+
			"rules for Docker go in heddle.agent.docker.*", len(unread)))
	}
	return problems
}

func readLimits(r *conf.Reader) Limits {
	const key = executorPrefix + "cgroups."
	mode := r.Enum("heddle.agent.cgroups", "auto", "auto", "required", "off")
	l := Limits{
		Cgroups:      mode != "off",
		Hierarchy:    r.String(key+"hierarchy", ""),
		MountPath:    r.String(key+"mount-path", ""),
		StrictCPU:    r.Bool(key+"strict-resource-usage", false),
		Virtual:      r.Bool(agentPrefix+"vmem-check-enabled", false),
		VirtualRatio: r.Float(agentPrefix+"vmem-pmem-ratio", 2.1),
		Interval: r.Interval(agentPrefix+"container-monitor.interval-ms",
			r.Interval(agentPrefix+"resource-monitor.interval-ms", time.Second, time.Millisecond), time.Millisecond),
	}
	memory, enforced := r.Bool(agentPrefix+"resource.memory.enabled", false), r.Bool(agentPrefix+"resource.memory.enforced", true)
	l.Physical = r.Bool(agentPrefix+"pmem-check-enabled", true) || memory && enforced
	l.KernelMemory = l.Physical && enforced
	handler := r.String(executorPrefix+"resources-handler.class", "")
	cpu := r.Bool(agentPrefix+"resource.cpu.enabled", false) || strings.HasSuffix(handler, "CgroupsLCEResourcesHandler")
	// Ambari writes these keys on clusters without cgroups too, where Hadoop ignores them.
	plain := strings.HasSuffix(r.String(agentPrefix+"container-executor.class", ""), "DefaultContainerExecutor")
	if mode != "required" && !memory && (plain || !cpu && strings.HasSuffix(handler, "DefaultLCEResourcesHandler")) {
		l.Hierarchy, l.MountPath, l.StrictCPU, cpu = "", "", false, false
	}
	if memory || mode == "required" {
		l.Required = append(l.Required, "memory")
	}
	if cpu || l.StrictCPU || mode == "required" {
		l.Required = append(l.Required, "cpu")
	}
	if !l.Cgroups && len(l.Required) > 0 {
		r.Errorf("heddle.agent.cgroups", "is off, but other keys ask for the %s controller", strings.Join(l.Required, " and "))
	}
	if r.Bool(key+"mount", false) {
		r.Warnf(key+"mount", "heddle's agent mounts nothing; the controllers must be mounted already")
	}
	if l.VirtualRatio < 1 {
		r.Errorf(agentPrefix+"vmem-pmem-ratio", "must be at least 1")
	}
	return l
}

func readDocker(r *conf.Reader) Docker {
	const runtime, own = agentPrefix + "runtime.linux.", "heddle.agent.docker."
	d := Docker{
		ByDefault:       r.Enum(runtime+"type", "default", "default", "docker") == "docker",
		Engine:          r.String(own+"engine", ""),
		Images:          r.Strings(own + "allowed-images"),
		ReadOnlyMounts:  r.Strings(own + "allowed-ro-mounts"),
		ReadWriteMounts: r.Strings(own + "allowed-rw-mounts"),
		DefaultImage:    r.String(runtime+"docker.image-name", ""),
		Networks:        r.Strings(runtime+"docker.allowed-container-networks", "host", "none", "bridge"),
		DefaultNetwork:  cmp.Or(r.String(runtime+"docker.default-container-network", ""), "host"),
		Capabilities: slices.DeleteFunc(r.Strings(runtime+"docker.capabilities"),
			func(name string) bool { return strings.EqualFold(name, "none") }),
	}
	for _, mode := range []string{"ro", "rw"} {
		for _, mount := range r.Strings(runtime + "docker.default-" + mode + "-mounts") {
			d.DefaultMounts = append(d.DefaultMounts, mount+":"+mode)
		}
	}
	for _, name := range r.Strings(runtime + "allowed-runtimes") {
		if strings.EqualFold(name, "docker") {
			d.Allowed = true
		} else if !strings.EqualFold(name, "default") {
			r.Warnf(runtime+"allowed-runtimes", "heddle's agent has no %s runtime; containers that ask for it will fail", name)
		}
	}
	if d.Allowed && len(d.Images) == 0 {
		r.Warnf(runtime+"allowed-runtimes", "allows docker, but no image is allowed; list them in %sallowed-images", own)
	}
	return d
}
