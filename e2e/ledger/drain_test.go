//go:build interop

package ledger

import (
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
