package main

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"heddle/e2e/fake"
	"heddle/internal/resource"
)

var holdFor = flag.Duration("hold", 5*time.Minute, "how long the hold row lasts")

// Every node beats once a second. Every master calls each three seconds, as Spark's
// does, and replaces one of its containers.
func holdRow(b *bench) []line {
	w := size(b,
		busy{nodes: 20000, apps: 10000, users: 200, perApp: 50, nodeSize: resource.Of(80<<10, 48), tree: [3]int{5, 4, 5}},
		busy{nodes: 200, apps: 100, users: 8, perApp: 50, nodeSize: resource.Of(80<<10, 48), tree: [3]int{2, 1, 2}})
	length, interval := size(b, *holdFor, time.Second), size(b, 3*time.Second, 300*time.Millisecond)
	c := newCluster(b)
	c.SetPolicy(w.firstPolicy()...)
	manager := c.Manager()
	l := newLoad(b, c, w, w.policy())
	b.must(fake.Each(l.masters, func(m *master) error { return l.replace(m, 0) }))
	b.must(fake.Each(l.cluster.Nodes(), (*fake.Node).Beat))
	b.Logf("set up in %.0f s", time.Since(manager.Started).Seconds())

	// The generator's own collections would count against the manager's latency.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	var mu sync.Mutex
	var calls samples
	stopBeating := l.keepBeating()
	began, cpu := time.Now(), manager.CPU()
	stop := fake.Every(interval, l.masters, func(m *master, due time.Time) error {
		err := l.replace(m, 1)
		took := time.Since(due) // so a stall counts against every call that it holds up
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, millis(took))
		return err
	})
	time.Sleep(length)
	seconds, beats, cpu := time.Since(began).Seconds(), l.pulse.Answered.Load(), manager.CPU()-cpu
	b.must(stop())
	stopBeating()

	var metrics struct {
		ClusterMetrics struct{ ContainersAllocated float64 }
	}
	c.REST("/metrics", &metrics)
	peak := manager.Memory().Peak
	what := fmt.Sprintf("%d nodes (on %d connections) and %d applications for %v: ", w.nodes, w.nodeConnections(), w.apps, length)
	return []line{
		{measure: what + "running containers", heddle: samples{metrics.ClusterMetrics.ContainersAllocated}, more: true, bound: float64(w.apps * w.perApp)},
		{measure: "The same: heartbeats a second", heddle: samples{float64(beats) / seconds}, more: true, bound: 0.99 * float64(w.nodes)},
		{measure: "The same: the latest that a heartbeat was sent, ms", heddle: samples{millis(l.pulse.Behind)}},
		{measure: "The same: `allocate` calls a second", heddle: samples{float64(len(calls)) / seconds}},
		{measure: "The same: `allocate` median, ms", heddle: calls.at(50)},
		{measure: "The same: `allocate` p99, ms", heddle: samples{calls.percentile(99)}, bound: 50},
		{measure: "The same: peak memory, GiB", heddle: samples{mebibytes(peak) / 1024}, bound: 2},
		{measure: "The same: cores busy in the manager", heddle: samples{cpu.Seconds() / seconds}},
	}
}
