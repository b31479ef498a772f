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
	cluster *fake.Cluster
	masters []*master
	pulse   *fake.Pulse
	granted atomic.Int64
}

type master struct {
	*fake.Master
	size resource.Vector
}

// newLoad registers the nodes, puts the policy in force, and starts the masters.
func newLoad(b *bench, c *harness.Cluster, w busy, policy []string) *load {
	l := &load{bench: b, busy: w, cluster: fake.New(b, c, resource.Basic())}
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

// nodeConnections is one for each node, unless there are too few file descriptors for that.
func (w busy) nodeConnections() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // with no answer, the nodes share one
	return max(1, min(w.nodes, int(min(limit.Cur, 1<<20))-w.apps-w.users-1000))
}

// keepBeating has every node beat once a second, until stop is called.
func (l *load) keepBeating() (stop func()) {
	l.pulse = l.cluster.KeepBeating(time.Second, l.nodeConnections())
	return func() { l.must(l.pulse.Stop()) }
}

// churn runs the masters until stop is called. One that is waiting for containers
// calls only twice a second, so as not to slow a manager with questions.
func (l *load) churn() (stop func() error) {
	const callsAtOnce, patience = 16, 500 * time.Millisecond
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
					time.Sleep(patience)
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
		m.ReleaseOldest(count)
		m.Ask(fake.Ask{Size: m.size, Count: l.perApp - m.Held()})
	}
	before := m.Granted
	err := m.Beat()
	l.granted.Add(int64(m.Granted - before))
	return err
}

// settle lets every master get what it still waits for, which shows that no limit has
// stopped the churn. Then it empties the first application's queue.
func (l *load) settle() {
	harness.Eventually(l, "every ask to be met", func() error {
		var waiting atomic.Int64
		l.must(fake.Each(l.masters, func(m *master) error {
			defer func() { waiting.Add(int64(m.Pending(0))) }()
			if m.Pending(0) == 0 {
				return nil
			}
			return m.Beat()
		}))
		if waiting.Load() > 0 {
			return fmt.Errorf("%d containers are not granted", waiting.Load())
		}
		return nil
	})
	for _, m := range l.masters {
		if m.Queue == l.masters[0].Queue {
			m.ReleaseOldest(m.Held())
			l.must(m.Beat())
		}
	}
}
