//go:build interop

package sharing

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"heddle/e2e/fake"
	"heddle/internal/resource"
)

// The tree is the same in every workload, so that one ResourceManager serves them
// all. Its settings are random.
var (
	leaves = []string{"root.a", "root.p.b", "root.p.c", "root.x", "root.y"}
	users  = []string{"ann", "bob", "cy"}
	// Hadoop counts a queue's active users over all partitions, and heddle in each:
	// a listed difference, which does not arise while each queue keeps to one.
	partitionOf = map[string]string{"root.x": "gpu", "root.y": "gpu"}
)

type workload struct {
	*rand.Rand
	policy []string
	// nodes is their number in each partition. Containers differ in size only if it
	// is 1, for the two place containers differently, and would leave different gaps.
	nodes    int
	nodeSize resource.Vector
}

func newWorkload(seed uint64, calculator string) *workload {
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 0))}
	w.nodes = pick(w, 1, 1, 2, 4)
	gib := int64(pick(w, 40, 48, 64, 80) / w.nodes)
	w.nodeSize = resource.Of(gib*1024, gib)

	w.set("resource-calculator", calculator)
	w.set("root.queues", "a,p,x,y")
	w.set("root.p.queues", "b,c")
	w.set("root.accessible-node-labels.gpu.capacity", 100)
	// Without this Hadoop needs a heartbeat for every container.
	w.set("per-node-heartbeat.maximum-offswitch-assignments", 100)
	w.split("root.a.", "root.p.")
	w.split("root.p.b.", "root.p.c.")
	w.split("root.x.accessible-node-labels.gpu.", "root.y.accessible-node-labels.gpu.")
	for _, leaf := range leaves {
		if partitionOf[leaf] != "" {
			w.set(leaf+".capacity", 0)
			w.set(leaf+".accessible-node-labels", "gpu")
			w.set(leaf+".default-node-label-expression", "gpu")
		}
		w.set(leaf+".user-limit-factor", pick(w, "0.5", "1", "1", "2", "10", "-1"))
		w.set(leaf+".minimum-user-limit-percent", pick(w, 100, 100, 50, 25))
		w.set(leaf+".maximum-am-resource-percent", pick(w, "0.125", "0.25", "0.5", "1"))
		w.set(leaf+".ordering-policy", pick(w, "fifo", "fifo", "fair"))
		w.set(leaf+".max-parallel-apps", pick(w, 2, 100, 100, 100))
		w.set(leaf+".user-settings.ann.weight", pick(w, "1", "1", "1", "0.5"))
	}
	return w
}

func (w *workload) set(key string, value any) { w.policy = append(w.policy, key, fmt.Sprint(value)) }

// split divides a parent between two children, in eighths, which Hadoop's floats hold exactly.
func (w *workload) split(first, second string) {
	eighths := 2 + w.IntN(5)
	for i, prefix := range []string{first, second} {
		share := []int{eighths, 8 - eighths}[i]
		w.set(prefix+"capacity", percent(share))
		w.set(prefix+"maximum-capacity", percent(pick(w, 8, 8, share+w.IntN(9-share))))
	}
}

func percent(eighths int) string { return strconv.FormatFloat(12.5*float64(eighths), 'f', -1, 64) }

func pick[T any](w *workload, choices ...T) T { return choices[w.IntN(len(choices))] }

// An action is one step, to be done to each of the two managers.
type action struct {
	text string
	do   func(*side) error
}

// next chooses a step. running lists the applications whose masters run on both sides.
func (w *workload) next(submitted int, running []int) action {
	if len(running) == 0 || w.IntN(100) < 30 {
		app := fake.App{Name: fmt.Sprint("app", submitted), User: pick(w, users...), Queue: pick(w, leaves...), Master: w.size()}
		return action{fmt.Sprintf("%s submits %s to %s, with a master of %v", app.User, app.Name, app.Queue, app.Master[:2]), func(s *side) error {
			m, err := s.Submit(app)
			s.apps = append(s.apps, m)
			return err
		}}
	}
	i := pick(w, running...)
	switch n := w.IntN(100); {
	case n < 55:
		// Each priority has one size, as in a real master.
		size := w.size()
		ask := fake.Ask{Priority: int32(size[0]/1024*10 + size[1]), Size: size, Count: pick(w, 0, 3, 10, 25, 100)}
		return action{fmt.Sprintf("app%d asks for %d of %v", i, ask.Count, size[:2]), func(s *side) error {
			s.apps[i].Ask(ask)
			_, err := s.apps[i].Allocate()
			return err
		}}
	case n < 90:
		keep := pick(w, 0, 0, 2, 5, 10)
		return action{fmt.Sprintf("app%d releases all but %d", i, keep), func(s *side) error {
			held := s.apps[i].Containers()
			s.apps[i].Release(held[min(keep, len(held)):]...)
			_, err := s.apps[i].Allocate()
			return err
		}}
	}
	return action{fmt.Sprintf("app%d is killed", i), func(s *side) error { return s.kill(i) }}
}

func (w *workload) size() resource.Vector {
	if w.nodes > 1 {
		return resource.Of(1024, 1)
	}
	return pick(w, resource.Of(1024, 1), resource.Of(1024, 1), resource.Of(2048, 1), resource.Of(2048, 2), resource.Of(1024, 2))
}

// largest is the most that one container can be.
func (w *workload) largest() resource.Vector {
	if w.nodes > 1 {
		return resource.Of(1024, 1)
	}
	return resource.Of(2048, 2)
}
