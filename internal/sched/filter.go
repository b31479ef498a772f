package sched

import (
	"maps"
	"slices"
)

// nodeFilter says which nodes an ask may use. Grants, reservations, parking,
// preemption and explanations all ask it, and know none of its rules. It is
// comparable, so that parked asks with equal filters share one test. The zero
// value admits every node.
type nodeFilter struct {
	// only is the node of the container that an increase is for.
	only      *Node
	blacklist *blacklist
	// near is set while the ask must stay on its hosts or, with orRack, on its racks.
	near   *preferences
	orRack bool
}

// filter is the ask's filter now.
func (k *ask) filter() nodeFilter { return k.filterAt(k.locality) }

// widestFilter is its filter once its locality delays are over.
func (k *ask) widestFilter() nodeFilter { return k.filterAt(k.widest()) }

func (k *ask) filterAt(l locality) nodeFilter {
	if k.grows != nil {
		return nodeFilter{only: k.grows.Node}
	}
	f := nodeFilter{blacklist: k.app.blacklist}
	if l != offSwitch {
		f.near, f.orRack = &k.preferences, l == rackLocal
	}
	return f
}

func (f nodeFilter) admitsAll() bool { return f == nodeFilter{} }

func (f nodeFilter) admits(n *Node) bool {
	return (f.only == nil || n == f.only) && !f.blacklist.has(n) && (f.near == nil || f.near.include(n, f.orRack))
}

// places names, in no order, hosts and racks that hold every node that the
// filter admits. The filter that it returns tells those nodes from the others
// there, roughly: it may admit too many.
func (f nodeFilter) places() ([]string, nodeFilter) {
	switch {
	case f.only != nil:
		return []string{f.only.Host}, f
	case f.near == nil:
		return []string{anyNode}, f
	}
	places := slices.Collect(maps.Keys(f.near.hosts))
	for name, rack := range f.near.racks {
		if f.orRack && !rack.strict {
			places = append(places, name)
		}
	}
	f.near, f.orRack = nil, false
	return places, f
}

// reason says which rule keeps an ask from the nodes that have room for its shape.
func (f nodeFilter) reason(sh *shape) Reason {
	unlisted := nodeFilter{blacklist: f.blacklist}
	switch {
	case f.blacklist != nil && sh.choose(unlisted) == nil:
		return Blacklist
	case f.near != nil:
		return Locality
	}
	return NoRoom
}
