package sched

import (
	"cmp"

	"heddle/internal/resource"
)

// placement is one decision. Without an ask it is none.
type placement struct {
	ask  *ask
	node *Node
	kind placementKind
	// from is the reservation that a fill uses up.
	from *reservation
}

type placementKind uint8

const (
	grant    placementKind = iota
	borrow                 // a grant on a lent node
	reserve                // hold the node until it has room
	fill                   // a grant for a reservation, on its node or another
	overtake               // a grant that goes ahead of a fill
	tryGang                // start a gang, or hold room for it; it has no node
)

// nextPlacement finds the next decision. A gang that holds its room comes
// first, then reservations, then each
// partition's own asks, then the borrowers.
func (s *Scheduler) nextPlacement() placement {
	for _, p := range s.partitions {
		if !p.gangsOffered {
			continue
		}
		if g := p.reviewRoomForGangs(); g != nil {
			return placement{ask: g.ask, kind: tryGang}
		}
	}
	for _, kind := range capacityKinds {
		for _, p := range s.partitions {
			o := &p.pools[kind]
			if !o.busy {
				continue
			}
			if pl := o.nextPlacement(); pl.ask != nil {
				return pl
			}
			o.busy = false
		}
	}
	return placement{}
}

func (o *pool) nextPlacement() placement {
	for _, wq := range o.toUnblock {
		wq.unblock()
	}
	o.toUnblock = emptied(o.toUnblock)
	if o.kind.reservable() && o.recheck {
		if pl := o.nextFill(); pl.ask != nil {
			return cmp.Or(pl.overtaking(), pl)
		}
		o.recheck = false
	}
	if !o.mayDecide() {
		return placement{}
	}
	return o.root.waitQueues[o.kind].searchChildren()
}

func (pl placement) apply() {
	switch pl.kind {
	case reserve:
		pl.ask.reserve(pl.node)
	case overtake:
		if pl.from != nil {
			pl.from.drop()
		}
		pl.ask.grantAhead(pl.node)
	case tryGang:
		pl.ask.gang.takeTurn()
	case fill:
		pl.from.fill(pl.node)
	default:
		pl.ask.grant(pl.node, pl.kind == borrow)
	}
}

// searchChildren returns the first placement below a parent.
func (wq *waitQueue) searchChildren() placement {
	if wq.full {
		return placement{}
	}
	wq.kept = 0
	for i := 0; i < len(wq.ready); {
		child := wq.ready[i]
		var pl placement
		if child.leaf {
			pl = child.searchLeaf()
		} else {
			pl = child.searchChildren()
		}
		wq.full = wq.kept == resource.AllTypes
		if pl.ask != nil || wq.allKept() || !wq.pool.mayDecide() {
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
		case pl.ask == nil:
		case wq.passesMaximumsAbove(sb, pl.ask):
			return pl
		default:
			sb.passed, heldAbove = true, true
		}
	}
	if heldAbove {
		wq.unblockLater() // so that users whom a gang has blocked are looked at again
	} else {
		wq.sleep()
	}
	return placement{}
}

// stillWaits reports whether a search can skip the bucket: it had no node last
// time, and any that was offered since has gone to others. A bucket over the queue's maximum is
// not skipped, because passesMaximum must keep room for it.
func (sb *shapeBucket) stillWaits() bool {
	wq, sh := sb.waitQueue, sb.shape
	if g := sh.gang; g != nil {
		return g.stillWaits()
	}
	if sh.noRoom && len(sb.users) > 0 && (sh.noneReservable || !wq.mayReserve() || !wq.pool.mayReserve()) {
		sb.await()
	}
	return sb.awaitsRoom && (sb.awaitsReservable || !wq.mayReserve()) && wq.queuePart.exceeds(&sh.size) == 0
}

// firstBucket returns the bucket with the first ask that is yet to be dealt with.
func (wq *waitQueue) firstBucket() (first *shapeBucket) {
	for _, sb := range wq.buckets {
		if sb.passed || len(sb.users) == 0 || sb.shape.tooLarge || wq.kept&sb.shape.types != 0 {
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
	if g := sb.shape.gang; g != nil {
		return wq.tryGang(sb, g)
	}
	if !wq.passesMaximum(sb, e.ask) {
		sb.passed = true
		return placement{}
	}
	pl := e.findNode()
	if pl.ask == nil && e.queued() {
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
	short := qp.stops(k, &qp.used)
	if short == 0 {
		return true
	}
	if qp.stops(k, &qp.masters) != 0 {
		return k.gang != nil && k.gang.mayHold() // see gang.mastersOverLimits
	}
	if !sb.constrained {
		if short&resource.BasicTypes != 0 {
			short = resource.AllTypes
		}
		wq.kept, wq.keptFor = wq.kept|short, k
	}
	return false
}

// stops returns the types in which k would pass the maximum beside used.
func (qp *queuePartition) stops(k *ask, used *vector) resource.TypeSet {
	if k.gang != nil {
		return qp.stopsGang(used, &k.size)
	}
	return qp.partition.calc.Exceeds(used, &k.size, &qp.maximum)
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
	if !sh.noRoom && (!k.constrained || sh.pool.free.find(&sh.size, nil) == nil) {
		sh.markNoRoom()
	}
	mayReserve := wq.mayReserve() && wq.pool.mayReserve()
	var n *Node
	if sh.noRoom && mayReserve {
		n = sh.nodeToReserve(nodeFilter{})
	}
	if n == nil && (!k.constrained || sh.noRoom) {
		return placement{}
	}
	if !k.constrained {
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
