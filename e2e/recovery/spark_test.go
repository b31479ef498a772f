//go:build interop

// Package recovery kills, pauses and cuts off real heddle processes.
package recovery

import (
	"testing"

	"heddle/e2e/harness"
)

const recoveryWait = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"

// Finish fails unless the job ends in its first attempt, with no executor lost. The
// executor added after the faults shows that the master is served again.
func TestSparkSurvivesItsManagerAndAgentBeingKilled(t *testing.T) {
	c := harness.New(t)
	c.Set(recoveryWait, "1000")
	manager, agent := c.Manager(), c.Agent()
	job := c.PausedSpark("cluster")

	manager.Restart()
	agent.Restart()
	job.AddExecutor()
	holds(t, c, job.AppID(), 3)
	job.Finish()
}

func TestSparkSurvivesTheLeaderBeingKilled(t *testing.T) {
	c := harness.New(t)
	c.Set(recoveryWait, "1000")
	leader, standby := startPair(t, c)
	c.Agent()
	job := c.PausedSpark("cluster")

	leader.Kill()
	standby.await("ACTIVE")
	job.AddExecutor()
	holds(t, c, job.AppID(), 3)
	job.Finish()
}

// holds checks that the manager has relearned the containers from before the fault.
func holds(t *testing.T, c *harness.Cluster, id string, containers int) {
	t.Helper()
	var reply struct {
		App struct{ RunningContainers int }
	}
	if c.REST("/apps/"+id, &reply); reply.App.RunningContainers != containers {
		t.Errorf("the manager knows of %d containers, want %d", reply.App.RunningContainers, containers)
	}
}
