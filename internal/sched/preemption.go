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
	noVictims map[victimSearchKey]bool
	cursor    int
}

// partitionRound is what the tasks of one round share in a partition.
type partitionRound struct {
	// beyond are the leaves that use more than their guarantee, or have borrowed.
	beyond []*queuePartition
	// heldBack are the nodes that such leaves have reserved or hold, and
	// rooms what they have unallocated, without any that another covers.
	heldBack []*Node
	rooms    []vector
	taken    vector
}

// victimSearchKey is all that a search for victims depends on, if the ask takes
// any node. A search that fails is not repeated for that key in the same round.
type victimSearchKey struct {
	size  vector
	cause cause
	owed  owed
	// queue is the leaf, or for a guarantee its parent.
	queue    *queuePartition
	user     *userPartition
	priority int32
}

func (s *Scheduler) mayKill() bool {
	return s.policy.Preemption.Enabled.Value && !s.policy.Preemption.ObserveOnly.Value
}

func (pr *preemptor) next(s *Scheduler) instant {
	t := min(pr.claims.next(), pr.nextRound(s))
	if len(pr.tasks) > 0 {
		t = s.now
	}
	return max(t, pr.resumeAt)
}

func (pr *preemptor) nextRound(s *Scheduler) instant {
	t := never
	for _, p := range s.partitions {
		if pr.dirty && p.contested() {
			t = min(t, pr.roundAt+int64(s.policy.Preemption.Interval))
		}
	}
	return t
}

func (p *partition) contested() bool {
	return p.root.PendingContainers > 0 && (p.s.mayKill() || p.root.ReservedContainers > 0)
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
	if (len(pr.tasks) == 0 || !pr.tasks[0].cause.urgent()) && pr.nextRound(s) <= s.now {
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

// beginRound lists the tasks by cause, and then the neediest leaf first. Tasks
// that are not urgent never delay a round: those still left go on after the new urgent ones.
func (pr *preemptor) beginRound(s *Scheduler) {
	pr.dirty, pr.roundAt, pr.noVictims = false, s.now, map[victimSearchKey]bool{}
	var tasks []*preemptTask
	for _, p := range s.partitions {
		if !p.contested() {
			continue
		}
		round, first := p.newRound(), len(tasks)
		for _, qp := range p.queues {
			for c := forGuarantee; c <= withinLeaf && qp.queue.Leaf && qp.PendingContainers > 0; c++ {
				if (c.urgent() || len(pr.tasks) == 0) && round.hasCause(qp, c) {
					tasks = append(tasks, &preemptTask{leaf: qp, cause: c, round: round, usage: qp.usage(&qp.Allocated)})
				}
			}
		}
		slices.SortFunc(tasks[first:], func(a, b *preemptTask) int {
			return cmp.Or(a.usage.Compare(b.usage), cmp.Compare(a.leaf.queue.Path, b.leaf.queue.Path))
		})
	}
	slices.SortStableFunc(tasks, func(a, b *preemptTask) int { return cmp.Compare(a.cause, b.cause) })
	pr.tasks = append(tasks, pr.tasks...)
}

func (p *partition) newRound() *partitionRound {
	round := &partitionRound{}
	for _, qp := range p.queues {
		if qp.queue.Leaf && (qp.borrowed > 0 || qp.beyondIn(resource.AllTypes)) {
			round.beyond = append(round.beyond, qp)
		}
	}
	for _, r := range p.reservations {
		if r.ask.appPart.leaf.beyondIn(r.shape.types) {
			round.heldBack = append(round.heldBack, r.node)
		}
	}
	if g := p.holder; g != nil && g.givesWay(p.root) {
		for _, h := range g.held {
			round.heldBack = append(round.heldBack, h.node)
		}
	}
	for _, n := range round.heldBack {
		if room := n.unallocated().Max(vector{}); !round.hasRoomFor(&room) {
			round.rooms = append(slices.DeleteFunc(round.rooms, func(less vector) bool { return less.Fits(room) }), room)
		}
	}
	return round
}

func (round *partitionRound) hasRoomFor(size *vector) bool {
	return slices.ContainsFunc(round.rooms, func(room vector) bool { return round.heldBack[0].partition.calc.Fits(size, &room) })
}

// hasCause is a quick test of whether a leaf with pending asks may preempt for a cause.
func (round *partitionRound) hasCause(qp *queuePartition, c cause) bool {
	s, calc := qp.partition.s, &qp.partition.calc
	settings, protected := &s.policy.Preemption, qp.protected()
	switch {
	case c == forGuarantee:
		return qp.wantsGuarantee() && len(round.beyond) > 0 && (s.mayKill() || len(round.heldBack) > 0)
	case !s.mayKill():
		return false
	case c == forPriority:
		return settings.ByPriority.Enabled.Value && qp.ReservedContainers > 0 && calc.Compare(&qp.Allocated, &protected) < 0
	case c == forLent:
		return qp.borrowed > 0
	case c == forBalance:
		return settings.Balance.Enabled.Value && len(round.beyond) > 0
	}
	return !qp.queue.IntraQueuePreemptionDisabled.Value && qp.queue.active > 1 && qp.usage(&qp.used).Percent() >= 100*settings.IntraQueue.MinThreshold
}
