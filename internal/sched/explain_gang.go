package sched

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"heddle/internal/resource"
)

// gang says how many containers the gang asks for, how many would fit, and what binds.
func (x *explanation) gang() string {
	a := x.app
	g := a.gang
	if g.ask == nil {
		asked := countOf(g.firstAsked())
		if asked == a.Gang {
			return x.turn()
		}
		return fmt.Sprintf("its gang of %s starts together, and it has asked for only %d so far. Ask for the rest, or lower the tag gang=%d.", plural(a.Gang, "container"), asked, a.Gang)
	}
	var total vector
	for _, part := range g.parts {
		total.Grow(&part.total)
	}
	subject := fmt.Sprintf("its gang of %s (%s in all)", plural(a.Gang, "container"), a.s.types().Format(total))
	if g.impossible {
		fit, binds := x.gangBound(ownMaster(a), g.emptyRoom)
		return fmt.Sprintf("%s can never start: at most %d would fit even in an empty cluster. %s", subject, fit, binds)
	}
	fit, binds := x.gangBound(g.usedByOthers, g.roomOf)
	if g.limitBeside(g.usedByOthers).hard != nil && !g.holds() {
		return fmt.Sprintf("%s starts together, and %d would fit now. %s", subject, fit, binds)
	}
	return fmt.Sprintf("%s starts together, and %d would fit now. %s%s%s", subject, fit, binds, x.gangHold(), x.preemption())
}

// gangBound returns how many containers would fit, and a sentence on what stops the next.
func (x *explanation) gangBound(held holdings, room roomOn) (int, string) {
	g := x.app.gang
	onNodes, limit := g.fitting(room), g.limitBeside(held)
	if !limit.reached() {
		return onNodes, x.gangNodes(onNodes)
	}
	part := limit.part
	x.queuePart = cmp.Or(limit.queue, part.leaf)
	x.p, x.calc = x.queuePart.partition, &x.queuePart.partition.calc
	x.Queue, x.Partition = x.queuePart.queue.Path, x.p.name
	fit := min(onNodes, g.withinLimits(held))
	if l := limit.hard; l != nil {
		used, total := l.sum(held), g.totalUnder(l)
		r := l.exceeds(&used, &total).First()
		where, advice := x.useHardLimit(l, used, r)
		return fit, fmt.Sprintf("With the gang, %s would hold %s against a hard limit of %s in %s. %s", l.HardLimitScope, x.amount(used.Add(total), r), x.amount(l.Most, r), where, advice)
	}
	if limit.queue != nil {
		x.Used, x.Limit = held(limit.queue, nil), limit.queue.maximum
		r := limit.queue.stopsGang(&x.Used, &part.total).First()
		x.listHolders(holderScope{queuePart: limit.queue, r: r})
		return fit, fmt.Sprintf("With the gang, %s would hold %s against a maximum of %s. %s", x.where(), x.amount(x.Used.Add(part.total), r), x.amount(x.Limit, r), x.raiseMaximum(r))
	}
	x.Used, x.Limit = held(part.leaf, part.userPart), part.userPart.waitingFor(own).cap()
	after := x.Used.Add(part.total)
	r := x.overIn(&after, &x.Limit)
	return fit, fmt.Sprintf("With the gang, user %s would hold %s against a limit of at most %s in %s, which only the last container may pass. %s", x.app.User, x.amount(after, r), x.amount(x.Limit, r), x.where(), x.raiseUserCap(r))
}

// withinLimits returns how many of the gang's first containers pass the limits.
func (g *gang) withinLimits(held holdings) int {
	return sort.Search(g.app.Gang, func(n int) bool {
		return (&gang{parts: partsOf(firstOf(g.members, n+1))}).limitBeside(held).reached()
	})
}

func (x *explanation) gangNodes(fit int) string {
	g := x.app.gang
	switch {
	case g.impossible:
		return fmt.Sprintf("The nodes of %s are too few or too small. Ask for less, or add nodes.", x.p)
	case fit == x.app.Gang && !g.ask.entries[0].user.withinLimit() && !g.holds():
		return "But " + x.userLimit()
	case fit == x.app.Gang:
		return "It waits for an earlier ask under the same limit, or for its turn."
	}
	x.Used, x.Limit = x.p.root.Allocated, x.p.total
	most := x.p.free.most()
	r := x.calc.Short(&x.Size, &most).FirstOrMemory()
	if scarce := x.p.typesOf(&x.Size) &^ resource.BasicTypes; scarce != 0 && x.calc.Fits(&x.Size, &most) {
		r = scarce.First()
	}
	x.listHolders(holderScope{queuePart: x.p.root, r: r})
	return fmt.Sprintf("The nodes of %s have no room for the rest.%s", x.p, x.mostHeld(r))
}

func (x *explanation) gangHold() string {
	g := x.app.gang
	if i := slices.IndexFunc(g.parts, func(part gangPart) bool { return part.leaf.partition.holder != nil }); i >= 0 && !g.holds() {
		return fmt.Sprintf(" Room is being kept for the gang of %s, which comes first.", g.parts[i].leaf.partition.holder.app.ID)
	}
	switch by := g.startsBy(); {
	case g.cannotHold && g.hasLapsed():
		return fmt.Sprintf(" No room is kept for it until containers that have run for over %s are out of its way.", time.Duration(x.app.s.now-g.lapsedHoldAt).Truncate(time.Minute))
	case g.cannotHold:
		return " No room is kept for it, as long-running ApplicationMasters are in its way."
	case !g.holds():
		return ""
	case by != never && by > x.app.s.now:
		return fmt.Sprintf(" Room is kept for it, and lifetimes will have freed the rest in %s.", time.Duration(by-x.app.s.now).Round(time.Second))
	}
	return " Room is kept for it as containers end."
}
