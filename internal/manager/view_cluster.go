package manager

import (
	"maps"
	"slices"

	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// views holds what lets a read reuse the work of the last one.
type views struct {
	// revision counts the reads that found the queues' figures changed, and
	// limits is the last revision at which a guarantee had.
	revision, limits uint64
	queues           *QueueFigures // nil when stale
}

// noteChanges drops the views that the scheduler's work has made stale.
func (m *Manager) noteChanges() {
	changes := m.sched.TakeChanges()
	if changes.Queues || changes.Limits {
		m.views.revision++
		m.views.queues = nil
	}
	if changes.Limits {
		m.views.limits = m.views.revision
	}
	for _, a := range changes.Apps {
		appOf(a).touch()
	}
	for _, n := range changes.Nodes {
		nodeOf(n).view = nil
	}
}

// viewer gives vectors their types.
type viewer struct{ types resource.Types }

func (v viewer) resources(amounts resource.Vector) view.Resources {
	return view.Resources{Types: v.types, Vector: amounts}
}

// limit is resources for a bound that the policy's calculator applies.
func (v viewer) limit(p *policy.Policy, amounts resource.Vector) view.Resources {
	return view.Resources{Types: v.types, Vector: amounts, MemoryOnly: !p.Dominant.Value}
}

func (v viewer) usage(u *sched.Usage) view.Usage {
	return view.Usage{
		Allocated: v.resources(u.Allocated), Reserved: v.resources(u.Reserved), Pending: v.resources(u.Pending),
		AllocatedContainers: u.AllocatedContainers, ReservedContainers: u.ReservedContainers, PendingContainers: u.PendingContainers,
	}
}

// Cluster returns the cluster's totals.
func (m *Manager) Cluster() *view.Cluster {
	p := m.sched.Policy()
	v := &view.Cluster{
		ID: m.clusterID, Started: m.started, PolicyVersion: m.history.Current().Version, Types: m.types, Dominant: p.Dominant.Value,
		MinAllocation: m.resources(p.MinAllocation), MaxAllocation: m.resources(m.sched.MaxAllocation("")),
		Windows: p.Windows(), MaxPriority: p.MaxPriority.Value, MaxAMRatio: p.MaxAMPercent.Value,
		Counts: m.tallyOf(policy.RootPath).Counts, Nodes: maps.Clone(m.roster.counts), Partitions: m.partitionViews(), Waiting: m.waitCounts(),
		GrantLatency: m.grantLatency, MasterLaunchDelay: m.launchDelay, MasterRegisterDelay: m.registerDelay,
	}
	if m.journal.failure != nil {
		v.StoreError = m.journal.failure.Error()
	}
	return v
}

func (m *Manager) partitionViews() []view.Partition {
	var views []view.Partition
	for _, p := range m.sched.Partitions() {
		views = append(views, view.Partition{Name: p.Name, Exclusive: p.Exclusive, Nodes: p.Nodes, Total: m.resources(p.Total), Stranded: m.resources(p.Stranded), Usage: m.usage(&p.Usage)})
	}
	return views
}

// Labels returns the partitions and their nodes.
func (m *Manager) Labels() *view.Labels {
	nodes := maps.Clone(m.labels.Nodes)
	for _, n := range m.nodes {
		if n.state.Active() {
			nodes[n.id] = n.partition
		}
	}
	maps.DeleteFunc(nodes, func(_, partition string) bool { return partition == "" })
	return &view.Labels{Partitions: m.partitionViews(), Nodes: nodes}
}

// NodeIDs returns the id of every node, in no order.
func (m *Manager) NodeIDs() []string {
	return slices.AppendSeq(make([]string, 0, len(m.nodes)), maps.Keys(m.nodes))
}

// Stranded returns what is stranded on each node that has any.
func (m *Manager) Stranded() map[string]resource.Vector { return m.sched.StrandedByNode() }

// AppendNodes appends the views of those nodes that still exist.
func (m *Manager) AppendNodes(views []*view.Node, ids []string, stranded map[string]resource.Vector) []*view.Node {
	nodes := make([]*node, 0, len(ids))
	for _, id := range ids {
		if n := m.nodes[id]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return append(views, m.withStranded(m.nodeViews(nodes), stranded)...)
}

// Node returns one node.
func (m *Manager) Node(id string) (*view.Node, error) {
	n, err := m.findNode(id)
	if err != nil {
		return nil, err
	}
	v := m.withStranded(m.nodeViews([]*node{n}), m.Stranded())[0]
	if v.Drain != nil {
		v.Drain.WaitsFor = m.appsOn(n)
	}
	return v, nil
}

// NodeContainers returns a node's live containers.
func (m *Manager) NodeContainers(id string) ([]view.Container, error) {
	n, err := m.findNode(id)
	if err != nil || n.scheduled == nil {
		return nil, err
	}
	return m.containerViews(sortedContainers(n.scheduled.Containers())), nil
}

func (m *Manager) nodeViews(nodes []*node) []*view.Node {
	m.noteChanges()
	views := make([]*view.Node, len(nodes))
	for i, n := range nodes {
		if n.view == nil {
			n.view = m.buildNode(n)
		}
		if views[i] = n.view; n.drain != nil {
			views[i] = m.withDrain(n)
		}
	}
	return views
}

// withStranded copies the views that it changes, since what is stranded depends on asks too.
func (m *Manager) withStranded(views []*view.Node, stranded map[string]resource.Vector) []*view.Node {
	for i, shared := range views {
		if units, ok := stranded[shared.ID]; ok {
			own := *shared
			own.Stranded, views[i] = m.resources(units), &own
		}
	}
	return views
}

func (m *Manager) buildNode(n *node) *view.Node {
	var usage sched.Usage
	if n.scheduled != nil {
		usage = n.scheduled.Usage()
	}
	return &view.Node{
		ID: n.id, Host: n.host, Port: n.port, HTTPAddress: n.httpAddress, Rack: n.rack, Partition: n.partition, Version: n.version, State: n.state,
		HealthReport: n.healthReport, LastHealthUpdate: n.healthTime, DecommissionBy: n.decommissionBy, Outage: n.outage,
		Total: m.resources(n.total), Allocated: m.resources(usage.Allocated), Reserved: m.resources(usage.Reserved),
		Containers: usage.AllocatedContainers, Utilization: n.utilization, Machine: n.machine,
	}
}
