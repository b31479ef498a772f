//go:build interop

// Package jobs runs unmodified Spark and Hadoop's own commands on heddle, and on
// clusters that are half heddle and half Hadoop.
package jobs

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestSparkInClientModeAndHadoopsCommands(t *testing.T) {
	c := harness.New(t)
	c.Up()
	job := c.PausedSpark("client")
	id := job.AppID()

	matches(t, c.Yarn("application", "-list").OK(), id+`\s+SumByKey\s+SPARK\s+\S+\s+root\.default\s+RUNNING\s+UNDEFINED`)
	matches(t, c.Yarn("queue", "-status", "default").OK(), `State : RUNNING`, `Capacity : 100\.00?%`, `Current Capacity : 25\.00?%`)
	nodes := c.Yarn("node", "-list", "-all").OK()
	matches(t, nodes, `Total Nodes:1\n`, `RUNNING\s+\S+\s+2\n`)
	node := regexp.MustCompile(`(\S+)\s+RUNNING`).FindStringSubmatch(nodes)[1]
	matches(t, c.Yarn("node", "-status", node).OK(), `Memory-Used : 2048MB`, `Memory-Capacity : 8192MB`)
	attempt := strings.Replace(id, "application", "appattempt", 1) + "_000001"
	matches(t, c.Yarn("container", "-list", attempt).OK(), `Total number of containers :2\n`)

	job.Finish()
	harness.Eventually(t, "the application's end", finished(c, id))
	matches(t, c.Yarn("application", "-status", id).OK(),
		`\tState : FINISHED`, `Final-State : SUCCEEDED`, `Aggregate Resource Allocation : [1-9]\d* MB-seconds, [1-9]\d* vcore-seconds`)

	sleeper := strings.TrimSpace(c.Heddle("run", "--detach", "--", "sleep", "600").OK())
	matches(t, c.Yarn("application", "-kill", sleeper).OK(), "Killing application "+sleeper)
	matches(t, c.Yarn("application", "-list", "-appStates", "KILLED").OK(), sleeper+`.*KILLED\s+KILLED`)
}

func TestSparkInClusterModeWithItsJarsUploaded(t *testing.T) {
	c := harness.New(t)
	c.Up()
	job := c.StartSpark("cluster", "--conf", "spark.yarn.jars=")
	job.Finish()
	matches(t, job.Stderr(), `Uploading resource \S+__spark_libs__\d+\.zip`)
	matches(t, c.Heddle("logs", job.AppID()).OK(), `sums=\{0=149985000`)
}

func TestSparkOnHeddlesManagerWithHadoopsAgent(t *testing.T) {
	c := harness.New(t)
	c.Manager()
	c.NodeManager()
	c.StartSpark("cluster").Finish()
}

func TestSparkOnHadoopsManagerWithHeddlesAgent(t *testing.T) {
	c := harness.New(t)
	c.ResourceManager()
	c.Agent()
	c.StartSpark("cluster").Finish()
}

func finished(c *harness.Cluster, id string) func() error {
	return func() error {
		var reply struct{ App struct{ State string } }
		if c.REST("/apps/"+id, &reply); reply.App.State != "FINISHED" {
			return fmt.Errorf("it is %s", reply.App.State)
		}
		return nil
	}
}

func matches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("no match for %q in:\n%s", pattern, text)
		}
	}
}
