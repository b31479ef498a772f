package sched

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/resource"
)

func smallBench(t *testing.T) *bench {
	return newBench(t, benchSpec{nodes: 2, apps: 2, users: 2, fanout: []int{2}, node: resource.Of(8192, 8)})
}

func TestBadAsksChangeNothing(t *testing.T) {
	good := Ask{Size: resource.Of(1024, 1), Count: 1}
	tooMany := make([]Ask, MaxRows+1)
	for i := range tooMany {
		tooMany[i] = Ask{RequestID: int64(i), Count: 1}
	}
	varied := make([]Ask, MaxSizes+1)
	for i := range varied {
		varied[i] = Ask{RequestID: int64(i), Count: 1, Size: resource.Of(1024, int64(i+1))}
	}
	cases := []struct {
		rows  []Ask
		class error
		says  string
	}{
		{[]Ask{good, {Count: -1}}, ErrInvalidAsk, "count of -1"},
		{[]Ask{good, {Count: math.MaxInt32}}, ErrInvalidAsk, "between 0 and 1000000"},
		{[]Ask{good, {Count: 1, Size: resource.Of(-1, 1)}}, ErrInvalidAsk, "negative"},
		{[]Ask{good, {Count: 1, Size: resource.Of(math.MaxInt64, 1)}}, ErrInvalidAsk, "maximum-allocation-mb"},
		{[]Ask{good, {Count: 1, Partition: "nowhere"}}, ErrInvalidPartition, `no partition "nowhere"`},
		{[]Ask{good, {Count: 1, Place: "n0", Partition: "x"}}, ErrInvalidPartition, "only the row for *"},
		{tooMany, ErrInvalidAsk, "rows of asks"},
		{varied, ErrInvalidAsk, "different sizes"},
	}
	b := smallBench(t)
	for _, c := range cases {
		if err := b.s.SetAsks(b.working[0], c.rows); !errors.Is(err, c.class) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v saying %q", err, c.class, c.says)
		}
		if rows := b.working[0].Asks(); len(rows) > 0 {
			t.Fatalf("after %q the table has %v", c.says, rows)
		}
	}
}

func TestSpentSizesDoNotCount(t *testing.T) {
	b := smallBench(t)
	for i := range int64(3 * MaxSizes) {
		row := Ask{RequestID: i, Size: resource.Of(1024*(1+i/1000), 1+i%1000), Count: 1}
		b.must(b.s.SetAsks(b.working[0], []Ask{row, {RequestID: i - (MaxSizes - 1)}}))
	}
	if rows := b.working[0].Asks(); len(rows) != MaxSizes-1 {
		t.Errorf("%d rows are left", len(rows))
	}
}

// Masters that give each container a request id of its own must not make the table grow.
func TestSpentAsksAreForgotten(t *testing.T) {
	b := smallBench(t)
	a := b.working[0]
	for id := range int64(5000) {
		b.must(b.s.SetAsks(a, []Ask{{RequestID: id, Size: resource.Of(1024, 1), Count: 1}}))
		if b.schedule() != 1 {
			t.Fatalf("ask %d was not served", id)
		}
		b.s.Release(b.running[id])
	}
	if len(a.asks) > 100 {
		t.Errorf("%d asks are kept", len(a.asks))
	}
}

func TestWorkOfOneCallIsBounded(t *testing.T) {
	b := newBench(t, benchSpec{nodes: 100, apps: 1, users: 1, fanout: []int{1}, node: resource.Of(256<<10, 256)})
	b.must(b.s.SetAsks(b.working[0], []Ask{{Size: resource.Of(1024, 1), Count: stepsPerCall + 7}}))
	if n := len(b.s.Schedule().Granted); n != stepsPerCall {
		t.Fatalf("one call granted %d", n)
	}
	if next, more := b.s.NextWake(); !more || !next.Equal(b.now) {
		t.Fatalf("with work left, NextWake is %v, %v", next, more)
	}
	if n := len(b.s.Schedule().Granted); n != 7 {
		t.Fatalf("the next call granted %d", n)
	}
}

// In a large tree, nodes that come together share one recomputation of the limits.
func TestRefreshesAreSpaced(t *testing.T) {
	b := newBench(t, benchSpec{nodes: 1, apps: 1, users: 1, fanout: []int{1000}, node: resource.Of(8192, 8)})
	b.must(b.s.SetAsks(b.working[0], []Ask{{Size: resource.Of(8192, 8), Count: 200}}))
	refreshes := map[instant]bool{}
	for i := range 199 {
		b.tick(time.Millisecond)
		b.addNode(fmt.Sprint("m", i), "", b.node)
		b.schedule()
		refreshes[b.s.partitions[0].refreshedAt] = true
	}
	next, _ := b.s.NextWake()
	b.tick(next.Sub(b.now))
	if b.schedule(); len(b.running) != 200 || len(refreshes) > 20 {
		t.Errorf("%d of 200 containers started, after %d refreshes", len(b.running), len(refreshes))
	}
}

func TestTakeChanges(t *testing.T) {
	b := smallBench(t)
	b.s.TakeChanges()
	if c := b.s.TakeChanges(); c.Queues || c.Limits || len(c.Apps)+len(c.Nodes) > 0 {
		t.Fatalf("nothing happened, yet %+v", c)
	}
	b.must(b.s.SetAsks(b.working[1], []Ask{{Size: resource.Of(1024, 1), Count: 1}}))
	b.schedule()
	c := b.s.TakeChanges()
	if !c.Queues || c.Limits || !slices.Equal(c.Apps, b.working[1:]) || !slices.Equal(c.Nodes, []*Node{b.running[0].Node}) {
		t.Fatalf("after one grant, %+v", c)
	}
}

func TestRemovePartition(t *testing.T) {
	b := smallBench(t)
	n := b.addNode("lent", "x", b.node)
	b.s.SetPartition("x", false)
	b.must(b.s.SetAsks(b.working[0], []Ask{{Size: b.node, Count: 4}}))
	if b.schedule() != 3 {
		t.Fatalf("%d containers started on three nodes", len(b.running))
	}
	refused := func(says string) {
		t.Helper()
		if err := b.s.RemovePartition("x"); err == nil || !strings.Contains(err.Error(), says) {
			t.Fatalf("got %v, want a refusal that says %q", err, says)
		}
	}
	refused("still has node lent:1")
	b.s.RemoveNode(n)
	b.must(b.s.SetAsks(b.working[1], []Ask{{Count: 1, Partition: "x"}}))
	refused(b.working[1].ID.String())
	b.must(b.s.SetAsks(b.working[1], []Ask{{Partition: "x"}}))
	b.must(b.s.RemovePartition("x"))
	refused("no partition")
	b.s.Release(b.running[0])
	if b.must(b.s.Check()); b.schedule() != 1 || len(b.s.Partitions()) != 1 {
		t.Errorf("the ask that had borrowed was not served, or the partition is still there")
	}
}

// Check must be able to fail.
func TestCheckFindsBrokenTotals(t *testing.T) {
	for what, damage := range map[string]func(*Container){
		"usage":           func(c *Container) { c.appPart.leaf.parent.Allocated[resource.VCores]++ },
		"user user0":      func(c *Container) { c.appPart.userPart.used[resource.Memory]++ },
		"n0:1":            func(c *Container) { c.Node.free[resource.Memory]++ },
		"a stale maximum": func(c *Container) { c.Node.vertex.amounts[resource.VCores].most++ },
	} {
		b := smallBench(t)
		b.must(b.s.SetAsks(b.working[0], []Ask{{Count: 1}}))
		b.schedule()
		damage(b.running[0])
		if err := b.s.Check(); err == nil || !strings.Contains(err.Error(), what) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestReadingWaitsChangesNothing(t *testing.T) {
	b := smallBench(t)
	a := b.working[0]
	b.must(b.s.SetAsks(a, []Ask{{Size: b.node, Count: 4}}))
	b.schedule()
	b.addNode("late", "", b.node)
	b.s.TakeChanges()
	if len(b.s.Explain(a)) == 0 || b.s.Waiting(a) == NotWaiting {
		t.Fatal("nothing waits")
	}
	if c := b.s.TakeChanges(); c.Queues || c.Limits || !b.s.partitions[0].stale {
		t.Errorf("the limits were recomputed for a reader: %+v", c)
	}
}
