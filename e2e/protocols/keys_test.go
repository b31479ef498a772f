//go:build interop

package protocols

import (
	"testing"

	"heddle/e2e/harness"
)

func TestMasterResizesAndOutlivesEveryKey(t *testing.T) {
	for name, startAgent := range map[string]func(*harness.Cluster, ...string) *harness.Process{
		"heddle's agent": (*harness.Cluster).Agent, "Hadoop's NodeManager": (*harness.Cluster).NodeManager,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // both mostly wait
			c := harness.New(t)
			// Keys are then replaced every 15 seconds.
			c.Set("yarn.am.liveness-monitor.expiry-interval-ms", "10000", "yarn.nm.liveness-monitor.expiry-interval-ms", "10000",
				"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs", "1",
				"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs", "1",
				"yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs", "1")
			c.Manager()
			startAgent(c)
			if got, want := c.Program("testdata/LongMaster.java").OK(), "resized to 2048\nresized to 1024\nevery key rolled\n"; got != want {
				t.Errorf("the master printed %q; want %q", got, want)
			}
		})
	}
}
