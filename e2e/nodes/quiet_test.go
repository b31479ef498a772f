//go:build interop

package nodes

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// awaitSilence waits until forty intervals have passed without a heartbeat.
func awaitSilence(t *testing.T, c *harness.Cluster) {
	beats, last, since := regexp.MustCompile(`heddle_rpc_duration_seconds_count\{method="nodeHeartbeat".*`), "", time.Now()
	harness.Eventually(t, "the node to rest", func() error {
		if now := beats.FindString(c.Text("/metrics")); now != last || now == "" {
			last, since = now, time.Now()
		}
		if time.Since(since) < 40*20*time.Millisecond {
			return errors.New(last)
		}
		return nil
	})
}

// heddle's agent rests for an hour here, so whatever waited for its next heartbeat would fail the test.
func TestARestingNodeReportsAnExitAndKillsAtOnce(t *testing.T) {
	for name, start := range map[string]func(*harness.Cluster, ...string) *harness.Process{
		"agent": (*harness.Cluster).Agent, "NodeManager": (*harness.Cluster).NodeManager,
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.New(t)
			c.Set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "20", "heddle.quiet-nodes.heartbeats-per-second", "0.0001",
				"heddle.quiet-nodes.longest-interval-ms", "3600000", "yarn.nm.liveness-monitor.expiry-interval-ms", "10800000",
				"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "10800000")
			c.Manager()
			node := start(c)
			m := fake.New(t, c, resource.Basic()).Run(fake.App{Command: "touch " + c.Dir + "/$CONTAINER_ID; until rm " + c.Dir + "/end-$CONTAINER_ID; do sleep 0.2; done"})
			m.Ask(fake.Ask{Size: resource.Of(1024, 1), Count: 2})
			reply, err := m.Allocate()
			if err != nil || len(reply.AllocatedContainers) != 2 {
				t.Fatalf("allocate = %v, %v", reply, err)
			}
			for _, granted := range reply.AllocatedContainers {
				harness.Eventually(t, "a container to start", harness.Exists(fmt.Sprint(c.Dir, "/", granted.Id.Container())))
			}

			awaitSilence(t, c)
			c.Command("touch", fmt.Sprint(c.Dir, "/end-", reply.AllocatedContainers[0].Id.Container())).OK()
			harness.Eventually(t, "the master to hear of the exit", func() error {
				if reply, err := m.Allocate(); len(reply.GetCompletedContainerStatuses()) == 0 {
					return fmt.Errorf("it has not (%w)", err)
				}
				return nil
			})

			awaitSilence(t, c)
			if err := m.Kill(); err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "the other container to be killed", func() error {
				if pids := harness.ProcessesIn(node.Cluster.Get("yarn.nodemanager.local-dirs")); len(pids) > 0 {
					return fmt.Errorf("%v still run", pids)
				}
				return nil
			})
			if name == "NodeManager" && !strings.Contains(node.Stderr(), "Stopping container with container Id") {
				t.Error("the NodeManager was not called")
			}
		})
	}
}
