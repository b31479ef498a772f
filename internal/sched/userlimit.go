package sched

import (
	"cmp"
	"math"
	"slices"

	"heddle/internal/resource"
)

// userCap is the most that the limit of a user of weight 1 can be.
func (qp *queuePartition) userCap(kind capacityKind) vector {
	if !kind.bounded() {
		return qp.partition.calc.Total
	}
	most, _ := qp.limits.UserCap(&qp.partition.calc, &qp.guaranteed, &qp.maximum)
	return most
}

// userTerms are the two terms of the user limit that vary with use.
type userTerms struct {
	// even divides what the active users hold, and least is minimum-user-limit-percent.
	even, least vector
}

// userTerms works them out for active users who hold activeUsed and weigh activeWeight.
func (qp *queuePartition) userTerms(activeUsed *vector, activeWeight int64) (t userTerms) {
	calc := &qp.partition.calc
	current := qp.current()
	t.least = calc.Scaled(&current, qp.limits.MinUserLimitPercent.Value/100, resource.Ceil)
	if activeWeight > 0 {
		t.even = evenShare(calc, activeUsed, activeWeight)
	}
	return t
}

func evenShare(calc *resource.Calculator, activeUsed *vector, activeWeight int64) (even vector) {
	for r := range calc.Dims {
		even[r] = resource.Ceil(float64(activeUsed[r]+calc.Step[r]) * unitWeight / float64(activeWeight))
	}
	return even
}

// current is the capacity that the leaf's users divide: its guarantee, or once
// they have consumed that, what they consume and one more minimum allocation.
func (qp *queuePartition) current() vector {
	calc := &qp.partition.calc
	var ratio float64
	for types := calc.Present; types != 0; types &= types - 1 {
		r := types.First()
		ratio += float64(qp.dominantSum[r]) / float64(calc.Total[r])
	}
	consumed := calc.Portion(&calc.Total, ratio)
	if calc.Compare(&consumed, &qp.basis) < 0 {
		return qp.basis
	}
	consumed.Grow(&calc.Step)
	return consumed
}

// base is the limit of a user of weight 1.
func (t *userTerms) base(calc *resource.Calculator, most *vector) vector {
	base := *calc.Min(calc.Max(&t.even, &t.least), most)
	calc.Up(&base)
	return base
}

// weighted is the limit of a user of some weight.
func weighted(c *resource.Calculator, base *vector, weight int64) vector {
	limit := c.Scaled(base, float64(weight)/unitWeight, resource.Floor)
	c.Down(&limit)
	return limit
}

// userBase returns the limit of a user of weight 1. It is worked out when it is
// asked for, and kept until the wait queue is next woken.
func (wq *waitQueue) userBase() *vector {
	if !wq.baseKnown {
		terms := wq.queuePart.userTerms(&wq.activeUsed, wq.activeWeight)
		wq.base, wq.baseKnown = terms.base(&wq.pool.calc, &wq.userCap), true
	}
	return &wq.base
}

func (wu *waitingUser) limit() vector {
	return weighted(&wu.waitQueue.pool.calc, wu.waitQueue.userBase(), wu.userPart.user.weight)
}

// withinLimit reports whether the user may have another container. As in Hadoop the
// test comes before the container, so a user can pass their limit by one.
func (wu *waitingUser) withinLimit() bool { return wu.withinFormula() || wu.goesOn() }

func (wu *waitingUser) withinFormula() bool {
	wq, up := wu.waitQueue, wu.userPart
	calc := &wq.pool.calc
	if up.user.weight != unitWeight {
		limit := wu.limit()
		return calc.Compare(&up.used, &limit) <= 0
	}
	return calc.Fits(&up.used, &wq.safe) || calc.Compare(&up.used, wq.userBase()) <= 0
}

// cap is the most that the user's limit can be.
func (wu *waitingUser) cap() vector {
	calc, most := &wu.waitQueue.pool.calc, wu.waitQueue.userCap
	calc.Up(&most)
	return weighted(calc, &most, wu.userPart.user.weight)
}

// goesOn reports whether the user has the least dominant share of the active
// ones, and is within the cap. Users of different shapes can all be over the
// formula's limit at once, which would leave the queue idle.
func (wu *waitingUser) goesOn() bool {
	if !wu.hasLeastShare() {
		return false
	}
	most := wu.cap()
	return wu.waitQueue.pool.calc.Compare(&wu.userPart.used, &most) <= 0
}

func (wu *waitingUser) hasLeastShare() bool {
	wq := wu.waitQueue
	if wq.pool.calc.Dims == 1 || wu.asks == 0 {
		return false
	}
	if len(wq.byShare) == 0 {
		for _, up := range wq.queuePart.users {
			if other := &up.waiting[wq.pool.kind]; other.asks > 0 {
				other.rankByShare()
			}
		}
	}
	return wu.share.rank[0] == wq.byShare[0].rank[0]
}

func (wu *waitingUser) rankByShare() {
	up := wu.userPart
	share := wu.waitQueue.pool.calc.Dominant(&up.used)
	weightedShare := float64(share.Num) / (float64(share.Den) * float64(max(up.user.weight, 1)))
	// The bits of a float that is not negative sort as it does.
	wu.waitQueue.byShare.put(&wu.share, &rank{int64(math.Float64bits(weightedShare)), up.user.serial})
}

// safeUse is an amount that is under the limit of a user of weight 1 whatever
// the others hold, which spares most decisions the formula.
func (wq *waitQueue) safeUse() (safe vector) {
	calc := &wq.pool.calc
	percent := min(
		calc.Dominant(&wq.queuePart.basis).Percent()*wq.queuePart.limits.MinUserLimitPercent.Value/100,
		calc.Dominant(&wq.userCap).Percent())
	for r := range calc.Dims {
		safe[r] = max(resource.Floor(float64(calc.Total[r])*percent/100)-1, 0)
	}
	return safe
}

// block takes a user who is over their limit out of the wait queue.
func (wq *waitQueue) block(wu *waitingUser) {
	wu.blocked = true
	wq.listBlocked(wu)
	for _, ub := range wu.buckets {
		ub.sync()
	}
}

// unblock brings back the users who are within their limits again. Those of
// weight 1 share one limit, so only the one who holds least needs testing.
func (wq *waitQueue) unblock() {
	wq.toUnblock = false
	for len(wq.blocked) > 0 && wq.blocked[len(wq.blocked)-1].withinAgain() {
		wq.restore(wq.blocked[len(wq.blocked)-1])
	}
	for i := len(wq.blockedWeighted) - 1; i >= 0; i-- {
		if wu := wq.blockedWeighted[i]; wu.withinAgain() {
			wq.restore(wu)
		}
	}
}

// withinAgain is withinLimit for a blocked user. They are tested at every event in their
// leaf, so a rough ceiling on the limit spares most of those the formula.
func (wu *waitingUser) withinAgain() bool {
	wq, calc := wu.waitQueue, &wu.waitQueue.pool.calc
	var used, active, consumed, basis, step float64 // as shares of the partition
	for types := calc.Present; types != 0; types &= types - 1 {
		r := types.First()
		unit := 1 / float64(calc.Total[r])
		used = max(used, float64(wu.userPart.used[r])*unit)
		active = max(active, float64(wq.activeUsed[r])*unit)
		consumed += float64(wq.queuePart.dominantSum[r]) * unit
		basis = max(basis, float64(wq.queuePart.basis[r])*unit)
		step = max(step, float64(max(calc.Step[r], 1))*unit)
	}
	rounding := 3 * step // more than the formula's roundings can add to a term
	even := (active + step) * unitWeight / float64(max(wq.activeWeight, 1))
	least := max(basis, consumed+rounding) * wq.queuePart.limits.MinUserLimitPercent.Value / 100
	ceiling := (max(even, least) + rounding) * float64(wu.userPart.user.weight) / unitWeight
	return used <= ceiling && wu.withinFormula() || wu.goesOn()
}

func (wq *waitQueue) restore(wu *waitingUser) {
	wq.unlistBlocked(wu)
	wu.blocked = false
	for _, ub := range wu.buckets {
		ub.sync()
	}
}

// listBlocked and unlistBlocked keep the lists of blocked users.
func (wq *waitQueue) listBlocked(wu *waitingUser) {
	if wu.userPart.user.weight != unitWeight {
		wq.blockedWeighted = append(wq.blockedWeighted, wu)
		return
	}
	wq.blocked = slices.Insert(wq.blocked, wq.searchBlocked(wu), wu)
}

func (wq *waitQueue) unlistBlocked(wu *waitingUser) {
	if wu.userPart.user.weight != unitWeight {
		wq.blockedWeighted = without(wq.blockedWeighted, wu)
		return
	}
	i := wq.searchBlocked(wu)
	wq.blocked = slices.Delete(wq.blocked, i, i+1)
}

func (wq *waitQueue) searchBlocked(wu *waitingUser) int {
	i, _ := slices.BinarySearchFunc(wq.blocked, wu, func(a, b *waitingUser) int {
		if order := wq.pool.calc.Compare(&b.userPart.used, &a.userPart.used); order != 0 {
			return order
		}
		return cmp.Compare(a.userPart.user.serial, b.userPart.user.serial)
	})
	return i
}

func (wq *waitQueue) unblockLater() {
	if !wq.toUnblock && len(wq.blocked)+len(wq.blockedWeighted) > 0 {
		wq.toUnblock, wq.pool.toUnblock = true, append(wq.pool.toUnblock, wq)
	}
}
