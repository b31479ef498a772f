package sched

import "slices"

// reservation holds a node for one container of an ask until the node has
// room. It counts as used, so filling it needs no further check of any limit.
type reservation struct {
	ask    *ask
	node   *Node
	shape  *shape
	serial int64
	since  heldSince
	// firstAt is when it was made, on this node or an earlier one.
	firstAt instant
	// fillable is its place in partition.fillable.
	fillable slot[reservation]
}

// mayReserve keeps reservations to half of a partition's nodes.
func (o *pool) mayReserve() bool {
	return o.kind.reservable() && len(o.reservations) < max(1, o.usable/2) && o.free.mayFit(&o.calc.Step)
}

// mayReserve keeps a leaf's reservations, and so an application's, to a quarter of the nodes.
func (wq *waitQueue) mayReserve() bool {
	return wq.pool.kind.reservable() && wq.queuePart.ReservedContainers < max(1, wq.pool.usable/4)
}

// reservableFor reports whether an open node is worth holding for size: it has
// something free to keep, and would have room without any master ending. A node
// with a scarce type is too dear to keep while it shows no sign of emptying.
func (n *Node) reservableFor(size *vector) bool {
	calc := &n.partition.calc
	return calc.Fits(&calc.Step, &n.free) && (n.emptying || n.vertex.class == plainNodes) && calc.Exceeds(&n.masters, size, &n.Total) == 0
}

// mayReserve reports whether the ask has waited out its locality delays. An increase never reserves.
func (k *ask) mayReserve() bool { return k.grows == nil && !k.delay.queued() }

func (k *ask) reserve(n *Node) *reservation {
	p := n.partition
	r := &reservation{ask: k, node: n, shape: k.entries[0].shape(), serial: p.s.nextSerial(), since: heldSince{at: p.s.now}, firstAt: p.s.now}
	r.fillable.item = r
	if len(r.shape.reservations) == 0 {
		p.reservedShapes = append(p.reservedShapes, r.shape)
	}
	r.shape.reservations = append(r.shape.reservations, r)
	n.close()
	n.reservation = r
	n.touch()
	k.reservations, p.reservations = append(k.reservations, r), append(p.reservations, r)
	k.appPart.reserve(&k.size, +1)
	k.syncEntries()
	p.offerToReservations(n)
	return r
}

func (r *reservation) drop() {
	r.remove()
	r.node.open()
	r.offerNode()
}

// fill grants the container on n. Its own node is offered only afterwards, so that nobody is woken for the room that it takes.
func (r *reservation) fill(n *Node) {
	r.remove()
	if n != r.node {
		r.node.open()
	}
	r.ask.grant(n, false)
	r.offerNode()
}

// remove leaves the node closed.
func (r *reservation) remove() {
	k, n := r.ask, r.node
	p := n.partition
	n.reservation = nil
	k.reservations, p.reservations = r.leave(k.reservations), r.leave(p.reservations)
	r.shape.reservations = r.leave(r.shape.reservations)
	if len(r.shape.reservations) == 0 {
		p.reservedShapes = without(p.reservedShapes, r.shape)
	}
	p.fillable.remove(&r.fillable)
	k.appPart.reserve(&k.size, -1)
	k.syncEntries()
	n.touch()
}

func (r *reservation) offerNode() {
	r.node.offer()
	r.node.partition.pools[own].wakeForReservable()
}

// leave takes r out of a list that is oldest first.
func (r *reservation) leave(list []*reservation) []*reservation {
	if list[0] == r {
		list[0] = nil
		return list[1:]
	}
	return without(list, r)
}

// offerToReservations notes that n may let a reservation be filled.
func (p *partition) offerToReservations(n *Node) {
	r := n.reservation
	if r != nil && p.calc.Fits(&r.shape.size, &n.free) {
		p.fillable.put(&r.fillable, &rank{r.serial})
	} else if r != nil || !p.s.policy.LookAllNodes.Value {
		return
	}
	p.recheck, p.pools[own].busy = true, true
}

// nextFill returns the fill of the oldest reservation that has room on its own
// node or, if there is none and asks may look at all nodes, on another.
func (p *partition) nextFill() (first placement) {
	for len(p.fillable) > 0 {
		r := p.fillable[0].item
		if p.calc.Fits(&r.shape.size, &r.node.free) {
			return placement{ask: r.ask, node: r.node, kind: fill, from: r}
		}
		p.fillable.remove(&r.fillable)
	}
	if !p.s.policy.LookAllNodes.Value {
		return first
	}
	for _, sh := range p.reservedShapes {
		for _, r := range sh.reservations {
			if sh.noRoom || first.from != nil && first.from.serial < r.serial {
				break
			}
			if n := r.ask.place(sh); n != nil {
				first = placement{ask: r.ask, node: n, kind: fill, from: r}
			} else if !r.ask.constrained {
				sh.markNoRoom()
			}
		}
	}
	return first
}

// dropStrayReservations drops, newest first, those that new limits rule out.
func (p *partition) dropStrayReservations() {
	for _, r := range slices.Backward(slices.Clone(p.reservations)) {
		if len(p.reservations) > max(1, p.usable/2) || r.overMaximum() {
			r.drop()
		}
	}
}

func (r *reservation) overMaximum() bool {
	for qp := r.ask.appPart.leaf; qp.parent != nil; qp = qp.parent {
		if qp.partition.calc.Short(&qp.used, &qp.maximum)&r.shape.types != 0 {
			return true
		}
	}
	return slices.ContainsFunc(r.ask.appPart.userPart.hardLimits, func(l *hardLimit) bool {
		return r.ask.partition.calc.Short(&l.used, &l.Most)&r.shape.types != 0
	})
}

// overtaking returns the grant that goes ahead of a fill, if there is one. A leaf
// that has won a node by preemption keeps it from the reservations of leaves
// beyond their guarantees, or it would have to preempt again for each container.
func (pl placement) overtaking() (first placement) {
	winner := pl.node.wonBy
	if winner == nil || winner.PendingContainers == 0 || winner == pl.ask.appPart.leaf || !pl.ask.appPart.leaf.beyondIn(pl.from.shape.types) {
		return first
	}
	wq, protected := winner.waitQueue(own), winner.protected()
	calc := &wq.pool.calc
	owed := func(size *vector) bool {
		return calc.Fits(size, &pl.node.free) && calc.Exceeds(&winner.Allocated, size, &protected) == 0
	}
	for _, sh := range wq.pool.reservedShapes {
		for i := 0; winner.ReservedContainers > 0 && i < len(sh.reservations) && owed(&sh.size); i++ {
			if r := sh.reservations[i]; r.ask.appPart.leaf == winner && r.ask.filter().admits(pl.node) && (first.ask == nil || r.serial < first.from.serial) {
				first = placement{ask: r.ask, node: pl.node, kind: overtake, from: r}
			}
		}
	}
	if first.ask != nil {
		return first
	}
	for _, sb := range wq.buckets {
		if size := &sb.shape.size; sb.constrained || sb.shape.gang != nil || !owed(size) || winner.maximumReached(size) != nil {
			continue
		}
		for len(sb.users) > 0 && !sb.head().user.withinLimit() {
			wq.block(sb.head().user)
		}
		if len(sb.users) > 0 && (first.ask == nil || compareAsks(sb.head().ask, first.ask) < 0) {
			first = placement{ask: sb.head().ask, node: pl.node, kind: overtake}
		}
	}
	return first
}
