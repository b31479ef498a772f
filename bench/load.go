package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// A load is fake nodes and masters, which check every grant.
type load struct {
	*bench
	busy
	cluster        *fake.Cluster
	masters        []*master
	granted, beats atomic.Int64
}

type master struct {
	*fake.Master
	size resource.Vector
}

// newLoad registers the nodes, puts the policy in force, and starts the masters.
func newLoad(b *bench, c *harness.Cluster, w busy, policy []string) *load {
	l := &load{bench: b, busy: w, cluster: fake.New(b, c, resource.Basic())}
	l.cluster.NodesPerConnection = nodesPerConnection(w)
	l.cluster.AddNodes(w.nodes, w.nodeSize, "")
	harness.Eventually(b, "the scheduler to count the nodes", func() error {
		var metrics struct{ ClusterMetrics struct{ TotalMB int64 } }
		if c.REST("/metrics", &metrics); metrics.ClusterMetrics.TotalMB != int64(w.nodes)*w.nodeSize[resource.Memory] {
			return fmt.Errorf("it has %d MiB", metrics.ClusterMetrics.TotalMB)
		}
		return nil
	})
	c.SetPolicy(policy...)
	b.must(l.cluster.RefreshQueues())
	for range w.apps {
		l.masters = append(l.masters, &master{})
	}
	var next atomic.Int64
	b.must(fake.Each(l.masters, func(m *master) (err error) {
		var app fake.App
		app, m.size = w.app(int(next.Add(1) - 1))
		if m.Master, err = l.cluster.Submit(app); err != nil {
			return err
		}
		return m.Attach()
	}))
	return l
}

// nodesPerConnection is 1 unless there are too few file descriptors for that.
func nodesPerConnection(w busy) int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // with no answer, they share as much as may be
	spare := max(1, int(min(limit.Cur, 1<<20))-w.apps-w.users-1000)
	return (w.nodes + spare - 1) / spare
}

// keepBeating has every node beat once a second, until stop is called.
func (l *load) keepBeating() (stop func()) {
	end := fake.Every(time.Second, l.cluster.Nodes(), func(n *fake.Node) error {
		defer l.beats.Add(1)
		return n.Beat()
	})
	return func() { l.must(end()) }
}

// churn runs the masters until stop is called. One that is waiting for containers
// calls only twice a second, so as not to slow a manager with questions.
func (l *load) churn() (stop func() error) {
	const callsAtOnce, pause = 16, 500 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var group errgroup.Group
	turns := make(chan struct{}, callsAtOnce)
	for _, m := range l.masters {
		m.Ask(fake.Ask{Size: m.size, Count: l.perApp})
		group.Go(func() error {
			for ctx.Err() == nil {
				turns <- struct{}{}
				err := l.replace(m, l.perApp/2)
				if <-turns; err != nil {
					return err
				}
				if m.Pending(0) > 0 {
					time.Sleep(pause)
				}
			}
			return nil
		})
	}
	return func() error {
		cancel()
		return group.Wait()
	}
}

// replace makes one call, in which a master that has all its containers gives back
// the oldest few and asks for as many.
func (l *load) replace(m *master, count int) error {
	if m.Pending(0) == 0 {
		held := m.Containers()
		m.Release(held[:min(count, len(held))]...)
		m.Ask(fake.Ask{Size: m.size, Count: l.perApp - m.Held()})
	}
	reply, err := m.Allocate()
	l.granted.Add(int64(len(reply.GetAllocatedContainers())))
	return err
}

// makeRoom withdraws every ask, and empties the first application's queue.
func (l *load) makeRoom() {
	l.must(fake.Each(l.masters, func(m *master) error {
		m.Ask(fake.Ask{Size: m.size})
		if m.Queue == l.masters[0].Queue {
			m.Release(m.Containers()...)
		}
		_, err := m.Allocate()
		return err
	}))
}

// probe asks for one container at a time while the nodes go on beating, and polls
// every millisecond until it comes.
func (l *load) probe(length time.Duration) (waits samples, sameCall float64) {
	m := l.masters[0]
	for start := time.Now(); time.Since(start) < length; time.Sleep(2 * time.Millisecond) {
		m.Release(m.Containers()...)
		m.Ask(fake.Ask{Priority: 1, Size: m.size, Count: 1})
		asked, calls := time.Now(), 0
		for m.Pending(1) > 0 {
			if calls++; calls > 1 {
				time.Sleep(time.Millisecond)
			}
			if _, err := m.Allocate(); err != nil || time.Since(asked) > harness.Patience {
				l.Fatalf("no grant after %v: %v", time.Since(asked), err)
			}
		}
		if waits = append(waits, millis(time.Since(asked))); calls == 1 {
			sameCall++
		}
	}
	return waits, 100 * sameCall / float64(len(waits))
}
