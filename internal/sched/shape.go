package sched

import "slices"

// shape is a size of container that is asked for in a pool. It remembers when
// no node will do, so that asks of that size cost nothing until one may.
type shape struct {
	// noRoom is set once no open node is found to have size free, and noSpot
	// once none is found that could be reserved for it.
	noRoom, noneReservable bool
	// tooLarge is true if no node could hold it even when empty.
	tooLarge bool
	types    TypeSet // memory, vcores, and any other that it wants
	size     vector
	pool     *pool
	index    *nodeIndex

	// wanted counts its groups in lines that are awake, and at is then its
	// index in pool.wanted.
	wanted, at int
	closed     bool // it is in pool.closed
	// The lines of these groups sleep until it has room, or can be reserved.
	forRoom, forReservable []*shapeBucket
	// reservations are oldest first.
	reservations []*reservation
	refs         int
}

func (o *pool) shape(size *vector) *shape {
	sh := o.shapes[*size]
	if sh == nil {
		sh = &shape{size: *size, pool: o, index: o.indexFor(size), types: BasicTypes | o.calc.Short(size, &vector{})}
		sh.tooLarge = !o.couldHold(size)
		o.shapes[*size] = sh
	}
	return sh
}

func (p *partition) indexFor(size *vector) *nodeIndex {
	if gpu := p.s.gpu; gpu != 0 && size[gpu] > 0 {
		return &p.gpus
	}
	return &p.free
}

// release drops a group's reference.
func (sh *shape) release(sb *shapeBucket) {
	if sb.awaitsRoom {
		sh.forRoom = without(sh.forRoom, sb)
	}
	if sb.awaitsReservable {
		sh.forReservable = without(sh.forReservable, sb)
	}
	if sh.refs--; sh.refs == 0 {
		delete(sh.pool.shapes, sh.size)
		if sh.closed {
			sh.pool.closed = without(sh.pool.closed, sh)
		}
	}
}

func (sh *shape) countWanted(n int) {
	o := sh.pool
	switch sh.wanted += n; {
	case sh.wanted == 0:
		last := o.wanted[len(o.wanted)-1]
		o.wanted[sh.at], last.at = last, sh.at
		o.wanted = emptiedFrom(o.wanted, len(o.wanted)-1)
	case sh.wanted == 1 && n > 0:
		sh.at, o.wanted = len(o.wanted), append(o.wanted, sh)
	}
}

// resetShapes follows resetLines.
func (o *pool) resetShapes() {
	o.wanted = emptied(o.wanted)
	for _, sh := range o.shapes {
		sh.wanted, sh.tooLarge = 0, !o.couldHold(&sh.size)
	}
}

// place returns the node for an ask that takes any, or nil.
func (sh *shape) place() *Node {
	if sh.noRoom {
		return nil
	}
	n := sh.index.find(&sh.size, forward, nil)
	if n == nil {
		sh.markNoRoom()
	}
	return n
}

func (sh *shape) markNoRoom() {
	sh.noRoom = true
	if !sh.closed {
		sh.closed, sh.pool.closed = true, append(sh.pool.closed, sh)
	}
}

// mayDecide is a quick test, never wrong when it says no, of whether any shape
// that is wanted has a node. On a full cluster it spares the walk over the queues.
func (o *pool) mayDecide() bool {
	mayReserve := o.mayReserve()
	for _, sh := range o.wanted {
		if !sh.noRoom && !sh.index.mayFit(&sh.size) {
			sh.markNoRoom()
		}
		if !sh.noRoom || mayReserve && !sh.noneReservable && !sh.tooLarge {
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
	for _, sh := range o.closed {
		if sh.noneReservable && n.reservableFor(&sh.size) {
			sh.noneReservable = false
		}
		if o.calc.Fits(&sh.size, &n.free) {
			sh.noRoom, sh.noneReservable, sh.closed, reopened = false, false, false, true
			sh.wakeForRoom()
		}
		if mayReserve && !sh.noneReservable {
			sh.wakeForReservable()
		}
	}
	if reopened {
		o.closed = slices.DeleteFunc(o.closed, func(sh *shape) bool { return !sh.closed })
	}
	if len(o.parked) > 0 {
		o.parked.offer(n)
	}
}

// wakeForReservable wakes what waits until a reservation may be made.
func (o *pool) wakeForReservable() {
	for _, sh := range o.closed {
		if !sh.noneReservable {
			sh.wakeForReservable()
		}
	}
	o.parked.wakeAll(anyReservationEnds)
}

func (sh *shape) wakeForRoom() {
	for _, sb := range sh.forRoom {
		sb.awaitsRoom = false
		sb.waitQueue.wake()
	}
	sh.forRoom = emptied(sh.forRoom)
}

func (sh *shape) wakeForReservable() {
	for _, sb := range sh.forReservable {
		sb.awaitsReservable = false
		sb.waitQueue.wake()
	}
	sh.forReservable = emptied(sh.forReservable)
}

// await has the group's line woken when its shape, which has no room, gets a node.
func (sb *shapeBucket) await() {
	sh := sb.shape
	if !sb.awaitsRoom {
		sb.awaitsRoom, sh.forRoom = true, append(sh.forRoom, sb)
	}
	if !sb.awaitsReservable && sb.waitQueue.mayReserve() {
		sb.awaitsReservable, sh.forReservable = true, append(sh.forReservable, sb)
	}
}
