package sched

import "heddle/internal/resource"

// This file is the placement policy: which of the nodes that would do is taken.

// place returns the node for the ask: one with room on its hosts, else on its
// racks, else anywhere, as far as its locality goes.
func (k *ask) place(sh *shape) *Node {
	for l := nodeLocal; l < k.locality && len(k.racks) > 0; l++ {
		if n := sh.choose(k.filterAt(l)); n != nil {
			return n
		}
	}
	return sh.choose(k.filter())
}

// choose returns the best open node that has room for the shape and that f
// admits, or nil. That is the one where it strands least, and then the first in the index.
func (sh *shape) choose(f nodeFilter) (best *Node) {
	if sh.noRoom {
		return nil
	}
	p := sh.pool.partition
	if f.admitsAll() && p.s.dims <= firstScarce {
		return p.free.find(&sh.size, nil) // the only candidate
	}
	var least float64
	sh.candidates(f, func(n *Node) {
		if n == nil {
			return
		}
		cost := p.scarce.strands(n, &sh.size)
		if best == nil || cost < least || cost == least && p.free.before(n.vertex, best.vertex) {
			best, least = n, cost
		}
	})
	return best
}

// candidates visits a few of the nodes that would do. From each class with a
// scarce type free they are the fullest, the fullest on which nothing would be
// stranded, and the emptiest.
func (sh *shape) candidates(f nodeFilter, visit func(*Node)) {
	q := query{need: &sh.size, high: lastClass}
	if !f.admitsAll() {
		if sh.visitNamed(f, visit) {
			return
		}
		q.accept = f.admits
	}
	p := sh.pool.partition
	for n := p.free.first(q); n != nil; n = p.free.first(q) {
		visit(n)
		class := n.vertex.class
		if class < firstScarceClass {
			return // nothing can be stranded there
		}
		ample := p.scarce.ample(n, &sh.size)
		visit(p.free.first(query{&ample, class, class, forward, q.accept}))
		visit(p.free.first(query{&sh.size, class, class, backward, q.accept}))
		q.low = class + 1
	}
}

// fewWithRoom is how many nodes with room are quicker to test against a filter than the nodes that it names.
const fewWithRoom = 6

// visitNamed visits the nodes that would do among those that f names. It
// returns false if f names none, or too many.
func (sh *shape) visitNamed(f nodeFilter, visit func(*Node)) bool {
	p := sh.pool.partition
	if f.namesPlaces() && len(sh.pool.closed) > 0 {
		seen := 0
		tooMany := p.free.find(&sh.size, func(n *Node) bool {
			if f.admits(n) {
				visit(n)
			}
			seen++
			return seen > fewWithRoom
		})
		if tooMany == nil {
			return true
		}
	}
	return f.visitFew(p, func(n *Node) {
		if p.calc.Fits(&sh.size, &n.free) && n.isOpen() && f.admits(n) {
			visit(n)
		}
	})
}

// nodeToReserve returns the emptiest node that is worth holding for the shape
// and that f admits, or nil. A shape without scarce types tries plainNodes first.
func (sh *shape) nodeToReserve(f nodeFilter) (n *Node) {
	if sh.noneReservable {
		return nil
	}
	ix, step := &sh.pool.free, &sh.pool.calc.Step
	accept := func(n *Node) bool { return n.reservableFor(&sh.size) && f.admits(n) }
	if sh.types == resource.BasicTypes {
		n = ix.first(query{step, plainNodes, plainNodes, one(!ix.spread), accept})
	}
	if n == nil {
		n = sh.pool.emptying.first(query{step, usedUpNodes, lastClass, backward, accept})
	}
	sh.noneReservable = n == nil && f.admitsAll()
	return n
}
