package sched

import (
	"cmp"
	"maps"
	"slices"
)

// place is so many containers of one ask on one node.
type place struct {
	member
	node *Node
}

// roomOn says how much of a node a plan may use.
type roomOn func(*Node) vector

func freeRoom(n *Node) vector { return n.free }

// packer deals a gang's containers out to one node after another.
type packer struct {
	// left is what has no node yet: those that few nodes suit first, then the largest.
	left   []member
	places []place
}

func (g *gang) newPacker() *packer {
	left := slices.Clone(g.members)
	slices.SortStableFunc(left, func(a, b member) int {
		x, y := a.ask, b.ask
		return cmp.Or(cmp.Compare(one(x.widestFilter().admitsAll()), one(y.widestFilter().admitsAll())),
			cmp.Compare(y.partition.typesOf(&y.size), x.partition.typesOf(&x.size)), x.partition.calc.Compare(&y.size, &x.size))
	})
	return &packer{left: left}
}

// takes returns how many of the containers that are left would go on n, and calls each, unless it is nil.
func (pk *packer) takes(n *Node, room vector, each func(m *member, count int)) (total int) {
	for i := range pk.left {
		m := &pk.left[i]
		k, count := m.ask, m.count
		for r, amount := range k.size[:k.partition.calc.Dims] {
			if amount > 0 {
				count = min(count, int(room[r]/amount))
			}
		}
		if count <= 0 || n.partition != k.partition || !k.widestFilter().admits(n) {
			continue
		}
		total, room = total+count, room.Sub(k.size.Times(int64(count)))
		if each != nil {
			each(m, count)
		}
	}
	return total
}

// fill puts on n what it takes, and reports whether that was all.
func (pk *packer) fill(n *Node, room vector) (done bool) {
	pk.takes(n, room, func(m *member, count int) {
		pk.places = append(pk.places, place{member{m.ask, count}, n})
		m.count -= count
	})
	pk.left = slices.DeleteFunc(pk.left, func(m member) bool { return m.count == 0 })
	return len(pk.left) == 0
}

// offered is a node with its room, and how many of the gang's containers it would take alone.
type offered struct {
	node  *Node
	room  vector
	takes int
}

func (g *gang) offers(nodes []*Node, room roomOn) (offers []offered) {
	pk := g.newPacker()
	for _, n := range nodes {
		o := offered{node: n, room: room(n)}
		o.takes = pk.takes(n, o.room, nil)
		if o.takes > 0 {
			offers = append(offers, o)
		}
	}
	return offers
}

// plan places the whole gang on as few of the nodes as it can find a way to,
// and among such ways on as few racks. It returns nil if it finds none.
func (g *gang) plan(nodes []*Node, room roomOn) []place {
	offers, inRack := g.offers(nodes, room), map[string]int{}
	for _, o := range offers {
		inRack[o.node.Rack] += o.takes
	}
	slices.SortFunc(offers, func(a, b offered) int {
		x, y := a.node, b.node
		return cmp.Or(cmp.Compare(b.takes, a.takes), cmp.Compare(inRack[y.Rack], inRack[x.Rack]), cmp.Compare(x.Rack, y.Rack), cmp.Compare(x.serial, y.serial))
	})
	best := g.packTightly(offers)
	if best == nil {
		return g.packInReverse(offers)
	}
	racks := map[string][]offered{}
	for _, o := range offers {
		if inRack[o.node.Rack] >= g.app.Gang {
			racks[o.node.Rack] = append(racks[o.node.Rack], o)
		}
	}
	oneRack := !slices.ContainsFunc(best, func(pl place) bool { return pl.node.Rack != best[0].node.Rack })
	for _, rack := range slices.Sorted(maps.Keys(racks)) {
		if oneRack {
			break
		}
		if places := g.packTightly(racks[rack]); places != nil && nodesIn(places) <= nodesIn(best) {
			best, oneRack = places, true
		}
	}
	return best
}

func nodesIn(places []place) (n int) {
	for i, pl := range places {
		n += one(i == 0 || pl.node != places[i-1].node)
	}
	return n
}

// packTightly fills the nodes in order, except that the last containers go to
// the fullest node that takes them all, in a rack already used if there is one.
func (g *gang) packTightly(offers []offered) []place {
	pk, usedRack := g.newPacker(), map[string]bool{}
	for i, o := range offers {
		if left := countOf(pk.left); pk.takes(o.node, o.room, nil) == left {
			for _, other := range offers[i+1:] {
				order := cmp.Or(cmp.Compare(one(usedRack[o.node.Rack]), one(usedRack[other.node.Rack])), o.node.partition.calc.Compare(&other.room, &o.room))
				if order < 0 && pk.takes(other.node, other.room, nil) == left {
					o = other
				}
			}
		}
		usedRack[o.node.Rack] = true
		if pk.fill(o.node, o.room) {
			return pk.places
		}
	}
	return nil
}

// packInReverse is a second try for mixed shapes: small nodes take what they can
// first, which leaves the large ones to the containers that need them.
func (g *gang) packInReverse(offers []offered) []place {
	if len(g.members) == 1 {
		return nil
	}
	slices.SortStableFunc(offers, func(a, b offered) int { return slices.Compare(a.room[:], b.room[:]) })
	return g.pack(offers)
}

func (g *gang) pack(offers []offered) []place {
	pk := g.newPacker()
	for _, o := range offers {
		if pk.fill(o.node, o.room) {
			return pk.places
		}
	}
	return nil
}

// openNodes returns the open nodes that have room for some container of the gang.
func (g *gang) openNodes() (nodes []*Node) {
	for _, part := range g.parts {
		least := part.total
		for _, m := range g.members {
			if m.ask.appPart == part.appPartition {
				least = least.Min(m.ask.size)
			}
		}
		part.leaf.partition.free.find(&least, func(n *Node) bool {
			nodes = append(nodes, n)
			return false
		})
	}
	return nodes
}

// usableNodes visits the usable nodes of the gang's partitions.
func (g *gang) usableNodes(yield func(*Node) bool) {
	for _, part := range g.parts {
		for _, n := range part.leaf.partition.nodes {
			if !n.Unusable && !yield(n) {
				return
			}
		}
	}
}

// fitting returns how many of the gang's containers fit, node by node. It stops as soon as all do.
func (g *gang) fitting(room roomOn) int {
	pk := g.newPacker()
	for n := range g.usableNodes {
		if pk.fill(n, room(n)) {
			break
		}
	}
	return g.app.Gang - countOf(pk.left)
}

// emptyRoom is the node's total, less the gang's own master.
func (g *gang) emptyRoom(n *Node) vector {
	if n.masters.IsZero() {
		return n.Total
	}
	return n.roomWithout(func(c *Container) bool { return !c.Master || c.App != g.app })
}

func (g *gang) fitsEmptyNodes() bool {
	return g.fitting(g.emptyRoom) == g.app.Gang || len(g.members) > 1 && g.plan(slices.Collect(g.usableNodes), g.emptyRoom) != nil
}
