//go:build linux

package agent_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

func stateFile(r *Rig, c *Container, name string) string {
	return filepath.Join(r.Settings.StateDir, "containers", c.ID.String(), name)
}

func TestContainersSurviveARestartWithTheirGPUsAndFiles(t *testing.T) {
	t.Parallel()
	r := New(t, append(twoGPUs, "yarn.nodemanager.localizer.cache.target-size-mb", "0")...)
	app, nodeID := r.App("alice"), r.Agent.NodeID()
	waitAway, openAway := gate(r, "away")
	waitBack, openBack := gate(r, "back")
	data := map[string]*yarnpb.LocalResourceProto{"data": r.File(r.Write("data.txt", "still here"), file, private)}
	ending := app.Start(Job{Script: "echo ready; " + waitAway + "exit 42"})
	staying := app.Start(Job{Script: "echo ready; " + waitBack + "cat data; " + Hog, GPUs: 1, Files: data, MemoryMB: 64})
	ending.Prints("ready")
	staying.Prints("ready")

	r.Stop()
	if r.Manager.State().Left {
		t.Error("the agent unregistered a node that still runs containers")
	}
	openAway()
	r.Eventually("an end while no agent runs", func() bool { return Exists(stateFile(r, ending, "exit")) })
	r.Start()

	registration := r.Manager.State().Registration
	if got := registration.GetNodeId().Node(); got != nodeID || len(registration.ContainerStatuses) != 2 || len(registration.RunningApplications) != 1 {
		t.Fatalf("%s came back as %v", nodeID, registration)
	}
	ending.Ends(42)
	_, holders := r.Get("/ws/v1/node/resources/yarn.io%2Fgpu")
	r.Contains(holders, `"assignedGpuDevices":[{"containerId":"`+staying.ID.String()+`","index":0`)
	openBack()
	staying.Ends(node.OverPhysical)
	r.Contains(staying.Stdout(), "still here")
	r.FinishAll()
}

func TestAContainerThatWasWaitingStartsAfterARestart(t *testing.T) {
	t.Parallel()
	r := New(t, twoGPUs...)
	app := r.App("alice")
	holder := app.Start(Job{Script: Idle, GPUs: 2})
	holder.Prints("ready")
	waiting := app.Start(Job{Script: "echo started", GPUs: 2})
	r.Stop()
	r.Start()
	holder.Stop()
	waiting.Ends(0)
	if got := waiting.Stdout(); got != "started\n" {
		t.Errorf("it printed %q", got)
	}
}

func TestAKilledShimLosesItsContainerAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, cgroups := range []string{"auto", "off"} {
		r := New(t, "heddle.agent.cgroups", cgroups)
		c := r.App("alice").Start(Job{Script: "(setsid sleep 100 &); " + Idle})
		c.Prints("ready")
		text, err := os.ReadFile(stateFile(r, c, "pid"))
		r.Must(err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		r.Must(err)
		r.Must(syscall.Kill(pid, syscall.SIGKILL))
		r.Contains(c.Ends(shim.Lost), "its shim was killed")
		r.FinishAll()
	}
}

func TestATornJournalLosesOnlyItsLastLine(t *testing.T) {
	t.Parallel()
	r := New(t)
	c := r.App("alice").Start(Job{Script: Idle})
	c.Prints("ready")
	r.Stop()
	journal, err := os.OpenFile(stateFile(r, c, "journal"), os.O_APPEND|os.O_WRONLY, 0)
	r.Must(err)
	_, err = journal.WriteString("\n" + `{"end":{"status":1`)
	r.Must(errors.Join(err, journal.Close()))
	r.Start()
	c.Stop()
	c.Ends(node.KilledByMaster)

	r.Stop()
	r.Start()
	if got := r.Manager.State().Registration.GetContainerStatuses(); len(got) != 1 || got[0].GetContainerExitStatus() != node.KilledByMaster {
		t.Errorf("after another restart the agent reported %v", got)
	}
}

func TestAnUnsupervisedAgentTakesItsContainersWithIt(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.nodemanager.recovery.supervised", "false")
	c := r.App("alice").Start(Job{Script: Idle})
	c.Prints("ready")
	r.Stop()
	c.Ends(node.Aborted)
	if !r.Manager.State().Left {
		t.Error("the agent did not unregister")
	}
}

func TestFailoverKeepsContainersAndRefusesOldGrants(t *testing.T) {
	t.Parallel()
	second := NewManager(t)
	second.With(func(s *State) { s.Standby = true })
	r := Prepare(t, "yarn.resourcemanager.ha.enabled", "true", "yarn.resourcemanager.ha.rm-ids", "a,b",
		"yarn.resourcemanager.hostname.a", "127.0.0.1", "yarn.resourcemanager.hostname.b", "127.0.0.1")
	r.Set("yarn.resourcemanager.resource-tracker.address.a", second.Address, "yarn.resourcemanager.resource-tracker.address.b", r.Manager.Address)
	r.Start()
	app := r.App("alice")
	wait, open := gate(r, "between")
	running, ending, unused := app.Start(Job{Script: Idle}), app.Start(Job{Script: wait + "exit 6"}), app.Grant(Job{})
	running.Prints("ready")

	r.Manager.With(func(s *State) { s.Standby = true })
	open()
	r.Eventually("an end while there is no leader", func() bool {
		_, body := r.Get("/ws/v1/node/containers/" + ending.ID.String())
		return strings.Contains(body, `"DONE"`)
	})
	second.Restart()
	r.Manager = second
	ending.Ends(6)
	reported := second.State().Registration.GetContainerStatuses()
	if len(reported) != 2 || reported[0].GetContainerState() != yarnpb.ContainerStateProto_C_RUNNING || reported[0].GetPriority().GetPriority() != 7 {
		t.Errorf("the new leader was told %v", reported)
	}
	if err := unused.Start(); !errors.Is(err, ipc.InvalidContainer) {
		t.Errorf("a grant of the old leader gave %v", err)
	}
	app.Start(Job{}).Ends(0)
}

func TestAnOldNodeTokenCanStopContainersButNotStartThem(t *testing.T) {
	t.Parallel()
	r := New(t)
	app, oldest := r.App("alice"), r.Manager.State().NodeKey
	c := app.Start(Job{Script: Idle})
	roll := func(id int32) {
		key := token.NewKey(id)
		r.Manager.With(func(s *State) { s.NodeKey = key })
		r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{NmTokenMasterKey: key.Proto()})
		r.Eventually("the new key", func() bool { return r.Manager.State().Beat.GetLastKnownNmTokenMasterKey().GetKeyId() == id })
		r.Stop()
		r.Start()
		app.Login(oldest)
	}
	roll(-7)
	app.Start(Job{}).Ends(0)
	roll(-8)
	r.Contains(fmt.Sprint(app.Grant(Job{}).Start()), "too old")
	c.Stop()
	c.Ends(node.KilledByMaster)
}

func TestARefusedNodeSaysWhy(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Manager.With(func(s *State) { s.Refusal = "it is in the exclude list" })
	r.Begin()
	r.Contains(fmt.Sprint(r.Wait()), "the manager refuses this node: it is in the exclude list")
}

func TestFoldersThatCannotBeTakenUpAreRefusedByName(t *testing.T) {
	t.Parallel()
	r := New(t)
	_, err := Prepare(t, "yarn.nodemanager.local-dirs", r.Settings.LocalDirs[0]).Open()
	r.Contains(fmt.Sprint(err), "another agent is using "+r.Settings.LocalDirs[0])

	r.Stop()
	r.Write("data/agent/state/format", "2\n")
	_, err = r.Open()
	r.Contains(fmt.Sprint(err), `has the state format "2"`)
}
