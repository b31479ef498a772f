package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/sched"
)

const windows = 5

func schedulerRow(b *bench) []line {
	w := busyCluster(b)
	return []line{{
		measure: fmt.Sprintf("Scheduler alone (%d nodes, %d applications): containers a second", w.nodes, w.apps),
		heddle:  newInProcess(b, w).rates(size(b, time.Second, 20*time.Millisecond)),
		hadoop:  hadoopSchedulerRates(b, w),
		more:    true, ratio: 30,
	}}
}

// inProcess plays a busy cluster to heddle's scheduler.
type inProcess struct {
	*bench
	busy
	scheduler *sched.Scheduler
	now       time.Time
	masters   []*inProcessMaster
	turns     int
	granted   int
}

type inProcessMaster struct {
	app  *sched.App
	ask  [1]sched.Ask
	held []*sched.Container
}

func newInProcess(b *bench, w busy) *inProcess {
	s := &inProcess{bench: b, busy: w, now: time.Now()}
	s.scheduler = sched.New(loadPolicy(b, w.policy(), nil), sched.Options{}, s.now)
	for i := range w.nodes {
		host := fmt.Sprint("node", i)
		_, err := s.scheduler.AddNode(sched.NodeSpec{ID: host + ":1", Host: host, Rack: "/default-rack", Total: w.nodeSize})
		b.must(err)
	}
	for i := range w.apps {
		spec, containerSize := w.app(i)
		app, err := s.scheduler.AddApp(sched.AppSpec{ID: yarnid.App{ClusterTime: 1, Seq: int32(i + 1)}, User: spec.User, Queue: spec.Queue})
		b.must(err)
		m := &inProcessMaster{app: app, ask: [1]sched.Ask{{Count: w.perApp, Size: containerSize}}}
		app.Owner, s.masters = m, append(s.masters, m)
		s.scheduler.StartAttempt(app, 1)
		b.must(s.scheduler.SetAsks(app, m.ask[:]))
		s.schedule()
		m.ask[0].Count = w.perApp / 2
	}
	return s
}

// rates returns the containers placed a second in each of some windows, after one to warm up.
func (s *inProcess) rates(window time.Duration) (rates samples) {
	for range 1 + windows {
		start, before := time.Now(), s.granted
		for time.Since(start) < window {
			for range 16 {
				s.turn()
			}
		}
		rates = append(rates, float64(s.granted-before)/time.Since(start).Seconds())
	}
	s.must(s.scheduler.Check())
	for _, m := range s.masters {
		if len(m.held) < s.perApp {
			s.Fatalf("%v has %d of its %d containers, so some limit has stopped the churn", m.app.ID, len(m.held), s.perApp)
		}
	}
	return rates[1:]
}

func (s *inProcess) turn() {
	m := s.masters[s.turns%len(s.masters)]
	if s.turns++; len(m.held) < s.perApp {
		return
	}
	for _, c := range m.held[:s.perApp/2] {
		s.scheduler.Release(c)
	}
	m.held = append(m.held[:0], m.held[s.perApp/2:]...)
	s.must(s.scheduler.SetAsks(m.app, m.ask[:]))
	s.schedule()
}

func (s *inProcess) schedule() {
	s.now = s.now.Add(time.Millisecond)
	s.scheduler.Advance(s.now)
	for _, c := range s.scheduler.Schedule().Granted {
		m := c.App.Owner.(*inProcessMaster)
		m.held = append(m.held, c)
		s.granted++
	}
}

// hadoopSchedulerRates has java/SchedulerAlone.java play the same turns.
func hadoopSchedulerRates(b *bench, w busy) (rates samples) {
	if !*withHadoop {
		return nil
	}
	c := newCluster(b)
	c.SetPolicy(append(w.firstPolicy(), manyPerHeartbeat...)...)
	later := c.Fork("later")
	later.SetPolicy(append(w.policy(), manyPerHeartbeat...)...)
	warmUp, window := size(b, 20*time.Second, time.Second), size(b, 2*time.Second, 100*time.Millisecond)
	var input strings.Builder
	for i := range w.nodes {
		fmt.Fprintln(&input, "node", fake.Host(i), "-", w.nodeSize[0], w.nodeSize[1], 0)
	}
	fmt.Fprintln(&input, "policy", filepath.Join(later.Conf, harness.CapacityScheduler), filepath.Join(c.Conf, harness.CapacityScheduler))
	for i := range w.apps {
		app, containerSize := w.app(i)
		fmt.Fprintln(&input, "app", app.User, app.Queue, "-", containerSize[0], containerSize[1], 0, w.perApp, 0, 0)
	}
	fmt.Fprint(&input, "busy ", warmUp.Milliseconds(), "\n", strings.Repeat(fmt.Sprintln("busy", window.Milliseconds()), windows))
	for _, figures := range hadoopAlone(b, c, input.String())[1:] {
		rates = append(rates, figures[0])
	}
	return rates
}

// hadoopAlone gives commands to java/SchedulerAlone.java, and returns the figures of each line that it prints.
func hadoopAlone(b *bench, c *harness.Cluster, commands string) (lines [][]float64) {
	c.Set("yarn.node-attribute.fs-store.root-dir", "file://"+c.Dir+"/attributes")
	cmd := c.Program(ownJava("SchedulerAlone"))
	cmd.Stdin, cmd.Patience = commands, 15*time.Minute
	for text := range strings.Lines(cmd.OK()) {
		var figures []float64
		for _, field := range strings.Fields(text) {
			figure, err := strconv.ParseFloat(field, 64)
			b.must(err)
			figures = append(figures, figure)
		}
		lines = append(lines, figures)
	}
	return lines
}
