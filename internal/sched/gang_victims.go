package sched

import (
	"cmp"
	"slices"
)

// claimForGang gives notice to victims only if their end lets the whole gang start.
func (pr *preemptor) claimForGang(task *preemptTask, g *gang) (work int) {
	vs := newVictimSearch(g.members[0].ask, task.cause, task.users)
	ok, work := vs.makeRoomForGang(g, task.round)
	t := vs.undo()
	switch {
	case !ok:
	case len(t.ends) > 0:
		pr.dirty = true
		task.claim(g.ask, t)
	case slices.ContainsFunc(t.starts, func(pl placement) bool {
		return pl.node.reservation != nil || pl.node.hold != nil && pl.node.partition.holder != g
	}):
		// It needs only what leaves beyond their guarantees have reserved.
		(&claim{ask: g.ask, cause: task.cause}).carryOut(nil)
	}
	return work
}

// makeRoomForGang tries the ends and starts that would start the gang. The caller commits or undoes them.
func (vs *victimSearch) makeRoomForGang(g *gang, round *partitionRound) (ok bool, work int) {
	owedIn, entitled := map[*appPartition]owed{}, false
	for _, part := range g.parts {
		vs.setAsk(g.members[slices.IndexFunc(g.members, func(m member) bool { return m.ask.appPart == part.appPartition })].ask)
		if held := vs.heldByUser(part.userPart); part.overCap(&held) || vs.users != nil && vs.users.leaf != vs.leaf {
			return false, 0
		}
		if vs.entitled(&part.total) && (round == nil || len(g.parts) > 1 || vs.hasDonor(round)) {
			owedIn[part.appPartition], entitled = vs.owed, true
		} else if vs.cause != forGuarantee {
			return false, 0
		}
	}
	for _, m := range g.newPacker().left {
		vs.setAsk(m.ask)
		vs.owed = owedIn[m.ask.appPart]
		for _, widened := range []bool{false, true} {
			if entitled && m.count > 0 {
				vs.widened = widened
				work += vs.startMember(&m)
			}
		}
		if m.count > 0 {
			return false, work
		}
	}
	vs.spareVictims(g, owedIn)
	return true, work
}

// startMember starts as many of the member's containers as it can, each where that costs least.
func (vs *victimSearch) startMember(m *member) (work int) {
	elsewhere, work := vs.victimsForLimits()
	var options []option
	for _, n := range m.ask.partition.nodes {
		if len(options) >= max(smallPartition, nodesCompared*m.count) && !vs.calc.Fits(&m.ask.size, n.unallocated()) {
			continue
		}
		work += 1 + len(n.containers)
		if o := vs.optionOn(n, elsewhere); o.node != nil {
			options = append(options, o)
		}
	}
	slices.SortFunc(options, option.compare)
	for m.count > 0 && len(options) > 0 {
		// What has been taken since may have changed the option.
		elsewhere, done := vs.victimsForLimits()
		n := options[0].node
		options, work = options[1:], work+done+2*len(n.containers)
		o := vs.optionOn(n, elsewhere)
		if o.node == nil {
			continue
		}
		for _, c := range o.victims {
			vs.end(c)
		}
		vs.start(m.ask, n)
		m.count--
		if next := vs.optionOn(n, elsewhere); next.node != nil {
			at, _ := slices.BinarySearchFunc(options, next, option.compare)
			options = slices.Insert(options, at, next)
		}
	}
	return work
}

// spareVictims keeps each victim that later, larger ones have made needless.
func (vs *victimSearch) spareVictims(g *gang, owedIn map[*appPartition]owed) {
	starts := vs.undoStarts()
	var nodes []*Node
	for _, pl := range starts {
		nodes = append(nodes, pl.node)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
	nodes = slices.Compact(nodes)
	room := func(n *Node) vector {
		vs.setAsk(g.members[slices.IndexFunc(g.members, func(m member) bool { return m.ask.partition == n.partition })].ask)
		vs.node, vs.owed = n, owedIn[vs.ask.appPart]
		return vs.room()
	}
	allocated := func(qp *queuePartition, up *userPartition) vector {
		if up != nil {
			return vs.heldByUser(up)
		}
		return vs.heldBy(qp)
	}
	for i := min(len(vs.ends), fewVictims) - 1; i >= 0; i-- {
		vs.keepUnless(i, func() bool {
			places := g.pack(g.offers(nodes, room))
			if places == nil || g.limitBeside(allocated).reached() || vs.freesUserLimit() && vs.userOver() {
				return true
			}
			starts = starts[:0]
			for _, pl := range places {
				starts = append(starts, slices.Repeat([]placement{{ask: pl.ask, node: pl.node}}, pl.count)...)
			}
			return false
		})
	}
	for _, pl := range starts {
		vs.start(pl.ask, pl.node)
	}
}
