package manager

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// Drain asks that nodes take no new work.
type Drain struct {
	// Nodes are each "host:port", or a host for all its nodes.
	Nodes  []string
	Reason string
	// Timeout, unless it is nil, is how long their containers may still run.
	Timeout *time.Duration
}

func (d Drain) String() string { return fmt.Sprintf("%v (%s)", d.Nodes, d.Reason) }

// maxWaitsFor is how many applications a draining node names.
const maxWaitsFor = 100

// DrainNodes drains all the nodes or none, once that is stored. Draining one again replaces its reason and deadline.
func (m *Manager) DrainNodes(caller Caller, d Drain, reply Reply) {
	if d.Timeout != nil && *d.Timeout < 0 {
		reply(refuse(ErrInvalid, "the timeout, %v, is negative", *d.Timeout))
		return
	}
	order := &view.DrainOrder{By: caller.User, Reason: cut(d.Reason, maxTextBytes), Since: m.now}
	if d.Timeout != nil {
		order.Deadline = m.now.Add(*d.Timeout)
	}
	m.setDrains(caller, "drain nodes", d.Nodes, order, reply)
}

// ResumeNodes lets drained nodes take work again. One that is not drained is left as it is.
func (m *Manager) ResumeNodes(caller Caller, names []string, reply Reply) {
	m.setDrains(caller, "resume nodes", names, nil, reply)
}

func (m *Manager) setDrains(caller Caller, action string, names []string, order *view.DrainOrder, reply Reply) {
	m.afterExclusive(func() {
		keys, err := m.drainKeys(names, order == nil)
		if err := cmp.Or(m.Access(caller).CheckAdmin(action), err); err != nil {
			reply(err)
			return
		}
		withOrder := func(key string) record.Node {
			n := m.overrides[key]
			if n.Name, n.Drain = key, order; !keys[key] {
				n.Drain = nil
			}
			return n
		}
		var records []record.Record
		for _, key := range sortedKeys(keys) {
			records = append(records, withOrder(key).Record())
		}
		m.storeExclusive(records, func(err error) {
			if err == nil {
				for key := range keys {
					m.setOverride(withOrder(key))
				}
				m.placeDrained()
			}
			reply(err)
		})
	})
}

// drainKeys returns the overrides to change: true for those named, and false for the nodes of a named host, whose own orders end.
func (m *Manager) drainKeys(names []string, resuming bool) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, refuse(ErrInvalid, "no node is named")
	}
	known := map[string]bool{}
	for _, n := range m.nodes {
		known[strings.ToLower(n.host)], known[strings.ToLower(n.id)] = true, true
	}
	keys := map[string]bool{}
	for _, name := range names {
		key := strings.ToLower(strings.TrimSpace(name))
		if keys[key] = true; !known[key] && m.overrides[key].Drain == nil {
			return nil, refuse(ErrNotFound, "node %q is not known; give a host or host:port as `heddle nodes` shows it", cut(name, 300))
		}
	}
	for key := range keys {
		if host := hostOf(key); resuming && host != key && !keys[host] && m.overrides[host].Drain != nil {
			return nil, refuse(ErrConflict, "all of host %s is drained; resume the host, and not %s", host, key)
		}
	}
	for key, n := range m.overrides {
		if n.Drain != nil && !keys[key] && keys[hostOf(key)] {
			keys[key] = false
		}
	}
	return keys, nil
}

func hostOf(name string) string {
	if i := strings.LastIndexByte(name, ':'); i >= 0 {
		return name[:i]
	}
	return name
}

func (m *Manager) setOverride(n record.Node) {
	if m.overrides[n.Name] = n; n.Drain == nil && n.Size == nil {
		delete(m.overrides, n.Name)
	}
}

func (m *Manager) drainOf(n *node) *view.DrainOrder {
	if len(m.overrides) == 0 {
		return nil
	}
	return cmp.Or(m.overrides[strings.ToLower(n.id)].Drain, m.overrides[strings.ToLower(n.host)].Drain)
}

func (m *Manager) anyDrain() bool {
	for _, n := range m.overrides {
		if n.Drain != nil {
			return true
		}
	}
	return false
}

func (m *Manager) placeDrained() {
	for _, n := range m.sortedNodes() {
		if m.drainOf(n) != n.drain {
			m.place(n)
		}
	}
}

// followDrain gives a node the order that applies to it, and watches its deadline.
func (m *Manager) followDrain(n *node) {
	order := m.drainOf(n)
	if order == n.drain {
		return
	}
	n.drain = order
	m.stopTimer(&n.drainEnd)
	if order == nil || order.Deadline.IsZero() {
		return
	}
	m.setTimer(&n.drainEnd, order.Deadline, expiry(func(m *Manager) {
		if n.scheduled == nil {
			return
		}
		for _, c := range sortedContainers(n.scheduled.Containers()) {
			m.takeBack(c, ExitAborted, fmt.Sprintf("Container released, as %s drained node %s and its time ran out", order.By, n.id))
		}
	}))
}

// withDrain returns a view that is the caller's own, since no change of the node marks its applications' ends.
func (m *Manager) withDrain(n *node) *view.Node {
	v := *n.view
	overdue := !n.drain.Deadline.IsZero() && !m.now.Before(n.drain.Deadline)
	v.Drain = &view.Drain{DrainOrder: *n.drain, Apps: n.apps, Done: v.Containers == 0 && (n.apps == 0 || overdue)}
	if v.Drain.Of = n.host; m.overrides[strings.ToLower(n.id)].Drain != nil {
		v.Drain.Of = n.id
	}
	return &v
}

func (m *Manager) appsOn(n *node) (ids []yarnid.App) {
	for id, a := range m.apps {
		if _, there := a.nodes[n]; there {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, yarnid.App.Compare)
	return ids[:min(len(ids), maxWaitsFor)]
}

// storeSize keeps a node's total for later registrations, unless it is the agent's own.
func (m *Manager) storeSize(n *node) {
	key := strings.ToLower(n.id)
	o := m.overrides[key]
	if o.Name, o.Size, o.Offered = key, nil, nil; n.total != n.offered {
		o.Size, o.Offered = m.types.Map(n.total), m.types.Map(n.offered)
	}
	m.setOverride(o)
	// After a drain that is being stored, whose record has the old size.
	m.afterExclusive(func() {
		m.remember(func() []record.Record {
			o := m.overrides[key]
			o.Name = key
			return []record.Record{o.Record()}
		}, func(error) {})
	})
}

// restoreSize gives a node that registers the size that an operator set. An agent
// reports that size once it has heard of it; any other than it or the old one is newer, and wins.
func (m *Manager) restoreSize(n *node) {
	o := m.overrides[strings.ToLower(n.id)]
	if n.offered = n.total; o.Size == nil {
		return
	}
	size, sizeErr := m.types.FromMap(o.Size)
	offered, offeredErr := m.types.FromMap(o.Offered)
	if sizeErr != nil || offeredErr != nil || n.total != size && n.total != offered {
		m.note("the node offers a new size, which replaces the one that was set", "node", n.id, "was", fmt.Sprint(o.Size))
		m.storeSize(n)
		return
	}
	n.offered, n.total, n.orders.Total = offered, size, &size
}

// AwaitStore answers once the changes so far are stored.
func (m *Manager) AwaitStore(reply Reply) {
	m.afterExclusive(func() {
		m.storeFirst([]record.Record{m.termRecord()}, func(err error) { reply(inEffectAnyway(err)) })
	})
}
