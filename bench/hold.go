package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

var (
	holdFor      = flag.Duration("hold", 5*time.Minute, "how long the hold row holds its cluster")
	holdFraction = flag.Float64("fraction", 1, "the part of its full size at which the hold row runs")
)

// A largeCluster is nodes that beat as heddle's agent does, and masters that replace
// one container in each call. A master's token is tied to its connection, and a process
// may have only 20,000 files open. So a quarter of the masters stay connected and call
// every three seconds, as Spark's does, and the others log in once a minute.
type largeCluster struct {
	*load
	conf              *harness.Cluster
	manager           *harness.Process
	held              *fake.HeldPulse
	connected, visits []*master
	// second is shorter in a quick run, for all of the above.
	second time.Duration

	mu    sync.Mutex
	calls samples // in ms
}

const nodesPerConnection = 50

func holdRow(b *bench) []line {
	// The generator's own collections would count against the manager's latency.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(size(b, int64(*holdFraction*(6<<30)), 1<<30)))
	l := newLargeCluster(b)
	runtime.GC()
	stop := l.keepCalling()
	lines := l.hold(size(b, *holdFor, time.Second))
	lines = append(lines, l.disturb()...)
	b.must(stop())
	lines = append(lines, line{measure: "The same: peak memory up to here, GiB", heddle: l.peak(), bound: 6})
	lines = append(lines, l.restart()...)
	b.must(l.held.Stop())
	return lines
}

func newLargeCluster(b *bench) *largeCluster {
	nodes := size(b, int(100_000**holdFraction), 200)
	w := busy{nodes: nodes, apps: nodes / 2, users: size(b, 200, 8), perApp: 50, nodeSize: resource.Of(80<<10, 48), tree: size(b, [3]int{5, 4, 5}, [3]int{2, 1, 2})}
	l := &largeCluster{conf: newCluster(b), second: size(b, time.Second, 100*time.Millisecond)}
	// Nodes rest as 100,000 do by default. They expire soon, so that the row can lose some.
	l.conf.Set("heddle.quiet-nodes.heartbeats-per-second", fmt.Sprint(float64(nodes)/(20*l.second).Seconds()),
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", fmt.Sprint(l.second.Milliseconds()),
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", fmt.Sprint(10*l.second.Milliseconds()),
		"yarn.nm.liveness-monitor.expiry-interval-ms", fmt.Sprint(60*l.second.Milliseconds()))
	l.conf.SetPolicy(w.firstPolicy()...)
	l.manager = l.conf.Manager()
	l.load = newNodes(b, l.conf, w, w.policy())
	l.held = l.cluster.KeepBeatingHeld(20*l.second, nodes/nodesPerConnection)
	b.Cleanup(func() { _ = l.held.Stop() })
	l.visits = l.startMasters(w.apps-w.apps/4, func(m *master) error {
		defer m.HangUp()
		return l.replace(m, 0)
	})
	l.connected = l.startMasters(w.apps/4, func(m *master) error { return l.replace(m, 0) })
	b.Logf("set up in %.0f s, with %.0f s of the manager's CPU", time.Since(l.manager.Started).Seconds(), l.manager.CPU().Seconds())
	time.Sleep(20 * l.second) // for every node to report its containers
	return l
}

// keepCalling times a call from when it was due, so a stall counts against every call that it holds up.
func (l *largeCluster) keepCalling() (stop func() error) {
	return l.every(func(m *master, due time.Time) error {
		err := l.replace(m, 1)
		took := time.Since(due)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.calls = append(l.calls, millis(took))
		return err
	})
}

// every makes each master's calls when they are due.
func (l *largeCluster) every(call func(*master, time.Time) error) (stop func() error) {
	stopConnected := fake.Every(3*l.second, l.connected, call)
	stopVisits := fake.Every(60*l.second, l.visits, func(m *master, due time.Time) error {
		defer m.HangUp()
		return call(m, due)
	})
	return func() error { return errors.Join(stopConnected(), stopVisits()) }
}

// takeCalls returns the times of the calls since it was last called.
func (l *largeCluster) takeCalls() (calls samples) {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls, l.calls = l.calls, nil
	return calls
}

func (l *largeCluster) peak() samples { return samples{mebibytes(l.manager.Memory().Peak) / 1024} }

// clusterFigures are some of the cluster's totals, which are cheap to get.
type clusterFigures struct {
	Nodes      map[string]int
	Partitions []struct{ AllocatedContainers float64 }
}

func (l *largeCluster) figures() (f clusterFigures) {
	l.must(harness.GetJSON(l.conf.URL("/api/v1/cluster"), &f))
	return f
}

func (l *largeCluster) hold(length time.Duration) []line {
	began, cpu, beats, steps := time.Now(), l.manager.CPU(), l.held.Answered.Load(), loopSteps(l.bench, l.conf)
	l.Logf("holding")
	time.Sleep(length)
	seconds, calls := time.Since(began).Seconds(), l.takeCalls()
	what := fmt.Sprintf("%d nodes (%d to a connection) and %d applications (%d stay connected and call every 3 s; the others log in once a minute) for %v: ",
		l.nodes, nodesPerConnection, l.apps, len(l.connected), length)
	return []line{
		{measure: what + "running containers", heddle: samples{l.figures().Partitions[0].AllocatedContainers}, more: true, bound: float64(l.apps * l.perApp)},
		{measure: "The same: heartbeats a second", heddle: samples{float64(l.held.Answered.Load()-beats) / seconds}},
		{measure: "The same: `allocate` calls a second", heddle: samples{float64(len(calls)) / seconds}},
		{measure: "The same: `allocate` median, ms", heddle: calls.at(50)},
		{measure: "The same: `allocate` p99, ms", heddle: calls.at(99), bound: 50},
		{measure: "The same: cores busy in the manager", heddle: samples{(l.manager.CPU() - cpu).Seconds() / seconds}},
		{measure: "The same: every loop step within, ms", heddle: longestStep(steps, loopSteps(l.bench, l.conf)), bound: 50},
		{measure: "The same: peak memory, GiB", heddle: l.peak(), bound: 6},
	}
}

// disturb reads and changes the cluster while a hundredth of its nodes are on their way to being lost.
func (l *largeCluster) disturb() (lines []line) {
	var lost []*fake.Node
	for i, n := range l.cluster.Nodes() {
		if i%100 == 99 {
			lost = append(lost, n)
		}
	}
	l.held.Silence(lost)
	expiry := time.Now().Add(60 * l.second)
	during := func(what string, work func()) {
		steps, began := loopSteps(l.bench, l.conf), time.Now()
		work()
		l.Logf("%s took %.2f s", what, time.Since(began).Seconds())
		lines = append(lines, line{measure: "The same, during " + what + ": every loop step within, ms", heddle: longestStep(steps, loopSteps(l.bench, l.conf)), bound: 50})
	}
	get := func(paths ...string) func() {
		return func() {
			for _, path := range paths {
				l.conf.Text(path)
			}
		}
	}
	next := l.conf.Fork("next")
	next.SetPolicy(append(l.policy(), "root.a0.maximum-capacity", "90")...)
	file := filepath.Join(next.Conf, harness.CapacityScheduler)
	during("`plan`", func() { l.conf.Heddle("plan", file).OK() })
	during("`apply`", func() { l.conf.Heddle("apply", file).OK() })
	during("the overview", get("/cluster"))
	during("the queues' pages", get("/cluster/scheduler", "/cluster/queue/"+l.masters[0].Queue))
	during("the applications' pages", get("/cluster/apps", "/cluster/app/"+l.masters[0].ID.String()))
	during("the nodes' pages", get("/cluster/nodes", "/cluster/node/"+lost[0].ID))
	during("the pages of usage and policy", get("/cluster/usage", "/cluster/policy"))
	during("scrapes", get("/metrics", "/jmx", "/ws/v1/cluster/metrics"))
	lines = append(lines, line{measure: "The same: `allocate` p99 during all of those, ms", heddle: l.takeCalls().at(99)})

	time.Sleep(time.Until(expiry) - l.second)
	l.takeCalls()
	during(fmt.Sprintf("the loss of %d nodes at once", len(lost)), func() {
		harness.Eventually(l, "the nodes to be lost", func() error {
			if nodes := l.figures().Nodes; nodes["LOST"] < len(lost) {
				return fmt.Errorf("the nodes are %v", nodes)
			}
			return nil
		})
		time.Sleep(4 * l.second) // for the connected masters to hear of it
	})
	return append(lines, line{measure: "The same: `allocate` p99 during the loss, ms", heddle: l.takeCalls().at(99)})
}

// restart kills the manager. The masters go on calling, but do not make up for the calls that they miss.
func (l *largeCluster) restart() []line {
	call := func(m *master, due time.Time) error {
		if time.Since(due) > 3*l.second {
			return nil
		}
		return l.replace(m, 1)
	}
	before, running := l.held.Registered.Load(), l.figures().Nodes["RUNNING"]
	// A first heartbeat waits behind all the registrations on its connection, which must not cost the node its life.
	l.conf.Set("yarn.nm.liveness-monitor.expiry-interval-ms", "600000")
	killed := time.Now()
	l.manager.Restart()
	serving, granted := time.Since(killed), l.granted.Load()
	stop := l.every(call)
	var back, resumed time.Duration
	for ; back == 0 || resumed == 0; time.Sleep(20 * time.Millisecond) {
		if back == 0 && int(l.held.Registered.Load()-before) >= running {
			back = time.Since(killed)
		}
		if resumed == 0 && l.granted.Load() > granted {
			resumed = time.Since(killed)
		}
		if time.Since(killed) > 3*harness.Patience {
			l.Fatalf("%d of %d nodes are back, and %d containers were granted: %v", l.held.Registered.Load()-before, running, l.granted.Load()-granted, l.held.Stop())
		}
	}
	cpu := l.manager.CPU()
	l.must(stop())
	return []line{
		{measure: "The same, after `kill -9`: until it serves, s", heddle: samples{serving.Seconds()}},
		{measure: "The same: until every node is back, s", heddle: samples{back.Seconds()}, bound: 30},
		{measure: "The same: until grants resume, s", heddle: samples{resumed.Seconds()}, bound: 30},
		{measure: "The same: the manager's CPU until both, s", heddle: samples{cpu.Seconds()}},
		{measure: "The same: containers that it knows of", heddle: samples{l.figures().Partitions[0].AllocatedContainers}},
		{measure: "The same: its peak memory, GiB", heddle: l.peak(), bound: 6},
	}
}
