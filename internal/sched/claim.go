package sched

import (
	"fmt"
	"slices"
)

// claim is a notice: unless things change by its deadline, the victims are
// killed and one container of the ask starts on the node in the same step. So
// nothing is taken without a use, and nobody else gets what was taken.
type claim struct {
	deadline slot[claim]
	ask      *ask
	node     *Node
	victims  []*Container
	// within is true if the victims are in the ask's own leaf.
	within bool
}

// makeClaim makes a claim, and gives its victims notice.
func (s *Scheduler) makeClaim(k *ask, n *Node, victims []*Container, within bool) {
	cl := &claim{ask: k, node: n, victims: victims, within: within}
	cl.deadline.item = cl
	s.preemptor.claims.set(&cl.deadline, s.now+int64(s.policy.Preemption.WaitBeforeKill), s.nextSerial())
	k.claims = append(k.claims, cl)
	k.appPart.expect(claimed, n, &k.size, +1)
	for _, c := range victims {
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
	k.appPart.expect(claimed, cl.node, &k.size, -1)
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
		if deadline.item.node == n {
			deadline.item.withdraw()
		}
	}
}

// enforce ends a claim whose time has come. It kills only those of the victims
// that the ask still needs, and none if it could not then start.
func (cl *claim) enforce() (work int) {
	victims := slices.Clone(cl.victims)
	cl.withdraw()
	vs := newVictimSearch(cl.ask, cl.within)
	vs.final, vs.masters = true, true
	if !vs.entitled() || !vs.suits(cl.node) {
		return 1
	}
	if vs.makeRoom(cl.node, victims) {
		d := &cl.ask.app.s.decisions
		for _, c := range vs.ends {
			d.Preempted = append(d.Preempted, cl.record(c))
		}
		vs.start(cl.ask, cl.node)
		vs.commit()
	}
	return 1 + len(victims)
}

func (cl *claim) record(victim *Container) Preemption {
	k := cl.ask
	a := k.app
	cause := fmt.Sprintf("%s is below its guarantee, and %s above its own", a.Queue, victim.App.Queue)
	switch {
	case cl.within && a.Priority > victim.App.Priority:
		cause = fmt.Sprintf("it has a higher priority in %s", a.Queue)
	case cl.within:
		cause = fmt.Sprintf("user %s is above their share of %s, and user %s below", victim.App.User, a.Queue, a.User)
	case victim.borrowed:
		cause = fmt.Sprintf("partition %s was only lent", k.partition.name)
	}
	return Preemption{
		Victim: victim, For: a, Size: k.size,
		Message: fmt.Sprintf("Container preempted so that %s can start a container of %s: %s.", a.ID, a.s.types().Format(k.size), cause),
	}
}
