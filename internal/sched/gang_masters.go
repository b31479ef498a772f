package sched

import (
	"cmp"
	"slices"
)

// A master ends only after its application's containers have run. A gang that
// needs a master's own room could therefore wait for ever, unless that
// application is let finish or, if it is a waiting gang too, made to start over.

// stays reports whether the gang must expect a container to outlast its wait.
func (g *gang) stays(c *Container) bool {
	s := g.app.s
	outlastedHold := c.startedAt <= g.lapsedHoldAt && c.App.gang == nil && c.App.endsBy() > s.now+g.patience
	return outlastedHold || c.Master && (c.App == g.app || c.App.gang == nil && s.longRunning(c.startedAt, g.since))
}

// goFirst puts the masters of ordinary applications before those of gangs, and then the youngest first.
func goFirst(a, b *Container) int {
	return cmp.Or(cmp.Compare(one(a.App.gang != nil), one(b.App.gang != nil)), b.ID.Compare(a.ID))
}

// mastersOverLimits returns the masters that must end for the gang to pass its
// limits. It is false if that is not enough, or if only other containers must end.
func (g *gang) mastersOverLimits() (going []*Container, ok bool) {
	mastersLeft := func(qp *queuePartition, up *userPartition) vector {
		left := qp.masters
		if up != nil {
			left = up.masters
		}
		for _, c := range going {
			if c.appPart.leaf.below(qp) && (up == nil || c.appPart.userPart == up) {
				left.Shrink(&c.Size)
			}
		}
		return left
	}
	for limit := g.limitBeside(mastersLeft); limit.reached(); limit = g.limitBeside(mastersLeft) {
		var masters []*Container
		for _, a := range g.app.s.apps {
			if c := a.master; c != nil && !g.stays(c) && limit.covers(c.appPart.userPart) && !slices.Contains(going, c) {
				masters = append(masters, c)
			}
		}
		if len(masters) == 0 {
			return nil, false
		}
		going = append(going, slices.MinFunc(masters, goFirst))
	}
	return going, len(going) > 0 || g.wasHolder || !g.limitBeside(g.usedByOthers).reached()
}

// addMastersOnNodes adds the masters that must end for the held nodes to have room.
func (g *gang) addMastersOnNodes(going []*Container) []*Container {
	for _, h := range g.held {
		n := h.node
		masters := slices.DeleteFunc(slices.Clone(n.containers), func(c *Container) bool { return !c.Master || g.stays(c) })
		slices.SortFunc(masters, goFirst)
		for _, c := range masters {
			room := n.roomWithout(func(c *Container) bool { return !c.Master || slices.Contains(going, c) })
			if !n.partition.calc.Fits(&n.hold.size, &room) && !slices.Contains(going, c) {
				going = append(going, c)
			}
		}
	}
	return going
}

// evict ends the master of a waiting gang, which has run nothing yet.
func (g *gang) evict(master *Container) {
	s := g.app.s
	s.decisions.Preempted = append(s.decisions.Preempted, (&claim{ask: g.ask, cause: forDeadlock}).record(master))
	s.Release(master)
}
