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

// A Survey is what TakeSurveyed needs of every application, which may be gathered in several steps.
type Survey struct {
	open    map[record.Account]int
	unsaved []unsavedMeter
}

type unsavedMeter struct {
	id    yarnid.App
	since time.Duration
}

// SurveyApps adds applications to a survey.
func (m *Manager) SurveyApps(s *Survey, ids []yarnid.App) {
	if s.open == nil {
		s.open = map[record.Account]int{}
	}
	for _, id := range ids {
		a := m.apps[id]
		if a == nil || a.nodes == nil { // it counts from its acceptance until it is among the Ended
			continue
		}
		s.open[a.accountIn(a.MasterPartition)]++
		if saved := cmp.Or(a.books.saved, m.started); a.open() && a.stored && a.Meter.Until.After(saved) && m.now.Sub(saved) >= meterPatience {
			s.unsaved = append(s.unsaved, unsavedMeter{id, saved.Sub(m.started)})
		}
	}
}

// Finish keeps the stalest meters. It may run on any goroutine.
func (s *Survey) Finish() {
	slices.SortFunc(s.unsaved, func(a, b unsavedMeter) int { return cmp.Or(cmp.Compare(a.since, b.since), a.id.Compare(b.id)) })
	s.unsaved = s.unsaved[:min(len(s.unsaved), metersPerSave)]
}

// saveMeters stores applications whose containers have changed.
// The next term learns only of the containers that still run.
func (m *Manager) saveMeters(s *Survey) {
	for _, meter := range s.unsaved {
		if a := m.apps[meter.id]; a != nil && a.open() && m.storeError() == nil {
			m.save(a, func(error) {})
		}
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
