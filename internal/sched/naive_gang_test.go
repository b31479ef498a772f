package sched

import (
	"math/big"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// The naive scheduler decides when a gang has its turn. Where its containers go
// is a heuristic, so that is judged instead: see checkGangs.

// waitingIn is asksIn with each gang's asks replaced by the one for its total.
func (nv *naive) waitingIn(q *policy.Queue, borrowing bool) []*ask {
	asks := slices.DeleteFunc(nv.asksIn(q, borrowing), (*ask).inGang)
	for _, a := range nv.apps {
		if g := a.gang; g != nil && g.ask != nil && a.Queue == q.Path && !borrowing && !g.holds() && !g.impossible && g.ask.partition.name == nv.name && !nv.stopped(g.ask) {
			asks = append(asks, g.ask)
		}
	}
	return inOrder(q, asks)
}

// gangOf lists an attempt's first containers, one by one, or nil if it has asked for too few.
func gangOf(a *App) (each []*ask) {
	var asks []*ask
	for _, open := range a.open {
		if k := open.item; !k.master && k.grows == nil && a.active {
			asks = append(asks, k)
		}
	}
	for _, k := range inOrder(&policy.Queue{Settings: a.queue.Settings}, asks) {
		each = append(each, slices.Repeat([]*ask{k}, k.count)...)
	}
	if len(each) < a.Gang {
		return nil
	}
	return each[:a.Gang]
}

// needOf is what a gang needs in the partition, and the size of its last container there.
func (nv *naive) needOf(gang []*ask) (total, last vector) {
	for _, k := range gang {
		if k.partition.name == nv.name {
			total, last = total.Add(k.size), k.size
		}
	}
	return total, last
}

func (nv *naive) overCap(a *App, gang []*ask, used vector) bool {
	q := nv.policy.Queue(a.Queue)
	total, last := nv.needOf(gang)
	most := nv.weighted(q, a.User, nv.userCap(q, false))
	return !total.IsZero() && nv.order(used.Add(total).Sub(last), most) > 0 && nv.dominant(most).Cmp(big.NewRat(1, 1)) < 0
}

// maximumForGangs leaves unlimited what is limited only by the partition.
func (nv *naive) maximumForGangs(q *policy.Queue) vector {
	maximum := nv.capacities[q.Index].Maximum
	for r := range maximum {
		maximum[r] = pick(maximum[r] < nv.total[r], maximum[r], resource.Unlimited)
	}
	return maximum
}

func (nv *naive) tryGang(q *policy.Queue, k *ask, kept map[*policy.Queue][]int) (_ placement, keepsUsersRoom bool) {
	a, g := k.app, k.gang
	used, masters := nv.held(func(b *App) bool { return b.Queue == a.Queue && b.User == a.User })
	over, passes := nv.overCap(a, gangOf(a), used), nv.passes(q, k, kept)
	if over && !nv.overCap(a, gangOf(a), masters) {
		return placement{}, true
	}
	return pick(passes && (g.mayHold() || !g.noRoom && !over), placement{ask: k, kind: tryGang}, placement{}), false
}

// gangPasses reports whether a gang is within every limit, apart from the room that it holds.
func gangPasses(s *Scheduler, a *App, gang []*ask) bool {
	return !slices.ContainsFunc(s.partitions, func(p *partition) bool {
		nv := newNaive(s, p)
		nv.heldForGang = slices.DeleteFunc(nv.heldForGang, func(h heldPlace) bool { return h.ask.app == a })
		q := nv.policy.Queue(a.Queue)
		total, _ := nv.needOf(gang)
		for at := q; at.Parent != nil; at = at.Parent {
			if nv.over(nv.usedIn(at), total, nv.maximumForGangs(at)) != nil {
				return true
			}
		}
		return nv.overCap(a, gang, nv.usedBy(q, a.User)) || nv.gangOverHardLimit(a, gang)
	})
}

// gangFits counts the room for a gang of one ask, for which that is exact.
func gangFits(s *Scheduler, gang []*ask) bool {
	k, count := gang[0], 0
	nv := newNaive(s, k.partition)
	for _, n := range nv.nodes {
		room, _ := freeOn(n)
		if n.hold != nil && k.app.gang.holds() {
			room, _ = unallocatedOn(n)
			room = pick(n.reservation != nil, room.Min(n.hold.size), room)
		} else if n.reservation != nil {
			continue
		}
		for ; distance(k, n) <= k.widest() && nv.fits(k.size, room); room = room.Sub(k.size) {
			count++
		}
	}
	return gang[len(gang)-1] == k && count >= len(gang)
}

// checkGangs checks, after a call of Schedule, that each gang has all its
// containers or none, and that none is thought to lack room that it has.
func (r *run) checkGangs(waited []*App) {
	for _, a := range waited {
		granted := 0
		for _, c := range r.s.decisions.Granted {
			granted += one(c.App == a && !c.Master)
		}
		if a.gang == nil && granted < a.Gang || a.gang != nil && granted > 0 {
			r.fatalf("%s got %d containers of a gang of %d", a.ID, granted, a.Gang)
		}
		r.seen["gang started"] += one(granted > 0)
		g := a.gang
		if g == nil || g.ask == nil || g.changed || len(a.Master) > 0 && a.master == nil {
			continue
		}
		r.seen["gang holds"] += one(g.holds())
		if gang := gangOf(a); (g.holds() || g.noRoom && !g.cannotHold || g.impossible) && gangPasses(r.s, a, gang) && gangFits(r.s, gang) {
			r.fatalf("the gang of %s could start: %+v", a.ID, r.s.Explain(a))
		}
	}
}
