package sched

import (
	"heddle/internal/resource"
)

// shape is a size of container that is asked for in a pool. It remembers when
// no node will do, so that asks of that size cost nothing until one may.
type shape struct {
	// noRoom is set once no open node is found to have size free, and noneReservable
	// once none is found that could be reserved for it.
	noRoom, noneReservable bool
	// tooLarge is true if no node could hold it even when empty.
	tooLarge bool
	types    resource.TypeSet // memory, vcores, and any other that it wants
	size     vector
	pool     *pool
	// gang is set on the shape of a gang's total, which is not shared and not in the pool's lists.
	gang *gang

	// wanted counts its buckets in wait queues that are awake, and at is then its
	// index in pool.wanted.
	wanted, at int
	closed     bool // it is in pool.closed
	// The wait queues of these buckets sleep until it has room, or can be reserved.
	forRoom, forReservable []*shapeBucket
	// reservations are oldest first.
	reservations []*reservation
	refs         int
}

func (o *pool) shape(size *vector) *shape {
	sh := o.shapes[*size]
	if sh == nil {
		sh = &shape{size: *size, pool: o, types: o.typesOf(size)}
		sh.tooLarge = !o.couldHold(size)
		o.shapes[*size] = sh
	}
	return sh
}

// release drops a bucket's reference.
func (sh *shape) release(sb *shapeBucket) {
	if sb.awaitsRoom {
		sh.forRoom = without(sh.forRoom, sb)
	}
	if sb.awaitsReservable {
		sh.forReservable = without(sh.forReservable, sb)
	}
	sh.refs--
	if sh.refs == 0 && sh.gang == nil {
		delete(sh.pool.shapes, sh.size)
		if sh.closed {
			sh.pool.closed = without(sh.pool.closed, sh)
		}
	}
}

func (sh *shape) countWanted(n int) {
	o := sh.pool
	sh.wanted += n
	switch {
	case sh.wanted == 0:
		last := o.wanted[len(o.wanted)-1]
		o.wanted[sh.at], last.at = last, sh.at
		o.wanted = emptiedFrom(o.wanted, len(o.wanted)-1)
	case sh.wanted == 1 && n > 0:
		sh.at, o.wanted = len(o.wanted), append(o.wanted, sh)
	}
}

func (sh *shape) markNoRoom() {
	sh.noRoom = true
	if !sh.closed {
		sh.closed, sh.pool.closed = true, append(sh.pool.closed, sh)
	}
}

func (sh *shape) wakeForRoom() {
	for _, sb := range sh.forRoom {
		sb.awaitsRoom = false
		sb.waitQueue.wakeForNode()
	}
	sh.forRoom = emptied(sh.forRoom)
}

func (sh *shape) wakeForReservable() {
	for _, sb := range sh.forReservable {
		sb.awaitsReservable = false
		sb.waitQueue.wakeForNode()
	}
	sh.forReservable = emptied(sh.forReservable)
}

// await has the bucket's wait queue woken when its shape, which has no room, gets a node.
func (sb *shapeBucket) await() {
	sh := sb.shape
	if !sb.awaitsRoom {
		sb.awaitsRoom, sh.forRoom = true, append(sh.forRoom, sb)
	}
	if !sb.awaitsReservable && sb.waitQueue.mayReserve() {
		sb.awaitsReservable, sh.forReservable = true, append(sh.forReservable, sb)
	}
}

func (p *partition) typesOf(size *vector) resource.TypeSet {
	return resource.BasicTypes | p.calc.Short(size, &vector{})
}
