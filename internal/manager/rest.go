package manager

import (
	"time"

	"heddle/internal/manager/view"
)

// Scheduling needs no heartbeats, so in a large cluster quiet nodes rest between them.
//
// heddle's agent waits for the answer to its heartbeat, which is held until there
// is an order, and sends another if it has news meanwhile. Hadoop's NodeManager
// cannot do that, so it is given a longer interval. It beats by itself when a
// container ends, and a kill reaches it as a call of stopContainers.

// rest is a node's state between two heartbeats.
type rest struct {
	// holder is set while the answer is held, until the timer or an order.
	holder Holder
	timer
	// asleep is set while the node follows a longer interval.
	asleep bool
	// stirred is when there was last cause to expect news. No rest is longer than the time since.
	stirred time.Time
}

// A Holder keeps a heartbeat whose answer is held. It is forgotten if its node calls again first.
type Holder interface {
	// Answer must not block, or call the Manager.
	Answer(NodeOrders)
}

// quietInterval is the time between heartbeats that keeps all nodes within the quiet rate.
func (m *Manager) quietInterval() time.Duration {
	s := &m.settings
	if s.QuietRate <= 0 {
		return 0
	}
	longest := min(s.LongestRest, s.NodeExpiry/3, s.GrantExpiry/3)
	return time.Duration(min(float64(m.roster.counts[view.NodeRunning])/s.QuietRate*float64(time.Second), float64(longest)))
}

func (m *Manager) endRest(n *node) {
	m.stopTimer(&n.rest.timer)
	n.rest.holder, n.rest.asleep = nil, false
}

// answerOrRest answers a heartbeat that is no repeat, now or later.
func (m *Manager) answerOrRest(n *node, h *Heartbeat) NodeOrders {
	usual, quiet := m.settings.HeartbeatInterval, m.quietInterval()
	if quiet <= usual || n.state != view.NodeRunning {
		return m.takeOrders(n, usual)
	}
	urgent := n.orders.urgent()
	if h.Holder == nil && (urgent || len(h.Started)+len(h.Finished) > 0) {
		n.rest.stirred = m.now
	}
	length := min(quiet, m.now.Sub(n.rest.stirred))
	if h.Holder == nil {
		n.rest.asleep = length > usual
		return m.takeOrders(n, max(length, usual))
	}
	if hold := min(length-usual, h.Patience); hold > 0 && !urgent {
		n.rest.holder = h.Holder
		m.setTimer(&n.rest.timer, m.now.Add(hold), (*restingNode)(n))
		return NodeOrders{Held: true}
	}
	return m.takeOrders(n, usual)
}

func (o *NodeOrders) urgent() bool {
	return o.Total != nil || len(o.PartitionError)+len(o.Kill)+len(o.CleanUpApps)+len(o.Signals)+len(o.Resize) > 0
}

// restingNode lets a node own a second timer.
type restingNode node

func (n *restingNode) expire(m *Manager) { m.prompt((*node)(n)) }

// prompt has a held heartbeat answered at the end of this step, with all of the step's orders.
func (m *Manager) prompt(n *node) {
	if n.rest.holder != nil {
		m.prompted = append(m.prompted, n)
	}
}

func (m *Manager) answerPrompted() {
	for _, n := range m.prompted {
		holder := n.rest.holder
		if holder == nil {
			continue
		}
		m.endRest(n)
		orders, gone := m.turnAway(n)
		if !gone {
			orders = m.takeOrders(n, m.settings.HeartbeatInterval)
		}
		m.effects.Answers = append(m.effects.Answers, Answer{holder, orders})
	}
	m.prompted = m.prompted[:0]
}

// stir makes a node beat at the usual interval again, since it will soon have news.
func (m *Manager) stir(n *node) {
	n.rest.stirred = m.now
	m.prompt(n)
}

// killOnNode ends the process of a container that has been taken back.
func (m *Manager) killOnNode(c *container) {
	n := c.node
	// One that is launched later is killed when its node first lists it. A resting node may have launched it unseen.
	if c.state == view.ContainerAcquired {
		if m.stir(n); n.rest.holder == nil && !n.rest.asleep {
			return
		}
	}
	if m.kill(n, c.ID); n.rest.asleep && n.state.Active() {
		m.effects.Stops = append(m.effects.Stops, Stop{c.ID, n.id, c.app.User})
	}
}
