//go:build linux

package agent_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/yarnpb"
)

// A write to a pipe that nobody reads hangs, as one to a failing disk does.
func TestHeartbeatsGoOnWhileTheStateDiskHangs(t *testing.T) {
	t.Parallel()
	r := New(t)
	app, newcomer := r.App("alice"), r.App("bob")
	victim, waiting := app.Start(Job{Script: "echo ready; sleep 600"}), newcomer.Grant(Job{Script: "true"})
	victim.Prints("ready")
	pipes := []string{stateFile(r, victim, "journal"), filepath.Join(r.Settings.StateDir, "apps", newcomer.ID.String()+".new")}
	r.Must(os.Remove(pipes[0]))
	for _, path := range pipes {
		r.Must(syscall.Mkfifo(path, 0o600))
	}

	started := make(chan error)
	go func() { started <- waiting.Start() }()
	r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{ContainersToCleanup: victim.IDs()})
	beats := func() int32 { return r.Manager.State().Beat.GetNodeStatus().GetResponseId() }
	enough := beats() + 20
	r.Eventually("further heartbeats", func() bool { return beats() > enough })

	for _, path := range pipes {
		pipe, err := os.OpenFile(path, os.O_RDWR, 0)
		r.Must(err)
		defer pipe.Close()
		go io.Copy(io.Discard, pipe) //nolint:errcheck // it ends when the pipe is closed
	}
	r.Must(<-started)
	victim.Ends(node.KilledByManager)
	waiting.Ends(0)
}
