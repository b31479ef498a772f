package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// victimSearch works out which containers would have to go for one ask to start.
//
// Preemption cannot cycle. Across queues, a leaf claims only within its
// guarantee and loses only what it has beyond. Within a leaf, a container
// passes only to a higher priority, or from a user above their share to one
// who stays within it.
type victimSearch struct {
	ask    *ask
	leaf   *queuePartition
	calc   *resource.Calculator
	within bool
	// masters lets it take masters.
	masters bool
	// final goes by what is held now, and not by what standing claims will leave.
	final bool
	// evenShare is the limit of a user of weight 1 if all the leaf's users were active.
	evenShare vector

	trial
	// node is where the ask would start. It is nil while only limits are looked at.
	node *Node
	// reservedAbove is true if reservations that the ask outranks fill an ancestor's maximum.
	reservedAbove bool
}

func newVictimSearch(k *ask, within bool) *victimSearch {
	vs := &victimSearch{ask: k, leaf: k.appPart.leaf, calc: &k.partition.calc, within: within}
	if within {
		vs.evenShare = vs.leaf.evenShare()
	}
	return vs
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

// protected is the guarantee as preemption reads it: one that has memory has the
// vcores for at least one container, even if they round to none (YARN-11073).
func (qp *queuePartition) protected() vector {
	promise := qp.guaranteed
	if promise[resource.Memory] > 0 {
		promise[resource.VCores] = max(promise[resource.VCores], qp.partition.calc.Step[resource.VCores])
	}
	return promise
}

func (vs *victimSearch) expected(allocated vector, o *outlook) vector {
	allocated.Grow(&o.tried)
	if !vs.final {
		allocated.Grow(&o.claimed)
	}
	return allocated
}

func (vs *victimSearch) heldBy(qp *queuePartition) vector {
	return vs.expected(qp.Allocated, &qp.outlook)
}

func (vs *victimSearch) heldByUser(up *userPartition) vector {
	return vs.expected(up.used.Sub(up.reserved), &up.outlook)
}

// entitled reports whether the ask may take from anybody.
func (vs *victimSearch) entitled() bool {
	if vs.within {
		return vs.final || slices.ContainsFunc(vs.leaf.queue.leafApps, vs.mayTakeFrom)
	}
	held, promise := vs.heldBy(vs.leaf), vs.leaf.protected()
	return vs.calc.Exceeds(&held, &vs.ask.size, &promise) == 0 &&
		vs.calc.Exceeds(&held, &vs.ask.size, &vs.leaf.maximum) == 0 && !vs.userOver()
}

// mayTakeFrom reports whether an application of the ask's own leaf has anything to give.
func (vs *victimSearch) mayTakeFrom(a *App) bool {
	for c, refused := a.newest, 0; c != nil && refused < fewRefusals; c = c.older {
		if c.claim == nil && c.appPart.leaf == vs.leaf {
			if vs.mayTake(c, resource.AllTypes) {
				return true
			}
			refused++
		}
	}
	return false
}

func (vs *victimSearch) userOver() bool {
	up := vs.ask.appPart.userPart
	held, limit := vs.heldByUser(up), up.waitingFor(own).limit()
	return vs.calc.Compare(&held, &limit) > 0
}

// suits reports whether the ask may have n at all. Another's reservation gives
// way only if its leaf is beyond its guarantee.
func (vs *victimSearch) suits(n *Node) bool {
	k := vs.ask
	if n.Unusable || n.removed || n.partition != k.partition || !vs.calc.Fits(&k.size, &n.Total) || !k.widestFilter().admits(n) {
		return false
	}
	r := n.reservation
	return r == nil || r.ask == k || vs.final || vs.within && r.ask.appPart.leaf == vs.leaf || vs.outranks(r)
}

func (vs *victimSearch) outranks(r *reservation) bool {
	qp := r.ask.appPart.leaf
	promise := qp.protected()
	return !vs.within && qp != vs.leaf && vs.calc.Short(&qp.used, &promise)&r.shape.types != 0
}

// lacking returns the types in which the ask is still short, and in which the
// end of c would help. With a nil c it returns all of them.
func (vs *victimSearch) lacking(c *Container) (types resource.TypeSet) {
	size := &vs.ask.size
	if vs.node != nil && (c == nil || c.Node == vs.node) {
		room := vs.room()
		types = vs.calc.Exceeds(&vector{}, size, &room)
	}
	for qp := vs.leaf; qp.parent != nil; qp = qp.parent {
		held := vs.heldBy(qp)
		if short := vs.calc.Exceeds(&held, size, &qp.maximum); short != 0 && (c == nil || c.appPart.leaf.below(qp)) {
			types |= short
		}
	}
	if vs.within && (c == nil || c.appPart.userPart == vs.ask.appPart.userPart) && vs.userOver() {
		types = resource.AllTypes
	}
	if c != nil {
		types &= vs.calc.Short(&c.Size, &vector{})
	}
	return types
}

// mayTake reports whether c may go for the sake of some types.
func (vs *victimSearch) mayTake(c *Container, types resource.TypeSet) bool {
	qp := c.appPart.leaf
	switch {
	case vs.within:
		return qp == vs.leaf && !c.Master && vs.mayTakeWithin(c)
	case qp.queue.PreemptionDisabled.Value, c.Master && !vs.mayTakeMaster(qp):
		return false
	case c.borrowed:
		return true
	case qp == vs.leaf:
		return false
	}
	if !vs.final {
		promise := qp.protected()
		ignored := vs.calc.Scaled(&promise, 1+vs.leaf.partition.s.policy.Preemption.IgnoredOverCapacity, resource.Floor)
		types &= vs.calc.Short(&qp.Allocated, &ignored)
	}
	// The victim's whole branch must be beyond its guarantee.
	for ; types != 0 && !vs.leaf.below(qp); qp = qp.parent {
		held, promise := vs.heldBy(qp), qp.protected()
		types &= vs.calc.Short(&held, &promise)
	}
	return types != 0
}

// mayTakeMaster leaves a leaf the masters that its guarantee allows.
func (vs *victimSearch) mayTakeMaster(qp *queuePartition) bool {
	left, kept := qp.masters, vs.calc.Scaled(&qp.guaranteed, qp.limits.MaxAMPercent.Value, resource.Floor)
	for _, c := range vs.ends {
		if c.Master && c.appPart.leaf == qp {
			left.Shrink(&c.Size)
		}
	}
	return vs.masters && vs.calc.Compare(&left, &kept) > 0
}

func (vs *victimSearch) mayTakeWithin(c *Container) bool {
	a, mine, theirs := vs.ask.app, vs.ask.appPart.userPart, c.appPart.userPart
	byPriority := a.queue.Ordering.Value != policy.Fair
	priorityFirst := byPriority && a.s.policy.Preemption.IntraQueue.PriorityFirst
	switch {
	case byPriority && a.Priority > c.App.Priority && (mine == theirs || priorityFirst):
		return true
	case mine == theirs, priorityFirst && a.Priority < c.App.Priority:
		return false
	}
	gained, myShare := vs.heldByUser(mine).Add(vs.ask.size), weighted(vs.calc, &vs.evenShare, mine.user.weight)
	left, theirShare := vs.heldByUser(theirs).Sub(c.Size), weighted(vs.calc, &vs.evenShare, theirs.user.weight)
	return vs.calc.Compare(&gained, &myShare) <= 0 && vs.calc.Compare(&left, &theirShare) >= 0
}

// makeRoom ends candidates, in order, until the ask could start on n, and then
// keeps each one that it turns out not to need. If it fails, the trial is as it was.
func (vs *victimSearch) makeRoom(n *Node, candidates []*Container) bool {
	vs.node = n
	before := len(vs.ends)
	ok := vs.lacking(nil) == 0
	for i := 0; !ok && i < len(candidates); i++ {
		c := candidates[i]
		if types := vs.lacking(c); types != 0 && vs.mayTake(c, types) {
			vs.end(c)
			ok = vs.lacking(nil) == 0
		}
	}
	for i := len(vs.ends) - 1 - one(ok); i >= before; i-- {
		c := vs.ends[i]
		vs.keep(c)
		if ok && vs.lacking(nil) != 0 {
			vs.end(c)
		}
	}
	slices.SortFunc(vs.ends[before:], compareVictims)
	return ok
}

// room is what the node would have free.
func (vs *victimSearch) room() vector {
	return vs.node.free.Sub(vs.expected(vector{}, &vs.node.outlook))
}

// candidatesOn returns the containers that might go, in order, or false if
// all of them would not make room on n.
func (vs *victimSearch) candidatesOn(n *Node) (candidates []*Container, enough bool) {
	vs.node = n
	room := vs.room()
	for _, c := range n.containers {
		if c.claim == nil && vs.mayTake(c, resource.AllTypes) {
			room.Grow(&c.Size)
			candidates = append(candidates, c)
		}
	}
	if vs.calc.Exceeds(&vector{}, &vs.ask.size, &room) != 0 {
		return nil, false
	}
	slices.SortFunc(candidates, compareVictims)
	return candidates, true
}

const (
	// fewVictims bounds the candidates that are gathered from one leaf on other nodes.
	fewVictims = 256
	// An application's containers mostly fare alike, so a walk over them ends after fewRefusals.
	fewRefusals = 8
)

// candidatesElsewhere returns containers on any node whose end would make room
// under a maximum or the user's limit, in order.
func (vs *victimSearch) candidatesElsewhere() (candidates []*Container, work int) {
	vs.node = nil
	for _, qp := range vs.leaf.partition.queues {
		if !qp.queue.Leaf || vs.within != (qp == vs.leaf) || qp.AllocatedContainers == 0 {
			continue
		}
		apps := slices.SortedFunc(slices.Values(qp.queue.leafApps), func(a, b *App) int { return compareApps(b, a) })
		found := len(candidates)
		for i := 0; i < len(apps) && len(candidates) < found+fewVictims; i++ {
			for c, refused := apps[i].newest, 0; c != nil && refused < fewRefusals && len(candidates) < found+fewVictims; c = c.older {
				work++
				if c.claim != nil || c.appPart.leaf != qp {
					continue
				}
				if types := vs.lacking(c); types != 0 && vs.mayTake(c, types) {
					candidates = append(candidates, c)
				} else {
					refused++
				}
			}
		}
	}
	slices.SortFunc(candidates, compareVictims)
	return candidates, work
}

func compareApps(a, b *App) int { return slices.Compare(a.order[:], b.order[:]) }

// compareVictims puts borrowed containers first and masters last. Between them
// go those of the leaf furthest beyond its guarantee, of the application that
// is served last, of the least urgent ask, and the newest.
func compareVictims(a, b *Container) int {
	switch {
	case a.Master != b.Master:
		return sign(a.Master)
	case a.borrowed != b.borrowed:
		return sign(b.borrowed)
	}
	if x, y := a.appPart.leaf, b.appPart.leaf; x != y {
		calc := &x.partition.calc
		heldX, heldY := x.Allocated.Add(x.outlook.claimed), y.Allocated.Add(y.outlook.claimed)
		return cmp.Or(calc.Divide(&heldY, &y.basis).Compare(calc.Divide(&heldX, &x.basis)), cmp.Compare(x.queue.Path, y.queue.Path))
	}
	if a.App != b.App {
		return compareApps(b.App, a.App)
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), b.ID.Compare(a.ID))
}
