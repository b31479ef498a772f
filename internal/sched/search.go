package sched

// move is one decision. Without a node it is none.
type move struct {
	ask  *ask
	node *Node
	kind moveKind
	// from is the reservation that a fill uses up.
	from *reservation
}

type moveKind uint8

const (
	grant   moveKind = iota
	borrow           // a grant on a lent node
	reserve          // hold the node until it has room
	fill             // a grant for a reservation, on its node or another
)

// nextMove finds the next decision. Reservations come first, then each
// partition's own asks, then the borrowers.
func (s *Scheduler) nextMove() move {
	for kind := range 2 {
		for _, p := range s.partitions {
			o := &p.pools[kind]
			if !o.busy {
				continue
			}
			if m := o.nextMove(); m.node != nil {
				return m
			}
			o.busy = false
		}
	}
	return move{}
}

func (o *pool) nextMove() move {
	if o.kind == own && o.recheck {
		if m := o.nextFill(); m.node != nil {
			return m
		}
		o.recheck = false
	}
	for _, l := range o.toUnblock {
		l.unblock()
	}
	o.toUnblock = emptied(o.toUnblock)
	if !o.mayDecide() {
		return move{}
	}
	return o.root.lines[o.kind].searchChildren()
}

func (m move) make() {
	switch m.kind {
	case reserve:
		m.ask.reserve(m.node)
	case fill:
		m.from.drop()
		m.ask.grant(m.node, false)
	default:
		m.ask.grant(m.node, m.kind == borrow)
	}
}

// searchChildren returns the first move below a parent.
func (l *line) searchChildren() move {
	l.barred = 0
	for i := 0; i < len(l.ready); {
		child := l.ready[i]
		var m move
		if child.leaf {
			m = child.searchLeaf()
		} else {
			m = child.searchChildren()
		}
		if m.node != nil || l.whollyBarred() || !l.pool.mayDecide() {
			return m
		}
		if child.awake {
			i++
		}
	}
	return move{}
}

func (l *line) whollyBarred() bool {
	for l != nil && l.barred != allTypes {
		l = l.parent
	}
	return l != nil
}

// searchLeaf returns the first move in a leaf. If there is none, and only the
// leaf's own events or a node can change that, the line goes to sleep.
func (l *line) searchLeaf() move {
	l.barred = 0
	for _, g := range l.groups {
		g.passed = g.stillWaits()
	}
	heldAbove := false
	for l.barred != allTypes {
		g := l.firstGroup()
		if g == nil {
			break
		}
		switch m := l.try(g); {
		case m.node == nil:
		case l.clearAbove(g, m.ask):
			return m
		default:
			g.passed, heldAbove = true, true
		}
	}
	if !heldAbove {
		l.sleep()
	}
	return move{}
}

// stillWaits reports whether a group that was found to have no node has had no
// news since, and has no cause to keep room either.
func (g *group) stillWaits() bool {
	l := g.line
	return g.awaitsRoom && (g.awaitsSpot || !l.mayReserve()) && l.share.exceeds(&g.shape.size) == 0
}

// firstGroup returns the group with the first ask that is yet to be dealt with.
func (l *line) firstGroup() (first *group) {
	for _, g := range l.groups {
		if g.passed || len(g.lanes) == 0 || g.shape.tooLarge {
			continue
		}
		if first == nil || g.lanes[0].rank.before(&first.lanes[0].rank) {
			first = g
		}
	}
	return first
}

// try returns the move for a group's first ask, as far as the leaf and the
// nodes decide it. Otherwise it takes the ask, its user or its group out of the search.
func (l *line) try(g *group) move {
	e := g.head()
	if !e.seat.within() {
		l.block(e.seat)
		return move{}
	}
	if !l.clear(g, e.ask) {
		g.passed = true
		return move{}
	}
	m := e.findNode()
	if m.node == nil && e.queued() {
		g.passed = true
		g.await()
	}
	return m
}

// clear reports whether the line's maximum lets k through. If not, k keeps the
// room that is left from the asks after it, or a stream of small containers
// would starve it. It does not if only the end of a master could let it in, as
// that master may be waiting for those very asks.
func (l *line) clear(g *group, k *ask) bool {
	sh, sp := l.share, g.shape
	if l.pool.kind == lent {
		return true
	}
	if l.barred&sp.types != 0 {
		return false
	}
	short := sh.exceeds(&sp.size)
	if short == 0 {
		return true
	}
	if !g.picky && l.pool.calc.exceeds(&sh.masters, &sp.size, &sh.maximum) == 0 {
		if short&basicTypes != 0 {
			short = allTypes
		}
		l.barred, l.holder = l.barred|short, k
	}
	return false
}

// clearAbove is clear for a leaf's ancestors. The root has no limit but its
// nodes, so that a full cluster can still reserve.
func (l *line) clearAbove(g *group, k *ask) bool {
	for above := l.parent; above.parent != nil; above = above.parent {
		if !above.clear(g, k) {
			return false
		}
	}
	return true
}

// findNode returns a grant, or failing that a reservation. If only this ask's
// own wishes rule the nodes out, it is parked.
func (e *entry) findNode() move {
	k, sp, l := e.ask, e.shape(), e.seat.line
	if n := k.place(sp); n != nil {
		if l.pool.kind == lent {
			return move{ask: k, node: n, kind: borrow}
		}
		return move{ask: k, node: n, kind: grant}
	}
	mayReserve := l.mayReserve() && l.pool.mayReserve()
	if !k.picky {
		if !mayReserve {
			return move{}
		}
		return move{ask: k, node: sp.spot(), kind: reserve}
	}
	if sp.place() == nil && (!mayReserve || sp.spot() == nil) {
		return move{}
	}
	n := k.spot(sp)
	if n != nil && mayReserve {
		return move{ask: k, node: n, kind: reserve}
	}
	e.park(n != nil)
	return move{}
}
