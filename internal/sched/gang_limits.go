package sched

import (
	"slices"

	"heddle/internal/resource"
)

// holdings says what a gang has to fit beside: in a queue or, if up is not nil, under that user's cap.
type holdings func(qp *queuePartition, up *userPartition) vector

// gangLimit is the limit that stops a gang: the maximum of queue, a hard limit, or else the user's cap.
type gangLimit struct {
	part  *gangPart
	queue *queuePartition
	hard  *hardLimit
}

func (l gangLimit) reached() bool { return l.part != nil }

// covers reports whether what a user holds counts against the limit. up may be nil.
func (l gangLimit) covers(up *userPartition) bool {
	if l.hard != nil {
		return up != nil && slices.Contains(up.hardLimits, l.hard)
	}
	if l.queue == nil {
		return up == l.part.userPart
	}
	return up != nil && up.leaf.below(l.queue)
}

// limitBeside returns the first limit that the whole gang would pass.
func (g *gang) limitBeside(held holdings) gangLimit {
	for i := range g.parts {
		part := &g.parts[i]
		for _, l := range part.userPart.hardLimits {
			if used, total := l.sum(held), g.totalUnder(l); l.exceeds(&used, &total) != 0 {
				return gangLimit{part: part, hard: l}
			}
		}
		for qp := part.leaf; qp.parent != nil; qp = qp.parent {
			if used := held(qp, nil); qp.stopsGang(&used, &part.total) != 0 {
				return gangLimit{part: part, queue: qp}
			}
		}
		if used := held(part.leaf, part.userPart); part.overCap(&used) {
			return gangLimit{part: part}
		}
	}
	return gangLimit{}
}

func (l *hardLimit) sum(held holdings) (sum vector) {
	for _, up := range l.users {
		sum = sum.Add(held(up.leaf, up))
	}
	return sum
}

func (g *gang) totalUnder(l *hardLimit) (total vector) {
	for _, part := range g.parts {
		if l.Covers(part.leaf.partition.name) {
			total.Grow(&part.total)
		}
	}
	return total
}

// overCap reports whether a user who holds used could not have the whole part.
// As with any ask, the last container may pass the cap.
func (part *gangPart) overCap(used *vector) bool {
	calc, before, most := &part.leaf.partition.calc, used.Add(part.total).Sub(part.last), part.userPart.waitingFor(own).cap()
	return calc.Compare(&before, &most) > 0 && calc.Dominant(&most).Percent() < 100
}

// stopsGang returns the types in which total would pass the maximum. A limit of
// the whole partition is left to the nodes, so that the gang holds room on them.
func (qp *queuePartition) stopsGang(used, total *vector) resource.TypeSet {
	calc := &qp.partition.calc
	return calc.Exceeds(used, total, &qp.maximum) & calc.Short(&calc.Total, &qp.maximum)
}

// keepsUnderCap reports whether the gang keeps the room under its user's cap from their later asks.
func (g *gang) keepsUnderCap() bool {
	part := &g.parts[0]
	return !g.impossible && !g.holds() && part.overCap(&part.userPart.used) && !part.overCap(&part.userPart.masters)
}

// gangAhead returns the gang that keeps the room under the user's cap from k, or nil.
func (k *ask) gangAhead() *gang {
	for _, g := range k.partition.gangs {
		if g.ask.appPart.userPart == k.appPart.userPart && compareAsks(g.ask, k) < 0 && g.keepsUnderCap() {
			return g
		}
	}
	return nil
}

// usedByOthers is what is used, apart from the room that the gang holds.
func (g *gang) usedByOthers(qp *queuePartition, up *userPartition) vector {
	used := qp.used
	if up != nil {
		used = up.used
	}
	for i := range g.parts {
		if part := &g.parts[i]; g.holds() && part.leaf.below(qp) && (up == nil || up == part.userPart) {
			used.Shrink(&part.total)
		}
	}
	return used
}

// ownMaster is what the application's master holds.
func ownMaster(a *App) holdings {
	p, size := a.masterPartition, a.masterSize
	if c := a.master; c != nil {
		p, size = c.Node.partition, c.Size // either may have changed since it was asked for
	}
	return func(qp *queuePartition, up *userPartition) vector {
		if len(a.Master) > 0 && p == qp.partition && (up == nil || up.user == a.user) {
			return size
		}
		return vector{}
	}
}
