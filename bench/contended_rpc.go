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

func contendedRPCRow(b *bench) []line {
	w := contendedCluster(b)
	var rates, cpu, shares [2]samples
	for i, start := range sides((*harness.Cluster).Manager, (*harness.Cluster).ResourceManager) {
		b.alone(func(b *bench) {
			c := newCluster(b)
			w.configure(c, manyPerHeartbeat)
			manager, l := start(c), newContendedLoad(b, c, w)
			l.paced = i == 1
			pulse := l.cluster.KeepBeating(size(b, time.Second, 200*time.Millisecond), w.nodes)
			stop := l.play()
			if l.paced {
				l.awaitFull()
			}
			b.Logf("set up in %.0f s", time.Since(manager.Started).Seconds())
			time.Sleep(size(b, []time.Duration{4 * time.Second, 10 * time.Second}[i], 0))
			var held holdings
			for range windows {
				began, used, granted := time.Now(), manager.CPU(), l.granted.Load()
				time.Sleep(size(b, 3*time.Second, 200*time.Millisecond))
				count := float64(l.granted.Load() - granted)
				rates[i] = append(rates[i], count/time.Since(began).Seconds())
				cpu[i] = append(cpu[i], float64((manager.CPU()-used).Microseconds())/max(1, count))
				held.add(l.all, l.running(c))
			}
			b.Logf("%v containers a second at %v µs; %d in %d calls", rates[i], cpu[i], l.granted.Load(), l.calls.Load())
			b.must(stop())
			b.must(pulse.Stop())
			shares[i] = held.check(b, w, []string{"heddle", "Hadoop"}[i])
		})
	}
	return []line{
		{measure: "Contended, over RPC: containers a second", heddle: rates[0], hadoop: rates[1], more: true, ratio: 25},
		{measure: "The same: the manager's CPU for each container, µs", heddle: cpu[0], hadoop: cpu[1], ratio: 30},
		{measure: "The same: the least % of its guarantee that a queue held", heddle: shares[0], hadoop: shares[1], more: true},
	}
}

// contendedLoad plays a contended cluster with fake nodes and masters.
type contendedLoad struct {
	*bench
	cluster *fake.Cluster
	all     []contender
	// held is how many containers each application has, and filled their sum by queue below the root and partition.
	held           []atomic.Int64
	filled         map[[2]string]*[3]atomic.Int64
	granted, calls atomic.Int64
	turns          chan struct{}
	failed         atomic.Bool
	// paced is for a manager that grants after its reply, whose cluster would otherwise drain.
	paced   bool
	settled atomic.Bool
	// current is each contender's application.
	current []atomic.Pointer[fake.Master]
}

func newContendedLoad(b *bench, c *harness.Cluster, w contended) *contendedLoad {
	l := &contendedLoad{
		bench: b, cluster: fake.New(b, c, withGPUs), all: w.contenders(),
		filled: map[[2]string]*[3]atomic.Int64{}, turns: make(chan struct{}, callsAtOnce),
	}
	l.cluster.Preempts, l.held, l.current = true, make([]atomic.Int64, len(l.all)), make([]atomic.Pointer[fake.Master], len(l.all))
	for _, c := range l.all {
		l.filled[[2]string{c.top, c.nodes.partition}] = new([3]atomic.Int64)
	}
	for _, g := range w.groups() {
		if g.partition != "" {
			l.cluster.AddPartition(g.partition, true)
		}
		l.cluster.AddNodes(g.count, g.size, g.partition)
	}
	putInForce(b, c, l.cluster, append(w.policy(), manyPerHeartbeat...))
	return l
}

// running returns how many containers the manager says that each contender has.
func (l *contendedLoad) running(c *harness.Cluster) func(i int) int {
	var listed struct {
		Apps struct {
			App []struct {
				ID                string
				RunningContainers int
			}
		}
	}
	places, counts := map[string]int{}, make([]int, len(l.all))
	for i := range l.current {
		places[l.current[i].Load().ID.String()] = i
	}
	c.REST("/apps?states=RUNNING", &listed)
	for i := range l.current { // some have been replaced meanwhile
		places[l.current[i].Load().ID.String()] = i
	}
	for _, app := range listed.Apps.App {
		if i, known := places[app.ID]; known {
			counts[i] = app.RunningContainers
		}
	}
	return func(i int) int { return counts[i] }
}

// servedPercent is how much of its guarantee a queue below the root must hold for its paced masters to end containers.
const servedPercent = 90

// served is false until the cluster has filled.
func (l *contendedLoad) served(c *contender) bool {
	key := [2]string{c.top, c.nodes.partition}
	for r := range withGPUs {
		guaranteed := guaranteedPart(key) * float64(c.nodes.size[r]*int64(c.nodes.count))
		if guaranteed > 0 && 100*float64(l.filled[key][r].Load()) >= servedPercent*guaranteed {
			return l.settled.Load()
		}
	}
	return false
}

// awaitFull waits until every queue has something, and the manager has all but stopped granting.
func (l *contendedLoad) awaitFull() {
	harness.Eventually(l, "every queue to be served", func() error {
		for key, held := range l.filled {
			if held[resource.Memory].Load() == 0 && !l.failed.Load() {
				return fmt.Errorf("root.%s has nothing in partition %q", key[0], key[1])
			}
		}
		return nil
	})
	for before := int64(0); !l.failed.Load(); {
		time.Sleep(size(l.bench, 5*time.Second, time.Second))
		granted := l.granted.Load()
		if granted > 0 && 100*(granted-before) < granted {
			break
		}
		before = granted
	}
	l.settled.Store(true)
}

// hold records how many containers an application has.
func (l *contendedLoad) hold(i, count int) {
	c, more := &l.all[i], int64(count)-l.held[i].Swap(int64(count))
	for r := range withGPUs {
		l.filled[[2]string{c.top, c.nodes.partition}][r].Add(more * c.size[r])
	}
}

// play starts the first applications, and runs them and their successors until stop is called.
func (l *contendedLoad) play() (stop func() error) {
	masters, places := make([]*fake.Master, len(l.all)), make([]int, len(l.all))
	for i := range places {
		places[i] = i
	}
	l.must(fake.Each(places, func(i int) (err error) {
		masters[i], err = l.submit(i)
		return err
	}))
	ctx, cancel := context.WithCancel(context.Background())
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range masters {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				if err = l.runTasks(ctx, i, m); err == nil && ctx.Err() == nil {
					m, err = l.replace(i, m)
				}
			}
			l.failed.Store(true)
			return err
		})
	}
	return func() error {
		cancel()
		return group.Wait()
	}
}

func (l *contendedLoad) submit(i int) (*fake.Master, error) {
	m, err := l.cluster.Submit(l.all[i].App)
	if err != nil {
		return nil, err
	}
	l.current[i].Store(m)
	return m, m.Attach()
}

func (l *contendedLoad) replace(i int, m *fake.Master) (*fake.Master, error) {
	l.hold(i, 0)
	if err := m.Finish(); err != nil {
		return nil, err
	}
	return l.submit(i)
}

// runTasks takes turns with the other masters until the application has ended its tasks.
func (l *contendedLoad) runTasks(ctx context.Context, i int, m *fake.Master) error {
	c := &l.all[i]
	mayEnd := func() bool { return m.Held() > 0 && (!l.paced || l.served(c)) }
	for ended := 0; ctx.Err() == nil; {
		l.turns <- struct{}{}
		if mayEnd() {
			if ended >= c.tasks {
				<-l.turns
				return nil
			}
			ending := (m.Held() + 3) / 4
			m.ReleaseOldest(ending)
			l.hold(i, m.Held())
			ended += ending
		}
		if count := max(c.wanted-m.Held(), 0); count != m.Pending(0) {
			m.Ask(fake.Ask{Size: c.size, Partition: c.nodes.partition, Count: count, Places: c.places(count)})
		}
		before := m.Granted
		err := m.Beat()
		l.granted.Add(int64(m.Granted - before))
		l.calls.Add(1)
		l.hold(i, m.Held())
		if <-l.turns; err != nil {
			return err
		}
		if !mayEnd() {
			time.Sleep(patience)
		}
	}
	return nil
}
