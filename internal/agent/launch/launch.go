// Package launch turns a container's description into files in its folder and
// a command for the shim. A Launcher decides what runs the container's script:
// bash itself, an operator's executable, or Docker or Podman.
package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/agent/account"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/launch/shim"
)

// Container describes what to launch.
type Container struct {
	ID        string
	User      string           // who submitted the application
	Account   *account.Account // whom it runs as
	Commands  []string         // shell text, with Hadoop's placeholders
	Env       map[string]string
	Inherited []Variable // from the agent's environment, unless Env sets them
	NodeEnv   []Variable // set by the agent, whatever Env says
	AdminEnv  []Variable // the operator's additions to Env
	Tokens    []byte
	Links     map[string]string // name in WorkDir to localized path
	Resources map[string]int64
	GPUs      []gpu.Device

	WorkDir    string
	LogDir     string
	AppDirs    []string // the application's scratch folders
	KeepScript bool     // copy the script to LogDir
}

// Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// Launcher is one way of running containers.
type Launcher interface {
	// Command returns what the shim should run, given a container whose folder
	// and script are ready.
	Command(c *Container) (shim.Command, error)
	// Finish removes what the container left outside its folders and cgroup, and
	// reports whether the launcher saw it killed for want of memory. A
	// restarted agent may call it without Command, or twice.
	Finish(ctx context.Context, id string) (outOfMemory bool, err error)
}

// Names of the files that a launch writes.
const (
	ScriptFile = "launch_container.sh"
	TokensFile = "container_tokens"
	StdoutFile = "prelaunch.out"
	StderrFile = "prelaunch.err"
)

const bash = "/bin/bash"

// Start fills the container's folder and runs it under a shim that keeps its
// files in stateDir. LogDir and the parent of WorkDir must exist.
func Start(c *Container, launcher Launcher, stateDir string, cgroups shim.Cgroups) (*shim.Process, error) {
	var stdout, stderr *os.File
	defer func() { stdout.Close(); stderr.Close() }()
	err := c.Account.Do(func() (err error) {
		if stdout, err = c.openLog(StdoutFile); err != nil {
			return err
		}
		if stderr, err = c.openLog(StderrFile); err != nil {
			return err
		}
		return c.fillWorkDir()
	})
	if err != nil {
		return nil, err
	}
	command, err := launcher.Command(c)
	if err != nil {
		return nil, err
	}
	command.Cgroups = cgroups
	return shim.Start(stateDir, command, stdout, stderr)
}

func (c *Container) openLog(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(c.LogDir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
}

func (c *Container) script() string { return filepath.Join(c.WorkDir, ScriptFile) }

// command runs args in the container's folder, as its user.
func (c *Container) command(args ...string) shim.Command {
	command := shim.Command{Args: args, Dir: c.WorkDir}
	// The script only fills in what is unset, and bash makes up a PATH if it has none.
	for _, v := range c.Inherited {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	if a := c.Account; a != nil {
		command.User = &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
	}
	return command
}

// Process runs a container as ordinary processes.
type Process struct{}

// Command implements Launcher.
func (Process) Command(c *Container) (shim.Command, error) {
	return c.command(bash, c.script()), nil
}

// Finish implements Launcher.
func (Process) Finish(context.Context, string) (bool, error) { return false, nil }

// External hands a container to an operator's executable, as "Path SPEC".
type External struct{ Path string }

// Spec is the JSON file that an operator's launcher is given.
type Spec struct {
	ContainerID string           `json:"containerId"`
	User        string           `json:"user"`
	WorkDir     string           `json:"workDir"`
	LogDir      string           `json:"logDir"`
	LocalDirs   []string         `json:"localDirs"`
	Command     []string         `json:"command"`
	Resources   map[string]int64 `json:"resources"`
	GPUs        []gpu.Device     `json:"gpus"`
}

// Command implements Launcher.
func (e External) Command(c *Container) (shim.Command, error) {
	spec, err := json.MarshalIndent(Spec{
		ContainerID: c.ID, User: c.User, WorkDir: c.WorkDir, LogDir: c.LogDir, LocalDirs: c.AppDirs,
		Command: []string{bash, c.script()}, Resources: c.Resources, GPUs: append([]gpu.Device{}, c.GPUs...),
	}, "", "  ")
	if err != nil {
		return shim.Command{}, err
	}
	specPath, starter := filepath.Join(c.WorkDir, "launch_spec.json"), filepath.Join(c.WorkDir, "start_launcher.sh")
	err = c.Account.Do(func() error {
		if err := os.WriteFile(specPath, spec, 0o600); err != nil {
			return err
		}
		text := fmt.Sprintf("%sexec %s %s\n", c.preamble(), quote(e.Path), quote(specPath))
		return os.WriteFile(starter, []byte(text), 0o700)
	})
	return c.command(bash, starter), err
}

// Finish implements Launcher.
func (External) Finish(context.Context, string) (bool, error) { return false, nil }
