package sched

import (
	"cmp"
	"slices"

	"heddle/internal/resource"
)

// A search for victims compares the first few nodes that would do. In a small
// partition that is all of them.
const (
	nodesCompared  = 4
	smallPartition = 64
)

// option is a way to start a container.
type option struct {
	node    *Node
	victims []*Container
}

// search tries nodes from where the last search left off.
func (pr *preemptor) search(task *preemptTask, vs *victimSearch, nodes []*Node, elsewhere []*Container, budget int) (best option, work int) {
	small := len(nodes) <= smallPartition
	for found := 0; task.tried < len(nodes) && (small || found < nodesCompared && work < budget); task.tried++ {
		pr.cursor = (pr.cursor + 1) % len(nodes)
		n := nodes[pr.cursor]
		work++
		if vs.widened && vs.cause == forGuarantee && n.masters.IsZero() && len(elsewhere) == 0 {
			continue // it has been tried as it is
		}
		work += len(n.containers)
		if o := vs.optionOn(n, elsewhere); o.node != nil && vs.worthTaking(o) {
			work += len(elsewhere)
			found++
			if best.node == nil || o.compare(best) < 0 {
				best = o
			}
		}
	}
	return best, work
}

// optionOnReserved tries the node that is already emptying for the ask.
func (vs *victimSearch) optionOnReserved(elsewhere []*Container) option {
	if k := vs.ask; len(k.claims) < len(k.reservations) {
		if o := vs.optionOn(k.reservations[len(k.claims)].node, elsewhere); len(o.victims) > 0 {
			return o
		}
	}
	return option{}
}

// victimsForLimits looks at what does not depend on the node. If a limit is in the way,
// it returns the victims on any node that would make room under it.
func (vs *victimSearch) victimsForLimits() (elsewhere []*Container, work int) {
	vs.node = nil
	p := vs.leaf.partition
	for qp := vs.leaf.parent; qp.parent != nil && vs.mayOutrank() && !vs.reservedAbove; qp = qp.parent {
		if qp.ReservedContainers > 0 && qp.exceeds(&vs.ask.size) != 0 {
			work += len(p.reservations)
			vs.reservedAbove = vs.outranksHold() && p.holder.app.queue.in(p).below(qp) || slices.ContainsFunc(p.reservations, func(r *reservation) bool {
				return r.ask.appPart.leaf.below(qp) && vs.outranks(r)
			})
		}
	}
	if vs.lacking(nil) == 0 || !p.s.mayKill() {
		return nil, work
	}
	elsewhere, done := vs.candidatesElsewhere()
	return elsewhere, work + done
}

func (vs *victimSearch) optionOn(n *Node, elsewhere []*Container) option {
	mayKill := vs.ask.app.s.mayKill()
	if !mayKill && !vs.calc.Fits(&vs.ask.size, n.unallocated()) || !vs.suits(n) {
		return option{}
	}
	var candidates []*Container
	if mayKill {
		var enough bool
		candidates, enough = vs.candidatesOn(n)
		if !enough {
			return option{}
		}
	}
	for _, c := range elsewhere {
		if c.Node != n {
			candidates = append(candidates, c)
		}
	}
	before := len(vs.ends)
	if !vs.makeRoom(n, candidates) {
		return option{}
	}
	return option{n, vs.undoEnds(before)}
}

// worthTaking reports whether the option gives the ask anything that it could not have anyway.
func (vs *victimSearch) worthTaking(o option) bool {
	return len(o.victims) > 0 || vs.followsOthers(o.node) || vs.blockedByReservation(o.node)
}

// followsOthers reports whether the ask, which needs no victim of its own,
// counts on those of standing claims.
func (vs *victimSearch) followsOthers(n *Node) bool {
	vs.final, vs.node = true, n
	follows := vs.lacking(nil) != 0
	vs.final = false
	return follows
}

// blockedByReservation reports whether only a reservation that the ask
// outranks keeps it from n. Whatever else holds back an ask that has room, such
// as an earlier ask of its queue, is not for preemption to override.
func (vs *victimSearch) blockedByReservation(n *Node) bool {
	if r := n.reservation; r != nil {
		return vs.outranks(r)
	}
	return vs.reservedAbove || n.hold != nil && vs.outranksHold() && !vs.calc.Fits(&vs.ask.size, &n.free)
}

// compare prefers the option that kills no master, then the one that frees
// least, then the one whose victims come first.
func (o option) compare(other option) int {
	mastersA, lostA := o.cost()
	mastersB, lostB := other.cost()
	return cmp.Or(cmp.Compare(mastersA, mastersB), cmp.Compare(lostA, lostB),
		slices.CompareFunc(o.victims, other.victims, compareVictims), cmp.Compare(o.node.serial, other.node.serial))
}

// cost leaves out what was only borrowed.
func (o option) cost() (masters int, memory int64) {
	for _, c := range o.victims {
		if !c.borrowed {
			memory += c.Size[resource.Memory]
		}
		if c.Master {
			masters++
		}
	}
	return masters, memory
}
