package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// accounting is the v1 controller that measures CPU time, often mounted with cpu.
const accounting = "cpuacct"

// agentLeaf is where the agent itself lives in v2, which allows no process in a
// cgroup whose children have controllers.
const agentLeaf = "agent"

// containersUnit is the package's systemd unit for containers' cgroups, in the
// same slice as the agent's. Its one idle process is moved to idleLeaf.
const containersUnit, idleLeaf = "heddle-containers.service", "idle"

// Open prepares the parent of the containers' cgroups, under every controller
// that can be used. For each that cannot, it says why and how to fix it.
func Open(config Config) (Group, map[string]error) {
	wanted := []string{Memory, CPU}
	if config.Devices {
		wanted = append(wanted, Devices)
	}
	open, mount := openV1, cmp.Or(config.MountPath, "/sys/fs/cgroup")
	if cgroups.PathExists(filepath.Join(mount, "cgroup.controllers")) {
		open, config.MountPath = openV2, mount
	}
	parent, problems := open(config, wanted)
	if config.CPUs > 0 && parent.Has(CPU) {
		if err := parent.Set(Limits{CPUs: config.CPUs}); err != nil {
			problems[CPU] = err
		}
	}
	return parent, problems
}

// Of returns the cgroup that a process is in, if its path contains name. It is only to be measured.
func Of(pid int, name string) Group {
	paths, _ := cgroups.ParseCgroupFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	g := Group{V2: cgroups.IsCgroup2UnifiedMode(), Paths: map[string]string{}}
	for _, controller := range []string{Memory, CPU, accounting} {
		mount, path := "/sys/fs/cgroup", paths[""]
		if !g.V2 {
			mount, path = filepath.Join(mount, controller), paths[controller]
		}
		if strings.Contains(path, name) {
			g.Paths[controller] = filepath.Join(mount, path)
		}
	}
	return g
}

func openV1(config Config, wanted []string) (Group, map[string]error) {
	parent, problems := Group{Paths: map[string]string{}}, map[string]error{}
	for _, controller := range append(wanted, accounting) {
		path, err := pathV1(config, controller)
		if err == nil {
			err = makeParent(controller, path)
		}
		if err == nil {
			parent.Paths[controller] = path
		} else if controller != accounting {
			problems[controller] = err
		}
	}
	return parent, problems
}

func pathV1(config Config, controller string) (string, error) {
	mount, root, err := cgroups.FindCgroupMountpointAndRoot(config.MountPath, controller)
	if err != nil {
		folder := filepath.Join(cmp.Or(config.MountPath, "/sys/fs/cgroup"), controller)
		return "", fmt.Errorf("the %s controller is not mounted, so there is no %s; mount it with: mount -t cgroup -o %s none %s",
			controller, filepath.Join(folder, cmp.Or(config.Hierarchy, config.Name)), controller, folder)
	}
	if config.Hierarchy != "" {
		return filepath.Join(mount, config.Hierarchy), nil
	}
	own, err := cgroups.GetOwnCgroup(controller)
	if err != nil {
		return "", fmt.Errorf("finding the agent's own %s cgroup under %s: %w", controller, mount, err)
	}
	return filepath.Join(mount, strings.TrimPrefix(own, root), config.Name), nil
}

func makeParent(controller, path string) error {
	err := os.MkdirAll(path, 0o755)
	if err == nil {
		err = unix.Access(path, unix.W_OK)
	}
	if err != nil {
		return unusable(controller, path, err)
	}
	return nil
}

// unusable names the agent's own folder, and not the controller's mount point:
// that is what the operator has to create or hand over (YARN-9529).
func unusable(controller, path string, cause error) error {
	if inner := new(os.PathError); errors.As(cause, &inner) {
		cause = inner.Err
	}
	return fmt.Errorf("the %s controller cannot be used at %s: %w; run the agent as a systemd service with Delegate=yes, or as root run: mkdir -p %s && chown -R %d %s",
		controller, path, cause, path, os.Getuid(), path)
}

func openV2(config Config, wanted []string) (Group, map[string]error) {
	parent, problems := Group{V2: true, Paths: map[string]string{}}, map[string]error{}
	path, err := pathV2(config)
	for _, controller := range wanted {
		if err != nil {
			problems[controller] = unusable(controller, path, err)
		} else if err := enableV2(controller, path); err != nil {
			problems[controller] = err
		} else {
			parent.Paths[controller] = path
		}
	}
	if len(parent.Paths) > 0 && !cgroups.TestMode {
		if err := tryToJoin(path); err != nil {
			for controller := range parent.Paths {
				problems[controller] = err
			}
			clear(parent.Paths)
		}
	}
	if len(parent.Paths) == 0 && config.Hierarchy == "" {
		_ = unix.Rmdir(path)
	}
	return parent, problems
}

func pathV2(config Config) (string, error) {
	if config.Hierarchy != "" {
		return filepath.Join(config.MountPath, config.Hierarchy), nil
	}
	own, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	base := filepath.Join(config.MountPath, own[""])
	switch unit := filepath.Join(filepath.Dir(base), containersUnit); {
	case err != nil:
	case cgroups.PathExists(unit):
		base, err = unit, moveToLeaf(unit, idleLeaf)
	case filepath.Base(base) == agentLeaf:
		base = filepath.Dir(base)
	default:
		err = vacate(base)
	}
	return filepath.Join(base, config.Name), err
}

// vacate moves the agent from its cgroup into a leaf below it.
func vacate(own string) error {
	if !cgroups.PathExists(filepath.Join(own, "cgroup.type")) {
		return nil // the true root, which may hold both processes and children
	}
	pids, err := cgroups.GetPids(own)
	if err != nil {
		return err
	}
	if !slices.Equal(pids, []int{os.Getpid()}) {
		return fmt.Errorf("the agent shares its cgroup %s with other processes", own)
	}
	return moveToLeaf(own, agentLeaf)
}

func moveToLeaf(folder, name string) error {
	leaf := filepath.Join(folder, name)
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	pids, err := cgroups.GetPids(folder)
	for _, pid := range pids {
		err = errors.Join(err, cgroups.WriteFile(leaf, "cgroup.procs", strconv.Itoa(pid)))
	}
	return err
}

// tryToJoin starts a process below parent as a shim will. Being able to make a
// cgroup does not show that this works.
func tryToJoin(parent string) error {
	path, err := os.MkdirTemp(parent, "probe-")
	if err != nil {
		return fmt.Errorf("%w below %s: %w", ErrCannotJoin, parent, err)
	}
	defer os.Remove(path)
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	probe := exec.Command("/bin/sh", "-c", ":")
	probe.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	switch err := probe.Run(); {
	case err == nil:
		return nil
	case errors.Is(err, unix.EACCES):
		return fmt.Errorf("%w below %s: user %d may not write to cgroup.procs of the nearest cgroup that holds both that one and the agent's own; "+
			"unset yarn.nodemanager.linux-container-executor.cgroups.hierarchy and use the package's systemd units, or run the agent as root", ErrCannotJoin, parent, os.Getuid())
	default:
		return fmt.Errorf("%w below %s: %w; cgroup v2 needs Linux 5.7 and the clone3 call, or set heddle.agent.cgroups to off", ErrCannotJoin, parent, err)
	}
}

// enableV2 passes a controller down to path, and from path to the containers.
func enableV2(controller, path string) error {
	if err := makeParent(controller, path); err != nil {
		return err
	}
	if controller == Devices { // no controller in v2, but a BPF program
		if os.Geteuid() != 0 {
			return fmt.Errorf("device rules cannot be used at %s: in cgroup v2 only root can set them; run the agent as root", path)
		}
		return nil
	}
	above := filepath.Dir(path)
	_ = cgroups.WriteFile(above, "cgroup.subtree_control", "+"+controller) // it may be on already, and not ours to change
	if offered, _ := cgroups.ReadFile(path, "cgroup.controllers"); !slices.Contains(strings.Fields(offered), controller) {
		return fmt.Errorf("the %s controller is not offered to %s; run the agent as a systemd service with Delegate=yes, or as root run: echo +%s > %s/cgroup.subtree_control",
			controller, path, controller, above)
	}
	if err := cgroups.WriteFile(path, "cgroup.subtree_control", "+"+controller); err != nil {
		return unusable(controller, path, err)
	}
	return nil
}
