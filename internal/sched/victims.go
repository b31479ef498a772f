package sched

import (
	"cmp"
	"slices"

	"heddle/internal/resource"
)

// victimSearch works out which containers would have to go for one ask to start.
// entitlement.go says which of them it may take.
type victimSearch struct {
	ask   *ask
	leaf  *queuePartition
	calc  *resource.Calculator
	cause cause
	owed  owed
	users *leafUsers // only within a leaf
	// Until it is widened, a search takes no masters and, within a leaf, takes
	// only from donor, if that is set.
	widened bool
	donor   *userPartition
	// final goes by what is held now, and not by what standing claims will leave.
	final bool
	// noticed are the only containers that a final search may take.
	noticed map[*Container]bool

	trial
	// node is where the ask would start. It is nil while only limits are looked at.
	node *Node
	// reservedAbove is true if reservations that the ask outranks fill an ancestor's maximum.
	reservedAbove bool
}

func newVictimSearch(k *ask, c cause, users *leafUsers) *victimSearch {
	vs := &victimSearch{cause: c, users: users}
	vs.setAsk(k)
	return vs
}

func (vs *victimSearch) setAsk(k *ask) {
	vs.ask, vs.leaf, vs.calc = k, k.appPart.leaf, &k.partition.calc
}

func (vs *victimSearch) setWidened(widened bool) {
	vs.widened, vs.donor = widened, nil
	if !widened && vs.users != nil && !vs.users.takesByPriorityFirst(vs.ask) {
		vs.donor = vs.largestUser()
	}
}

func (vs *victimSearch) mayWiden() bool {
	return vs.donor != nil || vs.cause == forGuarantee && vs.leaf.partition.s.mayKill()
}

func (vs *victimSearch) key() victimSearchKey {
	key := victimSearchKey{size: vs.ask.size, cause: vs.cause, owed: vs.owed, queue: vs.leaf}
	switch vs.cause {
	case forGuarantee:
		if !vs.leaf.partition.s.policy.Preemption.ByPriority.Enabled.Value {
			key.queue = vs.leaf.parent
		}
	case withinLeaf, forLent:
		key.user, key.priority = vs.ask.appPart.userPart, vs.ask.app.Priority
	}
	return key
}

// freesUserLimit reports whether the ask's own user may have containers that it can take.
func (vs *victimSearch) freesUserLimit() bool { return vs.cause == withinLeaf || vs.cause == forLent }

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

// userOver reports whether the user limit stops the ask. A gang's containers meet it as one.
func (vs *victimSearch) userOver() bool {
	up := vs.ask.appPart.userPart
	held, limit := vs.heldByUser(up), up.waitingFor(own).limit()
	for _, pl := range vs.starts {
		if pl.ask.appPart == vs.ask.appPart {
			held.Shrink(&pl.ask.size)
		}
	}
	return vs.calc.Compare(&held, &limit) > 0
}

// overHardLimits returns the types in which size would pass a hard limit: one under which c counts, unless it is nil.
func (vs *victimSearch) overHardLimits(size *vector, c *Container) (types resource.TypeSet) {
	for _, l := range vs.ask.appPart.userPart.hardLimits {
		if held := vs.expected(l.used.Sub(l.reserved), &l.outlook); c == nil || slices.Contains(c.appPart.userPart.hardLimits, l) {
			types |= l.exceeds(&held, size)
		}
	}
	return types
}

// suits reports whether the ask may have n at all. Another's reservation gives
// way only if its leaf is beyond its guarantee.
func (vs *victimSearch) suits(n *Node) bool {
	k := vs.ask
	if n.Unusable || n.removed || n.partition != k.partition || !vs.calc.Fits(&k.size, &n.Total) || !k.widestFilter().admits(n) {
		return false
	}
	r := n.reservation
	return r == nil || r.ask == k || vs.final || vs.freesUserLimit() && r.ask.appPart.leaf == vs.leaf || vs.outranks(r)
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
	types |= vs.overHardLimits(size, c)
	if vs.freesUserLimit() && (c == nil || c.appPart.userPart == vs.ask.appPart.userPart) && vs.userOver() {
		types = resource.AllTypes
	}
	if c != nil {
		types &= vs.calc.Short(&c.Size, &vector{})
	}
	return types
}

// makeRoom ends candidates, in order, until the ask could start on n, and then
// keeps each one that it turns out not to need. If it fails, the trial is as it was.
func (vs *victimSearch) makeRoom(n *Node, candidates []*Container) bool {
	vs.node = n
	before := len(vs.ends)
	lacking := vs.lacking(nil)
	if !vs.covers(lacking) {
		return false
	}
	ok := lacking == 0
	for i := 0; !ok && i < len(candidates); i++ {
		c := candidates[i]
		if types := vs.lacking(c); types != 0 && !c.ending && vs.mayTake(c, types) {
			vs.end(c)
			ok = vs.lacking(nil) == 0
		}
	}
	if !ok {
		vs.undoEnds(before)
		return false
	}
	for i := len(vs.ends) - 2; i >= before; i-- {
		vs.keepUnless(i, func() bool { return vs.lacking(nil) != 0 })
	}
	return true
}

// room is what the node would have for the ask. What victims free is its own, even where a gang waits for room.
func (vs *victimSearch) room() vector {
	n := vs.node
	room := n.free
	if n.hold != nil && (vs.outranksHold() || vs.ask.inGang() && n.partition.holder == vs.ask.app.gang) {
		room = n.hold.unallocated
	}
	return room.Sub(vs.expected(vector{}, &n.outlook))
}

// commit carries out the trial, at the cost of a gang's hold if it has counted on that.
func (vs *victimSearch) commit() {
	if vs.outranksHold() && slices.ContainsFunc(vs.starts, func(pl placement) bool { return pl.node.hold != nil }) {
		vs.leaf.partition.holder.giveWay()
	}
	vs.trial.commit()
}

func (vs *victimSearch) available(c *Container) bool {
	return c.claim == nil && !c.ending && (!vs.final || vs.noticed[c])
}

func (c *Container) holdsScarce() bool {
	return slices.ContainsFunc(c.Size[firstScarce:], func(amount int64) bool { return amount > 0 })
}

// candidatesOn returns the containers that might go, in order, or false if
// all of them would not make room on n.
func (vs *victimSearch) candidatesOn(n *Node) (candidates []*Container, enough bool) {
	vs.node = n
	room := vs.room()
	if !vs.covers(vs.calc.Exceeds(&vector{}, &vs.ask.size, &room)) {
		return nil, false
	}
	for _, c := range n.containers {
		if vs.available(c) && vs.mayTake(c, resource.AllTypes) {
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
		if !qp.queue.Leaf || vs.freesUserLimit() != (qp == vs.leaf) || qp.AllocatedContainers == 0 || !vs.mayMakeRoomIn(qp) {
			continue
		}
		apps := slices.DeleteFunc(slices.Clone(qp.queue.leafApps), func(a *App) bool { return a.newest == nil || vs.donor != nil && a.user != vs.donor.user })
		slices.SortFunc(apps, func(a, b *App) int { return compareApps(b, a) })
		found := len(candidates)
		for i := 0; i < len(apps) && len(candidates) < found+fewVictims; i++ {
			for c, refused := apps[i].newest, 0; c != nil && refused < fewRefusals && len(candidates) < found+fewVictims; c = c.older {
				work++
				if !vs.available(c) || c.appPart.leaf != qp {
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

// mayMakeRoomIn is a quick test, never wrong when it says no, of whether a leaf has anything to give under a limit.
func (vs *victimSearch) mayMakeRoomIn(leaf *queuePartition) bool {
	if leaf == vs.leaf {
		return true
	}
	for qp := vs.leaf; qp.parent != nil; qp = qp.parent {
		if held := vs.heldBy(qp); leaf.below(qp) && vs.calc.Exceeds(&held, &vs.ask.size, &qp.maximum) != 0 {
			return leaf.borrowed > 0 || vs.mayTakeFrom(leaf, &vector{}, resource.AllTypes)
		}
	}
	return false
}

func compareApps(a, b *App) int { return slices.Compare(a.order[:], b.order[:]) }

// compareVictims puts borrowed containers first and masters last. Between them
// go those of the leaf furthest beyond its guarantee, that hold no scarce type,
// of the application that is served last, of the least urgent ask, and the newest.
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
	if scarceA, scarceB := a.holdsScarce(), b.holdsScarce(); scarceA != scarceB {
		return sign(scarceA)
	}
	if a.App != b.App {
		return compareApps(b.App, a.App)
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), b.ID.Compare(a.ID))
}
