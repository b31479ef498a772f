package sim

import (
	"time"

	"heddle/internal/resource"
)

// A timeline has at most this many steps.
const timelineSteps = 256

// A meter adds up what is held over time, in equal steps. Nobody knows beforehand
// how long a run will be, so the steps double in width whenever it outgrows them.
type meter struct {
	held  resource.Vector
	since time.Duration
	width time.Duration
	steps []area
}

// An area is amounts times seconds, for each resource.
type area [resource.MaxTypes]float64

func (a *area) add(b *area) {
	for r := range a {
		a[r] += b[r]
	}
}

func newMeter(timeline bool) *meter {
	if timeline {
		return &meter{width: time.Second, steps: make([]area, timelineSteps)}
	}
	return &meter{width: MaxTime, steps: make([]area, 2)}
}

func (m *meter) advance(now time.Duration) {
	for now > m.width*time.Duration(len(m.steps)) {
		m.widen()
	}
	for m.since < now {
		i := m.since / m.width
		until := min(now, m.since.Truncate(m.width)+m.width)
		seconds := (until - m.since).Seconds()
		for r, amount := range m.held {
			// The conversion forbids a fused multiply-add, which would round differently on some processors.
			m.steps[i][r] += float64(float64(amount) * seconds)
		}
		m.since = until
	}
}

func (m *meter) widen() {
	for i := range len(m.steps) / 2 {
		m.steps[i] = m.steps[2*i]
		m.steps[i].add(&m.steps[2*i+1])
	}
	clear(m.steps[len(m.steps)/2:])
	m.width *= 2
}

func (m *meter) total() (sum area) {
	for i := range m.steps {
		sum.add(&m.steps[i])
	}
	return sum
}

// timeline returns the mean amount of a resource in each step so far.
func (m *meter) timeline(r int) []float64 {
	var means []float64
	for start := time.Duration(0); start < m.since; start += m.width {
		means = append(means, m.steps[start/m.width][r]/min(m.width, m.since-start).Seconds())
	}
	return means
}
