package manager

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var leaves = []string{"root.a", "root.b", "root.c.x", "root.c.y"}

// randomKeys gives each queue random limits, in both partitions.
func randomKeys(rng *rand.Rand) []string {
	keys := []string{"root.queues=a,b,c", "root.c.queues=x,y", "root.accessible-node-labels.gpu.capacity=100"}
	for _, path := range append([]string{"root.c"}, leaves...) {
		for _, prefix := range []string{path + ".", path + ".accessible-node-labels.gpu."} {
			keys = append(keys, fmt.Sprintf("%scapacity=%dw", prefix, 1+rng.IntN(5)), fmt.Sprintf("%smaximum-capacity=%d", prefix, 10+rng.IntN(91)))
			if path != "root.c" {
				keys = append(keys, fmt.Sprintf("%smaximum-am-resource-percent=0.%d", prefix, 1+rng.IntN(4)), fmt.Sprintf("%suser-limit-factor=%d", prefix, 1+rng.IntN(3)))
			}
		}
	}
	return keys
}

// busyWorld has applications that wait under all manner of limits.
func busyWorld(t *testing.T, rng *rand.Rand) *world {
	w := newWorld(randomKeys(rng)...)
	w.start.Partitions = []Partition{{Name: "gpu", Exclusive: true, Nodes: []string{"n0", "n1"}}}
	if err := w.restart(); err != nil {
		t.Fatal(err)
	}
	for i := range 6 {
		w.RegisterNode(&NodeRegistration{Host: fmt.Sprint("n", i), Total: resource.Of(16384, 16)})
	}
	for range 16 {
		id, _ := w.NewApplication()
		s := Submission{ID: id, Queue: leaves[rng.IntN(len(leaves))], MasterAsks: []Ask{{Location: AnyLocation, Size: resource.Of(1024, 1)}}}
		w.Submit(Caller{User: fmt.Sprint("user", rng.IntN(3))}, s, mustSucceed(t))
		w.settle(nil)
		if _, err := w.RegisterMaster(Registration{Attempt: id.Attempt(1)}); err == nil {
			ask := Ask{Priority: 1, Location: AnyLocation, Count: rng.Int32N(8), Size: resource.Of(2048, 1), Partition: new([]string{"", "gpu"}[rng.IntN(2)])}
			_, err = w.Allocate(&Allocate{Attempt: id.Attempt(1), Asks: Rows([]Ask{ask})})
			mustSucceed(t)(err)
		}
		w.settle(nil)
	}
	return w
}

func mustSucceed(t testing.TB) Reply {
	return func(err error) {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
	}
}

func (w *world) apply(t testing.TB, change PolicyChange) {
	p, err := w.Policies().Propose(w.Access(admin), change, nil)
	mustSucceed(t)(err)
	w.ApplyPolicy(admin, p, mustSucceed(t))
	w.settle(nil)
}

// limitsOf are the guarantee, maximum and AM limit of a queue in a partition.
type limitsOf map[shareKey][3]resource.Vector

func (w *world) limits() limitsOf {
	limits := limitsOf{}
	for _, q := range w.QueueFigures().All() {
		for _, in := range q.Partitions {
			limits[shareKey{q.Path, in.Partition}] = [3]resource.Vector{in.Guaranteed.Vector, in.Maximum.Vector, in.AMLimit.Vector}
		}
	}
	return limits
}

func (w *world) containerCounts() map[yarnid.App]int {
	counts := map[yarnid.App]int{}
	for _, a := range w.AppendApps(nil, w.AppIDs()) {
		counts[a.ID] = a.AllocatedContainers
	}
	return counts
}

// predict applies a plan to the figures that it was made from.
func predict(plan *view.Plan, limits limitsOf, containers map[yarnid.App]int) {
	for _, q := range plan.Queues {
		limits[shareKey{q.Path, q.Partition}] = [3]resource.Vector{q.After.Guaranteed.Vector, q.After.Maximum.Vector, q.After.AMLimit.Vector}
	}
	for _, start := range plan.Starts {
		containers[start.App] += start.Containers
	}
}

func TestApplyDoesWhatPlanSaysAndRollbackUndoesIt(t *testing.T) {
	starts := 0
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 1))
		w := busyWorld(t, rng)
		original, containers := w.limits(), w.containerCounts()
		change := PolicyChange{Replace: document(randomKeys(rng)...), Base: 1}
		plan, err := w.preview(change)
		mustSucceed(t)(err)
		if w.settle(nil); !maps.Equal(original, w.limits()) || !maps.Equal(containers, w.containerCounts()) {
			t.Fatalf("seed %d: planning changed the live cluster", seed)
		}

		limits := maps.Clone(original)
		predict(plan, limits, containers)
		starts += len(plan.Starts)
		if w.apply(t, change); !maps.Equal(limits, w.limits()) || !maps.Equal(containers, w.containerCounts()) {
			t.Fatalf("seed %d: the plan said\n%v\n%v\nand apply gave\n%v\n%v", seed, limits, containers, w.limits(), w.containerCounts())
		}

		w.apply(t, PolicyChange{Rollback: 1})
		for key, restored := range w.limits() {
			// In the default partition the AM limit follows what the queue could reach now.
			if want := original[key]; restored[0] != want[0] || restored[1] != want[1] || key.partition != "" && restored[2] != want[2] {
				t.Fatalf("seed %d: %v had %v, and has %v after the rollback", seed, key, want, restored)
			}
		}
	}
	if starts < 100 {
		t.Errorf("the plans started only %d applications", starts)
	}
}

func TestHistoryIsBoundedAndEveryKeptVersionComesBack(t *testing.T) {
	w := newWorld("root.queues=a", "root.a.capacity=100")
	w.start.Settings.MaxVersions = 60
	mustSucceed(t)(w.restart())
	const last = 260
	for version := 2; version <= last; version++ {
		w.apply(t, PolicyChange{Edit: editOf(words{fmt.Sprint("root.a:maximum-applications=", version)})})
	}
	mustSucceed(t)(w.restart())

	kept := w.Policies().History()
	stored := strings.Count(fmt.Sprint(each(w.records(), func(r record.Record) string { return r.Kind })), record.KindPolicy)
	if n := len(kept); n < 60 || n >= 60+history.CheckpointEvery || stored != n || kept[0].Version != last {
		t.Fatalf("the history has %d versions, up to %d, and the store %d", n, kept[0].Version, stored)
	}
	for _, v := range kept {
		document, err := w.Policies().Document(v.Version)
		mustSucceed(t)(err)
		if p, _ := document.Lookup(policy.Prefix + "root.a.maximum-applications"); p.Value != fmt.Sprint(v.Version) {
			t.Errorf("version %d came back with %q", v.Version, p.Value)
		}
	}
}
