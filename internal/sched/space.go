package sched

// space indexes the free space of a partition's open nodes: those that are
// usable and not reserved. It is a treap in the order in which nodes are
// chosen, and each vertex knows the most of each type that is free below it.
// The first node that fits is found in O(log n) when two types count, since
// the order settles one and the maxima the other.
type space struct {
	root *vertex
	dims int
}

// vertex is a node's place in one space.
type vertex struct {
	child  [2]*vertex
	parent *vertex
	key    [4]int64
	weight uint32 // a vertex is heavier than those below it
	in     *space
	node   *Node
	most   vector
}

// The directions of a search.
const (
	forward  = 0
	backward = 1
)

func (v *vertex) before(w *vertex) bool {
	for i := range v.key {
		if v.key[i] != w.key[i] {
			return v.key[i] < w.key[i]
		}
	}
	return false
}

// scatter turns a serial into a weight that looks random, which keeps a treap shallow.
func scatter(serial int64) uint32 {
	x := uint64(serial) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	return uint32((x ^ x>>27) * 0x94d049bb133111eb >> 32)
}

func (sp *space) insert(v *vertex) {
	free := v.node.free[:sp.dims]
	link, parent := &sp.root, (*vertex)(nil)
	for *link != nil {
		parent = *link
		for r, amount := range free {
			parent.most[r] = max(parent.most[r], amount)
		}
		side := 1
		if v.before(parent) {
			side = 0
		}
		link = &parent.child[side]
	}
	*link, v.parent, v.child, v.in = v, parent, [2]*vertex{}, sp
	copy(v.most[:], free)
	for v.parent != nil && v.weight > v.parent.weight {
		sp.lift(v)
	}
}

// leave takes v out of its space, if it is in one. The node's free space must
// be what it was at insert.
func (v *vertex) leave() {
	sp := v.in
	if sp == nil {
		return
	}
	for v.child[0] != nil && v.child[1] != nil {
		if v.child[0].weight > v.child[1].weight {
			sp.lift(v.child[0])
		} else {
			sp.lift(v.child[1])
		}
	}
	heir := v.child[0]
	if heir == nil {
		heir = v.child[1]
	}
	sp.replace(v, heir)
	for above := v.parent; above != nil && sp.sum(above); {
		above = above.parent
	}
	v.in = nil
}

// lift rotates v above its parent.
func (sp *space) lift(v *vertex) {
	parent, side := v.parent, 0
	if parent.child[1] == v {
		side = 1
	}
	sp.replace(parent, v)
	inner := v.child[1-side]
	if inner != nil {
		inner.parent = parent
	}
	parent.child[side], v.child[1-side], parent.parent = inner, parent, v
	v.most = parent.most
	sp.sum(parent)
}

// replace hangs heir where old hung.
func (sp *space) replace(old, heir *vertex) {
	switch parent := old.parent; {
	case parent == nil:
		sp.root = heir
	case parent.child[0] == old:
		parent.child[0] = heir
	default:
		parent.child[1] = heir
	}
	if heir != nil {
		heir.parent = old.parent
	}
}

// sum recomputes v.most, and reports whether it changed.
func (sp *space) sum(v *vertex) (changed bool) {
	left, right := v.child[0], v.child[1]
	for r, most := range v.node.free[:sp.dims] {
		if left != nil {
			most = max(most, left.most[r])
		}
		if right != nil {
			most = max(most, right.most[r])
		}
		if v.most[r] != most {
			v.most[r], changed = most, true
		}
	}
	return changed
}

// covers reports whether have is at least need in every type that counts.
func (sp *space) covers(have, need *vector) bool {
	for r, amount := range need[:sp.dims] {
		if amount > have[r] {
			return false
		}
	}
	return true
}

// mayFit is a quick test that is never wrong when it says no.
func (sp *space) mayFit(need *vector) bool { return sp.root != nil && sp.covers(&sp.root.most, need) }

// find returns the first node that has need free and that accept, unless it is nil, takes.
func (sp *space) find(need *vector, direction int, accept func(*Node) bool) *Node {
	return sp.findBelow(sp.root, need, direction, accept)
}

func (sp *space) findBelow(v *vertex, need *vector, direction int, accept func(*Node) bool) *Node {
	for ; v != nil && sp.covers(&v.most, need); v = v.child[1-direction] {
		if n := sp.findBelow(v.child[direction], need, direction, accept); n != nil {
			return n
		}
		if sp.covers(&v.node.free, need) && (accept == nil || accept(v.node)) {
			return v.node
		}
	}
	return nil
}
