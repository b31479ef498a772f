//go:build interop

package jobs

import (
	"fmt"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

const allReduce = `
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()}: {total.item()}")
`

func TestPyTorchAllReducesOverAGang(t *testing.T) {
	c := harness.New(t)
	c.Up()
	script := c.WriteFile("reduce.py", allReduce)
	// Debian's Python has Debian's PyTorch.
	out := c.Heddle("run", "--gang", "-n", "4", "--env", "GLOO_SOCKET_IFNAME=lo", "--env", "OMP_NUM_THREADS=1", "--file", script, "--", "/usr/bin/python3", "reduce.py").OK()
	for rank := range 4 {
		matches(t, out, fmt.Sprintf("(?m)^rank %d of 4: 10$", rank))
	}
}

func TestSparkGetsItsGangOfExecutorsAtOnce(t *testing.T) {
	c := harness.New(t)
	c.SetScheduler("maximum-am-resource-percent", "1")
	c.Up()
	// With its ApplicationMaster this leaves room for Spark's, and for only one executor.
	blocker := strings.TrimSpace(c.Heddle("run", "--detach", "--memory", "5Gi", "--", "sleep", "600").OK())
	job := c.StartSpark("cluster", "--conf", "spark.executor.instances=2", "--conf", "spark.yarn.tags=gang=2")
	spark := blocker[:len(blocker)-1] + "2"
	harness.Eventually(t, "the gang's wait", func() error {
		if out := c.Heddle("explain", spark).Start().Wait().Stdout; !strings.Contains(out, "gang of 2 containers (2 GiB, 2 vcores in all) starts together, and 1 would fit now") {
			return fmt.Errorf("explain says: %s", out)
		}
		return nil
	})
	attempt := strings.Replace(spark, "application", "appattempt", 1) + "_000001"
	matches(t, c.Yarn("container", "-list", attempt).OK(), `Total number of containers :1\n`)

	c.Heddle("kill", blocker).OK()
	job.Finish()
	matches(t, c.Heddle("logs", spark).OK(), `Received 2 containers from YARN, launching executors on 2 of them`)
}
