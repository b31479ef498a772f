package node

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"heddle/internal/agent/account"
	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/launch"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// prepareMachine checks that the machine can do what the settings ask for.
func (n *Node) prepareMachine() (err error) {
	n.users = account.Rules(n.Settings.Users)
	if n.users.Switch && os.Geteuid() != 0 {
		return errors.New("yarn.nodemanager.container-executor.class asks for containers to run as other users, so the agent must run as root")
	}
	if !n.users.Switch && os.Geteuid() == 0 && !n.Settings.Site.Builtin() && !n.Settings.Simulated {
		n.Log.Warn("every container will run as root; start the agent as another user, or set yarn.nodemanager.container-executor.class to keep users apart")
	}
	if err := CheckPrograms(n.Settings); err != nil {
		return err
	}
	if n.binary, err = os.Executable(); err != nil {
		return err
	}
	n.inheritEnvironment()
	if err := n.findEngine(); err != nil {
		return err
	}
	return n.openCgroups()
}

func (n *Node) inheritEnvironment() {
	for _, name := range n.Settings.EnvWhitelist {
		value, set := os.LookupEnv(name)
		if dir := n.Settings.Site.ConfDir; name == "HADOOP_CONF_DIR" && dir != "" {
			value, _ = filepath.Abs(dir)
			set = true
		}
		if set {
			n.inherited = append(n.inherited, launch.Variable{Name: name, Value: value})
		}
	}
}

func (n *Node) findEngine() (err error) {
	d := n.Settings.Docker
	if !d.Allowed {
		return nil
	}
	n.engine = launch.Engine{
		Images: d.Images, DefaultImage: d.DefaultImage, Networks: d.Networks, DefaultNetwork: d.DefaultNetwork, Capabilities: d.Capabilities,
		ReadOnlyMounts: d.ReadOnlyMounts, ReadWriteMounts: d.ReadWriteMounts, DefaultMounts: d.DefaultMounts, CPUsPerVCore: n.cpusPerVCore(),
		LimitMemory: n.Settings.Limits.Physical,
	}
	if n.engine.Path, err = lookUpEngine(d); n.engine.Path == "" {
		return err
	}
	// Only a warning, since other containers can run, and Docker's daemon may yet start.
	if err := n.engine.Check(context.Background(), n.GPUs); err != nil {
		n.Log.Warn("the container engine needs attention", "reason", err)
	}
	return nil
}

// CheckPrograms looks for the launcher and the engine that the settings need.
func CheckPrograms(settings site.Agent) error {
	_, err := lookUpEngine(settings.Docker)
	if path := settings.Launcher; path != "" {
		if _, missing := exec.LookPath(path); missing != nil {
			return errors.Join(err, fmt.Errorf("heddle.agent.launcher: %w", missing))
		}
	}
	return err
}

// lookUpEngine does without one where no image could run anyway: Ambari allows docker on every cluster.
func lookUpEngine(d site.Docker) (path string, err error) {
	if d.Engine != "" {
		path, err = exec.LookPath(d.Engine)
	} else if path, err = exec.LookPath("docker"); err != nil {
		path, err = exec.LookPath("podman")
	}
	if err != nil && d.Allowed && (len(d.Images) > 0 || d.ByDefault || d.Engine != "") {
		return "", fmt.Errorf("yarn.nodemanager.runtime.linux.allowed-runtimes: allows docker, but there is no engine; install Docker or Podman, or set heddle.agent.docker.engine: %w", err)
	}
	return path, nil
}

// cpusPerVCore is 0 unless CPU limits are strict.
func (n *Node) cpusPerVCore() float64 {
	if !n.Settings.Limits.StrictCPU {
		return 0
	}
	return n.CPUs / float64(n.Settings.Size[resource.VCores])
}

// cgroupWarning is given once, however many agents the process has.
var cgroupWarning sync.Once

func (n *Node) openCgroups() error {
	limits := n.Settings.Limits
	if !limits.Cgroups {
		return nil
	}
	config := cgroup.Config{
		Hierarchy: limits.Hierarchy, MountPath: limits.MountPath, Devices: len(n.GPUs) > 0 && !n.Settings.Simulated,
		// Agents that share a cgroup differ in their state folders.
		Name: fmt.Sprintf("heddle-%.6x", sha256.Sum256([]byte(n.Settings.StateDir))),
	}
	if n.Settings.Hardware.CPUPercent < 100 {
		config.CPUs = n.CPUs
	}
	var problems map[string]error
	n.cgroups, problems = cgroup.Open(config)
	for _, controller := range slices.Sorted(maps.Keys(problems)) {
		if err := problems[controller]; slices.Contains(limits.Required, controller) || limits.Hierarchy != "" && errors.Is(err, cgroup.ErrCannotJoin) {
			n.cgroups.RemoveIfEmpty()
			return fmt.Errorf("the settings ask for cgroups, but %w", err)
		}
	}
	if controllers := slices.Sorted(maps.Keys(problems)); len(controllers) > 0 {
		cgroupWarning.Do(func() {
			n.Log.Warn("running without cgroups for "+strings.Join(controllers, ", ")+"; the agent watches processes to enforce memory and to clean up",
				"reason", problems[controllers[len(controllers)-1]])
		})
	}
	return nil
}

func (n *Node) limitsFor(g Grant) cgroup.Limits {
	vcores := max(g.Size[resource.VCoresName], 1)
	limits := cgroup.Limits{VCores: vcores, CPUs: n.cpusPerVCore() * float64(vcores)}
	if n.Settings.Limits.KernelMemory {
		limits.MemoryBytes = g.memoryBytes()
	}
	return limits
}
