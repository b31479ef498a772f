package manager

import (
	"fmt"
	"math"
	"testing"
	"time"

	"heddle/internal/resource"
)

func TestOfManyChangedNodesAMasterHearsOnlyOfItsOwn(t *testing.T) {
	for _, c := range []struct{ staying, others, want int }{
		{manyNodes, manyNodeUpdates - 1, manyNodeUpdates}, {manyNodes, manyNodeUpdates, 1}, {0, manyNodeUpdates, manyNodeUpdates + 1},
	} {
		w, others, want := newQuietWorld(t), c.others, c.want
		for i := range c.staying {
			w.RegisterNode(&NodeRegistration{Host: fmt.Sprint("staying", i), Port: 1, Total: resource.Of(8192, 8)})
		}
		for i := range others {
			w.RegisterNode(&NodeRegistration{Host: fmt.Sprint("other", i), Port: 1, Total: resource.Of(8192, 8)})
			w.UnregisterNode(fmt.Sprint("other", i, ":1"))
		}
		w.UnregisterNode("n:1")
		if updated := w.allocate(0).UpdatedNodes; len(updated) != want || updated[0].ID != "n:1" {
			t.Errorf("with %d other nodes gone, it heard of %d", others, len(updated))
		}
	}
}

func TestManyAdoptedContainersShareStretchesAndKeepTheirSum(t *testing.T) {
	const count = 2 * exactStretches
	w := newQuietWorld(t)
	w.start.Usage = true
	w.must(w.restart())
	r, want := NodeRegistration{Host: "n", Port: 1, Total: resource.Of(1<<30, 1<<20)}, 0.0
	for i := range int64(count) {
		age, size := time.Duration(i*i)*time.Microsecond, resource.Of(1024*(1+i%3), 1)
		r.Running = append(r.Running, RunningContainer{ID: w.attempt.Container(0, i+1), Size: size, Created: w.now.Add(-age)})
		want += age.Seconds() * float64(size[0]+size[1])
	}
	w.RegisterNode(&r)
	stretches, got := w.TakeUsage().Stretches, 0.0
	for _, s := range stretches {
		got += s.Rate * s.Until.Sub(s.Since).Seconds()
	}
	if len(stretches) > exactStretches+200 || math.Abs(got/want-1) > 1e-6 {
		t.Errorf("%d stretches sum to %f, and should to %f", len(stretches), got, want)
	}
}
