package sched

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

var benchShapes = [8]vector{{1024, 1}, {2048, 1}, {3072, 1}, {4096, 1}, {2048, 2}, {4096, 2}, {6144, 2}, {8192, 4}}

// benchSpec describes a cluster for a benchmark.
type benchSpec struct {
	nodes, apps, users int
	// fanout is how many children the queues of each level have.
	fanout []int
	node   vector
	// limits turns on user limits, AM limits, managed masters and a second partition.
	limits bool
	keys   map[string]string
}

type bench struct {
	testing.TB
	benchSpec
	s       *Scheduler
	now     time.Time
	leaves  []string
	working []*App
	serial  int32
	running []*Container
}

func newBench(tb testing.TB, spec benchSpec) *bench {
	b := &bench{TB: tb, benchSpec: spec, now: epoch}
	keys := map[string]string{
		"drf": "", "maximum-applications": "1000000", "global-queue-max-application": "1000000", "maximum-am-resource-percent": "1",
		"user-limit-factor": "-1", "yarn.scheduler.maximum-allocation-mb": "4194304", "yarn.scheduler.maximum-allocation-vcores": "1024",
	}
	if spec.limits {
		keys["minimum-user-limit-percent"], keys["user-limit-factor"], keys["maximum-am-resource-percent"] = "25", "2", "0.1"
	}
	b.addQueues(keys, "root", spec.fanout)
	for key, value := range spec.keys {
		keys[key] = value
	}
	b.s = New(mustLoad(tb, keys, false), Options{NodeWait: 1000 * time.Hour}, b.now)
	for i := range spec.nodes {
		b.addNode(fmt.Sprint("n", i), b.partitionOf(i), spec.node)
	}
	for i := range spec.apps {
		app := AppSpec{User: fmt.Sprint("user", i*spec.users/spec.apps), Queue: b.leaves[i%len(b.leaves)], Partition: b.partitionOf(i / len(b.leaves))}
		if spec.limits {
			app.Master = []Ask{{Size: benchShapes[0]}}
		}
		b.working = append(b.working, b.submit(app))
	}
	b.schedule()
	return b
}

func (b *bench) partitionOf(i int) string { return pick(b.limits && i%2 == 1, "x", "") }

func (b *bench) addQueues(keys map[string]string, path string, fanout []int) {
	if len(fanout) == 0 {
		b.leaves = append(b.leaves, path)
		return
	}
	var names []string
	for i := range fanout[0] {
		name := fmt.Sprint("q", i)
		names = append(names, name)
		keys[path+"."+name+".capacity"] = "1w"
		if b.limits {
			keys[path+"."+name+".accessible-node-labels.x.capacity"] = "1w"
		}
		b.addQueues(keys, path+"."+name, fanout[1:])
	}
	keys[path+".queues"] = strings.Join(names, ",")
}

func (b *bench) must(err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func (b *bench) addNode(host, partition string, total vector) *Node {
	n, err := b.s.AddNode(NodeSpec{ID: host + ":1", Host: host, Rack: "/" + host[:min(len(host), 3)], Partition: partition, Total: total})
	b.must(err)
	return n
}

func (b *bench) submit(spec AppSpec) *App {
	b.serial++
	spec.ID = yarnid.App{ClusterTime: 1, Seq: b.serial}
	a, err := b.s.AddApp(spec)
	b.must(err)
	b.s.StartAttempt(a, 1)
	return a
}

// schedule runs the scheduler until it has nothing to do now, and keeps what
// it grants to the working applications.
func (b *bench) schedule() (granted int) {
	for {
		for _, c := range b.s.Schedule().Granted {
			if !c.Master && c.App.Owner == nil {
				b.running = append(b.running, c)
				granted++
			}
		}
		if next, more := b.s.NextWake(); !more || next.After(b.now) {
			return granted
		}
	}
}

func (b *bench) tick(d time.Duration) {
	b.now = b.now.Add(d)
	b.s.Advance(b.now)
}

// round places n containers, in calls that each ask for at most 10 and are
// served at once, and then releases them.
func (b *bench) round(n int) {
	rows := make([]Ask, 1)
	for call, asked := 0, 0; asked < n; call++ {
		turn := call / len(b.working)
		shape := (call + turn) % len(benchShapes)
		rows[0] = Ask{Priority: int32(shape), Size: benchShapes[shape], Count: min(1+(call+3*turn)%10, n-asked)}
		asked += rows[0].Count
		b.tick(10 * time.Microsecond)
		b.must(b.s.SetAsks(b.working[call%len(b.working)], rows))
		b.schedule()
	}
	if len(b.running) != n {
		b.Fatalf("%d of %d containers were placed", len(b.running), n)
	}
	for i := range b.running {
		b.s.Release(b.running[i*7919%n]) // in no order
		if i%10 == 9 {
			b.tick(10 * time.Microsecond)
			b.schedule()
		}
	}
	b.running = emptied(b.running)
}

var placeSpec = benchSpec{nodes: 1000, apps: 100, users: 50, fanout: []int{10}, node: resource.Of(256<<10, 128)}

func (b *bench) timeRounds(tb *testing.B) {
	const containers = 50_000
	b.round(containers)
	b.measure(tb, func() int {
		b.round(containers)
		return containers
	})
}

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports containers a second, and for each second of the process's
// CPU time, which counts the garbage collector and leaves other programs out.
func (b *bench) measure(tb *testing.B, step func() int) {
	runtime.GC()
	granted, start := 0, cpuTime(tb)
	for tb.Loop() {
		granted += step()
	}
	tb.ReportMetric(float64(granted)/(cpuTime(tb)-start).Seconds(), "containers/cpu-s")
	tb.ReportMetric(float64(granted)/tb.Elapsed().Seconds(), "containers/s")
	b.must(b.s.Check())
}

// BenchmarkPlace places and releases 50,000 containers of eight shapes, at most
// 10 to an ask, on 1,000 nodes for 100 applications in 10 queues.
func BenchmarkPlace(tb *testing.B) {
	tb.Run("plain", func(tb *testing.B) { newBench(tb, placeSpec).timeRounds(tb) })
	limited := placeSpec
	limited.limits = true
	tb.Run("limits", func(tb *testing.B) { newBench(tb, limited).timeRounds(tb) })
	tb.Run("blocked", func(tb *testing.B) { newBlockedBench(tb, 10_000).timeRounds(tb) })
}

// BenchmarkBlockedCost takes rounds with and without the blocked applications in
// turn, so that a machine whose speed drifts slows both alike.
func BenchmarkBlockedCost(tb *testing.B) {
	limited := placeSpec
	limited.limits = true
	var took [2]time.Duration
	benches := []*bench{newBench(tb, limited), newBlockedBench(tb, 10_000)}
	for tb.Loop() {
		for i, b := range benches {
			start := time.Now()
			b.round(50_000)
			took[i] += time.Since(start)
		}
	}
	tb.ReportMetric(100*(1-took[0].Seconds()/took[1].Seconds()), "%slower")
}

// newBlockedBench adds applications to the busy queues that wait, in equal
// numbers, for each reason that can last. They all come first in their queues.
func newBlockedBench(tb testing.TB, n int) *bench {
	spec := placeSpec
	spec.limits, spec.keys = true, map[string]string{"user.serial.max-parallel-apps": "1"}
	for i := range spec.fanout[0] {
		path := fmt.Sprint("root.q", i)
		spec.keys[path+".user-settings.small.weight"] = "0.1"
		spec.keys[path+".user-settings.tiny.weight"] = "0.001"
		spec.keys[path+".maximum-am-resource-percent"] = "0.5"
		spec.keys[path+".accessible-node-labels.x.maximum-am-resource-percent"] = "0.1"
		spec.keys[path+".accessible-node-labels.empty.capacity"] = "1w"
		spec.keys[path+".accessible-node-labels.capped.capacity"] = "1w"
		spec.keys[path+".accessible-node-labels.capped.maximum-capacity"] = "10"
	}
	spec.keys["yarn.cluster.max-application-priority"] = "1"
	b := newBench(tb, spec)
	b.s.SetPartition("empty", true)
	b.addNode("capped", "capped", spec.node)
	big := b.addNode("big", "", resource.Of(1<<20, 128))
	b.s.Adopt(Container{ID: b.working[0].attempt.Container(1, 1), App: b.working[0], Node: big, Size: resource.Of(1<<20-1024, 128), Master: true})

	small := benchShapes[0]
	kinds := []struct {
		reason    Reason
		user      string
		master    []Ask
		rows      []Ask
		blacklist []string
	}{
		{reason: ParallelApps, user: "serial"},
		{reason: AMLimit, master: []Ask{{Size: resource.Of(1024, 128), Partition: "x"}}, user: "wide"},
		{reason: NoNodes, rows: []Ask{{Size: small, Count: 1, Partition: "empty"}}},
		{reason: TooLarge, rows: []Ask{{Size: resource.Of(2<<20, 1), Count: 1}}},
		{reason: NoRoom, rows: []Ask{{Size: resource.Of(512<<10, 1), Count: 1}}},
		{reason: QueueMaximum, rows: []Ask{{Size: resource.Of(64<<10, 1), Count: 1, Partition: "capped"}}},
		{reason: UserLimit, user: "small", rows: []Ask{{Size: small, Count: 100}}},
		{reason: Locality, rows: []Ask{{Size: small, Count: 1, Strict: true}, {Place: "/big", Count: 1, Strict: true}, {Place: "big", Count: 1}}},
		{reason: Blacklist, rows: []Ask{{Size: small, Count: 1}}, blacklist: b.racks()},
		{reason: UserAMLimit, user: "tiny", master: []Ask{{Size: resource.Of(64<<10, 32)}}},
	}
	for i := range n {
		kind := kinds[i/len(b.leaves)%len(kinds)]
		user := pick(kind.user != "", kind.user, fmt.Sprint("blocked", i%7))
		a := b.submit(AppSpec{User: user, Queue: b.leaves[i%len(b.leaves)], Master: kind.master, Priority: 1})
		a.Owner = kind.reason
		b.must(b.s.Blacklist(a, kind.blacklist, nil))
		b.must(b.s.SetAsks(a, kind.rows))
	}
	for range 3 {
		b.schedule()
		b.tick(time.Minute)
	}
	counts := b.s.WaitCounts()
	for _, kind := range kinds {
		if counts[kind.reason] < n/len(kinds)-5*len(b.leaves) {
			tb.Fatalf("too few applications wait for %s: %v", kind.reason, counts)
		}
	}
	return b
}

func (b *bench) racks() (racks []string) {
	for name := range b.s.partitions[0].racks {
		racks = append(racks, name)
	}
	return racks
}

// churn ends one running container after another, and has its application ask
// for it again, with a call of Schedule for each.
type churn struct {
	*bench
	wanted map[*App]*[len(benchShapes)]int
	random uint32
}

// newChurn asks for a percentage of the cluster's memory.
func newChurn(tb testing.TB, spec benchSpec, percent int64) *churn {
	c := &churn{bench: newBench(tb, spec), wanted: map[*App]*[len(benchShapes)]int{}}
	for _, a := range c.working {
		c.wanted[a] = &[len(benchShapes)]int{}
	}
	for i, left := 0, int64(spec.nodes)*spec.node[resource.Memory]*percent/100; left > 0; i++ {
		shape := (i + i/len(c.working)) % len(benchShapes)
		c.ask(c.working[i%len(c.working)], shape)
		left -= benchShapes[shape][resource.Memory]
	}
	c.tick(time.Second)
	c.serve()
	return c
}

func (c *churn) ask(a *App, shape int) {
	wanted := c.wanted[a]
	wanted[shape]++
	c.must(c.s.SetAsks(a, []Ask{{Priority: int32(shape), Size: benchShapes[shape], Count: wanted[shape]}}))
}

func (c *churn) serve() int {
	granted := c.schedule()
	for _, started := range c.running[len(c.running)-granted:] {
		c.wanted[started.App][started.Priority]--
	}
	return granted
}

func (c *churn) step() int {
	c.random = c.random*1664525 + 1013904223
	i, last := int(c.random>>8)%len(c.running), len(c.running)-1
	ended := c.running[i]
	c.running[i], c.running = c.running[last], c.running[:last]
	c.tick(5 * time.Microsecond)
	c.s.Release(ended)
	c.ask(ended.App, int(ended.Priority))
	return c.serve()
}

func (c *churn) time(tb *testing.B) {
	for range 50_000 {
		c.step()
	}
	c.measure(tb, c.step)
}

var steadySpec = benchSpec{
	nodes: 5000, apps: 1000, users: 200, fanout: []int{4, 5, 5}, node: resource.Of(64<<10, 32),
	keys: map[string]string{"minimum-user-limit-percent": "25", "user-limit-factor": "2"},
}

// BenchmarkSteady releases and asks again on 5,000 nodes, for 1,000 applications
// of 200 users in 100 queues of three levels, with user limits on. The other
// cases ask for more than there is, or have ten times as much of one thing.
func BenchmarkSteady(tb *testing.B) {
	cases := []struct {
		name    string
		percent int64
		change  func(*benchSpec)
	}{
		{"base", 80, func(*benchSpec) {}},
		{"full", 150, func(*benchSpec) {}},
		{"10x-nodes", 80, func(s *benchSpec) { s.nodes *= 10 }},
		{"10x-queues", 80, func(s *benchSpec) { s.fanout = []int{10, 10, 10} }},
		{"10x-apps", 80, func(s *benchSpec) { s.apps *= 10 }},
		{"10x-apps-and-users", 80, func(s *benchSpec) { s.apps, s.users = 10*s.apps, 10*s.users }},
	}
	for _, c := range cases {
		spec := steadySpec
		c.change(&spec)
		tb.Run(c.name, func(tb *testing.B) { newChurn(tb, spec, c.percent).time(tb) })
	}
}

// BenchmarkPreemption reports the longest call of Schedule while half of the
// queues take their guarantees back from a full, fragmented cluster.
func BenchmarkPreemption(tb *testing.B) {
	var longest, longestCPU time.Duration
	preempted := 0
	for tb.Loop() {
		spec := steadySpec
		spec.fanout = []int{2, 5, 10}
		spec.keys = map[string]string{"preemption": "true", "preemption.intra-queue-preemption.enabled": "true", "minimum-user-limit-percent": "25"}
		b := newBench(tb, spec)
		ask := func(side string, count int, shapes []vector) {
			for _, a := range b.working {
				for i := 0; i < len(shapes) && strings.HasPrefix(a.Queue, side); i++ {
					b.must(b.s.SetAsks(a, []Ask{{Priority: int32(i), Size: shapes[i], Count: count}}))
				}
			}
		}
		ask("root.q0.", 100, benchShapes[:4])
		b.schedule()
		ask("root.q1.", 10, []vector{{8192, 4}, {16 << 10, 4}, {40 << 10, 8}})
		for next, more := b.now, true; more && next.Sub(epoch) < 2*time.Minute; next, more = b.s.NextWake() {
			start, startCPU := time.Now(), cpuTime(tb)
			b.tick(next.Sub(b.now))
			preempted += len(b.s.Schedule().Preempted)
			longest, longestCPU = max(longest, time.Since(start)), max(longestCPU, cpuTime(tb)-startCPU)
		}
		b.must(b.s.Check())
	}
	tb.ReportMetric(float64(longest.Microseconds())/1000, "ms/longest-step")
	tb.ReportMetric(float64(longestCPU.Microseconds())/1000, "cpu-ms/longest-step")
	tb.ReportMetric(float64(preempted/tb.N), "preempted")
}

// BenchmarkRegister adds 20,000 nodes, 10,000 a second, to a cluster of 5,000
// queues in which applications wait, with a call of Schedule for each.
func BenchmarkRegister(tb *testing.B) {
	for tb.Loop() {
		b := newBench(tb, benchSpec{apps: 1000, users: 200, fanout: []int{10, 20, 25}})
		for _, a := range b.working {
			b.must(b.s.SetAsks(a, []Ask{{Size: benchShapes[7], Count: 200}}))
		}
		for i := range 20_000 {
			b.tick(100 * time.Microsecond)
			b.addNode(fmt.Sprint("n", i), "", steadySpec.node)
			b.schedule()
		}
	}
}

// BenchmarkBacklog submits 10,000 applications of one user, of which the user's
// AM limit lets a few run, and then ends them in turn.
func BenchmarkBacklog(tb *testing.B) {
	for tb.Loop() {
		b := newBench(tb, benchSpec{nodes: 10, fanout: []int{10}, node: steadySpec.node, limits: true})
		for range 10_000 {
			b.working = append(b.working, b.submit(AppSpec{User: "ann", Queue: b.leaves[0], Master: []Ask{{}}}))
			b.schedule()
		}
		for _, a := range b.working {
			b.s.RemoveApp(a)
			b.schedule()
		}
	}
}

// TestBenchmarks keeps the benchmarks' clusters working.
func TestBenchmarks(t *testing.T) {
	b := newBlockedBench(t, 1000)
	b.round(5000)
	b.must(b.s.Check())
	spec := steadySpec
	spec.nodes = 200
	c, granted := newChurn(t, spec, 150), 0
	for range 2000 {
		granted += c.step()
	}
	if c.must(c.s.Check()); granted < 1000 {
		t.Errorf("2000 containers ended on a full cluster, and only %d started", granted)
	}
}
