package manager

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// CopyAppsAhead does part of the work of the next PlanPolicy.
func (m *Manager) CopyAppsAhead(ids []yarnid.App) {
	for _, id := range ids {
		if a := m.sched.App(id); a != nil {
			a.CopyAhead()
		}
	}
}

// CopyNodesAhead does part of the work of the next PlanPolicy.
func (m *Manager) CopyNodesAhead(ids []string) {
	for _, id := range ids {
		if n := m.sched.Node(id); n != nil {
			n.CopyAhead()
		}
	}
}

// PlanPolicy takes a snapshot of the scheduler, and returns the function that tries a
// proposal on it. That may run on any goroutine.
func (m *Manager) PlanPolicy(p *Proposal) (func() (*view.Plan, error), error) {
	if err := m.CheckPolicy(p); err != nil {
		return nil, err
	}
	snapshot, viewer, now := m.sched.Snapshot(), m.viewer, m.now
	return func() (*view.Plan, error) { return (&preview{snapshot.Preview(), viewer, now}).run(p) }, nil
}

// preview is a scheduler on which nothing is carried out.
type preview struct {
	*sched.Scheduler
	viewer
	now time.Time
}

func (t *preview) run(p *Proposal) (*view.Plan, error) {
	t.settle() // what is due anyway is not the change's doing
	old, before := t.Policy(), t.shares()
	if err := t.SetPolicy(p.Policy.At(t.now)); err != nil {
		return nil, refuse(ErrInvalid, "%w", err)
	}
	plan := p.Summary()
	plan.Starts = t.settle()
	plan.Queues = t.compare(before, t.shares())
	plan.Later = t.later(old, p.Policy)
	return plan, nil
}

// settle schedules until nothing more happens at this moment, and returns who got something.
func (t *preview) settle() []view.Start {
	starts := map[*sched.App]*view.Start{}
	startOf := func(a *sched.App) *view.Start {
		if starts[a] == nil {
			// The name never changes, so it can be read beside the loop.
			starts[a] = &view.Start{App: a.ID, Name: appOf(a).Submission.Name, User: a.User, Queue: a.Queue, Resources: t.resources(resource.Vector{})}
		}
		return starts[a]
	}
	for {
		for _, c := range t.Schedule().Granted {
			start := startOf(c.App)
			start.Master = start.Master || c.Master
			start.Containers++
			start.Resources.Vector.Grow(&c.Size)
		}
		if at, ok := t.NextWake(); !ok || at.After(t.now) {
			break
		}
	}
	var list []view.Start
	for _, start := range starts {
		list = append(list, *start)
	}
	slices.SortFunc(list, func(a, b view.Start) int { return a.App.Compare(b.App) })
	return list
}

type shareKey struct{ path, partition string }

func (t *preview) shares() map[shareKey]*sched.ShareInfo {
	shares := map[shareKey]*sched.ShareInfo{}
	for _, q := range t.Queues() {
		for i := range q.Partitions {
			shares[shareKey{q.Path, q.Partitions[i].Partition}] = &q.Partitions[i]
		}
	}
	t.addTemplates(shares)
	return shares
}

// addTemplates adds, as PARENT.*, what one more auto-created leaf would get.
func (t *preview) addTemplates(shares map[shareKey]*sched.ShareInfo) {
	totals := map[string]resource.Vector{}
	for _, p := range t.Partitions() {
		totals[p.Name] = p.Total
	}
	rows, _ := t.Policy().Forecast(totals)
	for _, row := range rows {
		if row.Queue.Name == "*" {
			shares[shareKey{row.Queue.Path, row.Partition}] = &sched.ShareInfo{Guaranteed: row.Guaranteed, Maximum: row.Maximum, AMLimit: row.AMLimit}
		}
	}
}

func (t *preview) compare(before, after map[shareKey]*sched.ShareInfo) []view.QueueChange {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []view.QueueChange
	for key := range all {
		old, next := before[key], after[key]
		if old != nil && next != nil && old.Guaranteed == next.Guaranteed && old.Maximum == next.Maximum && old.AMLimit == next.AMLimit {
			continue
		}
		var used resource.Vector
		if old != nil {
			used = old.Allocated.Add(old.Reserved)
		}
		changes = append(changes, view.QueueChange{
			Path: key.path, Partition: key.partition, Before: t.limits(old), After: t.limits(next),
			Used: t.resources(used), OverMaximum: next != nil && t.exceeds(used, next.Maximum),
		})
	}
	slices.SortFunc(changes, func(a, b view.QueueChange) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Path, b.Path))
	})
	return changes
}

func (t *preview) limits(s *sched.ShareInfo) *view.QueueLimits {
	if s == nil {
		return nil
	}
	return &view.QueueLimits{Guaranteed: t.resources(s.Guaranteed), Maximum: t.resources(s.Maximum), AMLimit: t.limit(t.Policy(), s.AMLimit)}
}

func (t *preview) exceeds(used, maximum resource.Vector) bool {
	if t.Policy().Dominant.Value {
		return !used.Fits(maximum)
	}
	return used[resource.Memory] > maximum[resource.Memory]
}
