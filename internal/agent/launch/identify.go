package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/agent/gpu"
)

const identifyTimeout = time.Minute

// engineKind is what stands behind an engine's command. The command's name does
// not tell: Podman is often installed as docker.
type engineKind struct {
	podman bool
	noGPUs error // why it cannot give a container GPUs
}

// identified holds the engineKind of each path that has worked. Failures are not
// kept, since Docker's daemon may start later than the agent.
var identified sync.Map

// Check returns what will keep the engine from running containers, on a node with these GPUs.
func (e Engine) Check(ctx context.Context, devices []gpu.Device) error {
	found, err := e.identify(ctx)
	switch {
	case err != nil || len(devices) == 0:
		return err
	case found.podman:
		return found.noGPUs
	}
	link := fmt.Sprintf("/dev/char/%d:%d", gpu.Major, devices[0].Minor)
	if _, err := os.Stat(link); err != nil {
		return fmt.Errorf("there is no %s, so with some versions of runc Docker's containers lose their GPUs at systemctl daemon-reload; "+
			"at each boot, run: nvidia-ctk system create-dev-char-symlinks --create-all", link)
	}
	return nil
}

func (e Engine) identify(ctx context.Context) (found engineKind, err error) {
	if known, ok := identified.Load(e.Path); ok {
		return known.(engineKind), nil
	}
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	type component struct{ Name string }
	var version struct {
		Client struct{ Version string }
		Server *struct{ Components []component }
	}
	switch err = e.ask(ctx, "version", &version); {
	case err != nil:
	case version.Server == nil: // only Podman works without one
		found, err = e.identifyPodman(ctx, version.Client.Version)
	case len(version.Server.Components) == 0 || slices.Contains(version.Server.Components, component{"Podman Engine"}):
		err = fmt.Errorf("%s reaches Podman through a socket, where its containers would escape their limits or miss their GPUs; "+
			"set heddle.agent.docker.engine to the podman command itself", e.Path)
	}
	if err == nil {
		identified.Store(e.Path, found)
	}
	return found, err
}

func (e Engine) identifyPodman(ctx context.Context, version string) (engineKind, error) {
	var info struct {
		Host struct {
			OCIRuntime struct{ Name string }
			IDMappings struct{ UIDMap []any }
			Security   struct{ Rootless bool }
		}
	}
	found := engineKind{podman: true}
	switch err := e.ask(ctx, "info", &info); {
	case err != nil:
		return found, err
	case !strings.Contains(info.Host.OCIRuntime.Name, "crun"):
		return found, fmt.Errorf(`%s is Podman with the runtime %s, which cannot leave a container in the agent's cgroup; install crun, and set runtime = "crun" in containers.conf`,
			e.Path, info.Host.OCIRuntime.Name)
	case info.Host.Security.Rootless && len(info.Host.IDMappings.UIDMap) < 2:
		return found, fmt.Errorf("%s is Podman, and user %d has no subordinate ids for it; see Docker and Podman in nodes.md", e.Path, os.Getuid())
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && slices.Compare([]int{major, minor}, []int{4, 1}) < 0 {
		found.noGPUs = fmt.Errorf("%s is Podman %s, which cannot give a container GPUs; that needs 4.1 or later", e.Path, version)
	}
	return found, nil
}

// ask runs a subcommand that both engines can answer in JSON.
func (e Engine) ask(ctx context.Context, subcommand string, answer any) error {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, e.Path, subcommand, "--format={{json .}}")
	command.Dir, command.Stderr, command.WaitDelay = "/", &stderr, time.Second
	out, err := command.Output()
	if err == nil {
		err = json.Unmarshal(out, answer)
	}
	if err != nil {
		return fmt.Errorf("user %d cannot use %s (Docker and Podman, in nodes.md, has the steps): %s: %w: %.500s",
			os.Getuid(), e.Path, subcommand, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
