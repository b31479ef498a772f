package manager

import (
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// lostFor is how long after its loss a restart still remembers a node.
const lostFor = 7 * 24 * time.Hour

// newOutage describes a node that is being withdrawn, while it still has its containers.
func (m *Manager) newOutage(n *node, state view.NodeState, why string) *view.Outage {
	o := &view.Outage{Since: m.now, Reason: why}
	if state == view.NodeLost {
		o.LastHeard = n.liveness.heard
	}
	if n.scheduled == nil {
		// It was unhealthy first, and lost its containers then.
		o.Containers, o.Ran = n.outage.Containers, n.outage.Ran
		return o
	}
	held := sortedContainers(n.scheduled.Containers())
	o.Containers = len(held)
	for _, masters := range []bool{true, false} {
		for _, c := range held {
			if c.Master == masters && len(o.Ran) < keptOutageContainers {
				o.Ran = append(o.Ran, view.LostContainer{ID: c.ID, User: c.app.User, Queue: c.app.Queue, Master: c.Master})
			}
		}
	}
	return o
}

// storeLoss makes the store say whether a node is lost. No other state is stored,
// since a node that is not lost reports to the next manager, or was meant to go.
func (m *Manager) storeLoss(n *node) {
	m.remember(func() []record.Record {
		key := record.QueueKey(n.id)
		if m.nodes[n.id] != n || n.state != view.NodeLost {
			return []record.Record{{Kind: record.KindLost, Key: key}}
		}
		return []record.Record{record.Encode(record.KindLost, key, record.LostNode{
			ID: n.id, Host: n.host, Port: n.port, Address: n.address, HTTPAddress: n.httpAddress, Rack: n.rack, Version: n.version,
			Partition: n.ownPartition, Total: m.types.Map(n.total), HealthReport: n.healthReport, HealthTime: n.healthTime, Outage: *n.outage,
		})}
	}, func(error) {})
}

// recoverLost lists again the nodes that earlier terms lost, unless that was long ago or their hosts are now excluded.
func (m *Manager) recoverLost(lost []record.LostNode) {
	slices.SortStableFunc(lost, func(a, b record.LostNode) int { return a.Outage.Since.Compare(b.Outage.Since) })
	for _, l := range lost {
		n := &node{
			id: l.ID, host: l.Host, port: l.Port, address: l.Address, httpAddress: l.HTTPAddress, rack: l.Rack, version: l.Version,
			healthReport: l.HealthReport, healthTime: l.HealthTime, outage: &l.Outage, unacked: map[yarnid.Container]struct{}{},
		}
		if m.now.Sub(l.Outage.Since) > lostFor || !m.hosts.Admits(n.host, n.address) {
			m.storeLoss(n)
			continue
		}
		for i, t := range m.types {
			n.total[i] = l.Total[t.Name]
		}
		if m.labels.has(l.Partition) {
			n.ownPartition = l.Partition
		}
		m.nodes[n.id], m.roster.sorted = n, nil
		m.setNodeState(n, view.NodeLost)
		m.place(n)
	}
}
