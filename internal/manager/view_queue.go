package manager

import (
	"cmp"
	"strconv"

	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// Queues returns every queue, each before its children.
func (m *Manager) Queues() []*view.Queue {
	m.noteChanges()
	counts := m.tallyOf(policy.RootPath).Counts
	if m.views.queues == nil || counts != m.views.queueCounts {
		infos := m.sched.Queues()
		queues := make([]*view.Queue, len(infos))
		for i := range infos {
			queues[i] = m.buildQueue(&infos[i])
		}
		m.views.queues, m.views.queueCounts = queues, counts
	}
	return m.views.queues
}

// Queue returns one queue, by its path or its unique name.
func (m *Manager) Queue(name string) (*view.Queue, error) {
	q, err := m.sched.Policy().Find(name)
	if err != nil {
		return nil, refuse(ErrNotFound, "%w", err)
	}
	return m.Queues()[q.Index], nil
}

var creationNames = [...]string{policy.CreationV1: "v1", policy.CreationV2: "v2"}

func (m *Manager) buildQueue(q *sched.QueueInfo) *view.Queue {
	v := &view.Queue{
		Path: q.Path, Name: q.Name, Leaf: q.Leaf, State: queueState(q), CreatedBy: creationNames[q.Auto], Creates: creationNames[q.Creates],
		Ordering: string(q.Ordering.Value), Priority: q.Priority.Value, DefaultPriority: q.DefaultPriority.Value,
		SubmitACL: q.SubmitACL.Value.String(), AdminACL: q.AdminACL.Value.String(),
		Labels: q.Labels.Value, DefaultPartition: q.DefaultPartition.Value,
		MaxApps: q.MaxApps, MaxAppsPerUser: q.MaxAppsPerUser, MaxParallelApps: q.MaxParallelApps.Value,
		MaxLifetimeSeconds: int64(q.MaxLifetime.Value.Seconds()), DefaultLifetimeSeconds: int64(q.DefaultLifetime.Value.Seconds()),
		MaxAllocation:      m.resources(m.sched.MaxAllocation(q.Path)),
		PreemptionDisabled: q.PreemptionDisabled.Value, IntraQueuePreemptionDisabled: q.IntraQueuePreemptionDisabled.Value,
		ActiveApps: q.ActiveApps, InactiveApps: q.Apps - q.ActiveApps,
		Partitions: make([]view.QueuePartition, len(q.Partitions)),
	}
	if t := m.tallies[q.Path]; t != nil {
		v.Counts = t.Counts
	}
	if q.Parent != nil {
		v.Parent = q.Parent.Path
	}
	for _, child := range q.Children {
		v.Children = append(v.Children, child.Path)
	}
	for i := range q.Partitions {
		m.buildShare(&v.Partitions[i], q.Queue, &q.Partitions[i])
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

func (m *Manager) buildShare(v *view.QueuePartition, q *policy.Queue, s *sched.ShareInfo) {
	limits := q.In(s.Partition)
	capacity := &limits.Capacity.Value
	*v = view.QueuePartition{
		Partition: s.Partition, Guaranteed: m.resources(s.Guaranteed), Maximum: m.resources(s.Maximum), Usage: m.usage(&s.Usage),
		CapacityPercent: s.CapacityPercent, MaxCapacityPercent: s.MaxCapacityPercent, UsedPercent: s.UsedPercent,
		AbsoluteCapacityPercent: s.AbsoluteCapacityPercent, AbsoluteMaxCapacityPercent: s.AbsoluteMaxCapacityPercent,
		AbsoluteUsedPercent: s.AbsoluteUsedPercent, Mode: modeNames[capacity.Kind], Weight: -1,
		AMLimit: m.resources(s.AMLimit), AMUsed: m.resources(s.AMUsed), MaxAMRatio: limits.MaxAMPercent.Value,
		MinUserLimitPercent: limits.MinUserLimitPercent.Value, UserLimitFactor: limits.UserLimitFactor.Value,
		NewUser: m.userLimits(&s.NewUser), Users: make([]view.User, len(s.Users)),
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
			Allocated: m.resources(u.Allocated), Reserved: m.resources(u.Reserved), AMUsed: m.resources(u.AMUsed), UserLimits: m.userLimits(&u.UserLimits),
		}
	}
}

func (m *Manager) userLimits(l *sched.UserLimits) view.UserLimits {
	return view.UserLimits{Limit: m.resources(l.Limit), AMLimit: m.resources(l.AMLimit)}
}

func numberSetting(s policy.Setting[float64]) view.Setting {
	return setting(s.Source, strconv.FormatFloat(s.Value, 'f', -1, 64))
}
