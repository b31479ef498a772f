package manager

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/sched"
)

// appView is an application's view as last built, or nil.
type appView struct {
	*view.App
	built    time.Time
	revision uint64
}

// state is what readers are told: an outcome shows only once it is stored.
func (a *app) state() view.AppState {
	switch {
	case a.endStored:
		return a.End.State
	case a.running:
		return view.AppRunning
	}
	return view.AppAccepted
}

// AppIDs returns the id of every application, in no order.
func (m *Manager) AppIDs() []yarnid.App {
	return slices.AppendSeq(make([]yarnid.App, 0, len(m.apps)), maps.Keys(m.apps))
}

// AppendApps appends the views of those applications that still exist. Their
// resource-seconds may be up to a second old.
func (m *Manager) AppendApps(views []*view.App, ids []yarnid.App) []*view.App {
	m.noteChanges()
	for _, id := range ids {
		a := m.apps[id]
		if a == nil || !a.stored {
			continue
		}
		// The numbers in a wait's sentence move with other applications.
		if v := a.view; v.App == nil || m.logStatusIsStale(a) || a.open() && (m.now.Sub(v.built) >= time.Second || v.revision < m.views.limits ||
			v.Waiting != "" && v.revision < m.views.revision) {
			m.buildApp(a)
		}
		views = append(views, a.view.App)
	}
	return views
}

// App returns one application.
func (m *Manager) App(id yarnid.App) (*view.App, error) {
	a, err := m.findApp(id)
	if err != nil {
		return nil, err
	}
	if a.view.App == nil || a.open() || m.logStatusIsStale(a) {
		m.buildApp(a)
	}
	return a.view.App, nil
}

func (m *Manager) buildApp(a *app) {
	s, meter := &a.Submission, a.meterAt(m.now)
	v := &view.App{
		ID: a.id, Name: s.Name, User: a.User, Queue: a.Queue, Type: s.Type, Tags: s.Tags, Priority: a.Priority,
		State: a.state(), FinalStatus: view.StatusUndefined, Submitted: a.Submitted, Launched: a.Launched, Deadline: a.Deadline,
		Unmanaged: s.Unmanaged, MaxAttempts: s.MaxAttempts, MasterPartition: a.MasterPartition, MasterResources: m.resources(a.MasterSize),
		Usage:           m.usage(&sched.Usage{}),
		ResourceSeconds: m.resources(meter.Seconds.Vector()), PreemptedResourceSeconds: m.resources(meter.PreemptedSeconds.Vector()),
		Preempted: m.resources(meter.Preempted), PreemptedMasters: meter.PreemptedMasters, PreemptedContainers: meter.PreemptedContainers,
		RealUse:  view.RealUse{PeakMemoryMB: meter.PeakMemoryMB, CPUSeconds: meter.CPUSeconds},
		Attempts: make([]view.Attempt, len(a.Attempts)), ViewACL: s.ViewACL, ModifyACL: s.ModifyACL, LogAggregation: m.logStatus(a),
	}
	for _, at := range a.Failures {
		if a.End != nil || s.FailureWindow <= 0 || m.now.Sub(at) <= s.FailureWindow {
			v.CountedFailures++
		}
	}
	if s.Partition != nil {
		v.Partition = *s.Partition
	}
	for i, t := range a.Attempts {
		v.Attempts[i] = view.Attempt{
			ID: a.id.Attempt(t.Seq), State: t.State, Started: t.Started, Finished: t.Finished, Diagnostics: t.Diagnostics,
			Master: t.Master, Node: t.Node, NodeHTTPAddress: t.NodeHTTPAddress, Host: t.Host, RPCPort: t.RPCPort, TrackingURL: t.TrackingURL,
		}
	}
	if a.open() {
		m.addShares(v, a)
	}
	if a.endStored {
		v.FinalStatus, v.Diagnostics, v.Finished, v.Progress = a.End.Status, a.End.Diagnostics, a.End.Time, 1
	} else if a.attempt != nil {
		v.Progress = a.attempt.progress
		if v.Waits = m.waits(a); len(v.Waits) > 0 {
			v.Waiting, v.Diagnostics = v.Waits[0].Reason, v.Waits[0].Message
		}
	}
	a.view = appView{v, m.now, m.views.revision}
}

func (m *Manager) addShares(v *view.App, a *app) {
	shares := m.sched.AppShares(a.scheduled)
	v.Partitions = make([]view.AppPartition, len(shares))
	for i := range shares {
		share := &shares[i]
		v.Partitions[i] = view.AppPartition{
			Partition: share.Partition, Usage: m.usage(&share.Usage), PercentOfQueue: share.QueuePercent, PercentOfCluster: share.ClusterPercent,
		}
		v.Grow(&v.Partitions[i].Usage)
		v.PercentOfQueue, v.PercentOfCluster = max(v.PercentOfQueue, share.QueuePercent), max(v.PercentOfCluster, share.ClusterPercent)
		if share.ClusterPercent > 100 {
			v.ShareNote = whyOverTotal(a, share)
		}
	}
}

// whyOverTotal explains how an application can use more than a whole partition.
func whyOverTotal(a *app, share *sched.AppShare) string {
	draining := func(c *sched.Container) bool { return c.Node.Unusable && c.Node.Partition == share.Partition }
	switch {
	case slices.ContainsFunc(a.scheduled.Containers(), draining):
		return "it has containers on draining nodes, which the total leaves out"
	case share.ReservedContainers > 0:
		return "its reservations count at their full size, though their room is not free yet"
	}
	return "its nodes were made smaller while its containers ran"
}

// Containers returns an application's containers, of all its attempts.
func (m *Manager) Containers(id yarnid.App) (*view.Containers, error) {
	a, err := m.findApp(id)
	if err != nil {
		return nil, err
	}
	v := &view.Containers{Nodes: map[string]string{}}
	maps.Copy(v.Nodes, a.Nodes)
	for n := range a.nodes {
		v.Nodes[n.id] = n.httpAddress
	}
	for _, t := range a.Attempts {
		if t.Node != "" {
			v.Nodes[t.Node] = t.NodeHTTPAddress
		}
	}
	if a.open() {
		v.Live = m.containerViews(sortedContainers(a.scheduled.Containers()))
	}
	v.Ended = m.endedViews(a)
	v.Omitted, v.Failed, v.CountsPartial = max(a.Exits.All-len(v.Ended), 0), a.Exits.Failed, a.Exits.Partial
	for i := range v.Ended {
		c := &v.Ended[i]
		v.Nodes[c.Node] = cmp.Or(v.Nodes[c.Node], c.NodeHTTPAddress)
	}
	return v, nil
}

// Container returns one live container.
func (m *Manager) Container(id yarnid.Container) (view.Container, error) {
	a, err := m.findApp(id.Attempt.App)
	if err != nil {
		return view.Container{}, err
	}
	c := a.containers[id]
	if c == nil {
		return view.Container{}, containerNotFound(id)
	}
	return m.containerView(a, c.facts(), c.state), nil
}

func (m *Manager) containerViews(containers []*container) []view.Container {
	views := make([]view.Container, len(containers))
	for i, c := range containers {
		views[i] = m.containerView(c.app, c.facts(), c.state)
	}
	return views
}

func (m *Manager) containerView(a *app, c containerFacts, state view.ContainerState) view.Container {
	return view.Container{
		ID: c.id, User: a.User, Node: c.node.id, NodeHTTPAddress: c.node.httpAddress, Partition: c.node.partition,
		Resources: m.resources(c.size), Priority: c.priority, Master: c.master, State: state, Created: c.created,
	}
}
