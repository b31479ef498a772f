package sched

import (
	"fmt"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// The sentences for the waits that a key of the policy causes.

func (x *story) amLimit() string {
	sh := x.share
	limit := sh.amLimit()
	r := x.calc.exceeds(&sh.amUsed, &x.Size, &limit).first()
	x.Used, x.Limit = sh.amUsed, x.calc.shown(limit)
	x.hold(crowd{share: sh, masters: true, r: r})
	percent := sh.limits.MaxAMPercent
	advice := x.raise(percent.Source, percent.Value)
	if base := sh.amBase(); base[r] == 0 {
		advice = fmt.Sprintf("To allow more, give it a guarantee with %s.", x.useKey(sh.limits.Capacity.Source, sh.limits.Capacity.Value.Text))
	}
	return fmt.Sprintf("masters in %s hold %s against a limit of %s, and %s. It starts when enough masters end. %s",
		x.where(), x.amount(x.Used, r), x.amount(limit, r), x.masterOver(r, &limit), advice)
}

func (x *story) useKey(source policy.Source, value any) string {
	x.raise(source, value)
	return source.ShortKey()
}

func (x *story) masterOver(r int, limit *vector) string {
	return fmt.Sprintf("this one (%s) would be %s over", x.amount(x.Size, r), x.amount(x.Used.Add(x.Size).Sub(*limit), r))
}

func (x *story) userAMLimit() string {
	sh, u := x.share, x.app.user
	queueLimit := sh.amLimit()
	limit := sh.userAMLimit(&queueLimit, u.weight, sh.contenders)
	x.Used, x.Limit = u.in(x.p).amUsed, x.calc.shown(limit)
	r := x.calc.exceeds(&x.Used, &x.Size, &limit).first()
	x.hold(crowd{share: sh, user: u, masters: true, r: r})
	advice := x.raise(sh.limits.MaxAMPercent.Source, sh.limits.MaxAMPercent.Value)
	if sh.guaranteed[r] == 0 {
		advice = fmt.Sprintf("To allow more, give the queue a guarantee with %s.", x.useKey(sh.limits.Capacity.Source, sh.limits.Capacity.Value.Text))
	} else if factor := sh.limits.UserLimitFactor; factor.Value != policy.NoUserLimitFactor {
		advice = fmt.Sprintf("%s, or %s (now %v).", advice[:len(advice)-1], x.userKey(factor.Source, "user-limit-factor").ShortKey(), factor.Value)
	}
	return fmt.Sprintf("the masters of user %s in %s hold %s against a limit of %s, and %s. It starts when enough of them end. %s",
		u.name, x.where(), x.amount(x.Used, r), x.amount(limit, r), x.masterOver(r, &limit), advice)
}

// userKey is the key to change for a user limit: the one that was written, or
// else that of this partition, which leaves the others alone.
func (x *story) userKey(source policy.Source, name string) policy.Source {
	if source.IsDefault() && x.Partition != "" && x.share.queue.Auto == policy.NoCreation {
		source.Key = x.share.queue.Key(x.Partition, name)
	}
	return source
}

func (x *story) queueMaximum() string {
	sh := x.share
	r := sh.exceeds(&x.Size).firstOrMemory()
	x.Used, x.Limit = sh.used, sh.maximum
	x.hold(crowd{share: sh, r: r})
	advice := x.raiseMaximum(r)
	if x.Size[r] > sh.maximum[r] {
		return fmt.Sprintf("%s is larger than the maximum of %s, which is %s. %s", x.subject(), x.where(), x.amount(sh.maximum, r), advice)
	}
	return fmt.Sprintf("%s holds %s against a maximum of %s, and %s would pass it.%s %s%s",
		x.where(), x.amount(sh.used, r), x.amount(sh.maximum, r), x.subject(), x.mostHeld(r), advice, x.preemption())
}

// raiseMaximum names the key that holds the share to its maximum of type r.
func (x *story) raiseMaximum(r int) string {
	q := x.app.s.policy.Queue(x.share.queue.Path)
	source := q.MaximumSource(x.Partition, r, x.p.capacities)
	for at := q; at != nil; at = at.Parent {
		switch limits := at.In(x.Partition); {
		case !limits.Configured:
			x.Source = source
			return fmt.Sprintf("To give it a part of the partition, set %s.", source.ShortKey())
		case limits.Maximum.Source == source && x.share.maximum[r] < x.p.total[r]:
			return x.raise(source, limits.Maximum.Value.Text)
		}
	}
	return "To allow more, add nodes."
}

func (x *story) behind() string {
	sh := x.share
	first := sh.lines[own].holder
	r := sh.exceeds(&first.size).first()
	x.Used, x.Limit = sh.used, sh.maximum
	x.hold(crowd{share: sh, r: r})
	return fmt.Sprintf("%s holds %s against a maximum of %s, and keeps the rest for %s, which comes first and needs %s. %s",
		x.where(), x.amount(sh.used, r), x.amount(sh.maximum, r), first.app.ID, x.amount(first.size, r), x.raiseMaximum(r))
}

func (x *story) userLimit() string {
	sh, m := x.share, x.ask.holding.member
	limit := m.seat(own).limit()
	r := x.overIn(&m.used, &limit)
	x.Used, x.Limit = m.used, x.calc.shown(limit)
	x.hold(crowd{share: sh, user: m.user, r: r})
	free := sh.reachable().Beyond(sh.used)
	verb := "are"
	if free[r] == 1 && r != resource.Memory {
		verb = "is"
	}
	return fmt.Sprintf("user %s holds %s against a limit of %s in %s, though %s %s free there. %s",
		m.user.name, x.amount(m.used, r), x.amount(limit, r), x.where(), x.amount(free, r), verb, x.raiseUserLimit(r))
}

// overIn returns the type that puts used above limit: of those in which it is
// above, the one of which it holds the largest share.
func (x *story) overIn(used, limit *vector) int {
	if types := x.calc.short(used, limit) & x.calc.present; types != 0 {
		return x.calc.largest(used, types)
	}
	return resource.Memory
}

// raiseUserLimit names the key behind whichever term of the user limit binds.
func (x *story) raiseUserLimit(r int) string {
	sh, m := x.share, x.ask.holding.member
	l, limits := m.seat(own).line, sh.limits
	terms := sh.userTerms(&l.activeUsed, l.activeWeight)
	switch {
	case m.user.weight < unitWeight:
		weight := sh.queue.UserWeights[m.user.name]
		return x.raise(weight.Source, weight.Value)
	case x.calc.compare(x.calc.max(&terms.even, &terms.least), &l.userCap) < 0:
		percent := limits.MinUserLimitPercent
		return "Other users are asking too, and the limit grows as they catch up or finish. " +
			x.raise(x.userKey(percent.Source, "minimum-user-limit-percent"), percent.Value)
	case limits.UserLimitFactor.Value == policy.NoUserLimitFactor || !sh.hasGuarantee():
		return x.raiseMaximum(r)
	}
	return x.raise(x.userKey(limits.UserLimitFactor.Source, "user-limit-factor"), limits.UserLimitFactor.Value)
}
