// Package shim runs a container's command under a small process of its own, so
// that the command outlives the agent and its exit status is never lost.
//
// The shim is this same binary, which package early takes over as it starts. It
// shares a folder with the agent, or with the agent's successor:
//
//	alive    a pipe that the shim holds open, so that its end reads as EOF
//	control  a pipe from which it reads signal numbers, one to a byte
//	pid      its process id
//	exit     the command's status, written once every process has gone
package shim

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"heddle/internal/agent/launch/shim/early"
	"heddle/internal/agent/procs"
)

type (
	// Command is what a shim runs.
	Command = early.Command
	// Cgroups are those that a command starts in.
	Cgroups = early.Cgroups
)

// Lost is the status of a command whose shim was killed, or whose machine restarted.
const Lost = early.Lost

// init ends a shim whose command could not start, or left processes behind.
func init() {
	outcome := early.Unfinished
	if outcome == nil {
		return
	}
	if outcome.Problem != "" {
		fmt.Fprintln(os.Stderr, "cannot launch the container:", outcome.Problem)
	}
	killRemains()
	if early.WriteNumber(outcome.Folder, "exit", outcome.Status) != nil {
		// The disk may be full; an agent that is listening can still be told.
		fmt.Fprintln(os.NewFile(early.AliveFD, "alive"), outcome.Status)
	}
	os.Exit(0)
}

// killRemains gives up on processes that cannot be killed, such as those stuck on a dead disk.
func killRemains() {
	for pause := time.Millisecond; pause < 10*time.Second && early.HasChildren(); pause *= 2 {
		for _, p := range procs.Read().Descendants(os.Getpid()) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
		time.Sleep(pause)
	}
}
