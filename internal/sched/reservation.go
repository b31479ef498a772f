package sched

import "slices"

// reservation holds a node for one container of an ask until the node has
// room. It counts as used, so filling it needs no further check of any limit.
type reservation struct {
	ask   *ask
	node  *Node
	shape *shape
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
	direction := backward
	if o := sp.pool; sp.space == &o.free && !o.s.opts.Pack {
		direction = forward
	}
	return sp.space.find(&sp.pool.calc.step, direction, accept)
}

func (k *ask) reserve(n *Node) {
	p := n.partition
	r := &reservation{ask: k, node: n, shape: k.entries[0].shape()}
	n.close()
	n.reservation = r
	n.touch()
	k.reservations, p.reservations = append(k.reservations, r), append(p.reservations, r)
	k.holding.reserve(&k.size, +1)
	k.syncEntries()
}

func (r *reservation) drop() {
	k, n := r.ask, r.node
	p := n.partition
	n.reservation = nil
	k.reservations, p.reservations = without(k.reservations, r), without(p.reservations, r)
	k.holding.reserve(&k.size, -1)
	k.syncEntries()
	n.open()
	n.touch()
	n.offer()
	p.pools[own].wakeForSpots()
}

// offerToReservations notes that n may let a reservation be filled.
func (p *partition) offerToReservations(n *Node) {
	if r := n.reservation; r != nil && p.calc.fits(&r.ask.size, &n.free) || r == nil && p.s.policy.LookAllNodes.Value {
		p.recheck, p.pools[own].busy = true, true
	}
}

// nextFill returns the fill of the oldest reservation that has room on its own
// node or, if asks may look at all nodes, on another.
func (p *partition) nextFill() move {
	elsewhere := p.s.policy.LookAllNodes.Value
	for _, r := range p.reservations {
		n := r.node
		if !p.calc.fits(&r.shape.size, &n.free) {
			if n = nil; elsewhere {
				n = r.ask.place(r.shape)
			}
		}
		if n != nil {
			return move{ask: r.ask, node: n, kind: fill, from: r}
		}
	}
	return move{}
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
