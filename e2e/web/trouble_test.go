//go:build interop

package web

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/api/server/servertest"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var trial = flag.Bool("trial", false, "have TestTrialCluster start a troubled cluster, and keep it up until it is interrupted")

// A troubled cluster has 300 leaves, and several things wrong at once. Its manager
// and one agent are real; the other nodes, and the work that fills them, are played.
type troubled struct {
	*harness.Cluster
	manager                  *harness.Process
	played                   *fake.Cluster
	lost, unhealthy, strands *fake.Node
	// starved waits in a queue that holds nothing, and greedy beyond its queue's guarantee.
	starved, greedy *fake.Master
}

const (
	starvedQueue = "root.dept17.team09"
	greedyQueue  = "root.dept03.team01"
	lastWords    = "FATAL: table orders_2026 has no column ship_date"
)

var longName = "select customer_id, sum(total) from " + strings.Repeat("warehouse_orders_by_region_", 12)

func threeHundredQueues(c *harness.Cluster) {
	keys := []string{"resource-calculator", policy.DominantCalculator, "maximum-am-resource-percent", "1", "user-limit-factor", "-1", "root.accessible-node-labels.gpu.capacity", "100"}
	var departments []string
	for d := 1; d <= 20; d++ {
		department := fmt.Sprintf("dept%02d", d)
		var teams []string
		for team := 1; team <= 15; team++ {
			teams = append(teams, fmt.Sprintf("team%02d", team))
			keys = append(keys, fmt.Sprintf("root.%s.team%02d.capacity", department, team), "1w")
		}
		departments = append(departments, department)
		keys = append(keys, "root."+department+".queues", strings.Join(teams, ","), "root."+department+".capacity", "1w")
		if d != 5 {
			keys = append(keys, "root."+department+".accessible-node-labels", " ")
		}
	}
	c.SetPolicy(append(keys, "root.queues", strings.Join(departments, ","), "root.acl_administer_queue", " ",
		"root.dept05.accessible-node-labels.gpu.capacity", "1w", "root.dept05.team01.accessible-node-labels.gpu.capacity", "1w")...)
}

func newTroubled(t *testing.T, acls bool) *troubled {
	c := &troubled{Cluster: harness.New(t)}
	threeHundredQueues(c.Cluster)
	c.Set("yarn.acl.enable", fmt.Sprint(acls), "yarn.node-labels.enabled", "true", "yarn.resource-types", resource.GPUName,
		"yarn.scheduler.maximum-allocation-mb", "131072", "yarn.scheduler.maximum-allocation-vcores", "32",
		"yarn.resource-types.yarn.io/gpu.maximum-allocation", "4", "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "1",
		"yarn.nm.liveness-monitor.expiry-interval-ms", "2000")
	if acls {
		c.Set("yarn.admin.acl", servertest.Admin)
	}
	c.manager, c.played = c.Manager(), fake.New(t, c.Cluster, servertest.Types)
	c.loseANode(t)
	// From here on, no node may be lost because the machine is slow.
	c.Set("yarn.nm.liveness-monitor.expiry-interval-ms", "600000")
	c.manager.Restart()

	c.Agent()
	failed := c.Heddle("run", "--queue", "root.dept01.team04", "--name", "nightly-load", "--", "sh", "-c",
		`echo loading; echo 'WARN: the schema is older than the job' >&2; echo "$0" >&2; exit 3`, lastWords).With("HADOOP_USER_NAME=alice").Run()
	if failed.Status != 3 {
		t.Fatalf("the job that should fail gave %+v", failed)
	}

	nodes := c.played.AddNodes(17, resource.Of(512*gib, 128), "")
	c.unhealthy, nodes[16].Unhealthy = nodes[16], "1/1 local-dirs are full: /data/1"
	c.played.AddPartition("gpu", true)
	c.strands = c.played.AddNodes(1, resource.Of(128*gib, 32, 4), "gpu")[0]
	c.played.Settle()
	c.run("dave", "root.dept05.team01", "train-ranker", fake.Ask{Size: resource.Of(32*gib, 8, 1), Count: 1, Partition: "gpu"})
	c.run("erin", "root.dept05.team01", "tokenize", fake.Ask{Size: resource.Of(32*gib, 4), Count: 3, Partition: "gpu"})
	c.run("frank", "root.dept02.team07", longName, fake.Ask{Size: resource.Of(32*gib, 4), Count: 2})
	c.greedy = c.run("bob", greedyQueue, "orders-backfill", fake.Ask{Size: resource.Of(32*gib, 4), Count: 300})
	c.starved = c.run("carol", starvedQueue, "month-end-close", fake.Ask{Size: resource.Of(16*gib, 2), Count: 1})
	return c
}

func (c *troubled) run(user, queue, name string, ask fake.Ask) *fake.Master {
	m := c.played.Run(fake.App{User: user, Queue: queue, Name: name})
	m.Ask(ask)
	c.played.Settle()
	return m
}

// loseANode plays a node that gets containers and then falls silent for good.
func (c *troubled) loseANode(t *testing.T) {
	c.lost = c.played.AddNodes(1, resource.Of(512*gib, 128), "")[0]
	m := c.played.Run(fake.App{User: "gil", Queue: "root.dept09.team02", Name: "ledger-sync"})
	m.Ask(fake.Ask{Size: resource.Of(gib, 1), Count: 1})
	harness.Eventually(t, "a container", func() error {
		c.played.Round()
		return expect(fmt.Sprint("holds ", m.Held()), "holds 1")
	})
	c.played.Silence(c.lost)
	harness.Eventually(t, "the node's loss", func() error {
		var n view.Node
		err := harness.GetJSON(c.URL("/api/v1/nodes/"+c.lost.ID), &n)
		return cmp.Or(err, expect(string(n.State), "LOST"))
	})
	// The kill is answered once it is stored, and so after the loss is.
	if err := m.Kill(); err != nil {
		t.Fatal(err)
	}
}

// TestTrialCluster is for trying the pages by hand. Without the flag, TestABadDay covers its cluster.
func TestTrialCluster(t *testing.T) {
	if !*trial {
		t.Skip("it needs -trial")
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c := newTroubled(t, false)
	fmt.Printf("The cluster is at %s, with its conf folder in %s.\nA wait is long after a minute. To end it, interrupt process %d.\n", c.URL("/cluster"), c.Conf, os.Getpid())
	for beat := time.Tick(time.Second); ctx.Err() == nil; <-beat {
		// Whoever tries the pages may kill applications, so errors are no failure.
		_ = fake.Each(c.played.Nodes(), (*fake.Node).Beat)
		for _, m := range c.played.Masters() {
			_, _ = m.Allocate()
		}
	}
}
