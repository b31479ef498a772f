package sched

import "heddle/internal/resource"

// placement is one decision. Without a node it is none.
type placement struct {
	ask  *ask
	node *Node
	kind placementKind
	// from is the reservation that a fill uses up.
	from *reservation
}

type placementKind uint8

const (
	grant   placementKind = iota
	borrow                // a grant on a lent node
	reserve               // hold the node until it has room
	fill                  // a grant for a reservation, on its node or another
)

// nextPlacement finds the next decision. Reservations come first, then each
// partition's own asks, then the borrowers.
func (s *Scheduler) nextPlacement() placement {
	for _, kind := range capacityKinds {
		for _, p := range s.partitions {
			o := &p.pools[kind]
			if !o.busy {
				continue
			}
			if pl := o.nextPlacement(); pl.node != nil {
				return pl
			}
			o.busy = false
		}
	}
	return placement{}
}

func (o *pool) nextPlacement() placement {
	if o.kind.reservable() && o.recheck {
		if pl := o.nextFill(); pl.node != nil {
			return pl
		}
		o.recheck = false
	}
	for _, wq := range o.toUnblock {
		wq.unblock()
	}
	o.toUnblock = emptied(o.toUnblock)
	if !o.mayDecide() {
		return placement{}
	}
	return o.root.waitQueues[o.kind].searchChildren()
}

func (pl placement) apply() {
	switch pl.kind {
	case reserve:
		pl.ask.reserve(pl.node)
	case fill:
		pl.from.drop()
		pl.ask.grant(pl.node, false)
	default:
		pl.ask.grant(pl.node, pl.kind == borrow)
	}
}

// searchChildren returns the first placement below a parent.
func (wq *waitQueue) searchChildren() placement {
	wq.kept = 0
	for i := 0; i < len(wq.ready); {
		child := wq.ready[i]
		var pl placement
		if child.leaf {
			pl = child.searchLeaf()
		} else {
			pl = child.searchChildren()
		}
		if pl.node != nil || wq.allKept() || !wq.pool.mayDecide() {
			return pl
		}
		if child.awake {
			i++
		}
	}
	return placement{}
}

func (wq *waitQueue) allKept() bool {
	for wq != nil && wq.kept != resource.AllTypes {
		wq = wq.parent
	}
	return wq != nil
}

// searchLeaf returns the first placement in a leaf. If there is none, and only the
// leaf's own events or a node can change that, the wait queue goes to sleep.
func (wq *waitQueue) searchLeaf() placement {
	wq.kept = 0
	for _, sb := range wq.buckets {
		sb.passed = sb.stillWaits()
	}
	heldAbove := false
	for wq.kept != resource.AllTypes {
		sb := wq.firstBucket()
		if sb == nil {
			break
		}
		switch pl := wq.try(sb); {
		case pl.node == nil:
		case wq.passesMaximumsAbove(sb, pl.ask):
			return pl
		default:
			sb.passed, heldAbove = true, true
		}
	}
	if !heldAbove {
		wq.sleep()
	}
	return placement{}
}

// stillWaits reports whether a search can skip the bucket: it had no node last
// time, and none has been offered since. A bucket over the queue's maximum is
// not skipped, because passesMaximum must keep room for it.
func (sb *shapeBucket) stillWaits() bool {
	wq := sb.waitQueue
	return sb.awaitsRoom && (sb.awaitsReservable || !wq.mayReserve()) && wq.queuePart.exceeds(&sb.shape.size) == 0
}

// firstBucket returns the bucket with the first ask that is yet to be dealt with.
func (wq *waitQueue) firstBucket() (first *shapeBucket) {
	for _, sb := range wq.buckets {
		if sb.passed || len(sb.users) == 0 || sb.shape.tooLarge {
			continue
		}
		if first == nil || sb.users[0].rank.before(&first.users[0].rank) {
			first = sb
		}
	}
	return first
}

// try returns the placement for a bucket's first ask, as far as the leaf and the
// nodes decide it. Otherwise it takes the ask, its user or its bucket out of the search.
func (wq *waitQueue) try(sb *shapeBucket) placement {
	e := sb.head()
	if !e.user.withinLimit() {
		wq.block(e.user)
		return placement{}
	}
	if !wq.passesMaximum(sb, e.ask) {
		sb.passed = true
		return placement{}
	}
	pl := e.findNode()
	if pl.node == nil && e.queued() {
		sb.passed = true
		sb.await()
	}
	return pl
}

// passesMaximum reports whether the queue's maximum lets k through. If it does
// not, what is left under the maximum is kept for k, or a stream of smaller asks
// would starve it. Nothing is kept if k could start only after a master ends,
// because that master may be waiting for those smaller asks.
func (wq *waitQueue) passesMaximum(sb *shapeBucket, k *ask) bool {
	qp, sh := wq.queuePart, sb.shape
	if !wq.pool.kind.bounded() {
		return true
	}
	if wq.kept&sh.types != 0 {
		return false
	}
	short := qp.exceeds(&sh.size)
	if short == 0 {
		return true
	}
	if !sb.constrained && wq.pool.calc.Exceeds(&qp.masters, &sh.size, &qp.maximum) == 0 {
		if short&resource.BasicTypes != 0 {
			short = resource.AllTypes
		}
		wq.kept, wq.keptFor = wq.kept|short, k
	}
	return false
}

// passesMaximumsAbove is passesMaximum for a leaf's ancestors. The root has no limit but its
// nodes, so that a full cluster can still reserve.
func (wq *waitQueue) passesMaximumsAbove(sb *shapeBucket, k *ask) bool {
	for above := wq.parent; above.parent != nil; above = above.parent {
		if !above.passesMaximum(sb, k) {
			return false
		}
	}
	return true
}

// findNode returns a grant, or failing that a reservation. If only this ask's
// own filter rules the nodes out, it is parked.
func (e *entry) findNode() placement {
	k, sh, wq := e.ask, e.shape(), e.user.waitQueue
	if n := k.place(sh); n != nil {
		return placement{ask: k, node: n, kind: wq.pool.kind.placement()}
	}
	if !sh.noRoom && (!k.constrained || sh.index.find(&sh.size, forward, nil) == nil) {
		sh.markNoRoom()
	}
	mayReserve := wq.mayReserve() && wq.pool.mayReserve()
	var n *Node
	if sh.noRoom && mayReserve {
		n = sh.nodeToReserve(nodeFilter{})
	}
	if !k.constrained || sh.noRoom && n == nil {
		return placement{ask: k, node: n, kind: reserve}
	}
	n = nil
	if k.mayReserve() && wq.pool.kind.reservable() {
		n = sh.nodeToReserve(k.filter())
	}
	if n != nil && mayReserve {
		return placement{ask: k, node: n, kind: reserve}
	}
	e.park(n != nil)
	return placement{}
}
