package sched

import (
	"slices"

	"heddle/internal/resource"
)

// preemptTask is one leaf's turn in a round, for one cause.
type preemptTask struct {
	leaf  *queuePartition
	cause cause
	round *partitionRound
	usage resource.Fraction

	begun bool
	asks  []*ask
	nodes []*Node // those to search, if not all
	users *leafUsers
	// The task ends once what it has claimed reaches its quota for the round.
	claimed, quota vector

	// tried counts the nodes that were searched in vain for the first ask.
	tried int
	// widened is set for a second pass over the nodes; see victimSearch.widened.
	widened bool
	// elsewhere are the candidates that the last search gathered under a limit, and gatheredBy is that search.
	elsewhere  []*Container
	gatheredBy *victimSearch
}

// victimsForLimits lets one claim after another for an ask draw on the same candidates.
func (task *preemptTask) victimsForLimits(vs *victimSearch) (elsewhere []*Container, work int) {
	if last := task.gatheredBy; last != nil && last.ask == vs.ask && last.donor == vs.donor && last.widened == vs.widened && !last.reservedAbove && vs.lacking(nil) != 0 {
		before := len(task.elsewhere)
		task.elsewhere = slices.DeleteFunc(task.elsewhere, func(c *Container) bool { return c.claim != nil })
		if left := len(task.elsewhere); left < before && left >= fewRefusals {
			return task.elsewhere, before - left
		}
	}
	task.elsewhere, work = vs.victimsForLimits()
	task.gatheredBy = vs
	return task.elsewhere, work
}

// begin lists the leaf's asks in the order in which they are served, and sets
// how much it may claim in this round.
func (task *preemptTask) begin() (work int) {
	qp, p := task.leaf, task.leaf.partition
	settings := &p.s.policy.Preemption
	task.begun = true
	owed, part := qp.Pending, settings.NaturalTermination
	switch {
	case !p.s.mayKill():
		task.nodes = task.round.heldBack
	case task.cause == forGuarantee:
		owed = qp.protected().Min(qp.Allocated.Add(qp.Pending)).Beyond(qp.Allocated.Add(qp.outlook.claimed))
	case task.cause == withinLeaf:
		owed, part, task.users = qp.basis, settings.IntraQueue.MaxLimit, qp.surveyUsers()
	}
	task.quota = p.calc.Scaled(&owed, part, resource.Ceil)
	for _, a := range qp.queue.leafApps {
		if g := a.gang; g != nil && g.ask != nil && !g.impossible && slices.Contains(p.gangs, g) {
			task.asks = append(task.asks, g.ask)
		}
		for _, open := range a.open {
			if k := open.item; a.active && k.partition == p && k.grows == nil && !k.inGang() && task.mayServe(k) {
				task.asks = append(task.asks, k)
			}
		}
	}
	slices.SortFunc(task.asks, compareAsks)
	if len(task.asks) > 0 && (task.cause == withinLeaf || task.cause == forLent) {
		task.nodes, work = qp.nodesInUse(), qp.AllocatedContainers
	}
	return work + 1 + len(qp.queue.leafApps) + 4*len(task.asks)
}

// mayServe is a quick test, never wrong when it says no, of whether a search for k could succeed.
func (task *preemptTask) mayServe(k *ask) bool {
	if !k.app.s.mayKill() {
		calc, qp, protected := &k.partition.calc, task.leaf, task.leaf.protected()
		return calc.Exceeds(&qp.Allocated, &k.size, &protected) == 0 && (task.round.hasRoomFor(&k.size) || qp.parent.maximumReached(&k.size) != nil)
	}
	return task.users == nil || task.users.mayGain(k)
}

func (qp *queuePartition) nodesInUse() (nodes []*Node) {
	seen := map[*Node]bool{}
	for _, a := range qp.queue.leafApps {
		for c := a.newest; c != nil; c = c.older {
			if c.appPart.leaf == qp && !seen[c.Node] {
				seen[c.Node], nodes = true, append(nodes, c.Node)
			}
		}
	}
	return nodes
}

// runTask carries a task on, for about so much work. A limit on a round lets
// through the claim that passes it, or a large container could never be taken.
func (pr *preemptor) runTask(task *preemptTask, budget int) (work int, finished bool) {
	p := task.leaf.partition
	if !task.begun {
		work = task.begin()
	}
	task.gatheredBy = nil // its candidates may have ended since
	perRound := p.calc.Scaled(&p.total, p.s.policy.Preemption.PerRound, resource.Ceil)
	for work < budget {
		spent := p.calc.Compare(&task.round.taken, &perRound) >= 0 || p.calc.Compare(&task.claimed, &task.quota) >= 0
		if len(task.asks) == 0 || p.s.mayKill() && spent {
			return work, true
		}
		done, more := 0, false
		switch k := task.asks[0]; {
		case k.count <= len(k.claims) || len(k.entries) == 0 || k.app.queue != task.leaf.queue:
		case k.gang != nil:
			done = pr.claimForGang(task, k.gang)
		case k.partition == p && !k.inGang() && !k.entries[0].shape().tooLarge:
			done, more = pr.claimFor(task, k, budget-work)
		}
		work += 1 + done
		if !more {
			task.asks, task.tried, task.widened = task.asks[1:], 0, false
		}
	}
	return work, false
}

// claimFor looks for one claim for k, and reports whether to look for another.
func (pr *preemptor) claimFor(task *preemptTask, k *ask, budget int) (work int, more bool) {
	vs := newVictimSearch(k, task.cause, task.users)
	if !vs.entitled(&k.size) {
		return 0, false
	}
	key := vs.key()
	if pr.noVictims[key] && len(k.claims) >= len(k.reservations) {
		return 0, false
	}
	if !vs.hasDonor(task.round) {
		pr.noVictims[key] = true
		return len(task.round.beyond), false
	}
	vs.setWidened(task.widened)
	elsewhere, work := task.victimsForLimits(vs)
	nodes := task.nodes
	switch {
	case task.cause == forPriority && !k.app.s.policy.Preemption.ByPriority.MoveReservation:
		nodes = nil
	case nodes == nil || vs.reservedAbove:
		nodes = k.partition.nodes
	}
	best := vs.optionOnReserved(elsewhere)
	if best.node == nil && !pr.noVictims[key] {
		var done int
		best, done = pr.search(task, vs, nodes, elsewhere, budget)
		work += done
	}
	switch {
	case best.node != nil:
		pr.act(task, vs, best)
		task.tried, task.widened = 0, task.widened && task.cause == forGuarantee
	case task.tried < len(nodes) && !pr.noVictims[key]:
	case !task.widened && vs.mayWiden():
		task.tried, task.widened = 0, true
	default:
		pr.noVictims[key] = pr.noVictims[key] || k.widestFilter().admitsAll()
		return work, false
	}
	return work, true
}

func (pr *preemptor) act(task *preemptTask, vs *victimSearch, o option) {
	pr.dirty = true
	k := vs.ask
	if len(o.victims) == 0 && !vs.followsOthers(o.node) {
		vs.start(k, o.node)
		vs.commit()
		return
	}
	k.app.s.observer.claiming(vs, o)
	task.claim(k, trial{o.victims, []placement{{ask: k, node: o.node}}})
}

func (task *preemptTask) claim(k *ask, t trial) {
	task.claimed.Grow(&k.size)
	for _, c := range t.ends {
		task.round.taken.Grow(&c.Size)
	}
	k.app.s.makeClaim(k, task.cause, t)
}
