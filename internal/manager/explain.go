package manager

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/sched"
)

// setStage records what an attempt waits for outside the scheduler; "" is nothing.
func (m *Manager) setStage(t *attempt, stage string) {
	a := t.app
	a.touch()
	if t.stage == stage {
		return
	}
	if t.stage != "" {
		m.bookStage(t)
		if a.Waited == nil {
			a.Waited = map[string]time.Duration{}
		}
		a.Waited[t.stage] += m.now.Sub(t.stageSince)
		m.stages[t.stage]--
	}
	if t.stage, t.stageSince = stage, m.now; stage != "" {
		m.stages[stage]++
	}
}

// stageMessage says in words what an attempt's stage waits for.
func (m *Manager) stageMessage(t *attempt) string {
	switch {
	case t.stage == view.WaitStore && m.journal.failure != nil:
		return fmt.Sprintf("Waiting: the ApplicationMaster cannot start before it is stored, and %v. The write is tried again every second.", m.storeError())
	case t.stage == view.WaitStore:
		return "Waiting: the ApplicationMaster starts as soon as it is stored."
	case t.stage == view.WaitMasterLaunch && t.launchError != "":
		return fmt.Sprintf("Waiting: the ApplicationMaster cannot be launched on %s: %s. The launch is being retried; check that the manager can reach that agent.",
			t.Node, t.launchError)
	case t.stage == view.WaitMasterLaunch:
		return fmt.Sprintf("Waiting: the ApplicationMaster is being launched on %s.", t.Node)
	case t.stage == view.WaitMasterLocalize:
		return fmt.Sprintf("Waiting: %s is fetching the ApplicationMaster's files.", t.Node)
	case t.app.Submission.Unmanaged:
		return fmt.Sprintf("Waiting: the unmanaged ApplicationMaster has not registered. The application fails if it stays silent for %v.", m.settings.MasterExpiry)
	case t.launched.IsZero():
		return fmt.Sprintf("Waiting: the manager has restarted, and the ApplicationMaster on %s has not registered again. The attempt fails if it stays silent for %v.",
			t.Node, m.settings.MasterExpiry)
	}
	return fmt.Sprintf("Waiting: the ApplicationMaster was launched on %s but has not registered. If this lasts, read its logs (heddle logs %s); the attempt fails after %v.",
		t.Node, t.app.id, m.settings.MasterExpiry)
}

// waits returns all that an application waits for, most urgent first.
func (m *Manager) waits(a *app) []view.Wait {
	t := a.attempt
	if t == nil || a.End != nil {
		return nil
	}
	var waits []view.Wait
	for _, w := range m.sched.Explain(a.scheduled) {
		waits = append(waits, m.waitView(&w))
	}
	if t.stage != "" {
		waits = append(waits, view.Wait{Reason: t.stage, Message: m.stageMessage(t), Since: t.stageSince, Queue: a.Queue, Partition: a.MasterPartition})
	}
	return waits
}

func (m *Manager) waitView(w *sched.Wait) view.Wait {
	v := view.Wait{
		Reason: w.Reason.String(), Message: m.waitMessage(w), Since: w.Since, Queue: w.Queue, Partition: w.Partition, Containers: w.Containers,
	}
	if !w.Size.IsZero() {
		v.Size = m.resources(w.Size)
	}
	if !w.Used.IsZero() || !w.Limit.IsZero() {
		v.Used, v.Limit = m.resources(w.Used), m.limit(m.sched.Policy(), w.Limit)
	}
	if w.Source.Key != "" {
		v.Setting = setting(w.Source, w.Value)
	}
	for _, h := range w.Holders {
		v.Holders = append(v.Holders, view.Holder{Name: h.Name, Used: m.resources(h.Used)})
	}
	return v
}

func setting(source policy.Source, value string) view.Setting {
	return view.Setting{Key: source.Key, Value: value, File: source.File, Line: source.Line}
}

// waited returns the time that an application has spent under each reason so far.
func (m *Manager) waited(a *app) map[string]time.Duration {
	total := map[string]time.Duration{}
	maps.Copy(total, a.Waited)
	if t := a.attempt; t != nil && t.stage != "" {
		total[t.stage] += m.now.Sub(t.stageSince)
	}
	if a.open() {
		for reason, d := range m.sched.Waited(a.scheduled) {
			if d > 0 && sched.Reason(reason) != sched.NotWaiting {
				total[sched.Reason(reason).String()] += d
			}
		}
	}
	maps.DeleteFunc(total, func(_ string, d time.Duration) bool { return d < time.Millisecond })
	return total
}

// Explain says why an application waits, and how long it has.
func (m *Manager) Explain(id yarnid.App) (*view.Explanation, error) {
	a, err := m.findApp(id)
	if err != nil {
		return nil, err
	}
	e := &view.Explanation{App: id, State: a.state(), Waits: m.waits(a), Preemptions: slices.Clone(a.preemptions)}
	switch {
	case len(e.Waits) > 0:
		e.Summary = e.Waits[0].Message
	case a.endStored:
		e.Summary = fmt.Sprintf("Nothing waits: the application has ended as %s.", a.End.State)
		if cause, _, _ := strings.Cut(strings.TrimSpace(a.End.Diagnostics), "\n"); cause != "" {
			e.Summary += " " + cut(cause, maxTextBytes)
		}
	default:
		e.Summary = "Nothing waits: the application has all that it has asked for."
	}
	for reason, d := range m.waited(a) {
		e.Waited = append(e.Waited, view.Waited{Reason: reason, Seconds: d.Seconds()})
	}
	slices.SortFunc(e.Waited, func(a, b view.Waited) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Reason, b.Reason))
	})
	return e, nil
}

// waitCounts counts the waiting applications under each reason.
func (m *Manager) waitCounts() map[string]int {
	counts := maps.Clone(m.stages)
	for reason, n := range m.sched.WaitCounts() {
		if sched.Reason(reason) != sched.NotWaiting {
			counts[sched.Reason(reason).String()] += n
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}
