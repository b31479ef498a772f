package sim

import (
	"time"

	"heddle/internal/resource"
	"heddle/internal/sched"
)

// tally gathers the figures of a run.
type tally struct {
	types         resource.Types
	totals        map[string]resource.Vector // by partition
	queues, users map[string]*group
	reasons       [sched.NumReasons][]time.Duration
	tasks         int

	failures []Unfinished
	failure  map[Unfinished]int // index into failures, by name and outcome
}

// A group is the figures of one queue or one user.
type group struct {
	apps, preempted         int
	starts, waits, runtimes []time.Duration
	meters                  map[string]*meter // by partition
	charted                 bool              // its meters keep a timeline
}

// An account is the groups that one application counts in.
type account [2]*group

func newTally(w *Workload) *tally {
	t := &tally{
		types: w.Types, totals: map[string]resource.Vector{},
		queues: map[string]*group{}, users: map[string]*group{}, failure: map[Unfinished]int{},
	}
	for _, g := range w.Nodes {
		t.totals[g.Partition] = t.totals[g.Partition].Add(g.Size.Times(int64(g.Count)))
	}
	return t
}

func (t *tally) admit(queue, user string) *account {
	a := &account{groupOf(t.queues, queue, true), groupOf(t.users, user, false)}
	for _, g := range a {
		g.apps++
	}
	return a
}

func groupOf(groups map[string]*group, name string, charted bool) *group {
	if groups[name] == nil {
		groups[name] = &group{meters: map[string]*meter{}, charted: charted}
	}
	return groups[name]
}

func (t *tally) waited(byReason [sched.NumReasons]time.Duration) {
	for reason, d := range byReason {
		if d > 0 && sched.Reason(reason) != sched.NotWaiting {
			t.reasons[reason] = append(t.reasons[reason], d)
		}
	}
}

// unfinished counts the applications of one name and outcome together, under the
// reason of the first.
func (t *tally) unfinished(app *App, outcome Outcome, why string) {
	key := Unfinished{Name: app.Name, Outcome: outcome}
	if _, seen := t.failure[key]; !seen {
		t.failure[key] = len(t.failures)
		t.failures = append(t.failures, Unfinished{Name: app.Name, Outcome: outcome, Reason: why})
	}
	t.failures[t.failure[key]].Apps++
}

func (a *account) started(wait time.Duration) {
	for _, g := range a {
		g.starts = append(g.starts, wait)
	}
}

func (a *account) granted(wait time.Duration) {
	for _, g := range a {
		g.waits = append(g.waits, wait)
	}
}

func (a *account) finished(runtime time.Duration) {
	for _, g := range a {
		g.runtimes = append(g.runtimes, runtime)
	}
}

func (a *account) preempted() {
	for _, g := range a {
		g.preempted++
	}
}

// hold changes what the groups hold, from now on.
func (a *account) hold(partition string, change resource.Vector, now time.Duration) {
	for _, g := range a {
		m := g.meters[partition]
		if m == nil {
			m = newMeter(g.charted)
			g.meters[partition] = m
		}
		m.advance(now)
		m.held.Grow(&change)
	}
}
