package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// The queues below root.a0 fill the cluster with small containers of mixed sizes. Then
// all the others ask for large ones, each of which needs several victims on one node.
func preemptionRow(b *bench) []line {
	const preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	w := busyCluster(b)
	c := newCluster(b)
	c.Set("yarn.resourcemanager.scheduler.monitor.enable", "true", "yarn.scheduler.maximum-allocation-mb", "16384",
		preemption+"monitoring_interval", size(b, "1000", "100"), preemption+"max_wait_before_kill", size(b, "1000", "100"))
	keys := w.policy()
	for i := 0; i < len(keys); i += 2 {
		if strings.HasSuffix(keys[i], ".user-limit-factor") {
			keys[i+1] = "100"
		}
	}
	c.SetPolicy(w.firstPolicy()...)
	c.Manager()
	l := newLoad(b, c, w, keys)
	l.cluster.Preempts = true
	defer l.keepBeating()()

	var lost atomic.Int64
	allocate := func(m *master) error {
		reply, err := m.Allocate()
		lost.Add(int64(len(reply.GetCompletedContainerStatuses())))
		return err
	}
	borrows := func(m *master) bool { return strings.HasPrefix(m.Queue, "root.a0.") }
	for count := 10; count <= 10*w.perApp; count += 10 { // in small turns, so that the sizes mix on each node
		b.must(fake.Each(l.masters, func(m *master) error {
			if !borrows(m) {
				return nil
			}
			m.Ask(fake.Ask{Size: m.size, Count: count - m.Held()})
			return allocate(m)
		}))
	}

	before := loopSteps(b, c)
	for _, m := range l.masters {
		if !borrows(m) {
			m.Ask(fake.Ask{Size: resource.Of(12<<10, 4), Count: 8})
		}
	}
	stop := fake.Every(size(b, time.Second, 100*time.Millisecond), l.masters, func(m *master, _ time.Time) error { return allocate(m) })
	time.Sleep(size(b, 12*time.Second, 0))
	harness.Eventually(b, "preemption", func() error {
		if lost.Load() == 0 {
			return errors.New("no container was preempted")
		}
		return nil
	})
	b.must(stop())

	return []line{
		{measure: fmt.Sprintf("Preempting on %d full nodes: every loop step within, ms", w.nodes), heddle: longestStep(before, loopSteps(b, c)), bound: 50},
		{measure: "The same: containers preempted", heddle: samples{float64(lost.Load())}},
	}
}

// longestStep returns the least bound, in ms, of the steps between two readings of loopSteps.
func longestStep(before, after map[float64]float64) samples {
	longest := math.Inf(1)
	for bound := range after {
		if after[bound]-before[bound] == after[math.Inf(1)]-before[math.Inf(1)] {
			longest = min(longest, bound)
		}
	}
	return samples{longest * 1e3}
}

// loopSteps returns how many steps so far took at most each bound, in seconds.
func loopSteps(b *bench, c *harness.Cluster) map[float64]float64 {
	counts := map[float64]float64{}
	for text := range strings.Lines(c.Text("/metrics")) {
		var bound string
		var count float64
		if n, _ := fmt.Sscanf(text, "heddle_loop_step_seconds_bucket{le=%q} %g", &bound, &count); n == 2 {
			seconds, err := strconv.ParseFloat(bound, 64)
			b.must(err)
			counts[seconds] = count
		}
	}
	if len(counts) == 0 {
		b.Fatalf("/metrics has no histogram of loop steps")
	}
	return counts
}
