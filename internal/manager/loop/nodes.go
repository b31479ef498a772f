package loop

import (
	"heddle/internal/manager"
	"heddle/internal/resource"
)

// RegisterNode serves registerNodeManager. A refused node is ordered to shut down.
func (l *Loop) RegisterNode(r manager.NodeRegistration) (manager.NodeOrders, error) {
	if r.Rack == "" {
		r.Rack = l.config.Rack(r.Host)
	}
	return ask(l, l.beats, func(m *manager.Manager) (manager.NodeOrders, error) { return m.RegisterNode(&r), nil })
}

// UnregisterNode serves unRegisterNodeManager; node is "host:port".
func (l *Loop) UnregisterNode(node string) error {
	return l.do(l.beats, func(m *manager.Manager) { m.UnregisterNode(node) })
}

// RefreshNodes reads the include and exclude files again, and decommissions or
// takes back nodes to match.
func (l *Loop) RefreshNodes(caller manager.Caller, how manager.Decommission) error {
	if err := l.CheckAdmin(caller, "refresh nodes"); err != nil {
		return err
	}
	hosts, err := l.config.ReadHosts()
	if err != nil {
		return refusal{manager.ErrInvalid, err}
	}
	return l.change(caller, "refresh", "nodes", func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		reply(m.SetHosts(c, hosts, how))
	})
}

// ResizeNodes sets what nodes offer, by "host:port", until their agents are given another size.
// Containers that no longer fit keep running.
func (l *Loop) ResizeNodes(caller manager.Caller, totals map[string]resource.Vector) error {
	return l.change(caller, "resize nodes", totals, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		if err := m.ResizeNodes(c, totals); err != nil {
			reply(err)
			return
		}
		m.AwaitStore(reply)
	})
}

// DrainNodes stops new work from going to nodes.
func (l *Loop) DrainNodes(caller manager.Caller, d manager.Drain) error {
	return l.change(caller, "drain nodes", d, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.DrainNodes(c, d, reply)
	})
}

// ResumeNodes undoes DrainNodes.
func (l *Loop) ResumeNodes(caller manager.Caller, nodes []string) error {
	return l.change(caller, "resume nodes", nodes, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.ResumeNodes(c, nodes, reply)
	})
}

// AddPartitions declares partitions. One that exists must not differ.
func (l *Loop) AddPartitions(caller manager.Caller, partitions []manager.Partition) error {
	return l.change(caller, "add partitions", partitions, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.AddPartitions(c, partitions, reply)
	})
}

// RemovePartitions removes partitions; their nodes go to the default one.
func (l *Loop) RemovePartitions(caller manager.Caller, names []string) error {
	return l.change(caller, "remove partitions", names, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.RemovePartitions(c, names, reply)
	})
}

// AssignNodes puts nodes into partitions, "" being the default one. A key is
// "host:port", or a bare host (or "host:0") for all of its nodes. With onlyKnown,
// a node that has never registered is refused.
func (l *Loop) AssignNodes(caller manager.Caller, partitions map[string]string, onlyKnown bool) error {
	return l.change(caller, "assign nodes", partitions, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.AssignNodes(c, partitions, onlyKnown, reply)
	})
}
