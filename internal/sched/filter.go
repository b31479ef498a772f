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

func (f nodeFilter) namesPlaces() bool { return f.near != nil }

func (f nodeFilter) admits(n *Node) bool {
	return (f.only == nil || n == f.only) && !f.blacklist.has(n) && (f.near == nil || f.near.include(n, f.orRack))
}

// fewNodes is how many nodes are quicker to try one by one than to meet in the index.
const fewNodes = 128

// visitFew visits at least the nodes that the filter admits, if it names so few that this is quick.
func (f nodeFilter) visitFew(p *partition, visit func(*Node)) bool {
	if f.only != nil {
		visit(f.only)
		return true
	}
	if f.near == nil {
		return false
	}
	names, nodes := f.near.hosts, p.hosts
	if f.orRack {
		names, nodes = f.near.racks, p.racks
	}
	if len(names) > fewNodes {
		return false
	}
	for name := range names {
		if len(nodes[name]) > fewNodes {
			return false
		}
		for _, n := range nodes[name] {
			visit(n)
		}
	}
	return true
}

// places splits the filter in two: the hosts and racks that it names, in no
// order, and the rest of its rules. A node that it admits passes both.
func (f nodeFilter) places() (places []string, rest nodeFilter) {
	switch {
	case f.only != nil:
		return []string{f.only.Host}, f
	case f.near == nil:
		return []string{anyNode}, f
	}
	places = slices.Collect(maps.Keys(f.near.hosts))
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
