package sched

import (
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// cause is why an ask may take containers from others. Under none of them can
// the victim take back what it lost, so preemption does not cycle.
type cause uint8

const (
	// forGuarantee takes what is beyond another leaf's guarantee, for a leaf below its own.
	forGuarantee cause = iota
	// forPriority takes from queues of lower priority, for a reservation of a leaf below its guarantee.
	forPriority
	// forLent takes borrowed containers, for a leaf that has borrowed itself.
	forLent
	// forBalance evens out what leaves hold beyond their guarantees.
	forBalance
	// withinLeaf takes from a lower priority, or from a user above their share.
	withinLeaf
	// forDeadlock takes the master of one waiting gang for another.
	forDeadlock
)

func (c cause) urgent() bool { return c < forBalance }

// owed says in which types a leaf's guarantee covers an ask.
type owed struct {
	types resource.TypeSet
	// passing are those among them in which the ask is the leaf's first container,
	// and passes the guarantee. It may take only what leaves the victim its own.
	passing resource.TypeSet
}

// protected is the guarantee as preemption reads it: one that has memory has the
// vcores for at least one container, even if they round to none (YARN-11073).
func (qp *queuePartition) protected() vector {
	protected := qp.guaranteed
	if protected[resource.Memory] > 0 {
		protected[resource.VCores] = max(protected[resource.VCores], qp.partition.calc.Step[resource.VCores])
	}
	return protected
}

// beyondIn reports whether the queue uses more than its guarantee of any of some types.
func (qp *queuePartition) beyondIn(types resource.TypeSet) bool {
	protected := qp.protected()
	return qp.partition.calc.Short(&qp.used, &protected)&types != 0
}

// wantsGuarantee reports whether the queue asks for a type of which it has less than its guarantee.
func (qp *queuePartition) wantsGuarantee() bool {
	calc, protected := &qp.partition.calc, qp.protected()
	return calc.Short(&protected, &qp.Allocated)&calc.Short(&qp.Pending, &vector{}) != 0
}

// usage is held as a part of the queue's guarantee.
func (qp *queuePartition) usage(held *vector) resource.Fraction {
	return qp.partition.calc.Divide(held, &qp.basis)
}

// entitled reports whether the leaf may take anything to start size more, and sets what it is owed.
func (vs *victimSearch) entitled(size *vector) bool {
	held := vs.heldBy(vs.leaf)
	switch {
	case vs.cause == withinLeaf:
		return vs.final || vs.users.mayGain(vs.ask)
	case vs.cause == forLent:
		return true
	case vs.calc.Exceeds(&held, size, &vs.leaf.maximum) != 0 || vs.userOver() || vs.overHardLimits(size, nil) != 0:
		return false
	case vs.cause == forBalance:
		return true
	case vs.cause == forPriority:
		protected := vs.leaf.protected()
		return vs.calc.Compare(&held, &protected) < 0 && vs.reservedLongEnough()
	}
	vs.owed = vs.leaf.owedFor(&held, size)
	return vs.owed.types != 0 && (vs.leaf.partition.s.mayKill() || vs.whollyOwed())
}

func (qp *queuePartition) owedFor(held, size *vector) (o owed) {
	calc, protected := &qp.partition.calc, qp.protected()
	past := calc.Exceeds(held, size, &protected)
	o.passing = past & calc.Short(&protected, held) &^ calc.Short(held, &qp.masters)
	o.types = calc.Short(size, &vector{})&^past | o.passing
	return o
}

func (vs *victimSearch) whollyOwed() bool {
	return vs.owed == owed{types: vs.calc.Short(&vs.ask.size, &vector{})}
}

// covers reports whether the leaf is owed what the ask lacks. An ask that lacks
// a scarce type needs only to be owed that: its victims' memory and vcores come with it.
func (vs *victimSearch) covers(lacking resource.TypeSet) bool {
	if scarce := lacking &^ resource.BasicTypes; scarce != 0 {
		lacking = scarce
	}
	return vs.cause != forGuarantee || lacking&^vs.owed.types == 0
}

func (vs *victimSearch) reservedLongEnough() bool {
	k := vs.ask
	s, since := k.app.s, never
	if k.inGang() && k.app.gang.holds() {
		since = k.app.gang.heldAt
	} else if len(k.reservations) > 0 {
		since = k.reservations[0].firstAt
	}
	enough := s.now-since >= int64(s.policy.Preemption.ByPriority.Delay)
	if since != never && !enough {
		s.preemptor.dirty = true // time alone will change that
	}
	return enough
}

// mayOutrank reports whether the ask goes ahead of what leaves beyond their guarantees have reserved.
func (vs *victimSearch) mayOutrank() bool {
	return vs.cause == forGuarantee && (vs.whollyOwed() || vs.leaf.partition.s.mayKill() && (vs.owed.passing != 0 || vs.owed.types&^resource.BasicTypes != 0))
}

func (vs *victimSearch) outranks(r *reservation) bool {
	qp := r.ask.appPart.leaf
	return qp != vs.leaf && vs.mayOutrank() && qp.beyondIn(r.shape.types)
}

func (vs *victimSearch) outranksHold() bool {
	g := vs.leaf.partition.holder
	return g != nil && vs.mayOutrank() && g.givesWay(vs.leaf)
}

// hasDonor is a quick test, never wrong when it says no, of whether any leaf has anything to give.
func (vs *victimSearch) hasDonor(round *partitionRound) bool {
	if vs.cause != forGuarantee && vs.cause != forBalance || len(round.heldBack) > 0 && vs.mayOutrank() {
		return true
	}
	return slices.ContainsFunc(round.beyond, func(qp *queuePartition) bool {
		return qp.borrowed > 0 || !qp.queue.PreemptionDisabled.Value && vs.mayTakeFrom(qp, &vector{}, vs.calc.Short(&vs.ask.size, &vector{}))
	})
}

// mayTake reports whether c may go for the sake of some types.
func (vs *victimSearch) mayTake(c *Container, types resource.TypeSet) bool {
	qp := c.appPart.leaf
	switch {
	case vs.cause == withinLeaf:
		return qp == vs.leaf && !c.Master && vs.mayTakeWithin(c)
	case qp.queue.PreemptionDisabled.Value, c.Master && !vs.mayTakeMaster(qp):
		return false
	case vs.cause == forLent || c.borrowed:
		return c.borrowed
	}
	return vs.mayTakeFrom(qp, &c.Size, types)
}

// mayTakeFrom reports whether another leaf may lose size for the sake of some types.
func (vs *victimSearch) mayTakeFrom(qp *queuePartition, size *vector, types resource.TypeSet) bool {
	if qp == vs.leaf {
		return false
	}
	settings := &qp.partition.s.policy.Preemption
	if vs.cause == forPriority {
		return outranksByPriority(vs.leaf, qp)
	}
	protected, left := qp.protected(), vs.heldBy(qp).Sub(*size)
	if !vs.final {
		ignored := vs.calc.Scaled(&protected, 1+settings.IgnoredOverCapacity, resource.Floor)
		types &= vs.calc.Short(&qp.Allocated, &ignored)
	}
	// keeps are the types in which the victim must be left its guarantee.
	keeps := resource.AllTypes
	if vs.cause == forGuarantee {
		types &= vs.owed.types
		if !settings.ByPriority.Enabled.Value || !outranksByPriority(qp, vs.leaf) {
			keeps = vs.owed.passing
		}
	}
	types &^= keeps & vs.calc.Short(&protected, &left)
	if types != 0 && vs.cause == forBalance && !vs.evensOut(qp, size) {
		return false
	}
	// The victim's whole branch must be beyond its guarantee.
	for ; types != 0 && !vs.leaf.below(qp); qp = qp.parent {
		held, protected := vs.heldBy(qp), qp.protected()
		types &= vs.calc.Short(&held, &protected)
	}
	return types != 0
}

// branches returns the two siblings at or above two different leaves.
func branches(a, b *queuePartition) (*queuePartition, *queuePartition) {
	for !b.below(a.parent) {
		a = a.parent
	}
	for b.parent != a.parent {
		b = b.parent
	}
	return a, b
}

func outranksByPriority(leaf, other *queuePartition) bool {
	a, b := branches(leaf, other)
	return a.parent.queue.Ordering.Value == policy.PriorityUtilization && a.queue.Priority.Value > b.queue.Priority.Value
}

// evensOut reports whether the ask's branch is behind the victim's, and would not be ahead of it afterwards.
func (vs *victimSearch) evensOut(victim *queuePartition, size *vector) bool {
	mine, theirs := branches(vs.leaf, victim)
	held, theyHold := vs.heldBy(mine), vs.heldBy(theirs)
	gained, left := held.Add(vs.ask.size), theyHold.Sub(*size)
	return mine.usage(&held).Compare(theirs.usage(&theyHold)) < 0 && mine.usage(&gained).Compare(theirs.usage(&left)) <= 0
}

// mayTakeMaster leaves a leaf the masters that its guarantee allows.
func (vs *victimSearch) mayTakeMaster(qp *queuePartition) bool {
	left, kept := qp.masters, vs.calc.Scaled(&qp.guaranteed, qp.limits.MaxAMPercent.Value, resource.Floor)
	for _, c := range vs.ends {
		if c.Master && c.appPart.leaf == qp {
			left.Shrink(&c.Size)
		}
	}
	return vs.cause == forGuarantee && vs.widened && vs.calc.Compare(&left, &kept) > 0
}
