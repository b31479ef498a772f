package sched

import (
	"math"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// leafUsers is what preemption within a leaf knows of it, from one look at the start of its task.
type leafUsers struct {
	leaf *queuePartition
	// evenShare is the limit of a user of weight 1 if all the leaf's users were active.
	evenShare vector
	// above are the users who hold more than their share.
	above []*userPartition
	// lowest is the lowest priority that holds anything, for each user and under nil for all.
	lowest map[*userPartition]int32

	byPriority, priorityFirst bool
}

// surveyShares leaves out what only the quick tests need.
func (qp *queuePartition) surveyShares() *leafUsers {
	lu := &leafUsers{leaf: qp, evenShare: qp.evenShare(), byPriority: qp.queue.Ordering.Value != policy.Fair, lowest: map[*userPartition]int32{}}
	lu.priorityFirst = lu.byPriority && qp.partition.s.policy.Preemption.IntraQueue.PriorityFirst
	return lu
}

func (qp *queuePartition) surveyUsers() *leafUsers {
	lu := qp.surveyShares()
	for _, up := range qp.users {
		if share := lu.shareOf(up); qp.partition.calc.Compare(&up.used, &share) > 0 {
			lu.above = append(lu.above, up)
		}
	}
	for _, a := range qp.queue.leafApps {
		for _, ap := range a.partitions {
			if ap.leaf == qp && ap.Allocated != ap.masters {
				lu.lowest[nil], lu.lowest[ap.userPart] = min(lu.lowestOf(nil), a.Priority), min(lu.lowestOf(ap.userPart), a.Priority)
			}
		}
	}
	return lu
}

func (lu *leafUsers) lowestOf(up *userPartition) int32 {
	if priority, holds := lu.lowest[up]; holds {
		return priority
	}
	return math.MaxInt32
}

func (qp *queuePartition) evenShare() vector {
	var weights int64
	for _, up := range qp.users {
		if !up.used.IsZero() || up.waiting[own].asks > 0 {
			weights += up.user.weight
		}
	}
	calc, current, most := &qp.partition.calc, qp.current().Min(qp.maximum), qp.userCap(own)
	terms := userTerms{
		even:  calc.Scaled(&current, unitWeight/float64(max(weights, 1)), resource.Ceil),
		least: calc.Scaled(&current, qp.limits.MinUserLimitPercent.Value/100, resource.Ceil),
	}
	return terms.base(calc, &most)
}

func (lu *leafUsers) shareOf(up *userPartition) vector {
	return weighted(&lu.leaf.partition.calc, &lu.evenShare, up.user.weight)
}

// mayGain is a quick test, never wrong when it says no, of whether k may take anything.
func (lu *leafUsers) mayGain(k *ask) bool {
	up := k.appPart.userPart
	if lu.byPriority && k.app.Priority > lu.lowestOf(up) || lu.takesByPriorityFirst(k) {
		return true
	}
	gained, share := up.used.Sub(up.reserved).Add(up.outlook.claimed).Add(k.size), lu.shareOf(up)
	return len(lu.above) > 0 && lu.leaf.partition.calc.Compare(&gained, &share) <= 0
}

func (lu *leafUsers) takesByPriorityFirst(k *ask) bool {
	return lu.priorityFirst && k.app.Priority > lu.lowestOf(nil)
}

// largestUser returns the user, other than the ask's, who is furthest above their share, or nil.
func (vs *victimSearch) largestUser() (largest *userPartition) {
	var most resource.Fraction
	for _, up := range vs.users.above {
		held, share := vs.heldByUser(up), vs.users.shareOf(up)
		if usage := vs.calc.Divide(&held, &share); up != vs.ask.appPart.userPart && (largest == nil || usage.Compare(most) > 0) {
			largest, most = up, usage
		}
	}
	return largest
}

func (vs *victimSearch) mayTakeWithin(c *Container) bool {
	lu, a, mine, theirs := vs.users, vs.ask.app, vs.ask.appPart.userPart, c.appPart.userPart
	switch {
	case vs.donor != nil && theirs != vs.donor:
		return false
	case lu.byPriority && a.Priority > c.App.Priority && (mine == theirs || lu.priorityFirst):
		return true
	case mine == theirs, lu.priorityFirst && a.Priority < c.App.Priority:
		return false
	}
	gained, myShare := vs.heldByUser(mine).Add(vs.ask.size), lu.shareOf(mine)
	left, theirShare := vs.heldByUser(theirs).Sub(c.Size), lu.shareOf(theirs)
	return vs.calc.Compare(&gained, &myShare) <= 0 && vs.calc.Compare(&left, &theirShare) >= 0
}
