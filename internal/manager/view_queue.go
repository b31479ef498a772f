package manager

import (
	"cmp"
	"strconv"

	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// QueueFigures are the queues at one moment. They are immutable, so the slow
// work of making views of them can run on any goroutine.
type QueueFigures struct {
	viewer
	policy *policy.Policy
	// These are parallel to policy.Queues.
	infos          []sched.QueueInfo
	counts         []view.Counts
	maxAllocations []resource.Vector
}

// QueueFigures returns the same value until something in it changes.
func (m *Manager) QueueFigures() *QueueFigures {
	m.noteChanges()
	// Whatever a queue counts, the root counts too.
	if f := m.views.queues; f != nil && f.counts[0] == m.tallyOf(policy.RootPath).Counts {
		return f
	}
	m.views.queues = m.figuresOf(m.sched.Queues())
	return m.views.queues
}

// QueueTotals is QueueFigures without the users, who are most of its cost.
func (m *Manager) QueueTotals() *QueueFigures { return m.figuresOf(m.sched.QueueTotals()) }

func (m *Manager) figuresOf(infos []sched.QueueInfo) *QueueFigures {
	f := &QueueFigures{m.viewer, m.sched.Policy(), infos, make([]view.Counts, len(infos)), make([]resource.Vector, len(infos))}
	for i, q := range infos {
		f.maxAllocations[i] = m.sched.MaxAllocation(q.Path)
		if t := m.tallies[q.Path]; t != nil {
			f.counts[i] = t.Counts
		}
	}
	return f
}

// All returns every queue, each before its children.
func (f *QueueFigures) All() []*view.Queue {
	queues := make([]*view.Queue, len(f.infos))
	for i := range f.infos {
		queues[i] = f.buildQueue(&f.infos[i])
	}
	return queues
}

// Find returns one queue, by its path or its unique name.
func (f *QueueFigures) Find(name string) (*view.Queue, error) {
	q, err := f.policy.Find(name)
	if err != nil {
		return nil, refuse(ErrNotFound, "%w", err)
	}
	return f.buildQueue(&f.infos[q.Index]), nil
}

var creationNames = [...]string{policy.CreationV1: "v1", policy.CreationV2: "v2"}

func (f *QueueFigures) buildQueue(q *sched.QueueInfo) *view.Queue {
	v := &view.Queue{
		Path: q.Path, Name: q.Name, Leaf: q.Leaf, State: queueState(q), CreatedBy: creationNames[q.Auto], Creates: creationNames[q.Creates],
		Ordering: string(q.Ordering.Value), Priority: q.Priority.Value, DefaultPriority: q.DefaultPriority.Value,
		SubmitACL: q.SubmitACL.Value.String(), AdminACL: q.AdminACL.Value.String(),
		Labels: q.Labels.Value, DefaultPartition: q.DefaultPartition.Value,
		MaxApps: q.MaxApps, MaxAppsPerUser: q.MaxAppsPerUser, MaxParallelApps: q.MaxParallelApps.Value,
		MaxLifetimeSeconds: int64(q.MaxLifetime.Value.Seconds()), DefaultLifetimeSeconds: int64(q.DefaultLifetime.Value.Seconds()),
		MaxAllocation:      f.resources(f.maxAllocations[q.Index]),
		PreemptionDisabled: q.PreemptionDisabled.Value, IntraQueuePreemptionDisabled: q.IntraQueuePreemptionDisabled.Value,
		Counts: f.counts[q.Index], ActiveApps: q.ActiveApps, InactiveApps: q.Apps - q.ActiveApps,
		Partitions: make([]view.QueuePartition, len(q.Partitions)),
	}
	if q.Parent != nil {
		v.Parent = q.Parent.Path
	}
	for _, child := range q.Children {
		v.Children = append(v.Children, child.Path)
	}
	for i := range q.Partitions {
		f.buildShare(&v.Partitions[i], q.Queue, &q.Partitions[i])
	}
	return v
}

func queueState(q *sched.QueueInfo) view.QueueState {
	switch {
	case !q.Stopped.Value:
		return view.QueueRunning
	case q.Apps > 0:
		return view.QueueDraining
	}
	return view.QueueStopped
}

var modeNames = [...]string{
	policy.Unset: "percentage", policy.Percent: "percentage", policy.Weight: "weight", policy.Absolute: "absolute", policy.Mixed: "mixed",
}

func (f *QueueFigures) buildShare(v *view.QueuePartition, q *policy.Queue, s *sched.ShareInfo) {
	limits := q.In(s.Partition)
	capacity := &limits.Capacity.Value
	*v = view.QueuePartition{
		Partition: s.Partition, Guaranteed: f.resources(s.Guaranteed), Maximum: f.resources(s.Maximum), Usage: f.usage(&s.Usage),
		CapacityPercent: s.CapacityPercent, MaxCapacityPercent: s.MaxCapacityPercent, UsedPercent: s.UsedPercent,
		AbsoluteCapacityPercent: s.AbsoluteCapacityPercent, AbsoluteMaxCapacityPercent: s.AbsoluteMaxCapacityPercent,
		AbsoluteUsedPercent: s.AbsoluteUsedPercent, Mode: modeNames[capacity.Kind], Weight: -1,
		AMLimit: f.limit(f.policy, s.AMLimit), AMUsed: f.resources(s.AMUsed), MaxAMRatio: limits.MaxAMPercent.Value,
		MinUserLimitPercent: limits.MinUserLimitPercent.Value, UserLimitFactor: limits.UserLimitFactor.Value,
		NewUser: f.userLimits(&s.NewUser), Users: make([]view.User, len(s.Users)),
		Settings: view.QueueSettings{
			Capacity:            setting(limits.Capacity.Source, cmp.Or(capacity.Text, "0")),
			Maximum:             setting(limits.Maximum.Source, cmp.Or(limits.Maximum.Value.Text, "100")),
			MaxAMPercent:        numberSetting(limits.MaxAMPercent),
			MinUserLimitPercent: numberSetting(limits.MinUserLimitPercent),
			UserLimitFactor:     numberSetting(limits.UserLimitFactor),
		},
	}
	if capacity.Kind == policy.Weight {
		v.Weight = capacity.Of(resource.Memory).Value
	}
	for i := range s.Users {
		u := &s.Users[i]
		v.Users[i] = view.User{
			Name: u.Name, Weight: u.Weight, Active: u.Active, ActiveApps: u.ActiveApps, InactiveApps: u.Apps - u.ActiveApps,
			Allocated: f.resources(u.Allocated), Reserved: f.resources(u.Reserved), AMUsed: f.resources(u.AMUsed), UserLimits: f.userLimits(&u.UserLimits),
		}
	}
}

func (f *QueueFigures) userLimits(l *sched.UserLimits) view.UserLimits {
	v := view.UserLimits{Limit: f.limit(f.policy, l.Limit), AMLimit: f.limit(f.policy, l.AMLimit)}
	if l.Hard != nil {
		v.HardLimit = setting(l.Hard.Source, l.Hard.Text)
	}
	return v
}

func numberSetting(s policy.Setting[float64]) view.Setting {
	return setting(s.Source, strconv.FormatFloat(s.Value, 'f', -1, 64))
}
