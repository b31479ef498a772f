//go:build interop

package sharing

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
	"heddle/internal/sim"
)

const contended = 10 * time.Second

// Three queues compete on a live manager, two of them joining late, with containers of
// different sizes. Replayed, its trace must give each the same share of that time.
// The shares are measured here, from what the masters held, and only while there is
// more work than room: over a whole run they would be the same under any scheduler.
func TestReplayedTraceGivesTheLiveShares(t *testing.T) {
	const gibibytes = 200
	c := harness.New(t)
	c.SetPolicy("root.queues", "a,b,c", "user-limit-factor", "10", "root.a.capacity", "50", "root.b.capacity", "30",
		"root.c.capacity", "20", "root.a.maximum-capacity", "80")
	c.Manager()
	f := fake.New(t, c, resource.Basic())
	f.AddNodes(4, resource.Of(gibibytes/4*1024, 100), "")

	tenants := []*tenant{
		{queue: "root.a", gib: 1, count: 2400},
		{queue: "root.b", gib: 2, count: 600, joins: contended / 4},
		{queue: "root.c", gib: 1, count: 500, joins: contended / 2},
	}
	// The simulation's clock starts at the first submission, and so does this one.
	tenants[0].join(f)
	first, err := tenants[0].master.Report()
	must(t, err)
	start := time.UnixMilli(first.GetStartTime())
	for working := true; working; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > harness.Patience {
			t.Fatal("the work does not end")
		}
		working = false
		for _, each := range tenants {
			working = each.step(t, f, start) || working
		}
	}

	replay := c.Heddle("simulate", "-", "--json", "--until", contended.String())
	replay.Stdin = c.Heddle("trace").OK()
	var report struct{ Runs []sim.Report }
	must(t, json.Unmarshal([]byte(replay.OK()), &report))
	for i, each := range tenants {
		live, queue := 100*each.held/gibibytes/contended.Seconds(), report.Runs[0].Queues[i]
		t.Logf("%s: %.1f%% live, %.1f%% simulated", queue.Name, live, queue.Shares[0].Percent)
		if queue.Name != each.queue || queue.Finished > 0 || math.Abs(live-queue.Shares[0].Percent) > 2 {
			t.Errorf("%s held %.1f%% live, and in the simulation: %+v", each.queue, live, queue)
		}
	}
}

type tenant struct {
	queue      string
	gib, count int
	joins      time.Duration

	master *fake.Master
	ends   map[*fake.Container]time.Duration
	held   float64 // GiB-seconds of the contended time
	since  time.Duration
}

func (x *tenant) join(f *fake.Cluster) {
	x.master, x.ends = f.Run(fake.App{Queue: x.queue}), map[*fake.Container]time.Duration{}
	x.master.Ask(fake.Ask{Size: resource.Of(int64(x.gib)*1024, 1), Count: x.count})
}

// step releases the containers that have run long enough, and reports whether work is left.
func (x *tenant) step(t *testing.T, f *fake.Cluster, start time.Time) bool {
	if time.Since(start) < x.joins {
		return true
	}
	if x.master == nil {
		x.join(f)
	}
	holds := x.gib * len(x.ends)
	for c, end := range x.ends {
		if end <= time.Since(start) {
			x.master.Release(c)
			delete(x.ends, c)
		}
	}
	_, err := x.master.Allocate()
	must(t, err)
	now := time.Since(start)
	x.held += float64(holds) * (min(now, contended) - min(x.since, contended)).Seconds()
	x.since = now
	for _, c := range x.master.Containers() {
		if _, known := x.ends[c]; !known {
			x.ends[c] = now + 300*time.Millisecond + rand.N(600*time.Millisecond)
		}
	}
	return x.master.Granted < x.count || len(x.ends) > 0
}
