package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
)

// userCap is the most that the limit of a user of weight 1 can be.
func (sh *share) userCap(kind int) vector {
	calc := &sh.partition.calc
	factor := sh.limits.UserLimitFactor.Value
	switch {
	case kind == lent:
		return calc.total
	case factor == policy.NoUserLimitFactor || !sh.hasGuarantee():
		most := sh.maximum
		calc.down(&most)
		return most
	}
	return calc.scaled(&sh.basis, factor, floor)
}

// userTerms are the two terms of the user limit that vary with use.
type userTerms struct {
	// even divides what the active users hold, and least is minimum-user-limit-percent.
	even, least vector
}

// userTerms works them out for active users who hold activeUsed and weigh activeWeight.
func (sh *share) userTerms(activeUsed *vector, activeWeight int64) (t userTerms) {
	calc := &sh.partition.calc
	current := sh.current()
	t.least = calc.scaled(&current, sh.limits.MinUserLimitPercent.Value/100, ceil)
	if activeWeight > 0 {
		for r := range calc.dims {
			t.even[r] = ceil(float64(activeUsed[r]+calc.step[r]) * unitWeight / float64(activeWeight))
		}
	}
	return t
}

// current is the capacity that the leaf's users divide: its guarantee, or once
// they have consumed that, what they consume and one more minimum allocation.
func (sh *share) current() vector {
	calc := &sh.partition.calc
	var ratio float64
	for types := calc.present; types != 0; types &= types - 1 {
		r := types.first()
		ratio += float64(sh.dominantSum[r]) / float64(calc.total[r])
	}
	consumed := calc.portion(&calc.total, ratio)
	if calc.compare(&consumed, &sh.basis) < 0 {
		return sh.basis
	}
	consumed.Grow(&calc.step)
	return consumed
}

// base is the limit of a user of weight 1.
func (t *userTerms) base(calc *calculator, most *vector) vector {
	base := *calc.min(calc.max(&t.even, &t.least), most)
	calc.up(&base)
	return base
}

// weighted is the limit of a user of some weight.
func (c *calculator) weighted(base *vector, weight int64) vector {
	limit := c.scaled(base, float64(weight)/unitWeight, floor)
	c.down(&limit)
	return limit
}

// userBase returns the limit of a user of weight 1. It is worked out when it is
// asked for, and kept until the line is next woken.
func (l *line) userBase() *vector {
	if !l.baseKnown {
		terms := l.share.userTerms(&l.activeUsed, l.activeWeight)
		l.base, l.baseKnown = terms.base(&l.pool.calc, &l.userCap), true
	}
	return &l.base
}

func (st *seat) limit() vector {
	return st.line.pool.calc.weighted(st.line.userBase(), st.member.user.weight)
}

// within reports whether the user may have another container. As in Hadoop the
// test comes before the container, so a user can pass their limit by one.
func (st *seat) within() bool {
	l, m := st.line, st.member
	calc := &l.pool.calc
	if m.user.weight != unitWeight {
		limit := st.limit()
		return calc.compare(&m.used, &limit) <= 0
	}
	return calc.fits(&m.used, &l.safe) || calc.compare(&m.used, l.userBase()) <= 0
}

// safeUse is an amount that is under the limit of a user of weight 1 whatever
// the others hold, which spares most decisions the formula.
func (l *line) safeUse() (safe vector) {
	calc := &l.pool.calc
	percent := min(
		calc.dominant(&l.share.basis).percent()*l.share.limits.MinUserLimitPercent.Value/100,
		calc.dominant(&l.userCap).percent())
	for r := range calc.dims {
		safe[r] = max(floor(float64(calc.total[r])*percent/100)-1, 0)
	}
	return safe
}

// block takes a user who is over their limit out of the line.
func (l *line) block(st *seat) {
	st.blocked = true
	l.enlist(st)
	for _, ln := range st.lanes {
		ln.sync()
	}
}

// unblock brings back the users who are within their limits again. Those of
// weight 1 share one limit, so only the one who holds least needs testing.
func (l *line) unblock() {
	l.toUnblock = false
	for len(l.blocked) > 0 && l.blocked[len(l.blocked)-1].freed() {
		l.restore(l.blocked[len(l.blocked)-1])
	}
	for i := len(l.blockedWeighted) - 1; i >= 0; i-- {
		if st := l.blockedWeighted[i]; st.freed() {
			l.restore(st)
		}
	}
}

// freed is within for a blocked user. They are tested at every event in their
// leaf, so a rough ceiling on the limit spares most of those the formula.
func (st *seat) freed() bool {
	l, calc := st.line, &st.line.pool.calc
	var used, active, consumed, basis, step float64 // as shares of the partition
	for types := calc.present; types != 0; types &= types - 1 {
		r := types.first()
		unit := 1 / float64(calc.total[r])
		used = max(used, float64(st.member.used[r])*unit)
		active = max(active, float64(l.activeUsed[r])*unit)
		consumed += float64(l.share.dominantSum[r]) * unit
		basis = max(basis, float64(l.share.basis[r])*unit)
		step = max(step, float64(max(calc.step[r], 1))*unit)
	}
	rounding := 3 * step // more than the formula's roundings can add to a term
	even := (active + step) * unitWeight / float64(max(l.activeWeight, 1))
	least := max(basis, consumed+rounding) * l.share.limits.MinUserLimitPercent.Value / 100
	ceiling := (max(even, least) + rounding) * float64(st.member.user.weight) / unitWeight
	return used <= ceiling && st.within()
}

func (l *line) restore(st *seat) {
	l.delist(st)
	st.blocked = false
	for _, ln := range st.lanes {
		ln.sync()
	}
}

// enlist and delist keep the lists of blocked users.
func (l *line) enlist(st *seat) {
	if st.member.user.weight != unitWeight {
		l.blockedWeighted = append(l.blockedWeighted, st)
		return
	}
	l.blocked = slices.Insert(l.blocked, l.searchBlocked(st), st)
}

func (l *line) delist(st *seat) {
	if st.member.user.weight != unitWeight {
		l.blockedWeighted = without(l.blockedWeighted, st)
		return
	}
	i := l.searchBlocked(st)
	l.blocked = slices.Delete(l.blocked, i, i+1)
}

func (l *line) searchBlocked(st *seat) int {
	i, _ := slices.BinarySearchFunc(l.blocked, st, func(a, b *seat) int {
		if order := l.pool.calc.compare(&b.member.used, &a.member.used); order != 0 {
			return order
		}
		return cmp.Compare(a.member.user.serial, b.member.user.serial)
	})
	return i
}
