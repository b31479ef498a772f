package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// trial works out which containers would have to go for one ask to start.
//
// Preemption cannot cycle. Across queues, a leaf claims only within its
// guarantee and loses only what it has beyond. Within a leaf, a container
// passes only to a higher priority, or from a user above their share to one
// who stays within it.
type trial struct {
	ask    *ask
	leaf   *share
	calc   *calculator
	within bool
	// masters lets it take masters.
	masters bool
	// final goes by what is held now, and not by what standing claims will leave.
	final bool
	// evenShare is the limit of a user of weight 1 if all the leaf's users were active.
	evenShare vector

	node        *Node
	room        vector // on node, with the victims gone
	lostMasters map[*share]vector
	// crowdedOut is true if reservations that the ask outranks fill an ancestor's maximum.
	crowdedOut bool
}

func newTrial(k *ask, within bool) *trial {
	t := &trial{ask: k, leaf: k.holding.share, calc: &k.partition.calc, within: within}
	if within {
		t.evenShare = t.leaf.evenShare()
	}
	return t
}

func (sh *share) evenShare() vector {
	var weights int64
	for _, m := range sh.members {
		if !m.used.IsZero() || m.seats[own].asks > 0 {
			weights += m.user.weight
		}
	}
	calc, current, most := &sh.partition.calc, sh.current().Min(sh.maximum), sh.userCap(own)
	terms := userTerms{
		even:  calc.scaled(&current, unitWeight/float64(max(weights, 1)), ceil),
		least: calc.scaled(&current, sh.limits.MinUserLimitPercent.Value/100, ceil),
	}
	return terms.base(calc, &most)
}

// promise is the guarantee as preemption reads it: one that has memory has the
// vcores for at least one container, even if they round to none (YARN-11073).
func (sh *share) promise() vector {
	promise := sh.guaranteed
	if promise[resource.Memory] > 0 {
		promise[resource.VCores] = max(promise[resource.VCores], sh.partition.calc.step[resource.VCores])
	}
	return promise
}

func (t *trial) expected(allocated vector, o *outlook) vector {
	allocated.Grow(&o.trial)
	if !t.final {
		allocated.Grow(&o.standing)
	}
	return allocated
}

func (t *trial) heldBy(sh *share) vector { return t.expected(sh.Allocated, &sh.outlook) }

func (t *trial) heldByUser(m *member) vector { return t.expected(m.used.Sub(m.reserved), &m.outlook) }

// entitled reports whether the ask may take from anybody.
func (t *trial) entitled() bool {
	if t.within {
		return t.final || slices.ContainsFunc(t.leaf.queue.residents, t.mayTakeFrom)
	}
	held, promise := t.heldBy(t.leaf), t.leaf.promise()
	return t.calc.exceeds(&held, &t.ask.size, &promise) == 0 &&
		t.calc.exceeds(&held, &t.ask.size, &t.leaf.maximum) == 0 && !t.userOver()
}

// mayTakeFrom reports whether an application of the ask's own leaf has anything to give.
func (t *trial) mayTakeFrom(a *App) bool {
	for c, refused := a.newest, 0; c != nil && refused < fewRefusals; c = c.older {
		if c.claim == nil && c.holding.share == t.leaf {
			if t.mayTake(c, allTypes) {
				return true
			}
			refused++
		}
	}
	return false
}

func (t *trial) userOver() bool {
	m := t.ask.holding.member
	held, limit := t.heldByUser(m), m.seat(own).limit()
	return t.calc.compare(&held, &limit) > 0
}

// suits reports whether the ask may have n at all. Another's reservation gives
// way only if its leaf is beyond its guarantee.
func (t *trial) suits(n *Node) bool {
	k := t.ask
	if n.Unusable || n.removed || n.partition != k.partition || !t.calc.fits(&k.size, &n.Total) || !k.admits(n, k.widest()) {
		return false
	}
	r := n.reservation
	return r == nil || r.ask == k || t.final || t.within && r.ask.holding.share == t.leaf || t.outranks(r)
}

func (t *trial) outranks(r *reservation) bool {
	sh := r.ask.holding.share
	promise := sh.promise()
	return !t.within && sh != t.leaf && t.calc.short(&sh.used, &promise)&r.shape.types != 0
}

// lacking returns the types in which the ask is still short, and in which the
// end of c would help. With a nil c it returns all of them.
func (t *trial) lacking(c *Container) (types typeSet) {
	size := &t.ask.size
	if c == nil || c.Node == t.node {
		types = t.calc.exceeds(&vector{}, size, &t.room)
	}
	for sh := t.leaf; sh.parent != nil; sh = sh.parent {
		held := t.heldBy(sh)
		if short := t.calc.exceeds(&held, size, &sh.maximum); short != 0 && (c == nil || c.holding.share.below(sh)) {
			types |= short
		}
	}
	if t.within && (c == nil || c.holding.member == t.ask.holding.member) && t.userOver() {
		types = allTypes
	}
	if c != nil {
		types &= t.calc.short(&c.Size, &vector{})
	}
	return types
}

// mayTake reports whether c may go for the sake of some types.
func (t *trial) mayTake(c *Container, types typeSet) bool {
	sh := c.holding.share
	switch {
	case t.within:
		return sh == t.leaf && !c.Master && t.mayTakeWithin(c)
	case sh.queue.PreemptionDisabled.Value, c.Master && !t.mayTakeMaster(sh):
		return false
	case c.borrowed:
		return true
	case sh == t.leaf:
		return false
	}
	if !t.final {
		promise := sh.promise()
		ignored := t.calc.scaled(&promise, 1+t.leaf.partition.s.policy.Preemption.IgnoredOverCapacity, floor)
		types &= t.calc.short(&sh.Allocated, &ignored)
	}
	// The victim's whole branch must be beyond its guarantee.
	for ; types != 0 && !t.leaf.below(sh); sh = sh.parent {
		held, promise := t.heldBy(sh), sh.promise()
		types &= t.calc.short(&held, &promise)
	}
	return types != 0
}

// mayTakeMaster leaves a leaf the masters that its guarantee allows.
func (t *trial) mayTakeMaster(sh *share) bool {
	left, kept := sh.masters.Sub(t.lostMasters[sh]), t.calc.scaled(&sh.guaranteed, sh.limits.MaxAMPercent.Value, floor)
	return t.masters && t.calc.compare(&left, &kept) > 0
}

func (t *trial) mayTakeWithin(c *Container) bool {
	a, mine, theirs := t.ask.app, t.ask.holding.member, c.holding.member
	byPriority := a.queue.Ordering.Value != policy.Fair
	priorityFirst := byPriority && a.s.policy.Preemption.IntraQueue.PriorityFirst
	switch {
	case byPriority && a.Priority > c.App.Priority && (mine == theirs || priorityFirst):
		return true
	case mine == theirs, priorityFirst && a.Priority < c.App.Priority:
		return false
	}
	gained, myShare := t.heldByUser(mine).Add(t.ask.size), t.calc.weighted(&t.evenShare, mine.user.weight)
	left, theirShare := t.heldByUser(theirs).Sub(c.Size), t.calc.weighted(&t.evenShare, theirs.user.weight)
	return t.calc.compare(&gained, &myShare) <= 0 && t.calc.compare(&left, &theirShare) >= 0
}

// suppose counts c as gone (-1), or as back (+1).
func (t *trial) suppose(c *Container, sign int) {
	delta := c.Size.Times(int64(sign))
	c.holding.member.outlook.trial.Grow(&delta)
	for sh := c.holding.share; sh != nil; sh = sh.parent {
		sh.outlook.trial.Grow(&delta)
	}
	if c.Node == t.node {
		t.room.Shrink(&delta)
	}
	if c.Master {
		if t.lostMasters == nil {
			t.lostMasters = map[*share]vector{}
		}
		t.lostMasters[c.holding.share] = t.lostMasters[c.holding.share].Sub(delta)
	}
}

func (t *trial) aim(n *Node) {
	t.node, t.room = n, n.free
	if !t.final {
		t.room.Shrink(&n.promised)
	}
}

// choose takes candidates in order until the ask could start on n, and then
// puts back each one that it turns out not to need.
func (t *trial) choose(n *Node, candidates []*Container) (victims []*Container, ok bool) {
	t.aim(n)
	ok = t.lacking(nil) == 0
	for i := 0; !ok && i < len(candidates); i++ {
		c := candidates[i]
		if types := t.lacking(c); types != 0 && t.mayTake(c, types) {
			t.suppose(c, -1)
			victims = append(victims, c)
			ok = t.lacking(nil) == 0
		}
	}
	for i := len(victims) - 2; ok && i >= 0; i-- {
		if t.suppose(victims[i], +1); t.lacking(nil) == 0 {
			victims = slices.Delete(victims, i, i+1)
		} else {
			t.suppose(victims[i], -1)
		}
	}
	for _, c := range victims {
		t.suppose(c, +1)
	}
	return victims, ok
}

// candidatesOn returns the containers that might go, in order, or false if
// all of them would not make room on n.
func (t *trial) candidatesOn(n *Node) (candidates []*Container, enough bool) {
	t.aim(n)
	room := t.room
	for _, c := range n.containers {
		if c.claim == nil && t.mayTake(c, allTypes) {
			room.Grow(&c.Size)
			candidates = append(candidates, c)
		}
	}
	if t.calc.exceeds(&vector{}, &t.ask.size, &room) != 0 {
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
func (t *trial) candidatesElsewhere() (candidates []*Container, work int) {
	t.node = nil
	for _, sh := range t.leaf.partition.shares {
		if !sh.queue.Leaf || t.within != (sh == t.leaf) || sh.AllocatedContainers == 0 {
			continue
		}
		apps := slices.SortedFunc(slices.Values(sh.queue.residents), func(a, b *App) int { return compareApps(b, a) })
		found := len(candidates)
		for i := 0; i < len(apps) && len(candidates) < found+fewVictims; i++ {
			for c, refused := apps[i].newest, 0; c != nil && refused < fewRefusals && len(candidates) < found+fewVictims; c = c.older {
				work++
				if c.claim != nil || c.holding.share != sh {
					continue
				}
				if types := t.lacking(c); types != 0 && t.mayTake(c, types) {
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
	if x, y := a.holding.share, b.holding.share; x != y {
		calc := &x.partition.calc
		heldX, heldY := x.Allocated.Add(x.outlook.standing), y.Allocated.Add(y.outlook.standing)
		return cmp.Or(calc.divide(&heldY, &y.basis).compare(calc.divide(&heldX, &x.basis)), cmp.Compare(x.queue.Path, y.queue.Path))
	}
	if a.App != b.App {
		return compareApps(b.App, a.App)
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), b.ID.Compare(a.ID))
}
