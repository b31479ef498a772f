package sched

import (
	"maps"
	"slices"
	"strings"
)

// reach is how far from its preferred hosts an ask may be placed.
type reach uint8

const (
	onHost reach = iota
	onRack
	offRack
)

// wish is a row for a host or a rack.
type wish struct {
	count  int
	strict bool
}

func isRack(place string) bool { return strings.HasPrefix(place, "/") }

// admits reports whether the ask would take n at a reach. As in Hadoop, a host
// counts only while its rack is asked for too.
func (k *ask) admits(n *Node, r reach) bool {
	if k.grows != nil {
		return n == k.grows.Node
	}
	if k.app.blacklist.has(n) {
		return false
	}
	if r == offRack {
		return true
	}
	rack := k.racks[n.Rack]
	return rack.count > 0 && (r == onRack && !rack.strict || k.hosts[n.Host].count > 0)
}

// widest is the reach that the ask has once its delays are over.
func (k *ask) widest() reach {
	if k.strict {
		return onRack
	}
	return offRack
}

// places names the hosts and racks that the ask would take now, in no order.
func (k *ask) places() []string {
	switch {
	case k.grows != nil:
		return []string{k.grows.Node.Host}
	case k.reach == offRack:
		return []string{anyNode}
	}
	places := slices.Collect(maps.Keys(k.hosts))
	for name, rack := range k.racks {
		if k.reach == onRack && !rack.strict {
			places = append(places, name)
		}
	}
	return places
}

// place returns the node for the ask: the first with room on its hosts, else
// on its racks, else anywhere, as far as its reach goes.
func (k *ask) place(sp *shape) *Node {
	switch {
	case sp.noRoom:
		return nil
	case k.grows != nil:
		if n := k.grows.Node; n.isOpen() && sp.pool.calc.fits(&sp.size, &n.free) {
			return n
		}
		return nil
	}
	for r := onHost; r <= min(k.reach, onRack) && len(k.racks) > 0; r++ {
		if n := k.placeNear(sp, r); n != nil {
			return n
		}
	}
	switch {
	case k.reach != offRack:
		return nil
	case k.picky:
		return k.search(sp, offRack)
	}
	return sp.place()
}

func (k *ask) search(sp *shape, r reach) *Node {
	return sp.space.find(&sp.size, forward, func(n *Node) bool { return k.admits(n, r) })
}

// fewNodes is how many nodes are quicker to try one by one than to meet in the index.
const fewNodes = 128

func (k *ask) placeNear(sp *shape, r reach) (first *Node) {
	wishes, nodes := k.hosts, sp.pool.hosts
	if r == onRack {
		wishes, nodes = k.racks, sp.pool.racks
	}
	if len(wishes) > fewNodes {
		return k.search(sp, r)
	}
	for name := range wishes {
		if len(nodes[name]) > fewNodes {
			return k.search(sp, r)
		}
		for _, n := range nodes[name] {
			if n.isOpen() && sp.pool.calc.fits(&sp.size, &n.free) && sp.prefers(n, first) && k.admits(n, r) {
				first = n
			}
		}
	}
	return first
}

// prefers reports whether n comes before other, which may be nil, in the shape's index.
func (sp *shape) prefers(n, other *Node) bool {
	switch {
	case other == nil:
		return true
	case sp.space == &sp.pool.gpus:
		return sp.space.before(n.byGPUs, other.byGPUs)
	}
	return sp.space.before(n.byFree, other.byFree)
}

// useWishes counts a grant on n against the rows that it satisfies. A local
// grant starts the delays again.
func (k *ask) useWishes(n *Node) wished {
	if !k.admits(n, onRack) {
		return wished{}
	}
	local := k.admits(n, onHost)
	used := wished{host: local, rack: true, strictRack: k.racks[n.Rack].strict}
	if local {
		k.setWish(n.Host, wish{k.hosts[n.Host].count - 1, k.hosts[n.Host].strict})
	}
	k.setWish(n.Rack, wish{k.racks[n.Rack].count - 1, k.racks[n.Rack].strict})
	if s := k.app.s; local || s.policy.Locality.RackFullReset {
		k.since = s.now
	}
	return used
}

// wished says which of its ask's wishes a grant used up.
type wished struct{ host, rack, strictRack bool }

// WishesBack returns the rows that ask again for the host and rack that c used up.
func (c *Container) WishesBack() []Ask {
	var hosts, racks map[string]wish
	if k := c.App.asks[askKey{c.Priority, c.RequestID}]; k != nil {
		hosts, racks = k.hosts, k.racks
	}
	var rows []Ask
	if rack := c.Node.Rack; c.wished.rack {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: rack, Count: racks[rack].count + 1, Strict: c.wished.strictRack})
	}
	if host := c.Node.Host; c.wished.host {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: host, Count: hosts[host].count + 1})
	}
	return rows
}

func (k *ask) setWish(place string, w wish) {
	wishes := &k.hosts
	if isRack(place) {
		wishes = &k.racks
	}
	k.app.rows -= len(*wishes)
	switch {
	case w.count == 0:
		delete(*wishes, place)
	case *wishes == nil:
		*wishes = map[string]wish{place: w}
	default:
		(*wishes)[place] = w
	}
	k.app.rows += len(*wishes)
}

// retime sets the ask's reach, and the timer for its next widening.
func (k *ask) retime() {
	s := k.app.s
	k.reach = k.widest()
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
		k.reach, next = onRack, offRackAt
	default:
		k.reach = onHost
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

func anyKnown(wishes map[string]wish, nodes map[string][]*Node) bool {
	for name := range wishes {
		if len(nodes[name]) > 0 {
			return true
		}
	}
	return false
}
