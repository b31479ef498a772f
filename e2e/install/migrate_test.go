//go:build interop

package install

import (
	"fmt"
	"testing"
	"time"

	"heddle/e2e/harness"
)

// TestMovingFromHadoopAndBack takes the steps of docs/migrating.md on one node,
// and runs a job after each.
func TestMovingFromHadoopAndBack(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.nodemanager.admin-env", "HEDDLE_EXECUTABLE="+harness.Binary(t))
	excluded := c.WriteFile("excluded", "")
	c.Set("yarn.resourcemanager.nodes.exclude-path", excluded,
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "200",
		"yarn.resourcemanager.decommissioning-nodes-watcher.poll-interval-secs", "1")
	runs := func(step string, flags ...string) {
		t.Helper()
		harness.Eventually(t, "a node after "+step, func() error { return oneNodeRuns(c) })
		result := c.Heddle(append(append([]string{"run"}, flags...), "--", "sh", "-c", "exit 7")...).Run()
		if result.Status != 7 {
			t.Fatalf("after %s: %+v", step, result)
		}
		t.Logf("%s: done at %s", step, time.Now().Format(time.TimeOnly))
	}
	drain := func(node *harness.Process) {
		c.WriteFile("excluded", "127.0.0.1\nlocalhost\n")
		c.Yarn("rmadmin", "-refreshNodes", "-g", "60", "-client").OK()
		node.Stop()
		c.WriteFile("excluded", "")
		c.Yarn("rmadmin", "-refreshNodes").OK()
	}

	hadoop, node := c.ResourceManager(), c.NodeManager()
	runs("starting Hadoop")

	drain(node)
	node = c.Agent()
	runs("swapping the NodeManager")

	c.Heddle("import", c.URL(""), "--conf", c.Conf).OK()
	hadoop.Stop()
	manager := c.Manager()
	c.Heddle("schedulerconf", "-add", "root.etl:capacity=50", "-update", "root.default:capacity=50").OK()
	runs("swapping the ResourceManager", "--queue", "etl")

	c.WriteFile(harness.CapacityScheduler, c.Heddle("export").OK())
	manager.Stop()
	c.ResourceManager()
	runs("going back to the ResourceManager", "--queue", "etl")

	drain(node)
	c.NodeManager()
	runs("going back to the NodeManager", "--queue", "etl")
}

func oneNodeRuns(c *harness.Cluster) error {
	var body struct{ ClusterMetrics struct{ ActiveNodes int } }
	err := harness.GetJSON(c.URL("/ws/v1/cluster/metrics"), &body)
	if err == nil && body.ClusterMetrics.ActiveNodes != 1 {
		err = fmt.Errorf("%d nodes are active", body.ClusterMetrics.ActiveNodes)
	}
	return err
}
