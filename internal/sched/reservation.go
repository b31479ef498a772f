package sched

import "slices"

// reservation holds a node for one container of an ask until the node has
// room. It counts as used, so filling it needs no further check of any limit.
type reservation struct {
	ask    *ask
	node   *Node
	shape  *shape
	serial int64
	// ripe is its place in partition.ripe.
	ripe slot[reservation]
}

// mayReserve keeps reservations to half of a partition's nodes.
func (o *pool) mayReserve() bool {
	return o.kind == own && len(o.reservations) < max(1, o.usable/2) && o.free.mayFit(&o.calc.step)
}

// mayReserve keeps a leaf's reservations, and so an application's, to a quarter of the nodes.
func (l *line) mayReserve() bool {
	return l.pool.kind == own && l.share.ReservedContainers < max(1, l.pool.usable/4)
}

// reservableFor reports whether an open node is worth holding for size: it has
// something free to keep, and would have room without any master ending.
func (n *Node) reservableFor(size *vector) bool {
	calc := &n.partition.calc
	return calc.fits(&calc.step, &n.free) && calc.exceeds(&n.masters, size, &n.Total) == 0
}

// spot returns the node to reserve for an ask that takes any, or nil. The shape has no room.
func (sp *shape) spot() *Node {
	if sp.noSpot {
		return nil
	}
	n := sp.emptiest(func(n *Node) bool { return n.reservableFor(&sp.size) })
	sp.noSpot = n == nil
	return n
}

// spot returns the node to reserve for a picky ask, or nil. An ask reserves
// only once it has waited out its locality delays.
func (k *ask) spot(sp *shape) *Node {
	if !k.mayReserve() || sp.pool.kind != own {
		return nil
	}
	return sp.emptiest(func(n *Node) bool { return n.reservableFor(&sp.size) && k.admits(n, k.reach) })
}

func (k *ask) mayReserve() bool { return k.grows == nil && !k.delay.queued() }

func (sp *shape) emptiest(accept func(*Node) bool) *Node {
	direction := forward
	if sp.space.sign > 0 {
		direction = backward
	}
	return sp.space.find(&sp.pool.calc.step, direction, accept)
}

func (k *ask) reserve(n *Node) {
	p := n.partition
	r := &reservation{ask: k, node: n, shape: k.entries[0].shape(), serial: p.s.nextSerial()}
	r.ripe.item = r
	if len(r.shape.reservations) == 0 {
		p.reservedShapes = append(p.reservedShapes, r.shape)
	}
	r.shape.reservations = append(r.shape.reservations, r)
	n.close()
	n.reservation = r
	n.touch()
	k.reservations, p.reservations = append(k.reservations, r), append(p.reservations, r)
	k.holding.reserve(&k.size, +1)
	k.syncEntries()
	p.offerToReservations(n)
}

func (r *reservation) drop() {
	k, n := r.ask, r.node
	p := n.partition
	n.reservation = nil
	k.reservations, p.reservations = r.leave(k.reservations), r.leave(p.reservations)
	if r.shape.reservations = r.leave(r.shape.reservations); len(r.shape.reservations) == 0 {
		p.reservedShapes = without(p.reservedShapes, r.shape)
	}
	p.ripe.remove(&r.ripe)
	k.holding.reserve(&k.size, -1)
	k.syncEntries()
	n.open()
	n.touch()
	n.offer()
	p.pools[own].wakeForSpots()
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
	if r != nil && p.calc.fits(&r.shape.size, &n.free) {
		p.ripe.put(&r.ripe, &rank{r.serial})
	} else if r != nil || !p.s.policy.LookAllNodes.Value {
		return
	}
	p.recheck, p.pools[own].busy = true, true
}

// nextFill returns the fill of the oldest reservation that has room on its own
// node or, if there is none and asks may look at all nodes, on another.
func (p *partition) nextFill() (first move) {
	for len(p.ripe) > 0 {
		r := p.ripe[0].item
		if p.calc.fits(&r.shape.size, &r.node.free) {
			return move{ask: r.ask, node: r.node, kind: fill, from: r}
		}
		p.ripe.remove(&r.ripe)
	}
	if !p.s.policy.LookAllNodes.Value {
		return first
	}
	for _, sp := range p.reservedShapes {
		for _, r := range sp.reservations {
			if sp.noRoom || first.from != nil && first.from.serial < r.serial {
				break
			}
			if n := r.ask.place(sp); n != nil {
				first = move{ask: r.ask, node: n, kind: fill, from: r}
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
	for sh := r.ask.holding.share; sh.parent != nil; sh = sh.parent {
		if sh.partition.calc.short(&sh.used, &sh.maximum)&r.shape.types != 0 {
			return true
		}
	}
	return false
}
