package sched

import "slices"

// capacityKind says on what terms a partition's nodes serve an ask.
type capacityKind uint8

const (
	// own capacity serves the asks that name the partition.
	own capacityKind = iota
	// lent capacity is what those leave of a partition that is not exclusive. It
	// serves asks for the default partition.
	lent
)

var capacityKinds = [...]capacityKind{own, lent}

// bounded reports whether the queue's maximum and user-limit-factor apply.
func (kind capacityKind) bounded() bool { return kind == own }

// reservable reports whether an ask may hold a node until it has room.
func (kind capacityKind) reservable() bool { return kind == own }

func (kind capacityKind) placement() placementKind {
	if kind == lent {
		return borrow
	}
	return grant
}

// pool is the demand on a partition from its own asks, or from borrowers.
type pool struct {
	*partition
	kind capacityKind
	// busy is set while a decision may be possible.
	busy   bool
	shapes map[vector]*shape
	// wanted holds the shapes of the wait queues that are awake.
	wanted []*shape
	// closed holds the shapes that are known to have no node.
	closed []*shape
	parked parking
	// toUnblock holds the wait queues whose blocked users may be within their limits again.
	toUnblock []*waitQueue
}

// resetShapes follows resetWaitQueues.
func (o *pool) resetShapes() {
	for _, sh := range o.wanted {
		sh.wanted = 0
	}
	o.wanted = emptied(o.wanted)
	for _, sh := range o.shapes {
		sh.tooLarge = !o.couldHold(&sh.size)
	}
}

// mayDecide is a quick test, never wrong when it says no, of whether any shape
// that is wanted has a node. On a full cluster it spares the walk over the queues.
func (o *pool) mayDecide() bool {
	mayReserve := o.mayReserve()
	for _, sh := range o.wanted {
		if !sh.noRoom && sh.gang == nil && !o.free.mayFit(&sh.size) {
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
