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

// Three queues compete on a live manager, two of them joining late, with containers of
// different sizes. Replayed, its trace must give each the same share of that time.
// The shares are measured here, from what the masters held, and only while there is
// more work than room: over a whole run they would be the same under any scheduler.
func TestReplayedTraceGivesTheLiveShares(t *testing.T) {
	const contended, gibibytes = 4 * time.Second, 200
	c := harness.New(t)
	c.SetPolicy("root.queues", "a,b,c", "user-limit-factor", "10", "root.a.capacity", "50", "root.b.capacity", "30",
		"root.c.capacity", "20", "root.a.maximum-capacity", "80")
	c.Manager()
	f := fake.New(t, c, resource.Basic())
	f.AddNodes(4, resource.Of(gibibytes/4*1024, 100), "")

	tenants := []*tenant{
		{queue: "root.a", gib: 1, count: 1200},
		{queue: "root.b", gib: 2, count: 300, joins: contended / 4},
		{queue: "root.c", gib: 1, count: 400, joins: contended / 2},
	}
	start, last := time.Now(), time.Duration(0)
	for working := true; working; time.Sleep(5 * time.Millisecond) {
		now := time.Since(start)
		if now > harness.Patience {
			t.Fatal("the work does not end")
		}
		working = false
		for _, each := range tenants {
			each.held += float64(each.holds()) * (min(now, contended) - min(last, contended)).Seconds()
			working = each.step(t, f, now) || working
		}
		last = now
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
	held   float64 // GiB-seconds
}

func (x *tenant) holds() int { return x.gib * len(x.ends) }

// step releases the containers that have run long enough, and reports whether work is left.
func (x *tenant) step(t *testing.T, f *fake.Cluster, now time.Duration) bool {
	if now < x.joins {
		return true
	}
	if x.master == nil {
		x.master, x.ends = f.Run(fake.App{Queue: x.queue}), map[*fake.Container]time.Duration{}
		x.master.Ask(fake.Ask{Size: resource.Of(int64(x.gib)*1024, 1), Count: x.count})
	}
	for c, end := range x.ends {
		if end <= now {
			x.master.Release(c)
			delete(x.ends, c)
		}
	}
	_, err := x.master.Allocate()
	must(t, err)
	for _, c := range x.master.Containers() {
		if _, known := x.ends[c]; !known {
			x.ends[c] = now + 300*time.Millisecond + rand.N(600*time.Millisecond)
		}
	}
	return x.master.Granted < x.count || len(x.ends) > 0
}
