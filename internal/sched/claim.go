package sched

import (
	"fmt"
	"slices"
)

// claim is a notice: unless things change by its deadline, the victims are
// killed and one container of the ask, or its whole gang, starts in the same
// step. So nothing is taken without a use, and nobody else gets what was taken.
type claim struct {
	deadline slot[claim]
	ask      *ask
	cause    cause
	victims  []*Container
	starts   []placement
}

// makeClaim makes a claim, and gives its victims notice.
func (s *Scheduler) makeClaim(k *ask, c cause, t trial) {
	cl, wait := &claim{ask: k, cause: c, victims: t.ends, starts: t.starts}, s.policy.Preemption.WaitBeforeKill
	if c == forBalance {
		wait = s.policy.Preemption.Balance.WaitBeforeKill
	}
	cl.deadline.item = cl
	s.preemptor.claims.set(&cl.deadline, s.now+int64(wait), s.nextSerial())
	k.claims = append(k.claims, cl)
	cl.expectStarts(+1)
	for _, c := range cl.victims {
		c.claim = cl
		c.appPart.expect(claimed, c.Node, &c.Size, -1)
		c.App.noticed = append(c.App.noticed, c)
		s.decisions.Noticed = append(s.decisions.Noticed, cl.record(c))
	}
}

func (cl *claim) withdraw() {
	k := cl.ask
	for _, c := range cl.victims {
		c.unclaim()
	}
	k.app.s.preemptor.claims.remove(&cl.deadline)
	k.app.s.preemptor.dirty = true
	k.claims = without(k.claims, cl)
	cl.expectStarts(-1)
}

func (cl *claim) expectStarts(sign int) {
	for _, pl := range cl.starts {
		pl.ask.appPart.expect(claimed, pl.node, &pl.ask.size, sign)
	}
}

func (c *Container) unclaim() {
	c.claim = nil
	c.appPart.expect(claimed, c.Node, &c.Size, +1)
	c.App.noticed = without(c.App.noticed, c)
}

// leaveClaim takes a container that ends or changes out of its claim, if it is in one.
func (c *Container) leaveClaim() {
	cl := c.claim
	if cl == nil {
		return
	}
	c.unclaim()
	cl.victims = without(cl.victims, c)
	if len(cl.victims) == 0 {
		cl.withdraw()
	}
}

// Noticed returns the containers that will be preempted unless they end first.
func (a *App) Noticed() []*Container { return slices.Clone(a.noticed) }

// withdrawOn withdraws the claims that have to do with a node.
func (pr *preemptor) withdrawOn(n *Node) {
	for _, c := range n.containers {
		c.leaveClaim()
	}
	for _, deadline := range slices.Clone(pr.claims.heap) {
		if slices.ContainsFunc(deadline.item.starts, func(pl placement) bool { return pl.node == n }) {
			deadline.item.withdraw()
		}
	}
}

func (n *Node) withdrawClaims() {
	for _, c := range n.containers {
		if c.claim != nil && c.claim.ask.gang == nil {
			c.claim.withdraw()
		}
	}
}

// enforce ends a claim whose time has come.
func (cl *claim) enforce() (work int) {
	victims := slices.Clone(cl.victims)
	cl.withdraw()
	cl.carryOut(victims)
	return 1 + len(victims)
}

// carryOut kills only those of the victims that the ask still needs, and none if it could not then start.
func (cl *claim) carryOut(victims []*Container) {
	k := cl.ask
	s, vs := k.app.s, newVictimSearch(k, cl.cause, nil)
	if cl.cause == withinLeaf {
		vs.users = vs.leaf.surveyShares()
	}
	vs.final, vs.widened, vs.noticed = true, true, map[*Container]bool{}
	for _, c := range victims {
		vs.noticed[c] = true
	}
	if g := k.gang; g != nil {
		if ok, _ := vs.makeRoomForGang(g, nil); !ok {
			vs.undo()
			return
		}
		s.SkipGang(k.app)
	} else if n := cl.starts[0].node; vs.entitled(&k.size) && vs.suits(n) {
		if !vs.makeRoom(n, victims) {
			n.withdrawClaims() // they may have counted on this one, and its successor would count on them
			return
		}
		vs.start(k, n)
	}
	for _, c := range vs.ends {
		s.decisions.Preempted = append(s.decisions.Preempted, cl.record(c))
		if cl.cause == forGuarantee && c.Node.partition == vs.leaf.partition {
			c.Node.wonBy = vs.leaf
		}
	}
	vs.commit()
}

func (cl *claim) record(victim *Container) Preemption {
	k, other := cl.ask, victim.App
	a := k.app
	var why string
	switch {
	case cl.cause == forDeadlock:
		why = "both wait for gangs, and neither fits beside the other's ApplicationMaster"
	case cl.cause == withinLeaf && a.Priority > other.Priority:
		why = fmt.Sprintf("it has a higher priority in %s", a.Queue)
	case cl.cause == withinLeaf:
		why = fmt.Sprintf("user %s is above their share of %s, and user %s below", other.User, a.Queue, a.User)
	case victim.borrowed:
		why = fmt.Sprintf("partition %s was only lent", victim.Node.Partition)
	case cl.cause == forPriority:
		why = fmt.Sprintf("%s is below its guarantee, and has a higher priority than %s", a.Queue, other.Queue)
	case cl.cause == forBalance:
		why = fmt.Sprintf("%s is further beyond its guarantee than %s", other.Queue, a.Queue)
	default:
		why = fmt.Sprintf("%s is below its guarantee, and %s above its own", a.Queue, other.Queue)
	}
	what := "a container"
	if k.gang != nil {
		what = "its gang"
	}
	return Preemption{
		Victim: victim, For: a, Size: k.size,
		Message: fmt.Sprintf("Container preempted so that %s can start %s of %s: %s.", a.ID, what, a.s.types().Format(k.size), why),
	}
}
