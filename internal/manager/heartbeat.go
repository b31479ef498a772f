package manager

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// Heartbeat takes a node's news, and returns its orders.
func (m *Manager) Heartbeat(h *Heartbeat) NodeOrders {
	n := m.nodes[h.Node]
	if orders, gone := m.turnAway(n); gone {
		return orders
	}
	m.endRest(n)
	n.liveness.heard = m.now
	repeated := nextResponseID(h.ResponseID) == n.last.ResponseID
	if !repeated && h.ResponseID != n.last.ResponseID {
		return NodeOrders{Action: NodeResync, Message: fmt.Sprintf("the response id is %d, and should be %d", h.ResponseID, n.last.ResponseID)}
	}
	for _, started := range h.Started {
		m.reportedStarted(n, started)
	}
	for _, e := range h.Finished {
		m.reportedFinished(n, e)
	}
	m.takeLogReports(n, h.Logs)
	m.takeHealth(n, h)
	if h.Partition != nil {
		n.orders.PartitionError = m.takeOwnPartition(n, h.Partition)
		m.place(n)
	}
	if n.state == view.NodeDecommissioning && n.apps == 0 {
		m.withdraw(n, view.NodeDecommissioned, "was decommissioned")
	}
	if !n.state.Active() {
		return NodeOrders{Action: NodeShutdown, Message: disallowed(n.host)}
	}
	if repeated {
		n.last.Interval = m.settings.HeartbeatInterval // orders may have gathered since
		return n.last
	}
	return m.answerOrRest(n, h)
}

// turnAway returns the orders for a node that is not active.
func (m *Manager) turnAway(n *node) (orders NodeOrders, gone bool) {
	switch {
	case n != nil && n.state == view.NodeDecommissioned && !m.hosts.Admits(n.host, n.address):
		return NodeOrders{Action: NodeShutdown, Message: disallowed(n.host)}, true
	case n == nil || !n.state.Active():
		return NodeOrders{Action: NodeResync, Message: "this manager does not know the node, or has given it up"}, true
	}
	return NodeOrders{}, false
}

// takeOrders makes the next answer of the orders that have gathered.
func (m *Manager) takeOrders(n *node, interval time.Duration) NodeOrders {
	id := nextResponseID(n.last.ResponseID)
	n.last, n.orders = n.orders, NodeOrders{}
	slices.SortFunc(n.last.CleanUpApps, yarnid.App.Compare)
	n.last.CleanUpApps = slices.Compact(n.last.CleanUpApps)
	n.last.ResponseID, n.last.Interval, n.last.Hold = id, interval, max(m.quietInterval()-m.settings.HeartbeatInterval, 0)
	return n.last
}

func (m *Manager) takeHealth(n *node, h *Heartbeat) {
	report := cut(h.HealthReport, maxTextBytes)
	if report != n.healthReport || h.Utilization != n.utilization || !h.HealthTime.IsZero() && !h.HealthTime.Equal(n.healthTime) {
		n.healthReport, n.utilization, n.view = report, h.Utilization, nil
		if !h.HealthTime.IsZero() {
			n.healthTime = h.HealthTime
		}
	}
	switch {
	case h.Unhealthy && n.state == view.NodeRunning:
		m.withdraw(n, view.NodeUnhealthy, "is unhealthy: "+report)
	case !h.Unhealthy && n.state == view.NodeUnhealthy:
		m.note("node is healthy again", "node", n.id)
		m.setNodeState(n, view.NodeRunning)
		m.place(n)
	}
}

// containerOn returns a live container only if it was given to this node and its master knows of it.
func (m *Manager) containerOn(n *node, id yarnid.Container) *container {
	if c := m.findContainer(id); c != nil && c.node == n && c.state != view.ContainerAllocated {
		return c
	}
	return nil
}

func (m *Manager) reportedStarted(n *node, started StartedContainer) {
	if c := m.containerOn(n, started.ID); c != nil {
		m.containerStarted(c, started.Localizing)
		return
	}
	m.kill(n, started.ID)
	m.reportedApp(n, started.ID.Attempt.App)
}

func (m *Manager) reportedFinished(n *node, e ContainerExit) {
	if c := m.containerOn(n, e.ID); c != nil {
		m.expectLogs(c.app, n)
		m.endContainer(c, m.holdExit(n, e, c.Master))
	} else if _, waiting := n.unacked[e.ID]; !waiting {
		n.forget(e.ID)
		m.reportedApp(n, e.ID.Attempt.App)
	}
}

// holdExit has a node keep an exit until it is acknowledged. A master's last
// words may be longer than others', since they become its application's.
func (m *Manager) holdExit(n *node, e ContainerExit, master bool) exit {
	limit := maxTextBytes
	if master {
		limit = m.settings.MaxDiagnostics
	}
	e.Diagnostics = cut(e.Diagnostics, limit)
	n.unacked[e.ID] = struct{}{}
	return exit{e, n}
}

// reportedApp makes sure that a node with an application's files is told when to drop them.
func (m *Manager) reportedApp(n *node, id yarnid.App) {
	if a := m.apps[id]; a != nil && a.nodes != nil {
		a.visit(n)
	} else {
		m.cleanUp(n, id)
	}
}

// reconcile compares a registration with what the manager believes. Only a
// node's first registration of a term can bring containers of earlier terms:
// after that, their masters may have been told that they are gone.
func (m *Manager) reconcile(n *node, r *NodeRegistration, first bool) {
	for _, running := range r.Running {
		if first && m.adoptable(running) {
			m.adopt(n, running)
		} else {
			m.reportedStarted(n, StartedContainer{ID: running.ID})
		}
	}
	for _, e := range r.Finished {
		if _, seen := n.unacked[e.ID]; first && !seen && m.inherited(e.ID) {
			m.adoptExit(n, e)
		} else {
			m.reportedFinished(n, e)
		}
	}
	for _, id := range r.Apps {
		m.reportedApp(n, id)
		if a := m.apps[id]; a != nil {
			m.expectLogs(a, n)
		}
	}
	if !first && n.scheduled != nil {
		m.dropUnlisted(n, r.Running)
	}
	m.settleAwaited(n)
}

func (m *Manager) dropUnlisted(n *node, running []RunningContainer) {
	listed := make(map[yarnid.Container]bool, len(running))
	for _, r := range running {
		listed[r.ID] = true
	}
	for _, c := range sortedContainers(n.scheduled.Containers()) {
		if c.state == view.ContainerRunning && !listed[c.ID] {
			m.takeBack(c, ExitAborted, "Container was lost when its node restarted")
		}
	}
}
