package main

import (
	"context"
	"fmt"
	"sync/atomic"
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
	l := newNodes(b, c, w, policy)
	l.startMasters(w.apps, func(*master) error { return nil })
	return l
}

// newNodes is newLoad without the masters.
func newNodes(b *bench, c *harness.Cluster, w busy, policy []string) *load {
	l := &load{bench: b, busy: w, cluster: fake.New(b, c, resource.Basic())}
	l.cluster.AddNodes(w.nodes, w.nodeSize, "")
	putInForce(b, c, l.cluster, policy)
	return l
}

// putInForce applies a policy once the scheduler has all the nodes.
func putInForce(b *bench, c *harness.Cluster, f *fake.Cluster, policy []string) {
	var total int64
	for _, n := range f.Nodes() {
		total += n.Total[resource.Memory]
	}
	harness.Eventually(b, "the scheduler to count the nodes", func() error {
		var metrics struct {
			ClusterMetrics struct{ TotalClusterResourcesAcrossPartition struct{ Memory int64 } }
		}
		if c.REST("/metrics", &metrics); metrics.ClusterMetrics.TotalClusterResourcesAcrossPartition.Memory != total {
			return fmt.Errorf("it has %v MiB of %d", metrics.ClusterMetrics, total)
		}
		return nil
	})
	c.SetPolicy(policy...)
	b.must(f.RefreshQueues())
}

// startMasters adds masters, and returns them. Each does first once it has registered.
func (l *load) startMasters(count int, first func(*master) error) []*master {
	var next atomic.Int64
	next.Store(int64(len(l.masters)))
	for range count {
		l.masters = append(l.masters, &master{})
	}
	added := l.masters[len(l.masters)-count:]
	l.must(fake.Each(added, func(m *master) (err error) {
		var app fake.App
		app, m.size = l.app(int(next.Add(1) - 1))
		if m.Master, err = l.cluster.Submit(app); err != nil {
			return err
		}
		if err := m.Attach(); err != nil {
			return err
		}
		return first(m)
	}))
	return added
}

// keepBeating has every node beat once a second, until stop is called.
func (l *load) keepBeating() (stop func()) {
	l.pulse = l.cluster.KeepBeating(time.Second, l.nodes)
	return func() { l.must(l.pulse.Stop()) }
}

// A master that waits for containers calls only after patience, so as not to slow a manager with questions.
const callsAtOnce, patience = 16, 500 * time.Millisecond

// churn runs the masters until stop is called.
func (l *load) churn() (stop func() error) {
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
