package loop

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

func openBolt(b *testing.B) store.Store {
	s, err := store.OpenBolt(filepath.Join(b.TempDir(), "state.db"))
	must(b, err)
	b.Cleanup(func() { _ = s.Close() })
	return s
}

// tree returns the keys of a policy with parents of 20 leaves each, and the leaves' paths.
func tree(parents int) (keys, leaves []string) {
	keys = []string{"maximum-applications=10000000", "maximum-am-resource-percent=0.5"}
	var names []string
	for p := range parents {
		parent := fmt.Sprint("root.p", p)
		var children []string
		for c := range 20 {
			leaf := fmt.Sprintf("%s.q%d", parent, c)
			keys, leaves, children = append(keys, leaf+".capacity=1w"), append(leaves, leaf), append(children, fmt.Sprint("q", c))
		}
		keys, names = append(keys, parent+".capacity=1w", parent+".queues="+strings.Join(children, ",")), append(names, fmt.Sprint("p", p))
	}
	return append(keys, "root.queues="+strings.Join(names, ",")), leaves
}

// cluster is a loop with running masters, whose calls go straight to it.
type cluster struct {
	*Loop
	nodes   []manager.Heartbeat
	masters []*master
}

type master struct {
	call manager.Allocate
	held []yarnid.Container
}

func newCluster(b *testing.B, s store.Store, parents, nodes, apps int) *cluster {
	keys, leaves := tree(parents)
	config := configOf(s, keys...)
	c := &cluster{Loop: start(b, config)}
	for i := range nodes {
		addNode(b, c.Loop, fmt.Sprint("n", i), resource.Of(64<<10, 64))
		c.nodes = append(c.nodes, manager.Heartbeat{Node: fmt.Sprintf("n%d:1", i)})
	}
	var submitting sync.WaitGroup
	const clients = 100
	for client := range clients {
		submitting.Go(func() {
			for i := client; i < apps; i += clients {
				if _, err := submit(c.Loop, manager.Caller{User: fmt.Sprint("user", i%199)}, leaves[i%len(leaves)], make([]byte, 8<<10)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	submitting.Wait()
	launched, _ := config.Masters.(launches)
	for range apps {
		attempt := (<-launched).Container.ID.Attempt
		_, err := c.RegisterMaster(manager.Registration{Attempt: attempt})
		must(b, err)
		c.masters = append(c.masters, &master{call: manager.Allocate{Attempt: attempt}})
	}
	return c
}

// churn releases a master's oldest containers and asks for others. It returns how many it got.
func (c *cluster) churn(b *testing.B, m *master, release, ask int) int {
	release = min(release, len(m.held))
	m.call.Release, m.held = m.held[:release], m.held[release:]
	m.call.Asks = []sched.Ask{{Priority: 1, Place: sched.Anywhere, Count: ask, Size: resource.Of(2048, 1)}}
	answer, err := c.Allocate(&m.call)
	must(b, err)
	m.call.ResponseID = answer.ResponseID
	for _, g := range answer.Granted {
		m.held = append(m.held, g.ID)
	}
	return len(answer.Granted)
}

// BenchmarkRestart is the time until a manager with 10,000 open applications,
// each with 8 KiB of launch context, answers again.
func BenchmarkRestart(b *testing.B) {
	c := newCluster(b, openBolt(b), 5, 1000, 10_000)
	c.Close()
	for b.Loop() {
		l, err := Start(b.Context(), c.config)
		must(b, err)
		if v, _ := l.Cluster(); v.AppsPending != 10_000 {
			b.Fatalf("%+v", v.Counts)
		}
		l.Close()
	}
}

// BenchmarkEditMapping adds one mapping to 50,000, and stores it.
func BenchmarkEditMapping(b *testing.B) {
	l := start(b, configOf(openBolt(b), mappings(50_000)))
	for i := 0; b.Loop(); i++ {
		_, err := addMapping(l, fmt.Sprint("new", i))
		must(b, err)
	}
}

// BenchmarkViews reads a cluster of 2,000 queues, 10,000 applications that all
// wait, and 5,000 nodes, just after it has changed. A scrape reads Cluster and
// QueueTotals, so their times bound what it takes from scheduling.
func BenchmarkViews(b *testing.B) {
	c := newCluster(b, store.NewMemory(), 100, 5000, 10_000)
	for _, m := range c.masters {
		c.churn(b, m, 0, 30)
	}
	for _, read := range []struct {
		name string
		read func() error
	}{
		{"cluster", func() error { _, err := c.Cluster(); return err }},
		{"queues", func() error { _, err := c.Queues(); return err }},
		{"queue-totals", func() error { _, err := c.QueueTotals(); return err }},
		{"queue", func() error { _, err := c.Queue("root.p1.q1"); return err }},
		{"apps", func() error { _, err := c.Apps(); return err }},
		{"nodes", func() error { _, err := c.Nodes(); return err }},
	} {
		b.Run(read.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				c.churn(b, c.masters[i%len(c.masters)], 1, 10)
				must(b, read.read())
			}
		})
	}
}

// BenchmarkLargeCluster plays one second of 20,000 nodes and 10,000 masters that
// hold 500,000 containers: everybody calls once, and each master replaces one
// container. The loop keeps up while that takes under a second.
func BenchmarkLargeCluster(b *testing.B) {
	c := newCluster(b, store.NewMemory(), 5, 20_000, 10_000)
	for _, m := range c.masters {
		if got := c.churn(b, m, 0, 50); got != 50 {
			b.Fatalf("a master got %d containers", got)
		}
	}
	var calls []time.Duration
	for b.Loop() {
		for i := range c.nodes {
			orders, err := c.Heartbeat(&c.nodes[i])
			must(b, err)
			if c.nodes[i].ResponseID = orders.ResponseID; i%2 == 0 {
				begin := time.Now()
				c.churn(b, c.masters[i/2], 1, 1)
				calls = append(calls, time.Since(begin))
			}
		}
	}
	slices.Sort(calls)
	b.ReportMetric(float64(calls[len(calls)*99/100].Microseconds()), "allocate-p99-µs")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc>>20), "live-MiB")
}

// BenchmarkAllocate places and releases containers through the loop, ten to a call.
func BenchmarkAllocate(b *testing.B) {
	c := newCluster(b, store.NewMemory(), 5, 5000, 1000)
	granted := 0
	for i := 0; b.Loop(); i++ {
		granted += c.churn(b, c.masters[i%len(c.masters)], 10, 10)
	}
	b.ReportMetric(float64(granted)/b.Elapsed().Seconds(), "containers/s")
}
