package manager

import (
	"fmt"
	"time"

	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
)

func disallowed(host string) string {
	return fmt.Sprintf("host %s is not allowed in this cluster; see the files that yarn.resourcemanager.nodes.include-path and .exclude-path name", host)
}

// SetHosts replaces the host lists, and decommissions or takes back nodes to match.
func (m *Manager) SetHosts(caller Caller, hosts settings.HostList, how Decommission) error {
	if err := m.Access(caller).CheckAdmin("refresh nodes"); err != nil {
		return err
	}
	m.hosts = hosts
	for _, n := range m.sortedNodes() {
		switch admitted := hosts.Admits(n.host, n.address); {
		case admitted && n.state == view.NodeDecommissioning:
			m.note("node taken back", "node", n.id)
			m.stopTimer(&n.decommission)
			n.decommissionBy = time.Time{}
			m.setNodeState(n, view.NodeRunning)
			m.place(n)
		case !admitted && n.state.Active():
			m.startDecommission(n, how)
		}
	}
	return nil
}

// startDecommission lets a node drain, or without grace withdraws it at once.
// It has drained when every application that had a container there has ended,
// since any of them may still need its shuffle files.
func (m *Manager) startDecommission(n *node, how Decommission) {
	if !how.Graceful || n.state == view.NodeUnhealthy {
		m.withdraw(n, view.NodeDecommissioned, "was decommissioned")
		return
	}
	timeout := m.settings.DecommissionTimeout
	if own, _ := m.hosts.Exclusion(n.host, n.address); own != nil {
		timeout = *own
	} else if how.Timeout != nil {
		timeout = *how.Timeout
	}
	if n.state != view.NodeDecommissioning {
		m.note("node decommissioning", "node", n.id, "timeout", timeout)
		m.setNodeState(n, view.NodeDecommissioning)
		n.drainingSince = m.now
	}
	m.place(n)
	m.stopTimer(&n.decommission)
	n.decommissionBy = time.Time{}
	if timeout >= 0 {
		n.decommissionBy = n.drainingSince.Add(timeout)
		m.setTimer(&n.decommission, n.decommissionBy, expiry(func(m *Manager) {
			m.withdraw(n, view.NodeDecommissioned, "was decommissioned when its time to drain ran out")
		}))
	}
}
