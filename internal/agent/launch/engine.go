package launch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/resource"
)

// The variables with which an application asks for an image.
const (
	RuntimeVariable = "YARN_CONTAINER_RUNTIME_TYPE"
	enginePrefix    = "YARN_CONTAINER_RUNTIME_DOCKER_"
	imageVariable   = enginePrefix + "IMAGE"
	mountsVariable  = enginePrefix + "MOUNTS"
	networkVariable = enginePrefix + "CONTAINER_NETWORK"
)

// Engine runs a container inside an image, with Docker or Podman.
type Engine struct {
	Path            string   // of the docker or podman command
	Images          []string // patterns of the images allowed; "*" matches anything
	DefaultImage    string
	ReadOnlyMounts  []string // folders at or below which applications may mount
	ReadWriteMounts []string
	DefaultMounts   []string // source:destination:mode, for every container
	Networks        []string
	DefaultNetwork  string
	Capabilities    []string
	CPUsPerVCore    float64 // above 0 for a strict limit
	LimitMemory     bool
}

// Command implements Launcher. The engine's client runs as the agent's user.
func (e Engine) Command(c *Container) (shim.Command, error) {
	if err := checkEngineVariables(c.Env); err != nil {
		return shim.Command{}, err
	}
	image, err := e.image(c)
	if err != nil {
		return shim.Command{}, err
	}
	network := cmp.Or(c.Env[networkVariable], e.DefaultNetwork)
	if !slices.Contains(e.Networks, network) {
		return shim.Command{}, fmt.Errorf("the network %q is not in yarn.nodemanager.runtime.linux.docker.allowed-container-networks (%s)", network, strings.Join(e.Networks, ", "))
	}
	mounts, err := e.mounts(c)
	if err != nil {
		return shim.Command{}, err
	}
	found, err := e.identify(context.Background())
	if err != nil {
		return shim.Command{}, err
	}
	if len(c.GPUs) > 0 && found.noGPUs != nil {
		return shim.Command{}, found.noGPUs
	}
	args := slices.Concat(
		[]string{e.Path, "run", "--name=" + c.ID, "--workdir=" + c.WorkDir, "--network=" + network, "--log-driver=none", "--entrypoint=bash"},
		e.identity(c, found.podman), e.limits(c, found.podman), mounts, []string{image, c.script()})
	return shim.Command{Args: args, Dir: "/", Env: os.Environ()}, nil
}

// checkEngineVariables refuses what Hadoop would act on and heddle does not.
func checkEngineVariables(env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		known := name == imageVariable || name == mountsVariable || name == networkVariable
		if strings.HasPrefix(name, enginePrefix) && !known && env[name] != "" && !strings.EqualFold(env[name], "false") {
			return fmt.Errorf("%s is not supported by heddle's agent; leave it unset", name)
		}
	}
	return nil
}

var imageName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_./:@-]*$`)

func (e Engine) image(c *Container) (string, error) {
	image := cmp.Or(c.Env[imageVariable], e.DefaultImage)
	if !imageName.MatchString(image) || strings.Contains(image, "..") {
		return "", fmt.Errorf("%s must name an image, but is %q", imageVariable, image)
	}
	for _, pattern := range e.Images {
		expression := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
		if regexp.MustCompile(expression).MatchString(image) {
			return image, nil
		}
	}
	return "", fmt.Errorf("the image %q is not in heddle.agent.docker.allowed-images (%s)", image, strings.Join(e.Images, ", "))
}

func (e Engine) identity(c *Container, podman bool) []string {
	args := []string{"--security-opt=no-new-privileges", "--cap-drop=ALL"}
	for _, capability := range e.Capabilities {
		args = append(args, "--cap-add="+capability)
	}
	if c.Account == nil {
		if podman && os.Getuid() != 0 {
			args = append(args, "--userns=keep-id")
		}
		return append(args, fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()))
	}
	for _, group := range c.Account.Groups {
		args = append(args, fmt.Sprintf("--group-add=%d", group))
	}
	return append(args, fmt.Sprintf("--user=%d:%d", c.Account.UID, c.Account.GID))
}

// Podman starts the container below itself, so it can stay in the agent's cgroup
// for it. Docker's daemon does not, and has to be told the limits.
func (e Engine) limits(c *Container, podman bool) []string {
	var devices []string
	for _, device := range c.GPUs {
		devices = append(devices, device.ID())
	}
	if podman {
		args := append(ownLimits(), "--cgroups=disabled")
		for _, id := range devices {
			args = append(args, "--device=nvidia.com/gpu="+id)
		}
		return args
	}
	if len(devices) == 0 { // CUDA's images ask for every device
		return append(e.size(c.Resources), "--env=NVIDIA_VISIBLE_DEVICES=void")
	}
	args := append(e.size(c.Resources), `--gpus="device=`+strings.Join(devices, ",")+`"`) // Docker reads this value as CSV
	// NVIDIA's hook allows the devices without telling Docker, which takes away what it
	// does not know of whenever it or systemd writes the container's rules again.
	for _, file := range gpu.Files(c.GPUs) {
		args = append(args, "--device="+file)
	}
	return args
}

// ownLimits holds a container within the agent's own ulimits. Left alone, Podman
// would try to raise them, and fail wherever that is not permitted. It also
// lowers its own limit on processes to the kernel's number of process ids.
func ownLimits() []string {
	var files, processes unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // fails only for an unknown resource
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &processes)
	pids := uint64(32768)
	text, _ := os.ReadFile("/proc/sys/kernel/pid_max")
	_, _ = fmt.Sscan(string(text), &pids)
	return []string{fmt.Sprintf("--ulimit=nofile=%d", min(files.Max, 1<<20)), fmt.Sprintf("--ulimit=nproc=%d", min(processes.Max, pids))}
}

func (e Engine) size(resources map[string]int64) []string {
	memory, vcores := resources[resource.MemoryName], resources[resource.VCoresName]
	args := []string{fmt.Sprintf("--cpu-shares=%d", 1024*vcores)}
	if e.LimitMemory {
		args = append(args, fmt.Sprintf("--memory=%dm", memory), fmt.Sprintf("--memory-swap=%dm", memory))
	}
	if e.CPUsPerVCore > 0 {
		args = append(args, "--cpus="+strconv.FormatFloat(e.CPUsPerVCore*float64(vcores), 'f', 2, 64))
	}
	return args
}

// Resize tells Docker a running container's new limits.
func (e Engine) Resize(ctx context.Context, id string, resources map[string]int64) error {
	if found, err := e.identify(ctx); err != nil || found.podman {
		return err
	}
	args := slices.Concat([]string{"update"}, e.size(resources), []string{id})
	if out, err := exec.CommandContext(ctx, e.Path, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s update %s: %w: %s", e.Path, id, err, bytes.TrimSpace(out))
	}
	return nil
}

// Cgroup waits for a container to run, and returns the cgroup that Docker has made
// for it. Podman makes none.
func (e Engine) Cgroup(ctx context.Context, id string) cgroup.Group {
	for pause := time.Second; ; pause = min(2*pause, 15*time.Second) { // an image may take long to pull
		select {
		case <-ctx.Done():
			return cgroup.Group{}
		case <-time.After(pause):
		}
		if found, _ := e.identify(ctx); found.podman {
			return cgroup.Group{}
		}
		out, _ := exec.CommandContext(ctx, e.Path, "container", "inspect", "--format={{.State.Pid}} {{.Id}}", id).Output()
		var pid int
		var dockerID string
		if _, err := fmt.Sscan(string(out), &pid, &dockerID); err == nil && pid > 0 {
			return cgroup.Of(pid, dockerID)
		}
	}
}

// Finish implements Launcher.
func (e Engine) Finish(ctx context.Context, id string) (bool, error) {
	found, err := e.identify(ctx)
	if err != nil {
		return false, err
	}
	state, err := exec.CommandContext(ctx, e.Path, "container", "inspect", "--format={{.State.OOMKilled}}", id).CombinedOutput()
	if err != nil && bytes.Contains(bytes.ToLower(state), []byte("no such container")) {
		return false, nil
	}
	// Of Podman's containers the agent's own cgroup tells more: whose shortage it was.
	outOfMemory := !found.podman && bytes.HasSuffix(bytes.TrimSpace(state), []byte("true"))
	if out, err := exec.CommandContext(ctx, e.Path, "rm", "--force", "--volumes", id).CombinedOutput(); err != nil {
		return outOfMemory, fmt.Errorf("%s rm %s: %w: %s", e.Path, id, err, bytes.TrimSpace(out))
	}
	return outOfMemory, nil
}
