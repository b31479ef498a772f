package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"heddle/e2e/harness"
)

// served is how one manager did on the busy cluster.
type served struct {
	rates, cpu, beats samples // in each window: containers a second, µs each, heartbeats a second
	probed
}

func rpcRow(b *bench) []line {
	w := busyCluster(b)
	var ours served
	b.alone(func(b *bench) { ours = serve(b, w, nil, (*harness.Cluster).Manager, size(b, 2*time.Second, 0)) })
	var theirs []served
	for _, settings := range size(b, [][]string{nil, manyPerHeartbeat, asynchronous}, [][]string{asynchronous}) {
		if !*withHadoop {
			theirs = []served{{}}
			break
		}
		b.alone(func(b *bench) {
			s := serve(b, w, settings, (*harness.Cluster).ResourceManager, size(b, 20*time.Second, time.Second))
			b.Logf("Hadoop with %v: %v containers a second at %v µs; ask to grant %v ms", settings, s.rates, s.cpu, s.waits)
			theirs = append(theirs, s)
		})
	}
	// Hadoop gets its best settings for each measure.
	best := func(cost func(served) float64) served {
		return slices.MinFunc(theirs, func(a, b served) int { return cmp.Compare(cost(a), cost(b)) })
	}
	fastest := best(func(s served) float64 { return -s.rates.median() })
	cheapest := best(func(s served) float64 { return s.cpu.median() })
	promptest := best(func(s served) float64 { return s.waits.percentile(99) })
	return []line{
		{measure: "Over RPC: containers a second", heddle: ours.rates, hadoop: fastest.rates, more: true, ratio: 10},
		{measure: "Over RPC: the manager's CPU for each container, µs", heddle: ours.cpu, hadoop: cheapest.cpu, ratio: 10},
		{measure: "Over RPC: heartbeats answered a second, meanwhile", heddle: ours.beats, hadoop: fastest.beats, more: true},
		{measure: "Ask to grant: median, ms", heddle: ours.waits.at(50), hadoop: promptest.waits.at(50)},
		{measure: "Ask to grant: p99, ms", heddle: ours.waits.at(99), hadoop: promptest.waits.at(99), ratio: 10},
		{measure: "For scale, a bare echo between those calls: p99, ms", heddle: ours.echoes.at(99)},
		{measure: "Ask to grant: % in the same call", heddle: samples{ours.sameCall}, more: true, bound: 100},
	}
}

func serve(b *bench, w busy, settings []string, start starter, warmUp time.Duration) (s served) {
	c := newCluster(b)
	c.SetPolicy(append(w.firstPolicy(), settings...)...)
	manager := start(c)
	l := newLoad(b, c, w, append(w.policy(), settings...))
	defer l.keepBeating()()

	stop := l.churn()
	harness.Eventually(b, "the cluster to fill", func() error {
		if granted := l.granted.Load(); granted < int64(w.apps*w.perApp/2) {
			return fmt.Errorf("%d containers were granted", granted)
		}
		return nil
	})
	b.Logf("set up in %.0f s", time.Since(manager.Started).Seconds())
	time.Sleep(warmUp)
	for range windows {
		began, cpu, granted, beats := time.Now(), manager.CPU(), l.granted.Load(), l.pulse.Answered.Load()
		time.Sleep(size(b, 2*time.Second, 200*time.Millisecond))
		seconds, count := time.Since(began).Seconds(), float64(l.granted.Load()-granted)
		s.rates = append(s.rates, count/seconds)
		s.cpu = append(s.cpu, float64((manager.CPU()-cpu).Microseconds())/max(1, count))
		s.beats = append(s.beats, float64(l.pulse.Answered.Load()-beats)/seconds)
	}
	b.must(stop())
	l.settle()
	time.Sleep(size(b, 3*time.Second, 0)) // for the nodes to report what the churn left
	s.probed = l.probe(size(b, 15*time.Second, 200*time.Millisecond))
	return s
}
