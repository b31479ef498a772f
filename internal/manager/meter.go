package manager

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// meterAt returns what the application has used up to now.
func (a *app) meterAt(now time.Time) record.Meter {
	meter := a.Meter
	meter.Seconds.Add(&a.held, now.Sub(meter.Until))
	meter.Until = now
	return meter
}

// hold and free change what the application is metered for.
func (a *app) hold(now time.Time, size *resource.Vector) {
	a.advanceMeter(now)
	a.held.Grow(size)
}

func (a *app) free(now time.Time, size *resource.Vector) {
	a.advanceMeter(now)
	a.held.Shrink(size)
}

func (a *app) advanceMeter(now time.Time) {
	if !now.Equal(a.Meter.Until) {
		a.Meter = a.meterAt(now)
	}
}

const (
	// meterPatience, with the ledger's 20 seconds between calls, makes the minute that a crash can lose.
	meterPatience = 40 * time.Second
	// metersPerSave bounds the work that meters give the store.
	metersPerSave = 500
)

// saveMeters stores the applications whose containers have changed, the stalest first.
// The next term learns only of the containers that still run.
func (m *Manager) saveMeters() {
	if m.storeError() != nil {
		return
	}
	// The keys are copied, so that sorting tens of thousands does not visit their applications.
	type unsaved struct {
		saved time.Duration
		id    yarnid.App
	}
	var stale []unsaved
	for _, a := range m.apps {
		if saved := cmp.Or(a.books.saved, m.started); a.open() && a.stored && a.Meter.Until.After(saved) && m.now.Sub(saved) >= meterPatience {
			stale = append(stale, unsaved{saved.Sub(m.started), a.id})
		}
	}
	slices.SortFunc(stale, func(a, b unsaved) int {
		if a.saved != b.saved {
			return cmp.Compare(a.saved, b.saved)
		}
		return a.id.Compare(b.id)
	})
	for _, a := range stale[:min(len(stale), metersPerSave)] {
		m.save(m.apps[a.id], func(error) {})
	}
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
