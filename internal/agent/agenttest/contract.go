package agenttest

import (
	"maps"
	"testing"

	"heddle/internal/agent/node"
	"heddle/internal/hadoop/yarnpb"
)

// Idle is a script that runs until it is stopped, and lets its traps run meanwhile.
const Idle = "echo ready; while :; do sleep 0.05; done"

// Hog is a script that takes 200 MB and keeps it.
const Hog = "{ head -c 200000000 /dev/zero; sleep 100; } | tail -n 1 >/dev/null"

// Contract checks what every launcher must do. env is what selects the launcher.
func Contract(t *testing.T, r *Rig, env map[string]string) {
	app := r.App("alice")
	start := func(job Job) *Container {
		all := map[string]string{"GREETING": "hello $USER"}
		maps.Copy(all, env)
		job.Env = all
		return app.Start(job)
	}
	step := func(name string, check func()) {
		t.Log(name)
		check()
	}

	step("it gives the environment, the folder and the logs, and returns the status", func() {
		c := start(Job{Script: `echo "$GREETING in ${PWD##*/}"; touch tmp/scratch && test -s "$HADOOP_TOKEN_FILE_LOCATION" && echo broken >&2; exit 7`})
		r.Contains(c.Ends(7), "Container exited with a non-zero exit code 7. ", "broken")
		r.Contains(c.Stdout(), "hello alice in "+c.ID.String())
	})
	step("it passes signals on", func() {
		c := start(Job{Script: "trap 'echo dumped' QUIT; trap 'exit 3' TERM; " + Idle})
		c.Prints("ready")
		c.Signal(yarnpb.SignalContainerCommandProto_OUTPUT_THREAD_DUMP)
		c.Prints("dumped")
		c.Signal(yarnpb.SignalContainerCommandProto_GRACEFUL_SHUTDOWN)
		c.Ends(3)
	})
	step("it stops a container that will not stop, and its daemons", func() {
		c := start(Job{Script: "trap '' TERM; (setsid sleep 100 &); " + Idle})
		c.Prints("ready")
		c.Stop()
		r.Contains(c.Ends(node.KilledByMaster), "killed by the ApplicationMaster")
	})
	step("it holds a container to its memory", func() {
		r.Contains(start(Job{Script: Hog, MemoryMB: 96}).Ends(node.OverPhysical), "of 96 MB physical memory used")
	})
	step("it lets a container outlive the agent", func() {
		c := start(Job{Script: "trap 'exit 9' TERM; " + Idle})
		c.Prints("ready")
		r.Stop()
		r.Start()
		c.Signal(yarnpb.SignalContainerCommandProto_GRACEFUL_SHUTDOWN)
		c.Ends(9)
	})
	r.FinishAll()
}
