package sched

import (
	"math"

	"heddle/internal/resource"
)

// firstScarce is the index of the first type beyond memory and vcores, such as GPUs.
const firstScarce = resource.VCores + 1

// scarceUse knows how much memory and how many vcores go with a unit of each
// scarce type in one partition. A unit is stranded when its node has not that much left.
type scarceUse struct {
	partition *partition
	// sizes counts the containers that hold or want a scarce type, and sums adds them up for each type.
	sizes map[vector]int
	sums  [resource.MaxTypes]vector
}

func (u *scarceUse) count(size *vector, n int) {
	counted := false
	for r := firstScarce; r < u.partition.s.width; r++ {
		if size[r] > 0 {
			u.partition.s.change(size, n).addTo(&u.sums[r])
			counted = true
		}
	}
	if counted {
		tally(&u.sizes, *size, n)
	}
}

// perUnit is how much of a basic type to leave for a unit of type r: what
// containers take with one, or before any is seen, what the partition has for one.
func (u *scarceUse) perUnit(basic, r int) float64 {
	if sum := &u.sums[r]; sum[r] > 0 {
		return float64(max(sum[basic], 1)) / float64(sum[r]) // an increase may be of the scarce type alone
	}
	total := &u.partition.total
	return float64(total[basic]) / float64(max(total[r], 1))
}

// strands is how many more units would be stranded on n with size placed there.
// It is negative if the container uses units that are stranded now.
func (u *scarceUse) strands(n *Node, size *vector) float64 {
	if n.vertex.class < firstScarceClass {
		return 0
	}
	left := n.free.Sub(*size)
	return u.stranded(&left) - u.stranded(&n.free)
}

func (u *scarceUse) stranded(free *vector) (units float64) {
	for r := firstScarce; r < u.partition.s.dims; r++ {
		if free[r] > 0 {
			usable := min(float64(free[resource.Memory])/u.perUnit(resource.Memory, r), float64(free[resource.VCores])/u.perUnit(resource.VCores, r))
			if usable < float64(free[r]) {
				units += float64(free[r]) - usable
			}
		}
	}
	return units
}

// ample is what a node with n's free units needs to take size and strand nothing.
func (u *scarceUse) ample(n *Node, size *vector) vector {
	need := *size
	for r := firstScarce; r < u.partition.s.dims; r++ {
		for basic := 0; basic < firstScarce && n.free[r] > size[r]; basic++ {
			need[basic] = max(need[basic], size[basic]+resource.Ceil(float64(n.free[r]-size[r])*u.perUnit(basic, r)))
		}
	}
	return need
}

// strandedNow counts, for each scarce type, the free units that no container of
// the sizes in use could have, because other containers hold their node's memory or vcores.
func (u *scarceUse) strandedNow() (units vector) {
	u.eachStranded(func(_ *Node, r int, n int64) { units[r] += n })
	return units
}

// StrandedByNode returns what is stranded on each node that has any, by id.
func (s *Scheduler) StrandedByNode() map[string]resource.Vector {
	stranded := map[string]resource.Vector{}
	for _, p := range s.partitions {
		p.scarce.eachStranded(func(node *Node, r int, n int64) {
			units := stranded[node.ID]
			units[r] = n
			stranded[node.ID] = units
		})
	}
	return stranded
}

func (u *scarceUse) eachStranded(found func(node *Node, r int, n int64)) {
	p := u.partition
	for r := firstScarce; r < p.s.dims; r++ {
		if p.total[r] == 0 {
			continue
		}
		least := u.leastPerUnit(r)
		usable := func(room *vector) int64 {
			if !p.calc.Fits(&p.calc.Step, room) {
				return 0
			}
			return min(room[r], resource.Floor(min(float64(room[resource.Memory])/least[resource.Memory], float64(room[resource.VCores])/least[resource.VCores])))
		}
		for _, n := range p.nodes {
			if free := n.unallocated(); free[r] > 0 && !n.Unusable {
				if units := usable(&n.Total) - (n.Total[r] - free[r]) - usable(free); units > 0 {
					found(n, r, units)
				}
			}
		}
	}
}

// leastPerUnit is the least memory, and the fewest vcores, that a size in use takes with a unit of type r.
func (u *scarceUse) leastPerUnit(r int) (least [firstScarce]float64) {
	for basic := range least {
		least[basic] = math.Inf(1)
		for size := range u.sizes {
			if size[r] > 0 {
				least[basic] = min(least[basic], float64(size[basic])/float64(size[r]))
			}
		}
		if math.IsInf(least[basic], 1) || least[basic] == 0 {
			least[basic] = math.SmallestNonzeroFloat32
		}
	}
	return least
}
