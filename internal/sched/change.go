package sched

import "heddle/internal/resource"

type vector = resource.Vector

// change is n times a size. It adds itself to many totals for each container,
// so it touches only the types that the cluster has.
type change struct {
	size  *vector
	n     int64
	types int
}

func (s *Scheduler) change(size *vector, n int) change { return change{size, int64(n), s.width} }

func (c change) addTo(v *vector) {
	v[resource.Memory] += c.n * c.size[resource.Memory]
	v[resource.VCores] += c.n * c.size[resource.VCores]
	for r := resource.VCores + 1; r < c.types; r++ {
		v[r] += c.n * c.size[r]
	}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func sign(positive bool) int { return 2*one(positive) - 1 }
