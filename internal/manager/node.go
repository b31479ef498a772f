package manager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// node is an agent. It outlives its registrations, so that applications can keep referring to it.
type node struct {
	id, host, address, httpAddress string
	port                           int32
	rack, version                  string
	total                          resource.Vector
	machine                        view.Machine
	// ownPartition is what the agent's configuration says, and partition what holds.
	ownPartition, partition string

	state view.NodeState
	// scheduled is nil unless the node is running or decommissioning.
	scheduled    *sched.Node
	registration nodeToken // counts those of this term
	apps         int       // open ones that have had containers here
	// outage is set while scheduled is not.
	outage *view.Outage

	liveness liveness
	rest     rest
	// orders gather for the next heartbeat; last is the answer to the previous one.
	orders, last NodeOrders
	unacked      map[yarnid.Container]struct{}

	healthReport string
	healthTime   time.Time
	utilization  view.Utilization

	decommission                  timer
	drainingSince, decommissionBy time.Time

	// offered is the agent's own size, which an operator may have replaced in total.
	offered  resource.Vector
	drain    *view.DrainOrder
	drainEnd timer

	// measures is set once its agent is known to measure containers; see TakeMeasurements.
	measures bool
	stopped  []stoppedContainer

	view *view.Node
}

func nodeOf(n *sched.Node) *node {
	owner, _ := n.Owner.(*node)
	return owner
}

func compareNodes(a, b *node) int { return cmp.Compare(a.id, b.id) }

func (m *Manager) findNode(id string) (*node, error) {
	if n := m.nodes[id]; n != nil {
		return n, nil
	}
	return nil, refuse(ErrNotFound, "node %q is not known; a node's id is host:port", id)
}

// registered is false for nil, and for a node that is known only as lost in an earlier term.
func (n *node) registered() bool { return n != nil && n.registration > 0 }

// A node that has gone needs no orders: it reports everything when it registers again.

func (m *Manager) kill(n *node, id yarnid.Container) {
	if n.state.Active() {
		n.orders.Kill = append(n.orders.Kill, id)
		m.prompt(n)
	}
}

func (n *node) forget(id yarnid.Container) {
	if n.state.Active() {
		n.orders.Forget = append(n.orders.Forget, id)
	}
}

func (m *Manager) cleanUp(n *node, id yarnid.App) {
	if n.state.Active() {
		n.orders.CleanUpApps = append(n.orders.CleanUpApps, id)
		m.prompt(n)
	}
}

// RegisterNode admits a node, and reconciles its containers with the manager's.
func (m *Manager) RegisterNode(r *NodeRegistration) NodeOrders {
	id := fmt.Sprintf("%s:%d", r.Host, r.Port)
	n := m.nodes[id]
	if refusal := m.checkNode(r, n); refusal != "" {
		m.warn("node refused", "node", cut(id, maxTextBytes), "reason", refusal)
		return NodeOrders{Action: NodeShutdown, Message: refusal}
	}
	first := !n.registered()
	if n == nil {
		n = &node{id: id, host: r.Host, port: r.Port, unacked: map[yarnid.Container]struct{}{}}
		m.nodes[id], m.roster.sorted = n, nil
	}
	n.address, n.httpAddress = r.Address, fmt.Sprintf("%s:%d", r.Host, r.HTTPPort)
	n.rack, n.version, n.total = cmp.Or(r.Rack, settings.DefaultRack), cut(r.Version, maxTextBytes), r.Total
	n.machine = view.Machine{
		MemoryMB: max(cmp.Or(r.Machine.MemoryMB, r.Total[resource.Memory]), 1), Cores: max(cmp.Or(r.Machine.Cores, r.Total[resource.VCores]), 1),
	}
	n.healthTime, n.last, n.orders.Total, n.ownPartition = m.now, NodeOrders{}, nil, ""
	n.registration++
	m.endRest(n)
	m.restoreSize(n)
	answer := NodeOrders{Interval: m.settings.HeartbeatInterval, PartitionError: m.takeOwnPartition(n, r.Partition)}
	if !n.state.Active() {
		m.setNodeState(n, view.NodeRunning)
	}
	m.place(n)
	m.watch(&n.liveness, m.settings.NodeExpiry, n)
	m.reconcile(n, r, first)
	if first && n.apps > 0 {
		m.prolongRecovery()
	}
	if n.state == view.NodeRunning && !m.hosts.Admits(n.host, n.address) {
		m.startDecommission(n, Decommission{Graceful: true})
	}
	m.note("node registered", "node", id, "resources", m.resources(n.total).String(), "partition", n.partition)
	return answer
}

// checkNode returns why a node may not register, if it may not.
func (m *Manager) checkNode(r *NodeRegistration, known *node) string {
	p := m.sched.Policy()
	// A restart of the manager must not cut a graceful decommissioning short.
	draining := known != nil && known.state == view.NodeDecommissioning || !known.registered() && m.bringsWork(r)
	switch {
	case r.Host == "" || len(r.Host) > 255 || r.Port < 0 || r.Port > 0xffff || r.HTTPPort < 0 || r.HTTPPort > 0xffff:
		return "a node needs a host name of 1 to 255 bytes, and ports from 0 to 65535"
	case !m.hosts.Admits(r.Host, r.Address) && !draining:
		return disallowed(r.Host)
	case !validAmounts(r.Total):
		return fmt.Sprintf("a node's resources must lie between 0 and %d", resource.MaxAmount)
	case r.Total[resource.Memory] < p.MinAllocation[resource.Memory] || r.Total[resource.VCores] < p.MinAllocation[resource.VCores]:
		return fmt.Sprintf("the node offers %s, less than the smallest container of %s; raise yarn.nodemanager.resource.memory-mb "+
			"or .cpu-vcores, or lower yarn.scheduler.minimum-allocation-mb or -vcores", m.resources(r.Total), m.resources(p.MinAllocation))
	case known == nil && len(m.nodes) >= maxNodes:
		return fmt.Sprintf("the cluster has %d nodes, which is the limit", maxNodes)
	}
	return ""
}

func validAmounts(v resource.Vector) bool {
	return slices.Min(v[:]) >= 0 && slices.Max(v[:]) <= resource.MaxAmount
}

// place brings the scheduler's idea of a node into line with its state.
func (m *Manager) place(n *node) {
	n.partition, n.view = m.labels.partitionOf(n), nil
	m.followDrain(n)
	if n.state != view.NodeRunning && n.state != view.NodeDecommissioning {
		return
	}
	spec := sched.NodeSpec{ID: n.id, Host: n.host, Rack: n.rack, Partition: n.partition, Total: n.total, Unusable: n.state != view.NodeRunning || n.drain != nil}
	switch {
	case n.scheduled == nil:
		scheduled, err := m.sched.AddNode(spec)
		if err != nil {
			panic(fmt.Sprintf("the scheduler refuses node %s, which the manager has checked: %v", n.id, err))
		}
		n.scheduled, scheduled.Owner, n.outage = scheduled, n, nil
	case spec != n.scheduled.NodeSpec:
		moved := spec.Partition != n.scheduled.Partition
		m.sched.UpdateNode(n.scheduled, spec)
		if moved {
			for _, c := range n.scheduled.Containers() {
				m.rebook(containerOf(c), &c.Size)
				m.containerEvent(event.ContainerChanged, containerOf(c), ContainerExit{})
			}
		}
	}
}

// withdraw takes a node out of the scheduler, and ends its containers.
func (m *Manager) withdraw(n *node, state view.NodeState, why string) {
	log := m.note
	if state == view.NodeLost || state == view.NodeUnhealthy {
		log = m.warn
	}
	log("node withdrawn", "node", n.id, "state", state, "reason", why)
	n.outage = m.newOutage(n, state, why)
	if m.setNodeState(n, state); state == view.NodeLost {
		m.storeLoss(n)
	}
	m.stopTimer(&n.decommission)
	n.decommissionBy = time.Time{}
	if !state.Active() {
		m.stopTimer(&n.liveness.timer)
		n.stopped, n.measures = nil, false
		n.orders, n.last, n.utilization = NodeOrders{}, NodeOrders{}, view.Utilization{}
	}
	if n.scheduled == nil {
		return
	}
	// A master's end takes other containers with it, so the node goes last.
	for _, c := range sortedContainers(n.scheduled.Containers()) {
		m.takeBack(c, ExitAborted, fmt.Sprintf("Container released on a *lost* node: %s %s", n.id, why))
	}
	m.sched.RemoveNode(n.scheduled)
	n.scheduled = nil
}

func sortedContainers(list []*sched.Container) []*container {
	containers := make([]*container, len(list))
	for i, c := range list {
		containers[i] = containerOf(c)
	}
	slices.SortFunc(containers, func(a, b *container) int { return a.ID.Compare(b.ID) })
	return containers
}

// expire gives up on a silent node.
func (n *node) expire(m *Manager) {
	if m.silent(&n.liveness, m.settings.NodeExpiry) {
		m.withdraw(n, view.NodeLost, fmt.Sprintf("was silent for %v", m.settings.NodeExpiry))
	}
}

// UnregisterNode takes a node's farewell.
func (m *Manager) UnregisterNode(id string) {
	switch n := m.nodes[id]; {
	case n == nil || !n.state.Active():
	case n.state == view.NodeDecommissioning:
		m.withdraw(n, view.NodeDecommissioned, "was decommissioned")
	default:
		m.withdraw(n, view.NodeShutdown, "was shut down")
	}
}

// ResizeNodes sets what nodes offer, all or none. AwaitStore says when that is stored.
func (m *Manager) ResizeNodes(caller Caller, totals map[string]resource.Vector) error {
	if err := m.Access(caller).CheckAdmin("resize nodes"); err != nil {
		return err
	}
	ids := sortedKeys(totals)
	for _, id := range ids {
		switch n, err := m.findNode(id); {
		case err != nil:
			return err
		case !n.state.Active():
			return refuse(ErrConflict, "node %s is %s, and cannot be resized", id, n.state)
		case !validAmounts(totals[id]):
			return refuse(ErrInvalidResource, "the resources of node %s must lie between 0 and %d", id, resource.MaxAmount)
		}
	}
	for _, id := range ids {
		n, total := m.nodes[id], totals[id]
		n.total, n.orders.Total = total, &total
		m.prompt(n)
		m.storeSize(n)
		m.place(n)
		m.roster.announce(n)
	}
	return nil
}
