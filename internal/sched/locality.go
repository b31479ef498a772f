package sched

import (
	"maps"
	"slices"
	"strings"
)

// locality is how far from its preferred hosts an ask may be placed.
type locality uint8

const (
	nodeLocal locality = iota
	rackLocal
	offSwitch
)

// preference is a row for a host or a rack.
type preference struct {
	count  int
	strict bool
}

func isRack(place string) bool { return strings.HasPrefix(place, "/") }

// admits reports whether the ask would take n at a reach. As in Hadoop, a host
// counts only while its rack is asked for too.
func (k *ask) admits(n *Node, r locality) bool {
	if k.grows != nil {
		return n == k.grows.Node
	}
	if k.app.blacklist.has(n) {
		return false
	}
	if r == offSwitch {
		return true
	}
	rack := k.racks[n.Rack]
	return rack.count > 0 && (r == rackLocal && !rack.strict || k.hosts[n.Host].count > 0)
}

// widest is the reach that the ask has once its delays are over.
func (k *ask) widest() locality {
	if k.strict {
		return rackLocal
	}
	return offSwitch
}

// places names the hosts and racks that the ask would take now, in no order.
func (k *ask) places() []string {
	switch {
	case k.grows != nil:
		return []string{k.grows.Node.Host}
	case k.locality == offSwitch:
		return []string{anyNode}
	}
	places := slices.Collect(maps.Keys(k.hosts))
	for name, rack := range k.racks {
		if k.locality == rackLocal && !rack.strict {
			places = append(places, name)
		}
	}
	return places
}

// place returns the node for the ask: the first with room on its hosts, else
// on its racks, else anywhere, as far as its reach goes.
func (k *ask) place(sh *shape) *Node {
	switch {
	case sh.noRoom:
		return nil
	case k.grows != nil:
		if n := k.grows.Node; n.isOpen() && sh.pool.calc.Fits(&sh.size, &n.free) {
			return n
		}
		return nil
	}
	for r := nodeLocal; r <= min(k.locality, rackLocal) && len(k.racks) > 0; r++ {
		if n := k.placeNear(sh, r); n != nil {
			return n
		}
	}
	switch {
	case k.locality != offSwitch:
		return nil
	case k.constrained:
		return k.search(sh, offSwitch)
	}
	return sh.place()
}

func (k *ask) search(sh *shape, r locality) *Node {
	return sh.index.find(&sh.size, forward, func(n *Node) bool { return k.admits(n, r) })
}

// fewNodes is how many nodes are quicker to try one by one than to meet in the index.
const fewNodes = 128

func (k *ask) placeNear(sh *shape, r locality) (first *Node) {
	wishes, nodes := k.hosts, sh.pool.hosts
	if r == rackLocal {
		wishes, nodes = k.racks, sh.pool.racks
	}
	if len(wishes) > fewNodes {
		return k.search(sh, r)
	}
	for name := range wishes {
		if len(nodes[name]) > fewNodes {
			return k.search(sh, r)
		}
		for _, n := range nodes[name] {
			if n.isOpen() && sh.pool.calc.Fits(&sh.size, &n.free) && sh.prefers(n, first) && k.admits(n, r) {
				first = n
			}
		}
	}
	return first
}

// prefers reports whether n comes before other, which may be nil, in the shape's index.
func (sh *shape) prefers(n, other *Node) bool {
	switch {
	case other == nil:
		return true
	case sh.index == &sh.pool.gpus:
		return sh.index.before(n.byGPUs, other.byGPUs)
	}
	return sh.index.before(n.byFree, other.byFree)
}

// usePreferences counts a grant on n against the rows that it satisfies. A local
// grant starts the delays again.
func (k *ask) usePreferences(n *Node) usedPreferences {
	if !k.admits(n, rackLocal) {
		return usedPreferences{}
	}
	local := k.admits(n, nodeLocal)
	used := usedPreferences{host: local, rack: true, strictRack: k.racks[n.Rack].strict}
	if local {
		k.setPreference(n.Host, preference{k.hosts[n.Host].count - 1, k.hosts[n.Host].strict})
	}
	k.setPreference(n.Rack, preference{k.racks[n.Rack].count - 1, k.racks[n.Rack].strict})
	if s := k.app.s; local || s.policy.Locality.RackFullReset {
		k.since = s.now
	}
	return used
}

// usedPreferences says which of its ask's wishes a grant used up.
type usedPreferences struct{ host, rack, strictRack bool }

// WishesBack returns the rows that ask again for the host and rack that c used up.
func (c *Container) WishesBack() []Ask {
	var hosts, racks map[string]preference
	if k := c.App.asks[askKey{c.Priority, c.RequestID}]; k != nil {
		hosts, racks = k.hosts, k.racks
	}
	var rows []Ask
	if rack := c.Node.Rack; c.used.rack {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: rack, Count: racks[rack].count + 1, Strict: c.used.strictRack})
	}
	if host := c.Node.Host; c.used.host {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: host, Count: hosts[host].count + 1})
	}
	return rows
}

func (k *ask) setPreference(place string, pref preference) {
	wishes := &k.hosts
	if isRack(place) {
		wishes = &k.racks
	}
	k.app.rows -= len(*wishes)
	switch {
	case pref.count == 0:
		delete(*wishes, place)
	case *wishes == nil:
		*wishes = map[string]preference{place: pref}
	default:
		(*wishes)[place] = pref
	}
	k.app.rows += len(*wishes)
}

// retime sets the ask's reach, and the timer for its next widening.
func (k *ask) retime() {
	s := k.app.s
	k.locality = k.widest()
	s.delays.remove(&k.delay)
	if len(k.racks) == 0 || k.count == 0 || !k.app.active {
		return
	}
	rackAt, offRackAt := k.delays()
	if k.strict {
		offRackAt = never
	}
	next := min(rackAt, offRackAt)
	switch {
	case s.now >= offRackAt:
		return
	case s.now >= rackAt:
		k.locality, next = rackLocal, offRackAt
	default:
		k.locality = nodeLocal
	}
	if next != never {
		s.delays.set(&k.delay, next, k.serial)
	}
}

// delays returns when the ask may leave its hosts, and its racks. Hadoop counts
// offered nodes; here offering all of them takes one heartbeat. Nobody waits
// for hosts or racks that have no node.
func (k *ask) delays() (rackAt, offRackAt instant) {
	s, p := k.app.s, k.partition
	nodes := int64(max(p.usable, 1))
	after := func(offers int64) instant { return k.since + int64(s.opts.Heartbeat)*min(offers, nodes)/nodes }
	nodeDelay := int64(max(s.policy.Locality.NodeDelay.Value, 0))
	rackAt, offRackAt = k.since, k.since
	if !anyKnown(k.racks, p.racks) {
		return rackAt, offRackAt
	}
	if anyKnown(k.hosts, p.hosts) {
		rackAt = after(nodeDelay)
	}
	if more := int64(s.policy.Locality.RackAdditionalDelay.Value); more >= 0 {
		return rackAt, after(nodeDelay + more)
	}
	named := min(int64(len(k.hosts)+len(k.racks)), nodes)
	return rackAt, after(int64(k.count) * named / nodes)
}

func anyKnown(wishes map[string]preference, nodes map[string][]*Node) bool {
	for name := range wishes {
		if len(nodes[name]) > 0 {
			return true
		}
	}
	return false
}
