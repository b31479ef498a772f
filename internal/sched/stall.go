package sched

import (
	"slices"
	"time"
)

// A node that is held for an ask may never empty, because it runs a service. The
// ask then moves to a node that has shown that it does: one that would have had
// room by now, had it been held instead. Each move doubles the patience, so that
// an ask cannot wander for ever.
const (
	stallReview   = 30 * time.Second
	stallPatience = time.Minute
	// A review looks at stallSample nodes for each stalled ask, and at about stallWork containers in all.
	stallSample = 64
	stallWork   = 50_000
)

// heldSince says when a node was taken for an ask, and how often the ask has moved.
type heldSince struct {
	at    instant
	moves int
}

type stallReviews struct {
	periodic
	cursor, work int
}

func (s *Scheduler) nextStallReview() instant {
	if !slices.ContainsFunc(s.partitions, func(p *partition) bool { return len(p.reservations) > 0 || p.holder != nil }) {
		return never
	}
	return s.stalls.next(stallReview)
}

func (s *Scheduler) reviewStalls() {
	if !s.stalls.begin(s.now, stallReview) {
		return
	}
	s.stalls.work = 0
	for _, p := range s.partitions {
		if p.holder != nil {
			p.holder.moveStalled()
		}
		for _, r := range slices.Clone(p.reservations) {
			if to := r.ask.betterNode(r.node, r.since); to != nil {
				r.drop()
				moved := r.ask.reserve(to)
				moved.since.moves, moved.firstAt = r.since.moves+1, r.firstAt
			}
		}
	}
}

// betterNode returns the node to hold in place of from, or nil.
func (k *ask) betterNode(from *Node, since heldSince) *Node {
	s, p := k.app.s, k.partition
	if s.now-max(since.at, from.freedAt) < int64(stallPatience)<<min(since.moves, 20) || p.calc.Fits(&k.size, &from.free) {
		return nil
	}
	filter := k.widestFilter()
	for i := 0; i < min(len(p.nodes), stallSample) && s.stalls.work < stallWork; i++ {
		s.stalls.cursor++
		n := p.nodes[s.stalls.cursor%len(p.nodes)]
		if n == from || !n.isOpen() || !filter.admits(n) {
			continue
		}
		s.stalls.work += 1 + len(n.containers)
		room := n.roomWithout(func(c *Container) bool { return !c.Master && c.startedAt > since.at }).Sub(n.held())
		if p.calc.Fits(&k.size, &room) {
			return n
		}
	}
	return nil
}

// roomWithout is what the node would have unallocated if some containers were gone.
func (n *Node) roomWithout(gone func(*Container) bool) vector {
	room := *n.unallocated()
	for _, c := range n.containers {
		if gone(c) {
			room.Grow(&c.Size)
		}
	}
	return room
}
