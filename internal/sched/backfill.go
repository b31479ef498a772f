package sched

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"
)

// SetDeadline says when the application's lifetime ends; the zero time is
// never. Room that is kept for a gang may go to it if that is soon enough.
func (s *Scheduler) SetDeadline(a *App, t time.Time) {
	if t.IsZero() || a.removed {
		s.gangs.deadlines.remove(&a.deadline)
	} else {
		s.gangs.deadlines.set(&a.deadline, min(instant(t.Sub(s.start)), never), int64(a.ID.Seq))
	}
	s.gangs.backfill.dirty, a.copied = true, nil
}

func (a *App) endsBy() instant {
	if !a.deadline.queued() {
		return never
	}
	return a.deadline.rank[0]
}

// deadlinesOn returns, in order, the times at which lifetimes end on some nodes.
func deadlinesOn(nodes []*Node) (times []instant) {
	for _, n := range nodes {
		for _, c := range n.containers {
			if t := c.App.endsBy(); t != never {
				times = append(times, t)
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func (g *gang) roomAt(t instant) roomOn {
	return func(n *Node) vector {
		return n.roomWithout(func(c *Container) bool { return c.App != g.app && c.App.endsBy() <= t })
	}
}

// planByDeadlines places the gang where lifetimes alone make room for it soonest, or returns nil.
func (g *gang) planByDeadlines(nodes []*Node) []place {
	if len(g.app.s.gangs.deadlines.heap) == 0 {
		return nil
	}
	times := slices.DeleteFunc(deadlinesOn(nodes), func(t instant) bool { return g.hasLapsed() && t > g.app.s.now+g.patience })
	i := sort.Search(len(times), func(i int) bool { return g.fitting(g.roomAt(times[i])) == g.app.Gang })
	if i == len(times) {
		return nil
	}
	return g.planToEmpty(nodes, g.roomAt(times[i]))
}

// startsBy is when lifetimes will have made room on all the held nodes. It is
// never if a container without a lifetime is in the way: that could end at any
// moment, so nothing is sure to end before it.
func (g *gang) startsBy() (t instant) {
	for _, h := range g.held {
		n := h.node
		if n.lacksForHold() == 0 {
			continue
		}
		times := deadlinesOn([]*Node{n})
		i := slices.IndexFunc(times, func(t instant) bool {
			room := g.roomAt(t)(n)
			return n.partition.calc.Exceeds(&vector{}, &n.hold.size, &room) == 0
		})
		if i < 0 {
			return never
		}
		t = max(t, times[i])
	}
	return t
}

// backfillSpacing, for each application and place that a pass has looked at, keeps passes to a small part of the time.
const (
	cheapBackfill   = 256
	backfillSpacing = 20 * time.Microsecond
)

// backfill lends the room that gangs hold, and reports whether anything changed.
func (s *Scheduler) backfill() (changed bool) {
	all := &s.gangs
	if !all.backfill.begin(s.now, all.backfillSpacing) {
		return false
	}
	work, before := 0, len(s.decisions.Granted)+len(s.decisions.Preempted)
	for _, p := range s.partitions {
		if g := p.holder; g != nil && g.ask.partition == p {
			work += g.lendRoom()
		}
		if len(all.deadlines.heap) > 0 {
			work += p.lendUnderLimits()
		}
	}
	all.backfillSpacing = time.Duration(work*one(work > cheapBackfill)) * backfillSpacing
	return len(s.decisions.Granted)+len(s.decisions.Preempted) > before
}

// lendRoom serves the applications whose masters are in the gang's way, and
// those that will have ended by the time it can start, oldest first.
func (g *gang) lendRoom() (work int) {
	for _, c := range g.inTheWay {
		switch a := c.App; {
		case c.appPart == nil:
		case a.gang == nil:
			g.lendTo(a)
		case !a.gang.startInHeldRoom(g):
			g.evict(c)
		}
	}
	deadlines, by := g.app.s.gangs.deadlines.heap, never
	if len(deadlines) > 0 {
		by = g.startsBy()
	}
	apps := g.endingBy(by)
	for _, a := range apps {
		g.lendTo(a)
		if a.gang != nil {
			a.gang.startInHeldRoom(g)
		}
	}
	return len(deadlines) + len(g.held)*(1+len(apps))
}

// endingBy returns the other applications that ask for something and will have ended by t, oldest first.
func (g *gang) endingBy(t instant) (apps []*App) {
	for _, deadline := range g.app.s.gangs.deadlines.heap {
		if a := deadline.item; t != never && deadline.rank[0] <= t && a.active && len(a.open) > 0 && a != g.app {
			apps = append(apps, a)
		}
	}
	slices.SortFunc(apps, compareAge)
	return apps
}

// lendUnderLimits lends the room that gangs keep under a maximum or a user's cap.
// An application must end before the first gang under each limit above it can start.
func (p *partition) lendUnderLimits() (work int) {
	type scope struct {
		queue *queuePartition
		user  *userPartition
	}
	first := map[scope]*gang{}
	for _, g := range p.gangs {
		if limit := g.limitBeside(g.usedByOthers); limit.reached() && limit.hard == nil && !g.impossible && !g.holds() {
			s := scope{queue: limit.queue}
			if limit.queue == nil {
				s.user = limit.part.userPart
			}
			if first[s] == nil || compareAsks(g.ask, first[s].ask) < 0 {
				first[s] = g
			}
		}
	}
	gangs := slices.SortedFunc(maps.Values(first), func(a, b *gang) int { return compareAge(a.app, b.app) })
	limits, by := make([]gangLimit, len(gangs)), make([]instant, len(gangs))
	for i, g := range gangs {
		limits[i] = g.limitBeside(g.usedByOthers)
		by[i] = g.passesLimitsBy()
	}
	for i, g := range gangs {
		for _, a := range g.endingBy(by[i]) {
			inTime := limits[i].covers(a.user.find(p))
			for j := range gangs {
				inTime = inTime && (!limits[j].covers(a.user.find(p)) || by[j] != never && a.endsBy() <= by[j])
			}
			if inTime {
				g.lendTo(a)
			}
		}
	}
	return len(p.gangs) + len(gangs)*len(p.s.gangs.deadlines.heap)
}

// passesLimitsBy is when lifetimes alone will have made room under the gang's limits, or never.
func (g *gang) passesLimitsBy() instant {
	var ending []*appPartition
	for _, deadline := range g.app.s.gangs.deadlines.heap {
		if a := deadline.item; a != g.app {
			ending = append(ending, a.partitions...)
		}
	}
	slices.SortFunc(ending, func(a, b *appPartition) int { return cmp.Compare(a.app.endsBy(), b.app.endsBy()) })
	i := sort.Search(len(ending), func(i int) bool {
		return !g.limitBeside(func(qp *queuePartition, up *userPartition) vector {
			used := g.usedByOthers(qp, up)
			for _, ap := range ending[:i+1] {
				if ap.leaf.below(qp) && (up == nil || ap.userPart == up) {
					used = used.Sub(ap.Used())
				}
			}
			return used
		}).reached()
	})
	if i == len(ending) {
		return never
	}
	return ending[i].app.endsBy()
}

func (g *gang) lendTo(a *App) {
	for _, k := range a.allAsks() {
		for k.count > 0 && k.grows == nil && !k.inGang() && slices.Contains(k.partition.gangs, g) && g.limitsAllow(k) {
			n := g.nodeToLend(k)
			if n == nil {
				break
			}
			k.grant(n, false)
		}
	}
}

// limitsAllow reports whether k passes its limits if the gang's room is not counted.
func (g *gang) limitsAllow(k *ask) bool {
	calc, up := &k.partition.calc, k.appPart.userPart
	for qp := up.leaf; qp.parent != nil; qp = qp.parent {
		if used := g.usedByOthers(qp, nil); calc.Exceeds(&used, &k.size, &qp.maximum) != 0 {
			return false
		}
	}
	for _, l := range up.hardLimits {
		if used := l.sum(g.usedByOthers); l.exceeds(&used, &k.size) != 0 {
			return false
		}
	}
	used, limit := g.usedByOthers(up.leaf, up), up.waitingFor(own).limit()
	return calc.Compare(&used, &limit) <= 0
}

func (g *gang) nodeToLend(k *ask) *Node {
	if n := k.place(k.entries[0].shape()); n != nil {
		return n
	}
	for _, h := range g.held {
		if n := h.node; n.partition == k.partition && k.partition.calc.Fits(&k.size, n.unallocated()) && k.filter().admits(n) {
			return n
		}
	}
	return nil
}
