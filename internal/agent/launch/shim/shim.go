// Package shim runs a container's command under a small process of its own, so
// that the command outlives the agent and its exit status is never lost.
//
// The shim is this same binary, started under another name. It shares a folder
// with the agent, or with the agent's successor:
//
//	alive    a pipe that the shim holds open, so that its end reads as EOF
//	control  a pipe from which it reads signal numbers, one to a byte
//	pid      its process id
//	exit     the command's status, written once every process has gone
package shim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"heddle/internal/agent/procs"
)

// Command is what a shim runs.
type Command struct {
	Args    []string
	Env     []string
	Dir     string
	User    *syscall.Credential // nil for the agent's own user
	Cgroups Cgroups
}

// Cgroups names the folders of the cgroup that a command starts in. The shim
// stays outside, where the container's limits cannot kill it.
type Cgroups struct {
	V1 []string
	V2 string
}

// Statuses that are not the command's own.
const (
	NotLaunched = -1
	Lost        = 154 // the shim was killed, or the machine restarted
)

const (
	processName = "heddle-shim"
	aliveFD     = 3
	controlFD   = 4
)

// Taking over from init, rather than from main, spares each container the
// start-up of most other packages, and works in test binaries too.
func init() {
	if len(os.Args) == 2 && os.Args[0] == processName {
		os.Exit(run(os.Args[1]))
	}
}

func run(folder string) int {
	syscall.CloseOnExec(aliveFD)
	syscall.CloseOnExec(controlFD)
	// A service manager may signal everything; only the agent stops containers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	status, err := supervise(folder)
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot launch the container:", err)
	}
	if err := writeNumber(folder, "exit", status); err != nil {
		// The disk may be full; an agent that is listening can still be told.
		_, _ = syscall.Write(aliveFD, []byte(strconv.Itoa(status)+"\n"))
		return 1
	}
	return 0
}

func supervise(folder string) (int, error) {
	var command Command
	if err := json.NewDecoder(os.Stdin).Decode(&command); err != nil {
		return NotLaunched, fmt.Errorf("the agent went away: %w", err)
	}
	if err := writeNumber(folder, "pid", os.Getpid()); err != nil {
		return NotLaunched, err
	}
	if err := adoptOrphans(); err != nil {
		return NotLaunched, err
	}
	pid, err := spawn(command.Args, &syscall.ProcAttr{
		Dir:   command.Dir,
		Env:   append(command.Env, marker(folder)),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true, Credential: command.User},
	}, command.Cgroups)
	if err != nil {
		return NotLaunched, fmt.Errorf("starting %s: %w", command.Args[0], err)
	}
	go relaySignals(pid)
	status := await(pid)
	killRemains(pid)
	return status, nil
}

// marker is how a container's processes are found if its shim is killed.
func marker(folder string) string { return "HEDDLE_SHIM=" + folder }

func relaySignals(group int) {
	control := os.NewFile(controlFD, "control")
	for number := make([]byte, 1); ; {
		if _, err := control.Read(number); err != nil {
			return
		}
		_ = syscall.Kill(-group, syscall.Signal(number[0])) // it may have just ended
	}
}

// await reaps orphans until pid itself ends, and returns its status as a shell would.
func await(pid int) int {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err == syscall.ECHILD:
			return Lost
		case ended == pid && status.Signaled():
			return 128 + int(status.Signal())
		case ended == pid:
			return status.ExitStatus()
		}
	}
}

// killRemains ends what the command left behind, in its group or out of it. It
// gives up on processes that cannot be killed, such as those stuck on a dead disk.
func killRemains(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for pause := time.Millisecond; pause < 10*time.Second && hasChildren(); pause *= 2 {
		for _, p := range procs.Read().Descendants(os.Getpid()) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
		time.Sleep(pause)
	}
}

// hasChildren reaps the children that have ended and reports whether any is left.
func hasChildren() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return false
		}
		if pid == 0 {
			return true
		}
	}
}

// writeNumber ends the number with a newline, which tells a whole file from a torn one.
func writeNumber(folder, name string, number int) error {
	return os.WriteFile(filepath.Join(folder, name), []byte(strconv.Itoa(number)+"\n"), 0o600)
}
