package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/sched"
)

func contendedRow(b *bench) []line {
	w := contendedCluster(b)
	rates, served := newContendedAlone(b, w).rates(size(b, 2*time.Second, 20*time.Millisecond))
	hadoopRates, hadoopServed := hadoopContended(b, w)
	return []line{
		{measure: fmt.Sprintf("Contended, scheduler alone (%d nodes, %d applications): containers a second", w.nodes, w.apps), heddle: rates, hadoop: hadoopRates, more: true, ratio: 50},
		{measure: "The same: the least % of its guarantee that a queue held", heddle: served, hadoop: hadoopServed, more: true},
	}
}

// contendedAlone plays a contended cluster to heddle's scheduler.
type contendedAlone struct {
	*bench
	contended
	all       []contender
	scheduler *sched.Scheduler
	masters   []*contendingMaster
	// now is the real clock, as it is for Hadoop's rounds of preemption, unless costs are compared.
	now                       func() time.Time
	turns, granted, submitted int
}

type contendingMaster struct {
	*contender
	app   *sched.App
	rows  []sched.Ask
	held  []*sched.Container
	ended int
}

func newContendedAlone(b *bench, w contended) *contendedAlone {
	s := &contendedAlone{bench: b, contended: w, all: w.contenders(), now: time.Now}
	s.scheduler = sched.New(loadPolicy(b, w.policy(), w.site()), sched.Options{}, time.Now())
	for _, g := range w.groups() {
		for i := g.first; i < g.first+g.count; i++ {
			_, err := s.scheduler.AddNode(sched.NodeSpec{ID: fake.Host(i) + ":1", Host: fake.Host(i), Rack: rackOf(i), Partition: g.partition, Total: g.size})
			b.must(err)
		}
	}
	for i := range s.all {
		c := &s.all[i]
		m := &contendingMaster{contender: c, rows: []sched.Ask{{Size: c.size, Partition: c.nodes.partition}}}
		for place := range c.places(0) {
			m.rows = append(m.rows, sched.Ask{Place: place})
		}
		s.masters = append(s.masters, m)
		s.submit(m)
	}
	for before := -1; s.granted > before; s.schedule() {
		before = s.granted
		s.scheduler.Advance(time.Now())
	}
	return s
}

func (s *contendedAlone) submit(m *contendingMaster) {
	s.submitted++
	app, err := s.scheduler.AddApp(sched.AppSpec{ID: yarnid.App{ClusterTime: 1, Seq: int32(s.submitted)}, User: m.User, Queue: m.Queue})
	s.must(err)
	m.app, m.held, m.ended, app.Owner = app, m.held[:0], 0, m
	s.scheduler.StartAttempt(app, 1)
	s.ask(m)
}

func (s *contendedAlone) ask(m *contendingMaster) {
	for i := range m.rows {
		row := &m.rows[i]
		row.Count = m.wanted - len(m.held)
		if i > 0 && !strings.HasPrefix(row.Place, "/") {
			row.Count = (row.Count + len(m.hosts) - 1) / len(m.hosts)
		}
	}
	s.must(s.scheduler.SetAsks(m.app, m.rows))
}

func (s *contendedAlone) turn() {
	m := s.masters[s.turns%len(s.masters)]
	s.turns++
	if len(m.held) == 0 {
		return
	}
	s.scheduler.Advance(s.now())
	if m.ended >= m.tasks {
		s.scheduler.RemoveApp(m.app)
		s.submit(m)
	} else {
		ending := (len(m.held) + 3) / 4
		for _, c := range m.held[:ending] {
			s.scheduler.Release(c)
		}
		m.held, m.ended = append(m.held[:0], m.held[ending:]...), m.ended+ending
		s.ask(m)
	}
	s.schedule()
}

func (s *contendedAlone) schedule() {
	d := s.scheduler.Schedule()
	for _, c := range d.Granted {
		m := c.App.Owner.(*contendingMaster)
		m.held = append(m.held, c)
	}
	s.granted += len(d.Granted)
	for _, p := range d.Preempted {
		m := p.Victim.App.Owner.(*contendingMaster)
		m.held = slices.DeleteFunc(m.held, func(c *sched.Container) bool { return c == p.Victim })
		s.ask(m)
	}
}

func (s *contendedAlone) rate(window time.Duration) float64 {
	start, before := time.Now(), s.granted
	for time.Since(start) < window {
		for range 16 {
			s.turn()
		}
	}
	return float64(s.granted-before) / time.Since(start).Seconds()
}

// rates returns the containers placed a second in each of some windows, after one to warm up.
func (s *contendedAlone) rates(window time.Duration) (rates, served samples) {
	var held holdings
	s.rate(window)
	for range windows {
		rates = append(rates, s.rate(window))
		held.add(s.all, func(i int) int { return len(s.masters[i].held) })
	}
	s.must(s.scheduler.Check())
	waits := s.scheduler.WaitCounts()
	if !s.quick && (waits[sched.AMLimit] == 0 || waits[sched.NoRoom]+waits[sched.Reserved] == 0) {
		s.Fatalf("the cluster is not contended: the waits are %v", waits)
	}
	return rates, held.check(s.bench, s.contended, "heddle")
}

func hadoopContended(b *bench, w contended) (rates, served samples) {
	if !*withHadoop {
		return nil, nil
	}
	c, all := newCluster(b), w.contenders()
	w.configure(c, manyPerHeartbeat)
	later := c.Fork("later")
	later.SetPolicy(append(w.policy(), manyPerHeartbeat...)...)
	var input strings.Builder
	for _, g := range w.groups() {
		for i := g.first; i < g.first+g.count; i++ {
			fmt.Fprintln(&input, "node", fake.Host(i), cmp.Or(g.partition, "-"), g.size[0], g.size[1], g.size[gpus])
		}
	}
	fmt.Fprintln(&input, "policy", filepath.Join(later.Conf, harness.CapacityScheduler), filepath.Join(c.Conf, harness.CapacityScheduler))
	for _, app := range all {
		fmt.Fprintln(&input, "app", app.User, app.Queue, cmp.Or(app.nodes.partition, "-"), app.size[0], app.size[1], app.size[gpus], app.wanted, app.tasks, len(app.hosts))
		for _, host := range app.hosts {
			fmt.Fprintln(&input, fake.Host(host))
		}
	}
	warmUp, window := size(b, 20*time.Second, time.Second), size(b, 3*time.Second, 100*time.Millisecond)
	fmt.Fprint(&input, "contended ", warmUp.Milliseconds(), "\n", strings.Repeat(fmt.Sprintln("contended", window.Milliseconds()), windows))
	var held holdings
	for _, figures := range hadoopAlone(b, c, input.String())[1:] {
		rates = append(rates, figures[0])
		held.add(all, func(i int) int { return int(figures[1+i]) })
	}
	return rates, held.check(b, w, "Hadoop")
}
