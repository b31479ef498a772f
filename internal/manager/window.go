package manager

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// windows follows the policy's capacities by time of day. The scheduler knows
// nothing of them: it is given another policy when one begins or ends.
type windows struct {
	timer timer
	// changes are those of the coming week.
	changes []time.Time
	// forecasts are made on demand, and hold for one revision of the limits.
	forecasts   map[*policy.Globals]map[shareKey]*policy.Forecast
	forecastsAt uint64
}

// windowCheck bounds how long a wall clock that was set goes unnoticed.
const windowCheck = time.Minute

func (m *Manager) watchWindows() {
	w := &m.windows
	m.stopTimer(&w.timer)
	if w.changes = m.sched.Policy().WindowChanges(m.now); len(w.changes) == 0 {
		return
	}
	m.setTimer(&w.timer, m.now.Add(min(w.changes[0].Sub(m.now), windowCheck)), expiry(func(m *Manager) {
		if next := m.sched.Policy().At(m.now); next != m.sched.Policy() {
			m.note("the policy's windows changed", "inForce", strings.Join(next.Windows(), ","))
			m.setPolicy(next)
		} else {
			m.watchWindows()
		}
	}))
}

func (m *Manager) forecast(p *policy.Policy, queue, partition string) *policy.Forecast {
	w := &m.windows
	if w.forecasts == nil || w.forecastsAt != m.views.limits {
		w.forecasts, w.forecastsAt = map[*policy.Globals]map[shareKey]*policy.Forecast{}, m.views.limits
	}
	byQueue := w.forecasts[p.Globals]
	if byQueue == nil {
		totals := map[string]resource.Vector{}
		for _, partition := range m.sched.Partitions() {
			totals[partition.Name] = partition.Total
		}
		rows, _ := p.Restore(m.sched.Policy().AutoLeaves()...).Forecast(totals)
		byQueue = map[shareKey]*policy.Forecast{}
		for i := range rows {
			byQueue[shareKey{rows[i].Queue.Path, rows[i].Partition}] = &rows[i]
		}
		w.forecasts[p.Globals] = byQueue
	}
	return cmp.Or(byQueue[shareKey{queue, partition}], &policy.Forecast{})
}

// limitBehind names the limit whose rise could end a wait, and picks it from a forecast.
func limitBehind(reason sched.Reason, f *policy.Forecast) (string, resource.Vector) {
	switch reason {
	case sched.QueueMaximum, sched.Behind:
		return "maximum", f.Maximum
	case sched.AMLimit, sched.UserAMLimit:
		return "AM limit", f.AMLimit
	case sched.UserLimit:
		return "most that one user may hold", f.UserCeiling
	case sched.NoRoom, sched.Reserved, sched.Gang:
		return "guarantee", f.Guaranteed
	}
	return "", resource.Vector{}
}

// waitMessage adds to the scheduler's sentence what it does not know of: drains, and what the windows will do to the wait.
func (m *Manager) waitMessage(w *sched.Wait) string {
	p, message := m.sched.Policy(), w.Message
	if w.Reason == sched.NoNodes && m.anyDrain() {
		message += " Some nodes are drained: heddle nodes says why, and heddle nodes resume undoes it."
	}
	if key := p.WindowKey(w.Source.Key); key != "" {
		message += fmt.Sprintf(" At this time, %s sets that.", strings.TrimPrefix(key, policy.Prefix))
	}
	if len(m.windows.changes) == 0 {
		return message
	}
	m.noteChanges()
	name, now := limitBehind(w.Reason, m.forecast(p, w.Queue, w.Partition))
	for _, at := range m.windows.changes {
		next := p.At(at)
		if _, then := limitBehind(w.Reason, m.forecast(next, w.Queue, w.Partition)); !then.Beyond(now).IsZero() {
			return fmt.Sprintf("%s The %s rises at %s, to %s.", message, name, m.clock(at), m.limit(next, then))
		}
		if key := w.Source.Key; name == "" && key != "" && next.Written(key) != p.Written(key) {
			return fmt.Sprintf("%s At %s, %s becomes %s.", message, m.clock(at), w.Source.ShortKey(), cmp.Or(next.Written(key), "its default"))
		}
	}
	return message
}

func (m *Manager) clock(t time.Time) string {
	if t.Sub(m.now) >= 24*time.Hour {
		return t.Format("15:04 MST on Monday")
	}
	return t.Format("15:04 MST")
}

// later compares two policies at each time of the coming week at which other windows than now are in force.
func (t *preview) later(before, after *policy.Policy) (list []view.LaterChange) {
	type pair struct{ before, after *policy.Globals }
	at := func(when time.Time) pair { return pair{before.At(when).Globals, after.At(when).Globals} }
	seen := map[pair]bool{at(t.now): true}
	times := append(after.WindowChanges(t.now), before.WindowChanges(t.now)...)
	slices.SortStableFunc(times, time.Time.Compare)
	for _, when := range times {
		if seen[at(when)] || t.SetPolicy(before.At(when)) != nil {
			continue
		}
		seen[at(when)] = true
		old := t.shares()
		if t.SetPolicy(after.At(when)) != nil {
			continue
		}
		if queues := t.compare(old, t.shares()); len(queues) > 0 {
			list = append(list, view.LaterChange{At: when, Windows: after.At(when).Windows(), Queues: queues})
		}
	}
	return list
}
