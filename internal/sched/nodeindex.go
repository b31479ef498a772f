package sched

import "heddle/internal/resource"

// nodeIndex indexes the free space of a partition's open nodes: those that are
// usable and not reserved. It is a treap in the order in which nodes are
// chosen, and each vertex knows the most of each type that is free below it.
// The first node that fits is found in O(log n) when two types count, since
// the order settles one and the maxima the other.
//
// Nodes go by the type lead, if there is one, then by free memory, then by free
// vcores if they count, and then by age.
type nodeIndex struct {
	root *vertex
	dims int
	lead int
	// sign is +1 if the fullest node comes first, and -1 if the emptiest does.
	sign int64
}

// vertex is a node's place in one index. All that a walk reads of memory and
// vcores lies in its first 64 bytes, and it is padded to keep those in one
// cache line: on a large cluster, misses are most of the cost of a decision.
type vertex struct {
	child   [2]*vertex
	parent  *vertex
	age     uint32
	weight  uint32 // a vertex is heavier than those below it
	amounts [resource.MaxTypes]struct{ free, most int64 }
	in      *nodeIndex
	node    *Node
	_       [16]byte
}

func newVertex(n *Node) *vertex {
	// A weight that looks random keeps a treap shallow.
	x := uint64(n.serial) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	return &vertex{node: n, age: uint32(n.serial), weight: uint32((x ^ x>>27) * 0x94d049bb133111eb >> 32)}
}

// The directions of a search.
const (
	forward  = 0
	backward = 1
)

func (ix *nodeIndex) before(v, w *vertex) bool {
	gap := v.amounts[ix.lead].free - w.amounts[ix.lead].free
	if gap == 0 {
		gap = v.amounts[resource.Memory].free - w.amounts[resource.Memory].free
	}
	if gap == 0 {
		gap = v.amounts[resource.VCores].free - w.amounts[resource.VCores].free
	}
	return gap*ix.sign < 0 || gap == 0 && v.age < w.age
}

// insert enters v with what its node has free. Types that do not count stay 0.
func (ix *nodeIndex) insert(v *vertex) {
	v.amounts[resource.VCores].free = 0
	amounts := v.amounts[:ix.dims]
	for r := range amounts {
		amounts[r].free, amounts[r].most = v.node.free[r], v.node.free[r]
	}
	link, parent := &ix.root, (*vertex)(nil)
	for *link != nil {
		parent = *link
		for r := range amounts {
			parent.amounts[r].most = max(parent.amounts[r].most, amounts[r].free)
		}
		link = &parent.child[1-one(ix.before(v, parent))]
	}
	*link, v.parent, v.child, v.in = v, parent, [2]*vertex{}, ix
	for v.parent != nil && v.weight > v.parent.weight {
		ix.lift(v)
	}
}

// leave takes v out of its index, if it is in one.
func (v *vertex) leave() {
	if v == nil || v.in == nil {
		return
	}
	ix := v.in
	for v.child[0] != nil && v.child[1] != nil {
		ix.lift(v.child[one(v.child[0].weight < v.child[1].weight)])
	}
	ix.replace(v, v.child[one(v.child[0] == nil)])
	for above := v.parent; above != nil && ix.sum(above); {
		above = above.parent
	}
	v.in = nil
}

// lift rotates v above its parent.
func (ix *nodeIndex) lift(v *vertex) {
	parent := v.parent
	side := one(parent.child[1] == v)
	ix.replace(parent, v)
	inner := v.child[1-side]
	if inner != nil {
		inner.parent = parent
	}
	parent.child[side], v.child[1-side], parent.parent = inner, parent, v
	for r := range v.amounts[:ix.dims] {
		v.amounts[r].most = parent.amounts[r].most
	}
	ix.sum(parent)
}

// replace hangs heir where old hung.
func (ix *nodeIndex) replace(old, heir *vertex) {
	if parent := old.parent; parent == nil {
		ix.root = heir
	} else {
		parent.child[one(parent.child[1] == old)] = heir
	}
	if heir != nil {
		heir.parent = old.parent
	}
}

// sum recomputes v's maxima, and reports whether they changed.
func (ix *nodeIndex) sum(v *vertex) (changed bool) {
	left, right := v.child[0], v.child[1]
	for r := range v.amounts[:ix.dims] {
		most := v.amounts[r].free
		if left != nil {
			most = max(most, left.amounts[r].most)
		}
		if right != nil {
			most = max(most, right.amounts[r].most)
		}
		changed = changed || v.amounts[r].most != most
		v.amounts[r].most = most
	}
	return changed
}

// most is the most of each type that any one node has free.
func (ix *nodeIndex) most() (most vector) {
	for r := 0; ix.root != nil && r < ix.dims; r++ {
		most[r] = max(ix.root.amounts[r].most, 0)
	}
	return most
}

// mayFit is a quick test that is never wrong when it says no.
func (ix *nodeIndex) mayFit(need *vector) bool { return ix.mayFitBelow(ix.root, need) }

func (ix *nodeIndex) mayFitBelow(v *vertex, need *vector) bool {
	if v == nil {
		return false
	}
	for r, amount := range need[:ix.dims] {
		if amount > v.amounts[r].most {
			return false
		}
	}
	return true
}

func (ix *nodeIndex) fits(v *vertex, need *vector) bool {
	for r, amount := range need[:ix.dims] {
		if amount > v.amounts[r].free {
			return false
		}
	}
	return true
}

// find returns the first node that has need free and that accept, unless it is nil, takes.
func (ix *nodeIndex) find(need *vector, direction int, accept func(*Node) bool) *Node {
	return ix.findBelow(ix.root, need, direction, accept)
}

func (ix *nodeIndex) findBelow(v *vertex, need *vector, direction int, accept func(*Node) bool) *Node {
	for ; ix.mayFitBelow(v, need); v = v.child[1-direction] {
		if n := ix.findBelow(v.child[direction], need, direction, accept); n != nil {
			return n
		}
		if ix.fits(v, need) && (accept == nil || accept(v.node)) {
			return v.node
		}
	}
	return nil
}
