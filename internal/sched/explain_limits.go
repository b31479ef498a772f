package sched

import (
	"fmt"
	"strings"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// The sentences for the waits that a key of the policy causes.

func (x *explanation) amLimit() string {
	qp := x.queuePart
	limit := qp.amLimit()
	r := x.calc.Exceeds(&qp.amUsed, &x.Size, &limit).First()
	x.Used, x.Limit = qp.amUsed, x.calc.Shown(limit)
	x.listHolders(holderScope{queuePart: qp, masters: true, r: r})
	return fmt.Sprintf("ApplicationMasters in %s hold %s against a limit of %s, and %s. It starts when enough of them end. %s",
		x.where(), x.amount(x.Used, r), x.amount(limit, r), x.masterOver(r, &limit), x.raiseAMLimit(qp.amBase(), r))
}

// raiseAMLimit names the key behind an AM limit that is a part of base.
func (x *explanation) raiseAMLimit(base *vector, r int) string {
	if percent := x.queuePart.limits.MaxAMPercent; percent.Value < 1 && base[r] > 0 {
		return x.raise(percent.Source, percent.Value)
	}
	return x.raiseGuarantee(r)
}

// raiseGuarantee names the nearest queue that could have more of its parent's guarantee.
func (x *explanation) raiseGuarantee(r int) string {
	for qp := x.queuePart; qp.parent != nil; qp = qp.parent {
		capacity := qp.limits.Capacity
		switch {
		case qp.guaranteed[r] >= qp.parent.guaranteed[r]:
		case qp.guaranteed[r] >= qp.maximum[r]:
			x.queuePart = qp
			return x.raiseMaximum(r)
		case qp.queue.Auto != policy.NoCreation && capacity.Value.Kind == policy.Weight: // its siblings' would rise with it
		case qp.guaranteed[r] == 0:
			return fmt.Sprintf("To allow more, give %s a guarantee with %s.", qp.queue.Path, x.useKey(capacity.Source, capacity.Value.Text))
		default:
			return x.raise(capacity.Source, capacity.Value.Text)
		}
	}
	return "To allow more, add nodes."
}

func (x *explanation) useKey(source policy.Source, value any) string {
	x.raise(source, value)
	return source.ShortKey()
}

func (x *explanation) masterOver(r int, limit *vector) string {
	return fmt.Sprintf("this one (%s) would be %s over", x.amount(x.Size, r), x.amount(x.Used.Add(x.Size).Sub(*limit), r))
}

func (x *explanation) userAMLimit() string {
	qp, u := x.queuePart, x.app.user
	queueLimit := qp.amLimit()
	limit := qp.userAMLimit(&queueLimit, u.weight, qp.contenders)
	x.Used, x.Limit = u.in(x.p).amUsed, x.calc.Shown(limit)
	r := x.calc.Exceeds(&x.Used, &x.Size, &limit).First()
	x.listHolders(holderScope{queuePart: qp, user: u, masters: true, r: r})
	var advice string
	switch factor := qp.limits.UserLimitFactor; {
	case qp.guaranteed[r] == 0 || factor.Value == policy.NoUserLimitFactor:
		advice = x.raiseAMLimit(&qp.guaranteed, r)
	case qp.limits.MaxAMPercent.Value >= 1:
		advice = x.raise(x.userKey(factor.Source, "user-limit-factor"), factor.Value)
	default:
		advice = strings.TrimSuffix(x.raiseAMLimit(&qp.guaranteed, r), ".")
		advice = fmt.Sprintf("%s, or %s (now %v).", advice, x.userKey(factor.Source, "user-limit-factor").ShortKey(), factor.Value)
	}
	starts := "when enough of them end"
	if x.Size[r] > limit[r] {
		starts = "when the queue has no other ApplicationMaster"
	}
	return fmt.Sprintf("the ApplicationMasters of user %s in %s hold %s against a limit of %s, and %s. It starts %s. %s",
		u.name, x.where(), x.amount(x.Used, r), x.amount(limit, r), x.masterOver(r, &limit), starts, advice)
}

// userKey is the key to change for a user limit: the one that was written, or
// else that of this partition, which leaves the others alone.
func (x *explanation) userKey(source policy.Source, name string) policy.Source {
	if source.IsDefault() && x.Partition != "" && x.queuePart.queue.Auto == policy.NoCreation {
		source.Key = x.queuePart.queue.Key(x.Partition, name)
	}
	return source
}

func (x *explanation) queueMaximum() string {
	qp := x.queuePart
	r := qp.exceeds(&x.Size).FirstOrMemory()
	x.Used, x.Limit = qp.used, qp.maximum
	x.listHolders(holderScope{queuePart: qp, r: r})
	advice := x.raiseMaximum(r)
	if x.Size[r] > qp.maximum[r] {
		return fmt.Sprintf("%s is larger than the maximum of %s, which is %s. %s", x.subject(), x.where(), x.amount(qp.maximum, r), advice)
	}
	return fmt.Sprintf("%s holds %s against a maximum of %s, and %s would pass it.%s %s%s",
		x.where(), x.amount(qp.used, r), x.amount(qp.maximum, r), x.subject(), x.mostHeld(r), advice, x.preemption())
}

// raiseMaximum names the key that holds the queue to its maximum of type r.
func (x *explanation) raiseMaximum(r int) string {
	q := x.app.s.policy.Queue(x.queuePart.queue.Path)
	source := q.MaximumSource(x.Partition, r, x.p.currentCapacities())
	for at := q; at != nil; at = at.Parent {
		switch limits := at.In(x.Partition); {
		case !limits.Configured:
			x.Source = source
			return fmt.Sprintf("To give it a part of the partition, set %s.", source.ShortKey())
		case limits.Maximum.Source == source && x.queuePart.maximum[r] < x.p.total[r]:
			return x.raise(source, limits.Maximum.Value.Text)
		}
	}
	return "To allow more, add nodes."
}

func (x *explanation) behind() string {
	if x.ask == nil {
		first := x.app.overdueAhead()
		x.Used, x.Limit = x.queuePart.amUsed, x.calc.Shown(x.queuePart.amLimit())
		r := x.calc.Exceeds(&x.Used, &first.masterSize, &x.Limit).FirstOrMemory()
		return fmt.Sprintf("the room under the AM limit of %s is kept for %s, whose ApplicationMaster (%s) has waited for %s. %s",
			x.where(), first.ID, x.app.s.types().Format(first.masterSize), time.Duration(x.app.s.now-first.phaseAt).Round(time.Second), x.raiseAMLimit(x.queuePart.amBase(), r))
	}
	qp := x.queuePart
	if g := x.ask.gangAhead(); g != nil {
		used, most := x.ask.appPart.userPart.used, x.ask.entries[0].user.cap()
		after := used.Add(g.ask.size)
		r := x.overIn(&after, &most)
		x.Used, x.Limit = used, x.calc.Shown(most)
		return fmt.Sprintf("user %s holds %s against a limit of at most %s in %s, and the rest is kept for their gang in %s, which comes first and needs %s. %s",
			x.app.User, x.amount(used, r), x.amount(most, r), x.where(), g.app.ID, x.amount(g.ask.size, r), x.raiseUserCap(r))
	}
	first := qp.waitQueues[own].keptFor
	r := qp.exceeds(&first.size).First()
	x.Used, x.Limit = qp.used, qp.maximum
	x.listHolders(holderScope{queuePart: qp, r: r})
	return fmt.Sprintf("%s holds %s against a maximum of %s, and keeps the rest for %s, which comes first and needs %s. %s",
		x.where(), x.amount(qp.used, r), x.amount(qp.maximum, r), first.app.ID, x.amount(first.size, r), x.raiseMaximum(r))
}

func (x *explanation) userLimit() string {
	qp, up := x.queuePart, x.ask.appPart.userPart
	limit := up.waitingFor(own).limit()
	if wu := up.waitingFor(own); wu.hasLeastShare() {
		limit = wu.cap()
	}
	r := x.overIn(&up.used, &limit)
	x.Used, x.Limit = up.used, x.calc.Shown(limit)
	x.listHolders(holderScope{queuePart: qp, user: up.user, r: r})
	free := qp.reachable().Beyond(qp.used)
	verb := "are"
	if free[r] == 1 && r != resource.Memory {
		verb = "is"
	}
	return fmt.Sprintf("user %s holds %s against a limit of %s in %s, though %s %s free there. %s",
		up.user.name, x.amount(up.used, r), x.amount(limit, r), x.where(), x.amount(free, r), verb, x.raiseUserLimit(r))
}

// overIn returns the type that puts used above limit: of those in which it is
// above, the one of which it holds the largest share.
func (x *explanation) overIn(used, limit *vector) int {
	if types := x.calc.Short(used, limit) & x.calc.Present; types != 0 {
		return x.calc.Largest(used, types)
	}
	return resource.Memory
}

// raiseUserLimit names the key behind whichever term of the user limit binds.
func (x *explanation) raiseUserLimit(r int) string {
	qp, up := x.queuePart, x.ask.appPart.userPart
	wq, limits := up.waitingFor(own).waitQueue, qp.limits
	terms := qp.userTerms(&wq.activeUsed, wq.activeWeight)
	switch {
	case up.user.weight < unitWeight:
		weight := qp.queue.UserWeights[up.user.name]
		return x.raise(weight.Source, weight.Value)
	case x.calc.Compare(x.calc.Max(&terms.even, &terms.least), &wq.userCap) < 0 && !up.waitingFor(own).hasLeastShare():
		percent := limits.MinUserLimitPercent
		const others = "Other users are asking too, and the limit grows as they catch up or finish."
		for _, weight := range qp.queue.UserWeights {
			if weight.Value*(percent.Value+1) > 100 {
				return others // a higher percentage would be refused
			}
		}
		return others + " " + x.raise(x.userKey(percent.Source, "minimum-user-limit-percent"), percent.Value)
	}
	return x.raiseUserCap(r)
}

func (x *explanation) raiseUserCap(r int) string {
	limits := x.queuePart.limits
	if limits.UserLimitFactor.Value == policy.NoUserLimitFactor || !x.queuePart.hasGuarantee() {
		return x.raiseMaximum(r)
	}
	return x.raise(x.userKey(limits.UserLimitFactor.Source, "user-limit-factor"), limits.UserLimitFactor.Value)
}
