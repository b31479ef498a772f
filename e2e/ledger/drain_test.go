//go:build interop

package ledger

import (
	"errors"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestDrainedNodeFinishesSparksShuffleAndIsResumed(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "100")
	manager := c.Manager()
	c.Agent()
	job := c.PausedSpark("cluster")

	drain := c.Heddle("nodes", "drain", "127.0.0.1", "--reason", "new disk", "--wait").Start()
	drain.AwaitOutput(job.AppID())
	late := c.Heddle("run", "--", "echo", "resumed").Start()
	late.AwaitOutput("Waiting")
	manager.Restart()

	job.Finish() // with the right sums, and no executor lost
	drain.OK()
	if out := c.Heddle("nodes").OK(); !strings.Contains(out, "DRAINED") || !strings.Contains(out, "new disk") {
		t.Errorf("the nodes are:\n%s", out)
	}
	if out := c.Heddle("apps", "--state", "accepted").OK(); !strings.Contains(out, "no-nodes") {
		t.Errorf("the drained node took new work:\n%s", out)
	}
	c.Heddle("nodes", "resume", "127.0.0.1").OK()
	if out := late.OK(); out != "resumed\n" {
		t.Errorf("the job that waited printed %q", out)
	}
	out := c.Heddle("apps", job.AppID()).OK()
	if t.Log(out, c.Heddle("usage", "--by", "type").OK()); !strings.Contains(out, "Peak memory") {
		t.Error("Spark's memory was not measured")
	}
}

func TestDrainOutlastsAFailoverOnZooKeeper(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.ZooKeeper(1, nil)
	rm1, rm2 := c.HA("")
	leader := rm1.Manager()
	leader.Await("a leader", rm1.InState("ACTIVE"))
	standby := rm2.Manager()
	c.Agent()
	c.Heddle("nodes", "drain", "127.0.0.1", "--reason", "new disk").OK()
	leader.Stop()
	standby.Await("the successor to know of the drain", func() error {
		if out := c.Heddle("nodes").Run().Stdout; !strings.Contains(out, "DRAINED") || !strings.Contains(out, "new disk") {
			return errors.New(out)
		}
		return nil
	})
}
