package manager

import (
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// meter sums what an application has used.
type meter struct {
	// Seconds counts up to Until.
	Seconds seconds   `json:"seconds,omitzero"`
	Until   time.Time `json:"until,omitzero"`

	PreemptedSeconds    seconds         `json:"preemptedSeconds,omitzero"`
	Preempted           resource.Vector `json:"preempted,omitzero"`
	PreemptedMasters    int             `json:"preemptedMasters,omitempty"`
	PreemptedContainers int             `json:"preemptedContainers,omitempty"`

	held resource.Vector
}

// seconds holds resource-seconds of each type.
type seconds [resource.MaxTypes]float64

func (s *seconds) add(size *resource.Vector, d time.Duration) {
	elapsed := d.Seconds()
	for i, amount := range size {
		s[i] += float64(amount) * elapsed
	}
}

func (s *seconds) vector() (v resource.Vector) {
	for i, amount := range s {
		v[i] = int64(amount)
	}
	return v
}

func (t *meter) advance(now time.Time) {
	if !now.Equal(t.Until) {
		t.Seconds.add(&t.held, now.Sub(t.Until))
		t.Until = now
	}
}

func (t *meter) hold(now time.Time, size *resource.Vector) {
	t.advance(now)
	t.held.Grow(size)
}

func (t *meter) free(now time.Time, size *resource.Vector) {
	t.advance(now)
	t.held.Shrink(size)
}

// tally counts for one queue and, through parent, for its ancestors.
type tally struct {
	view.Counts
	parent *tally
}

func (t *tally) count(change func(*view.Counts)) {
	for ; t != nil; t = t.parent {
		change(&t.Counts)
	}
}

// tallyOf returns the tally of a queue, or of the root if there is no such queue.
func (m *Manager) tallyOf(path string) *tally {
	if t := m.tallies[path]; t != nil {
		return t
	}
	q := m.sched.Policy().Queue(path)
	if q == nil {
		return m.tallyOf(m.sched.Policy().Root.Path)
	}
	t := &tally{}
	if q.Parent != nil {
		t.parent = m.tallyOf(q.Parent.Path)
	}
	m.tallies[path] = t
	return t
}

// countOpen adds an open application to its queue's gauges, or with -1 takes it out.
func (a *app) countOpen(n int) {
	a.tally.count(func(c *view.Counts) {
		if a.running {
			c.AppsRunning += n
		} else {
			c.AppsPending += n
		}
	})
}

func (a *app) setRunning(running bool) {
	a.countOpen(-1)
	a.running = running
	a.countOpen(1)
}
