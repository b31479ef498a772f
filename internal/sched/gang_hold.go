package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/resource"
)

// gangHold is the room that is kept for a gang. It covers all its containers and
// counts as reserved, also on nodes that have yet to empty.
type gangHold struct {
	held   []heldPlace
	heldAt instant
	// inTheWay are masters that must end before the gang can start. Their
	// applications may use its room meanwhile, as they might not end otherwise.
	inTheWay []*Container
	// wasHolder is set if it has let go only to follow a change.
	wasHolder bool
	// gaveWay is set if it has let go for another queue's guarantee, which does not restart its patience.
	gaveWay bool
	// patience is how long it may keep room idle while others wait.
	patience int64
	// lapsedHoldAt is the start of the last hold that it gave up, or -1. What ran then is presumed to stay.
	lapsedHoldAt instant
}

type heldPlace struct {
	place
	since heldSince
}

// nodeHold is what a gang holds on one node.
type nodeHold struct {
	size  vector
	count int
	// unallocated is the node's total less what is allocated.
	unallocated vector
}

// holdPatience is a gang's first patience. Each later one is twice as long as the last hold
// was, so the gang starts in the end, however long other containers run.
const holdPatience = time.Hour

// unallocated is the node's total less what is allocated.
func (n *Node) unallocated() *vector {
	if n.hold != nil {
		return &n.hold.unallocated
	}
	return &n.free
}

func (n *Node) held() vector {
	if n.hold == nil {
		return vector{}
	}
	return n.hold.size
}

// applyHold works out what is free. A hold takes no more of a type than there is.
func (n *Node) applyHold() {
	h := n.hold
	n.free = h.unallocated.Beyond(h.size).Min(h.unallocated)
}

// lacksForHold returns the types in which the node has yet to make room for its hold.
func (n *Node) lacksForHold() resource.TypeSet {
	return n.partition.calc.Exceeds(&vector{}, &n.hold.size, &n.hold.unallocated)
}

// hold keeps room on n for count more containers of the ask.
func (k *ask) hold(n *Node, count int) {
	n.close()
	if n.hold == nil {
		n.hold = &nodeHold{unallocated: n.free}
	}
	n.hold.size, n.hold.count = n.hold.size.Add(k.size.Times(int64(count))), n.hold.count+count
	n.applyHold()
	if n.hold.count == 0 {
		n.hold = nil
	}
	n.open()
	n.touch()
	k.appPart.reserve(&k.size, count)
	if count < 0 {
		n.offer()
	}
}

func (g *gang) holds() bool { return len(g.held) > 0 }

func (g *gang) mayHold() bool {
	return !g.cannotHold && !slices.ContainsFunc(g.parts, func(part gangPart) bool { return part.leaf.partition.holder != nil })
}

func (g *gang) holdsAdmittedNodes() bool {
	return !slices.ContainsFunc(g.held, func(h heldPlace) bool { return !h.ask.widestFilter().admits(h.node) })
}

// tryHold holds the nodes that lifetimes will empty soonest, or else those that
// are nearest to having room. It avoids nodes where a master is in the way.
func (g *gang) tryHold() {
	s, nodes := g.app.s, slices.Collect(g.usableNodes)
	inTheWay, ok := g.mastersOverLimits()
	var places []place
	if ok {
		places = g.planByDeadlines(nodes)
	}
	if ok && places == nil {
		places = g.planToEmpty(nodes, func(n *Node) vector {
			if !g.hasLapsed() {
				return n.Total.Sub(n.masters)
			}
			return n.roomWithout(func(c *Container) bool { return !c.Master && !g.stays(c) })
		})
	}
	if ok && places == nil {
		places = g.planToEmpty(nodes, func(n *Node) vector { return n.roomWithout(func(c *Container) bool { return !g.stays(c) }) })
	}
	if places == nil {
		g.cannotHold = true
		return
	}
	for _, pl := range places {
		g.held = append(g.held, heldPlace{pl, heldSince{at: s.now}})
		pl.ask.hold(pl.node, pl.count)
	}
	if !g.wasHolder && !g.gaveWay {
		g.heldAt = s.now
	}
	g.gaveWay = false
	g.inTheWay = g.addMastersOnNodes(inTheWay)
	g.ask.entries[0].setQueued(false)
	for _, part := range g.parts {
		p := part.leaf.partition
		p.holder = g
		p.dropStrayReservations()
		p.offerToGangs()
	}
}

// planToEmpty prefers the nodes that are not reserved, and have most free now.
func (g *gang) planToEmpty(nodes []*Node, room roomOn) []place {
	offers, pk := g.offers(nodes, room), g.newPacker()
	for i, o := range offers {
		offers[i].takes = pk.takes(o.node, o.node.free, nil)
	}
	slices.SortFunc(offers, func(a, b offered) int {
		x, y := a.node, b.node
		return cmp.Or(cmp.Compare(one(x.reservation != nil), one(y.reservation != nil)), cmp.Compare(b.takes, a.takes),
			cmp.Compare(y.free[resource.Memory], x.free[resource.Memory]), cmp.Compare(x.serial, y.serial))
	})
	if places := g.pack(offers); places != nil || len(g.members) == 1 {
		return places
	}
	return g.plan(nodes, room)
}

// release lets go of the room, and gives the other gangs their chance to hold some.
func (g *gang) release() {
	if !g.holds() {
		return
	}
	held := g.held
	g.held, g.inTheWay = nil, nil
	for _, h := range held {
		h.ask.hold(h.node, -h.count)
	}
	g.ask.entries[0].setQueued(true)
	for _, part := range g.parts {
		p := part.leaf.partition
		p.holder = nil
		for _, other := range p.gangs {
			other.retry()
		}
	}
}

func (g *gang) giveWay() {
	g.gaveWay = true
	g.release()
	g.cannotHold = true // until those that it gives way to have been served
}

// givesWay reports whether the room may go to a leaf that is below its guarantee.
func (g *gang) givesWay(to *queuePartition) bool {
	s, leaf := g.app.s, g.app.queue.in(to.partition)
	return leaf != to && leaf.beyondIn(resource.AllTypes) && s.mayKill()
}

func (g *gang) patientUntil() instant { return g.heldAt + g.patience }

func (g *gang) hasLapsed() bool { return g.lapsedHoldAt >= 0 }

// holdsTooLong reports whether the gang's patience is over, and others wait for room
// that it keeps idle: most of its room, or any that another leaf is guaranteed.
func (g *gang) holdsTooLong() bool {
	s := g.app.s
	if s.now < g.patientUntil() || g.startsBy() <= s.now+g.patience {
		return false
	}
	return slices.ContainsFunc(g.parts, func(part gangPart) bool {
		p := part.leaf.partition
		owed := func(qp *queuePartition) bool { return qp.queue.Leaf && qp != part.leaf && qp.wantsGuarantee() }
		return p.root.PendingContainers > part.PendingContainers && 2*g.fitting(g.roomOf) > g.app.Gang ||
			!s.mayKill() && part.leaf.beyondIn(resource.AllTypes) && slices.ContainsFunc(p.queues, owed)
	})
}

// lapse gives the room up until the containers that have outlasted the hold are out of the way.
func (g *gang) lapse() {
	g.patience, g.lapsedHoldAt = 2*(g.app.s.now-g.heldAt), g.heldAt
	g.release()
}

// takeFreeRoom moves the hold, container by container, from nodes that have yet to empty to room that is free.
func (g *gang) takeFreeRoom() {
	for i := range len(g.held) {
		k, from := g.held[i].ask, g.held[i].node
		for g.held[i].count > 0 && from.lacksForHold()&k.partition.calc.Short(&k.size, &vector{}) != 0 {
			to := k.entries[0].shape().choose(k.widestFilter())
			if to == nil {
				break
			}
			g.move(i, to, 0)
		}
	}
	g.held = slices.DeleteFunc(g.held, func(h heldPlace) bool { return h.count == 0 })
}

// move moves one container of a held place. The caller drops places that have none left.
func (g *gang) move(i int, to *Node, moves int) {
	k := g.held[i].ask
	g.held[i].count--
	k.hold(g.held[i].node, -1)
	k.hold(to, +1)
	g.held = append(g.held, heldPlace{place{member{k, 1}, to}, heldSince{k.app.s.now, moves}})
}

func (g *gang) moveStalled() {
	if g.startsBy() != never {
		return
	}
	for i := range len(g.held) {
		for h := g.held[i]; g.held[i].count > 0 && h.node.lacksForHold() != 0; {
			to := h.ask.betterNode(h.node, h.since)
			if to == nil {
				break
			}
			g.move(i, to, h.since.moves+1)
		}
	}
	g.held = slices.DeleteFunc(g.held, func(h heldPlace) bool { return h.count == 0 })
}

// placesIfReady returns the held places once all have room, and otherwise nil.
func (g *gang) placesIfReady() (places []place) {
	if slices.ContainsFunc(g.held, func(h heldPlace) bool { return h.node.lacksForHold() != 0 }) {
		return nil
	}
	for _, h := range g.held {
		places = append(places, h.place)
	}
	return places
}

// roomOf is what a node has for whoever may use the room that g holds.
func (g *gang) roomOf(n *Node) vector {
	switch {
	case n.hold != nil && n.partition.holder == g && n.reservation != nil:
		return n.hold.unallocated.Min(n.hold.size)
	case n.hold != nil && n.partition.holder == g:
		return n.hold.unallocated
	case n.isOpen():
		return n.free
	}
	return vector{}
}

// reviewHold lets go if what is in the way turns out to stay. It also tries to
// arrange mixed shapes afresh, which moving one container at a time can miss.
func (g *gang) reviewHold() {
	g.inTheWay = slices.DeleteFunc(g.inTheWay, func(c *Container) bool { return c.appPart == nil })
	switch {
	case slices.ContainsFunc(g.inTheWay, g.stays):
		g.outdate()
	case len(g.members) > 1 && g.startInHeldRoom(g):
	case g.holdsTooLong():
		g.lapse()
	}
}

// startInHeldRoom starts the gang if it fits with the room that holder keeps.
func (g *gang) startInHeldRoom(holder *gang) bool {
	if g.ask == nil || g.limitBeside(holder.usedByOthers).reached() {
		return false
	}
	places := g.plan(slices.Collect(g.usableNodes), holder.roomOf)
	if places != nil {
		g.start(places)
	}
	return places != nil
}
