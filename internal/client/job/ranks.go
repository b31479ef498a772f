package job

import (
	"fmt"
	"maps"
	"slices"

	"heddle/internal/hadoop/yarnid"
)

// The exit statuses with which the cluster takes a container away.
const (
	statusAborted   = -100
	statusPreempted = -102
)

// maxMishaps is how often a rank may fail to start, or lose its node.
// Preemption does not count.
const maxMishaps = 3

// ranks tracks which ranks wait, run and have failed.
type ranks struct {
	count    int
	waiting  []int
	running  map[yarnid.Container]int
	mishaps  map[int]int
	failures map[int]string
	// gangFailure is the outcome of a gang that has given up.
	gangFailure string
}

func newRanks(count int) *ranks {
	r := &ranks{count: count, running: map[yarnid.Container]int{}, mishaps: map[int]int{}, failures: map[int]string{}}
	for rank := range count {
		r.waiting = append(r.waiting, rank)
	}
	return r
}

func (r *ranks) unfinished() int { return len(r.waiting) + len(r.running) }

// assign gives a container to the next rank, if any waits.
func (r *ranks) assign(container yarnid.Container) (int, bool) {
	if len(r.waiting) == 0 {
		return 0, false
	}
	r.running[container], r.waiting = r.waiting[0], r.waiting[1:]
	return r.running[container], true
}

// ended records the end of a container, and says whether its rank waits again.
func (r *ranks) ended(container yarnid.Container, status int32, diagnostics string) (rank int, again bool) {
	rank, ok := r.running[container]
	if !ok {
		return 0, false
	}
	delete(r.running, container)
	if status == statusAborted {
		r.mishaps[rank]++
	}
	again = status == statusPreempted || status == statusAborted && r.mishaps[rank] < maxMishaps
	if again {
		r.waiting = append(r.waiting, rank)
	} else if status != 0 {
		r.failures[rank] = failure(rank, status, diagnostics)
	}
	return rank, again
}

// outcome describes the lowest rank that failed, and is empty if none did.
func (r *ranks) outcome() string {
	if len(r.failures) == 0 {
		return r.gangFailure
	}
	first := r.failures[slices.Min(slices.Collect(maps.Keys(r.failures)))]
	if r.count == 1 {
		return first
	}
	return fmt.Sprintf("%s\n%d of %d ranks failed.", first, len(r.failures), r.count)
}
