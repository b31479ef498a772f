package manager

import (
	"cmp"
	"maps"
	"slices"

	"heddle/internal/manager/view"
)

// roster keeps what is known of the nodes as a whole.
type roster struct {
	counts map[view.NodeState]int
	sorted []*node // nil when a node has been added or dropped
	gone   []*node // oldest first

	// updates is the tail of a log that each master reads at its own pace, so
	// that a change costs the same however many masters there are.
	updates []*node
	dropped int
}

func (m *Manager) setNodeState(n *node, state view.NodeState) {
	r := &m.roster
	if n.state != "" {
		r.counts[n.state]--
		r.announce(n)
		if !n.state.Active() {
			r.gone = slices.DeleteFunc(r.gone, func(other *node) bool { return other == n })
		}
	}
	if n.state == view.NodeLost {
		m.storeLoss(n)
	}
	r.counts[state]++
	n.state, n.view = state, nil
	m.prompt(n)
	if state.Active() {
		return
	}
	if r.gone = append(r.gone, n); len(r.gone) > keptGoneNodes {
		oldest := r.gone[0]
		r.gone, r.sorted = r.gone[1:], nil
		r.counts[oldest.state]--
		delete(m.nodes, oldest.id)
		if oldest.state == view.NodeLost {
			m.storeLoss(oldest)
		}
	}
}

func (r *roster) announce(n *node) {
	if len(r.updates) == keptNodeUpdates {
		r.dropped++
	}
	r.updates = keepLast(r.updates, n, keptNodeUpdates)
}

func (r *roster) cursor() int { return r.dropped + len(r.updates) }

// Above manyNodes, manyNodeUpdates is the most changes of which a master is told without regard to where it has run.
// Telling every master of every node would cost their product when a part of the cluster fails.
const manyNodes, manyNodeUpdates = 5000, 16

// nodeUpdates returns the nodes that changed since a master was last told.
func (m *Manager) nodeUpdates(t *attempt) []*view.Node {
	r := &m.roster
	if t.nodeCursor == r.cursor() {
		return nil
	}
	var changed []*node
	updates := r.updates[max(t.nodeCursor-r.dropped, 0):]
	for _, n := range updates {
		if _, used := t.app.nodes[n]; used || len(updates) <= manyNodeUpdates || len(m.nodes) <= manyNodes {
			changed = append(changed, n)
		}
	}
	t.nodeCursor = r.cursor()
	slices.SortFunc(changed, compareNodes)
	return m.nodeViews(slices.Compact(changed))
}

func (m *Manager) sortedNodes() []*node {
	if m.roster.sorted == nil {
		m.roster.sorted = slices.SortedFunc(maps.Values(m.nodes), compareNodes)
	}
	return m.roster.sorted
}

func sortedKeys[K cmp.Ordered, V any](table map[K]V) []K { return slices.Sorted(maps.Keys(table)) }
