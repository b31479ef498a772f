package sched

import "heddle/internal/resource"

// This file is the placement policy: which of the nodes that would do is taken.

// newIndexes returns the orders in which nodes are offered to most asks, and to
// those that want GPUs, which always pack.
func (s *Scheduler) newIndexes() (free, gpus nodeIndex) {
	return nodeIndex{dims: s.dims, lead: resource.Memory, sign: int64(sign(s.opts.Pack))}, nodeIndex{dims: s.dims, lead: s.gpu, sign: +1}
}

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

// choose returns the best open node that has room for the shape and that f admits, or nil.
func (sh *shape) choose(f nodeFilter) (best *Node) {
	if sh.noRoom {
		return nil
	}
	if f.admitsAll() {
		return sh.index.find(&sh.size, forward, nil) // the only candidate
	}
	sh.candidates(f, func(n *Node) {
		if n != nil && (best == nil || sh.prefers(n, best)) {
			best = n
		}
	})
	return best
}

// candidates visits a few of the nodes that would do, among them the best.
func (sh *shape) candidates(f nodeFilter, visit func(*Node)) {
	if !sh.visitNamed(f, visit) {
		visit(sh.index.find(&sh.size, forward, f.admits))
	}
}

// visitNamed visits the nodes that would do among those that f names. It
// returns false if f names none, or too many.
func (sh *shape) visitNamed(f nodeFilter, visit func(*Node)) bool {
	return f.visitFew(sh.pool.partition, func(n *Node) {
		if n.isOpen() && sh.pool.calc.Fits(&sh.size, &n.free) && f.admits(n) {
			visit(n)
		}
	})
}

// prefers reports whether n is a better node for the shape than other.
func (sh *shape) prefers(n, other *Node) bool {
	if sh.index == &sh.pool.gpus {
		return sh.index.before(n.byGPUs, other.byGPUs)
	}
	return sh.index.before(n.byFree, other.byFree)
}

// nodeToReserve returns the emptiest node that is worth holding for the shape and that f admits, or nil.
func (sh *shape) nodeToReserve(f nodeFilter) *Node {
	if sh.noneReservable {
		return nil
	}
	direction := forward
	if sh.index.sign > 0 {
		direction = backward
	}
	n := sh.index.find(&sh.pool.calc.Step, direction, func(n *Node) bool { return n.reservableFor(&sh.size) && f.admits(n) })
	sh.noneReservable = n == nil && f.admitsAll()
	return n
}

func (p *partition) indexFor(size *vector) *nodeIndex {
	if gpu := p.s.gpu; gpu != 0 && size[gpu] > 0 {
		return &p.gpus
	}
	return &p.free
}
