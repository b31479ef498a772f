package sched

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// preemption says whether room will be made for the ask and, if it will
// not although other queues hold some, why.
func (x *explanation) preemption() string {
	k, s, size := x.ask, x.app.s, x.ask.size
	claims := k.claims
	if k.inGang() {
		claims, size = k.app.gang.ask.claims, k.app.gang.ask.size
	}
	if len(claims) > 0 {
		wait := time.Duration(max(claims[0].deadline.rank[0]-s.now, 0))
		return fmt.Sprintf(" Containers will be preempted for it in %s.", wait.Round(time.Second))
	}
	vs := newVictimSearch(k, forGuarantee, nil)
	leaf, settings := vs.leaf, &s.policy.Preemption
	held := vs.heldBy(leaf)
	vs.owed = leaf.owedFor(&held, &size)
	wanted := vs.calc.Short(&size, &vector{})
	beyond := slices.DeleteFunc(slices.Clone(s.leavesBeyond(k.partition)), func(qp *queuePartition) bool { return qp == leaf || !qp.beyondIn(wanted) })
	most := k.partition.free.most()
	lacking := cmp.Or(vs.calc.Short(&k.size, &most), wanted)
	owed := vs.covers(lacking) && vs.calc.Exceeds(&held, &size, &leaf.maximum) == 0
	switch {
	case len(beyond) == 0 && owed && s.mayKill() && k.partition.root.AllocatedContainers > leaf.AllocatedContainers:
		return " Nothing is preempted for it, as no other queue is beyond its guarantee."
	case len(beyond) == 0:
		return ""
	case !settings.Enabled.Value && (!owed || vs.userOver()):
		return ""
	case !settings.Enabled.Value:
		return x.toPreempt(settings.Enabled.Source, false, fmt.Sprintf("%s is below its guarantee; to take that back from other queues", leaf.queue.Path))
	case settings.ObserveOnly.Value:
		return x.toPreempt(settings.ObserveOnly.Source, true, "Preemption only observes; to have it act")
	case !owed && settings.Balance.Enabled.Value:
		return fmt.Sprintf(" Its guarantee does not cover it, so it preempts only queues that are further beyond theirs than %s.", leaf.queue.Path)
	case !owed:
		r := cmp.Or(lacking&^vs.owed.types, lacking).First()
		return fmt.Sprintf(" Nothing is preempted for it, as %s would then hold %s against a guarantee of %s.", leaf.queue.Path, x.amount(held.Add(size), r), x.amount(leaf.guaranteed, r))
	case vs.userOver():
		return fmt.Sprintf(" Nothing is preempted for it, as user %s is over their limit.", x.app.User)
	}
	return x.whyNoVictims(vs, beyond, lacking)
}

func (x *explanation) whyNoVictims(vs *victimSearch, beyond []*queuePartition, lacking resource.TypeSet) string {
	gives := func(qp *queuePartition) bool { return qp.borrowed > 0 || vs.mayTakeFrom(qp, &vector{}, lacking) }
	if slices.ContainsFunc(beyond, func(qp *queuePartition) bool { return gives(qp) && !qp.queue.PreemptionDisabled.Value }) {
		if vs.owed.passing != 0 {
			return " It is larger than its queue's guarantee, so it preempts only where that leaves the other queue its own."
		}
		return " Containers are preempted for it only where what other queues hold beyond their guarantees makes enough room."
	}
	if i := slices.IndexFunc(beyond, gives); i >= 0 {
		q := beyond[i].queue
		return x.toPreempt(q.PreemptionDisabled.Source, true, fmt.Sprintf("%s is beyond its guarantee, but protected; to preempt there", q.Path))
	}
	return fmt.Sprintf(" Nothing is preempted for it, as no queue and its parents are beyond their guarantees by more than %smax_ignored_over_capacity (now %v) in what it lacks.",
		policy.PreemptionPrefix, x.app.s.policy.Preemption.IgnoredOverCapacity)
}

// toPreempt advises turning a flag over.
func (x *explanation) toPreempt(source policy.Source, now bool, purpose string) string {
	if x.Source.Key == "" {
		x.Source, x.Value = source, fmt.Sprint(now)
	}
	return fmt.Sprintf(" %s, set %s to %v.", purpose, source.ShortKey(), !now)
}

// leavesBeyond is kept until anything changes, as many explanations need it.
func (s *Scheduler) leavesBeyond(p *partition) []*queuePartition {
	if s.beyond[p] == nil {
		if s.beyond == nil {
			s.beyond = map[*partition]*partitionRound{}
		}
		s.beyond[p] = p.newRound()
	}
	return s.beyond[p].beyond
}
