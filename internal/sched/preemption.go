package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/resource"
)

// The work of preemption is counted in containers and asks looked at. A call
// of Schedule does a bounded amount, and a round goes on after a rest.
const (
	preemptionWork = 15_000
	preemptionRest = 10 * time.Millisecond
)

// preemptor runs rounds in which leaves that are owed something make claims.
// With preemption off, a round kills nothing: it only lets a leaf that is below
// its guarantee past the reservations of those that are beyond theirs.
type preemptor struct {
	claims timers[claim]
	// stirred is set if anything has changed since the last round began.
	stirred bool
	roundAt instant

	// What follows is the round in progress.
	todo     []*errand
	resumeAt instant
	taken    map[*partition]vector
	hopeless map[hope]bool
	cursor   int
}

// errand is one leaf's turn in a round.
type errand struct {
	leaf   *share
	within bool
	asks   []*ask
	// used holds the nodes that the leaf uses, if the errand is within it.
	used  []*Node
	begun bool
	// claimed may go up to quota.
	claimed, quota vector

	// The search for the first ask has tried so many nodes in vain.
	tried   int
	masters bool
}

// hope is what decides, for an ask that takes any node, whether victims can be found.
type hope struct {
	size     vector
	parent   *share
	member   *member
	priority int32
}

func (s *Scheduler) mayKill() bool {
	return s.policy.Preemption.Enabled.Value && !s.policy.Preemption.ObserveOnly.Value
}

func (pr *preemptor) next(s *Scheduler) instant {
	t := pr.claims.next()
	switch {
	case len(pr.todo) > 0:
		t = s.now
	case pr.stirred && slices.ContainsFunc(s.partitions, (*partition).contested):
		t = min(t, pr.roundAt+int64(s.policy.Preemption.Interval))
	}
	return max(t, pr.resumeAt)
}

func (p *partition) contested() bool {
	return p.root.PendingContainers > 0 && (p.s.mayKill() || len(p.reservations) > 0)
}

func (pr *preemptor) withdrawAll() {
	for len(pr.claims.heap) > 0 {
		pr.claims.heap[0].item.withdraw()
	}
	pr.todo = nil
}

// preempt does the preemption that is due, and reports whether there was any.
func (s *Scheduler) preempt() bool {
	pr := &s.preemptor
	if pr.next(s) > s.now {
		return false
	}
	s.refreshAll()
	work := 0
	for work < preemptionWork && pr.claims.next() <= s.now {
		work += 8 * pr.claims.heap[0].item.enforce()
	}
	if len(pr.todo) == 0 && pr.stirred && s.now >= pr.roundAt+int64(s.policy.Preemption.Interval) {
		pr.beginRound(s)
	}
	for work < preemptionWork && len(pr.todo) > 0 {
		done, finished := pr.pursue(pr.todo[0], preemptionWork-work)
		if work += done; finished {
			pr.todo = pr.todo[1:]
		}
	}
	if work >= preemptionWork {
		pr.resumeAt = s.now + int64(preemptionRest)
	}
	return true
}

// beginRound lists the leaves that are below their guarantees, neediest first,
// and then those whose applications may take from each other.
func (pr *preemptor) beginRound(s *Scheduler) {
	pr.stirred, pr.roundAt = false, s.now
	pr.taken, pr.hopeless = map[*partition]vector{}, map[hope]bool{}
	for _, p := range s.partitions {
		if !p.contested() {
			continue
		}
		var needy, crowded []*errand
		surplus := false
		for _, sh := range p.shares {
			if !sh.queue.Leaf {
				continue
			}
			promise := sh.promise()
			surplus = surplus || !p.exclusive || p.calc.short(&sh.used, &promise) != 0
			if sh.PendingContainers > 0 && sh.Allocated[resource.Memory] < promise[resource.Memory] {
				needy = append(needy, &errand{leaf: sh})
			}
			if sh.PendingContainers > 0 && sh.crowded() {
				crowded = append(crowded, &errand{leaf: sh, within: true})
			}
		}
		slices.SortFunc(needy, compareErrands)
		slices.SortFunc(crowded, compareErrands)
		if surplus {
			pr.todo = append(pr.todo, needy...)
		}
		pr.todo = append(pr.todo, crowded...)
	}
}

func (sh *share) crowded() bool {
	s := sh.partition.s
	return s.mayKill() && !sh.queue.IntraQueuePreemptionDisabled.Value && sh.queue.active > 1 &&
		sh.partition.calc.divide(&sh.used, &sh.basis).percent() >= 100*s.policy.Preemption.IntraQueue.MinThreshold
}

func compareErrands(a, b *errand) int {
	x, y := a.leaf, b.leaf
	calc := &x.partition.calc
	return cmp.Or(calc.divide(&x.Allocated, &x.basis).compare(calc.divide(&y.Allocated, &y.basis)), cmp.Compare(x.queue.Path, y.queue.Path))
}

// begin lists the leaf's asks in the order in which they are served, and sets
// how much it may claim in this round.
func (e *errand) begin() {
	sh := e.leaf
	for _, a := range sh.queue.residents {
		for _, open := range a.open {
			if k := open.item; a.active && k.partition == sh.partition && k.grows == nil {
				e.asks = append(e.asks, k)
			}
		}
	}
	slices.SortFunc(e.asks, func(a, b *ask) int { return cmp.Or(compareApps(a.app, b.app), a.rank.compare(&b.rank)) })
	calc, settings := &sh.partition.calc, &sh.partition.s.policy.Preemption
	if e.within {
		e.quota, e.used = calc.scaled(&sh.basis, settings.IntraQueue.MaxLimit, ceil), sh.nodesInUse()
	} else {
		owed := sh.promise().Min(sh.Allocated.Add(sh.Pending)).Beyond(sh.Allocated.Add(sh.outlook.standing))
		e.quota = calc.scaled(&owed, settings.NaturalTermination, ceil)
	}
	e.begun = true
}

func (sh *share) nodesInUse() (nodes []*Node) {
	seen := map[*Node]bool{}
	for _, a := range sh.queue.residents {
		for c := a.newest; c != nil; c = c.older {
			if c.holding.share == sh && !seen[c.Node] {
				seen[c.Node], nodes = true, append(nodes, c.Node)
			}
		}
	}
	return nodes
}

// pursue carries an errand on, for about so much work. A limit on a round lets
// through the claim that passes it, or a large container could never be taken.
func (pr *preemptor) pursue(e *errand, budget int) (work int, finished bool) {
	p := e.leaf.partition
	if !e.begun {
		e.begin()
		work = 1 + 4*len(e.asks) + one(e.within)*e.leaf.AllocatedContainers
	}
	perRound := p.calc.scaled(&p.total, p.s.policy.Preemption.PerRound, ceil)
	for work < budget {
		taken := pr.taken[p]
		if len(e.asks) == 0 || p.s.mayKill() && (p.calc.compare(&taken, &perRound) >= 0 || p.calc.compare(&e.claimed, &e.quota) >= 0) {
			return work, true
		}
		done, more := pr.claimFor(e, e.asks[0], budget-work)
		if work += 1 + done; !more {
			e.asks, e.tried, e.masters = e.asks[1:], 0, false
		}
	}
	return work, false
}

// claimFor looks for one claim for k, and reports whether to look for another.
func (pr *preemptor) claimFor(e *errand, k *ask, budget int) (work int, more bool) {
	if k.count <= len(k.claims) || len(k.entries) == 0 || k.holding.share != e.leaf || k.entries[0].shape().tooLarge {
		return 0, false
	}
	key := hope{size: k.size, parent: e.leaf.parent}
	if e.within {
		key.member, key.priority = k.holding.member, k.app.Priority
		work = len(e.leaf.members) + len(e.leaf.queue.residents)
	}
	if pr.hopeless[key] && len(k.claims) >= len(k.reservations) {
		return 0, false
	}
	t := newTrial(k, e.within)
	if t.masters = e.masters; !t.entitled() {
		return work, false
	}
	elsewhere, done := t.survey()
	best := t.optionOnReserved(elsewhere)
	if work += done; best.node == nil && !pr.hopeless[key] {
		best, done = pr.search(e, t, elsewhere, budget)
		work += done
	}
	switch {
	case best.node != nil:
		pr.act(e, k, best)
		e.tried = 0
	case e.tried < len(e.nodes()) && !pr.hopeless[key]:
	case !e.masters && !e.within && k.app.s.mayKill():
		e.tried, e.masters = 0, true
	default:
		pr.hopeless[key] = pr.hopeless[key] || k.widest() == offRack && k.app.blacklist == nil
		return work, false
	}
	return work, true
}

// nodes are those to search: within a leaf, only where it runs something.
func (e *errand) nodes() []*Node {
	if e.within {
		return e.used
	}
	return e.leaf.partition.nodes
}

func (pr *preemptor) act(e *errand, k *ask, o option) {
	pr.stirred = true
	if len(o.victims) == 0 && !newTrial(k, e.within).followsOthers(o.node) {
		k.seize(o.node)
		return
	}
	e.claimed.Grow(&k.size)
	for _, c := range o.victims {
		pr.taken[k.partition] = pr.taken[k.partition].Add(c.Size)
	}
	k.app.s.stake(k, o.node, o.victims, e.within)
}
