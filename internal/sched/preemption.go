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
	// dirty is set if anything has changed since the last round began.
	dirty   bool
	roundAt instant

	// What follows is the round in progress.
	tasks     []*preemptTask
	resumeAt  instant
	taken     map[*partition]vector
	noVictims map[victimSearchKey]bool
	cursor    int
}

// preemptTask is one leaf's turn in a round.
type preemptTask struct {
	leaf   *queuePartition
	within bool
	asks   []*ask
	// used holds the nodes that the leaf uses, if the task is within it.
	used  []*Node
	begun bool
	// The task ends once what it has claimed reaches its quota for the round.
	claimed, quota vector

	// tried counts the nodes that were searched in vain for the first ask.
	tried int
	// masters is set for a second pass over the nodes, which may take masters.
	masters bool
}

// victimSearchKey is all that a search for victims depends on, if the ask takes
// any node. A search that fails is not repeated for that key in the same round.
type victimSearchKey struct {
	size     vector
	parent   *queuePartition
	user     *userPartition
	priority int32
}

func (s *Scheduler) mayKill() bool {
	return s.policy.Preemption.Enabled.Value && !s.policy.Preemption.ObserveOnly.Value
}

func (pr *preemptor) next(s *Scheduler) instant {
	t := pr.claims.next()
	switch {
	case len(pr.tasks) > 0:
		t = s.now
	case pr.dirty && slices.ContainsFunc(s.partitions, (*partition).contested):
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
	pr.tasks = nil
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
	if len(pr.tasks) == 0 && pr.dirty && s.now >= pr.roundAt+int64(s.policy.Preemption.Interval) {
		pr.beginRound(s)
	}
	for work < preemptionWork && len(pr.tasks) > 0 {
		done, finished := pr.runTask(pr.tasks[0], preemptionWork-work)
		work += done
		if finished {
			pr.tasks = pr.tasks[1:]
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
	pr.dirty, pr.roundAt = false, s.now
	pr.taken, pr.noVictims = map[*partition]vector{}, map[victimSearchKey]bool{}
	for _, p := range s.partitions {
		if !p.contested() {
			continue
		}
		var needy, crowded []*preemptTask
		surplus := false
		for _, qp := range p.queues {
			if !qp.queue.Leaf {
				continue
			}
			promise := qp.protected()
			surplus = surplus || !p.exclusive || p.calc.Short(&qp.used, &promise) != 0
			if qp.PendingContainers > 0 && qp.Allocated[resource.Memory] < promise[resource.Memory] {
				needy = append(needy, &preemptTask{leaf: qp})
			}
			if qp.PendingContainers > 0 && qp.mayPreemptWithin() {
				crowded = append(crowded, &preemptTask{leaf: qp, within: true})
			}
		}
		slices.SortFunc(needy, compareTasks)
		slices.SortFunc(crowded, compareTasks)
		if surplus {
			pr.tasks = append(pr.tasks, needy...)
		}
		pr.tasks = append(pr.tasks, crowded...)
	}
}

func (qp *queuePartition) mayPreemptWithin() bool {
	s := qp.partition.s
	return s.mayKill() && !qp.queue.IntraQueuePreemptionDisabled.Value && qp.queue.active > 1 &&
		qp.partition.calc.Divide(&qp.used, &qp.basis).Percent() >= 100*s.policy.Preemption.IntraQueue.MinThreshold
}

func compareTasks(a, b *preemptTask) int {
	x, y := a.leaf, b.leaf
	calc := &x.partition.calc
	return cmp.Or(calc.Divide(&x.Allocated, &x.basis).Compare(calc.Divide(&y.Allocated, &y.basis)), cmp.Compare(x.queue.Path, y.queue.Path))
}

// begin lists the leaf's asks in the order in which they are served, and sets
// how much it may claim in this round.
func (task *preemptTask) begin() {
	qp := task.leaf
	for _, a := range qp.queue.leafApps {
		for _, open := range a.open {
			if k := open.item; a.active && k.partition == qp.partition && k.grows == nil {
				task.asks = append(task.asks, k)
			}
		}
	}
	slices.SortFunc(task.asks, func(a, b *ask) int { return cmp.Or(compareApps(a.app, b.app), a.rank.compare(&b.rank)) })
	calc, settings := &qp.partition.calc, &qp.partition.s.policy.Preemption
	if task.within {
		task.quota, task.used = calc.Scaled(&qp.basis, settings.IntraQueue.MaxLimit, resource.Ceil), qp.nodesInUse()
	} else {
		owed := qp.protected().Min(qp.Allocated.Add(qp.Pending)).Beyond(qp.Allocated.Add(qp.outlook.claimed))
		task.quota = calc.Scaled(&owed, settings.NaturalTermination, resource.Ceil)
	}
	task.begun = true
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
		task.begin()
		work = 1 + 4*len(task.asks) + one(task.within)*task.leaf.AllocatedContainers
	}
	perRound := p.calc.Scaled(&p.total, p.s.policy.Preemption.PerRound, resource.Ceil)
	for work < budget {
		taken := pr.taken[p]
		if len(task.asks) == 0 || p.s.mayKill() && (p.calc.Compare(&taken, &perRound) >= 0 || p.calc.Compare(&task.claimed, &task.quota) >= 0) {
			return work, true
		}
		done, more := pr.claimFor(task, task.asks[0], budget-work)
		work += 1 + done
		if !more {
			task.asks, task.tried, task.masters = task.asks[1:], 0, false
		}
	}
	return work, false
}

// claimFor looks for one claim for k, and reports whether to look for another.
func (pr *preemptor) claimFor(task *preemptTask, k *ask, budget int) (work int, more bool) {
	if k.count <= len(k.claims) || len(k.entries) == 0 || k.appPart.leaf != task.leaf || k.entries[0].shape().tooLarge {
		return 0, false
	}
	key := victimSearchKey{size: k.size, parent: task.leaf.parent}
	if task.within {
		key.user, key.priority = k.appPart.userPart, k.app.Priority
		work = len(task.leaf.users) + len(task.leaf.queue.leafApps)
	}
	if pr.noVictims[key] && len(k.claims) >= len(k.reservations) {
		return 0, false
	}
	vs := newVictimSearch(k, task.within)
	vs.masters = task.masters
	if !vs.entitled() {
		return work, false
	}
	elsewhere, done := vs.victimsForLimits()
	best := vs.optionOnReserved(elsewhere)
	work += done
	if best.node == nil && !pr.noVictims[key] {
		best, done = pr.search(task, vs, elsewhere, budget)
		work += done
	}
	switch {
	case best.node != nil:
		pr.act(task, k, best)
		task.tried = 0
	case task.tried < len(task.nodes()) && !pr.noVictims[key]:
	case !task.masters && !task.within && k.app.s.mayKill():
		task.tried, task.masters = 0, true
	default:
		pr.noVictims[key] = pr.noVictims[key] || k.widestFilter().admitsAll()
		return work, false
	}
	return work, true
}

// nodes are those to search: within a leaf, only where it runs something.
func (task *preemptTask) nodes() []*Node {
	if task.within {
		return task.used
	}
	return task.leaf.partition.nodes
}

func (pr *preemptor) act(task *preemptTask, k *ask, o option) {
	pr.dirty = true
	if len(o.victims) == 0 && !newVictimSearch(k, task.within).followsOthers(o.node) {
		k.grantAhead(o.node)
		return
	}
	task.claimed.Grow(&k.size)
	for _, c := range o.victims {
		pr.taken[k.partition] = pr.taken[k.partition].Add(c.Size)
	}
	k.app.s.makeClaim(k, o.node, o.victims, task.within)
}
