package sched

import "slices"

// shape is a size of container that is asked for in a pool. It remembers when
// no node will do, so that asks of that size cost nothing until one may.
type shape struct {
	// noRoom is set once no open node is found to have size free, and noSpot
	// once none is found that could be reserved for it.
	noRoom, noSpot bool
	// tooLarge is true if no node could hold it even when empty.
	tooLarge bool
	types    typeSet // memory, vcores, and any other that it wants
	size     vector
	pool     *pool
	space    *space

	// wanted counts its groups in lines that are awake, and at is then its
	// index in pool.wanted.
	wanted, at int
	closed     bool // it is in pool.closed
	// The lines of these groups sleep until it has room, or can be reserved.
	forRoom, forSpot []*group
	// reservations are oldest first.
	reservations []*reservation
	refs         int
}

func (o *pool) shape(size *vector) *shape {
	sp := o.shapes[*size]
	if sp == nil {
		sp = &shape{size: *size, pool: o, space: o.spaceFor(size), types: basicTypes | o.calc.short(size, &vector{})}
		sp.tooLarge = !o.couldHold(size)
		o.shapes[*size] = sp
	}
	return sp
}

func (p *partition) spaceFor(size *vector) *space {
	if gpu := p.s.gpu; gpu != 0 && size[gpu] > 0 {
		return &p.gpus
	}
	return &p.free
}

// release drops a group's reference.
func (sp *shape) release(g *group) {
	if g.awaitsRoom {
		sp.forRoom = without(sp.forRoom, g)
	}
	if g.awaitsSpot {
		sp.forSpot = without(sp.forSpot, g)
	}
	if sp.refs--; sp.refs == 0 {
		delete(sp.pool.shapes, sp.size)
		if sp.closed {
			sp.pool.closed = without(sp.pool.closed, sp)
		}
	}
}

func (sp *shape) countWanted(n int) {
	o := sp.pool
	switch sp.wanted += n; {
	case sp.wanted == 0:
		last := o.wanted[len(o.wanted)-1]
		o.wanted[sp.at], last.at = last, sp.at
		o.wanted = emptiedFrom(o.wanted, len(o.wanted)-1)
	case sp.wanted == 1 && n > 0:
		sp.at, o.wanted = len(o.wanted), append(o.wanted, sp)
	}
}

// resetShapes follows resetLines.
func (o *pool) resetShapes() {
	o.wanted = emptied(o.wanted)
	for _, sp := range o.shapes {
		sp.wanted, sp.tooLarge = 0, !o.couldHold(&sp.size)
	}
}

// place returns the node for an ask that takes any, or nil.
func (sp *shape) place() *Node {
	if sp.noRoom {
		return nil
	}
	n := sp.space.find(&sp.size, forward, nil)
	if n == nil {
		sp.markNoRoom()
	}
	return n
}

func (sp *shape) markNoRoom() {
	sp.noRoom = true
	if !sp.closed {
		sp.closed, sp.pool.closed = true, append(sp.pool.closed, sp)
	}
}

// mayDecide is a quick test, never wrong when it says no, of whether any shape
// that is wanted has a node. On a full cluster it spares the walk over the queues.
func (o *pool) mayDecide() bool {
	mayReserve := o.mayReserve()
	for _, sp := range o.wanted {
		if !sp.noRoom && !sp.space.mayFit(&sp.size) {
			sp.markNoRoom()
		}
		if !sp.noRoom || mayReserve && !sp.noSpot && !sp.tooLarge {
			return true
		}
	}
	return false
}

// offer wakes what waits for an open node like n.
func (o *pool) offer(n *Node) {
	if len(o.wanted) > 0 {
		o.busy = true
	}
	mayReserve := len(o.closed) > 0 && o.mayReserve()
	reopened := false
	for _, sp := range o.closed {
		if sp.noSpot && n.reservableFor(&sp.size) {
			sp.noSpot = false
		}
		if o.calc.fits(&sp.size, &n.free) {
			sp.noRoom, sp.noSpot, sp.closed, reopened = false, false, false, true
			sp.wakeForRoom()
		}
		if mayReserve && !sp.noSpot {
			sp.wakeForSpot()
		}
	}
	if reopened {
		o.closed = slices.DeleteFunc(o.closed, func(sp *shape) bool { return !sp.closed })
	}
	if len(o.parked) > 0 {
		o.parked.offer(n)
	}
}

// wakeForSpots wakes what waits until a reservation may be made.
func (o *pool) wakeForSpots() {
	for _, sp := range o.closed {
		if !sp.noSpot {
			sp.wakeForSpot()
		}
	}
	o.parked.wakeAll(anyReservationEnds)
}

func (sp *shape) wakeForRoom() {
	for _, g := range sp.forRoom {
		g.awaitsRoom = false
		g.line.wake()
	}
	sp.forRoom = emptied(sp.forRoom)
}

func (sp *shape) wakeForSpot() {
	for _, g := range sp.forSpot {
		g.awaitsSpot = false
		g.line.wake()
	}
	sp.forSpot = emptied(sp.forSpot)
}

// await has the group's line woken when its shape, which has no room, gets a node.
func (g *group) await() {
	sp := g.shape
	if !g.awaitsRoom {
		g.awaitsRoom, sp.forRoom = true, append(sp.forRoom, g)
	}
	if !g.awaitsSpot && g.line.mayReserve() {
		g.awaitsSpot, sp.forSpot = true, append(sp.forSpot, g)
	}
}
