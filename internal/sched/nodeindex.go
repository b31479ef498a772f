package sched

import (
	"math"
	"math/bits"

	"heddle/internal/resource"
)

// nodeIndex indexes the free space of a partition's open nodes: those that are
// usable and not reserved. It is a treap, and each vertex knows the most of
// each type that is free below it. The first node that fits is found in
// O(log n) when two types count, since the order settles one and the maxima the other.
//
// Nodes go by class, then by free memory, then by free vcores if they count,
// and then by age. Within a class the fullest comes first.
type nodeIndex struct {
	root *vertex
	dims int
	// spread puts the emptiest first among plainNodes.
	spread bool
}

// nodeClass groups nodes by what they have free of a scarce type: GPUs, or any
// other beyond memory and vcores.
type nodeClass uint32

const (
	plainNodes  nodeClass = iota // have no scarce type
	usedUpNodes                  // have none of theirs free
	firstScarceClass
	lastClass nodeClass = math.MaxUint32
)

// exactClasses is the most free units that make a class of their own. Larger
// amounts are grouped by powers of two, which bounds the candidates of a decision.
const exactClasses = 16

func (ix *nodeIndex) classOf(n *Node) (class nodeClass) {
	for r := firstScarce; r < ix.dims; r++ {
		if free := n.free[r]; free > 0 {
			level := min(int(free), exactClasses+bits.Len64(uint64(free-1)/exactClasses))
			return nodeClass(r<<8 | level)
		}
		if n.Total[r] > 0 {
			class = usedUpNodes
		}
	}
	return class
}

// vertex is a node's place in the index. All that a walk reads of memory and
// vcores lies in its first 64 bytes, and it is padded to keep those in one
// cache line: on a large cluster, misses are most of the cost of a decision.
type vertex struct {
	child   [2]*vertex
	parent  *vertex
	age     uint32
	class   nodeClass
	amounts [resource.MaxTypes]struct{ free, most int64 }
	in      *nodeIndex
	node    *Node
	_       [16]byte
}

func newVertex(n *Node) *vertex { return &vertex{node: n, age: uint32(n.serial)} }

// weight looks random, which keeps the treap shallow. A vertex is heavier than those below it.
func (v *vertex) weight() uint64 {
	x := uint64(v.age) * 0x9e3779b97f4a7c15
	return (x ^ x>>30) * 0xbf58476d1ce4e5b9
}

// The directions of a search.
const (
	forward  = 0
	backward = 1
)

func (ix *nodeIndex) before(v, w *vertex) bool {
	if v.class != w.class {
		return v.class < w.class
	}
	gap := v.amounts[resource.Memory].free - w.amounts[resource.Memory].free
	if gap == 0 {
		gap = v.amounts[resource.VCores].free - w.amounts[resource.VCores].free
	}
	if gap == 0 {
		return v.age < w.age
	}
	return gap > 0 == (ix.spread && v.class == plainNodes)
}

// insert enters v with what its node has free. Types that do not count stay 0.
func (ix *nodeIndex) insert(v *vertex) {
	v.class, v.amounts[resource.VCores].free = ix.classOf(v.node), 0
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
	for v.parent != nil && v.weight() > v.parent.weight() {
		ix.lift(v)
	}
}

// leave takes v out of its index, if it is in one.
func (v *vertex) leave() {
	if v.in == nil {
		return
	}
	ix := v.in
	for v.child[0] != nil && v.child[1] != nil {
		ix.lift(v.child[one(v.child[0].weight() < v.child[1].weight())])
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

// query asks for a node of the classes from low to high that has need free, and
// that accept, unless it is nil, takes.
type query struct {
	need      *vector
	low, high nodeClass
	direction int
	accept    func(*Node) bool
}

// find returns the first node of any class that has need free and that accept takes.
func (ix *nodeIndex) find(need *vector, accept func(*Node) bool) *Node {
	return ix.first(query{need: need, high: lastClass, accept: accept})
}

func (ix *nodeIndex) first(q query) *Node { return ix.firstBelow(ix.root, &q) }

func (ix *nodeIndex) firstBelow(v *vertex, q *query) *Node {
	for ix.mayFitBelow(v, q.need) {
		if v.class < q.low || v.class > q.high {
			v = v.child[one(v.class < q.low)]
			continue
		}
		if n := ix.firstBelow(v.child[q.direction], q); n != nil {
			return n
		}
		if ix.fits(v, q.need) && (q.accept == nil || q.accept(v.node)) {
			return v.node
		}
		v = v.child[1-q.direction]
	}
	return nil
}
