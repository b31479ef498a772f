package sched

import (
	"fmt"
	"slices"
	"time"
)

// gang is the first containers of an attempt, which start together or not at all.
//
// Its asks stay out of the wait queues. One ask for their total stands there in
// their place, so a gang has its turn in the usual order and meets each limit
// as a whole. If it cannot start then, it holds room for all its containers.
// Only one gang holds room in a partition, so two cannot deadlock.
type gang struct {
	app *App
	// since is when the attempt first asked, or never.
	since   instant
	timeout slot[gang]
	// changed is set while it is in gangs.changed.
	changed bool

	// What follows is set once enough containers are asked for.
	members []member
	parts   []gangPart
	ask     *ask
	// impossible is true if it would not fit even in an empty cluster.
	impossible bool
	// noRoom is set when it is found not to fit, until room comes free.
	noRoom bool
	// cannotHold is set when it is found to be unable to hold room, until the next review.
	cannotHold bool

	gangHold
}

// member is so many containers of one ask.
type member struct {
	ask   *ask
	count int
}

// gangPart is what a gang needs in one partition. last is the size of its last container.
type gangPart struct {
	*appPartition
	total, last vector
}

// gangs is what the scheduler keeps for all of them.
type gangs struct {
	changed  []*gang
	timeouts timers[gang]
	// deadlines holds the applications that have a lifetime.
	deadlines        timers[App]
	review, backfill periodic
	backfillSpacing  time.Duration
}

// GangTimeout is an application whose gang did not start in time.
type GangTimeout struct {
	App *App
	// Message says what it waited for.
	Message string
}

// AwaitGang has the next containers that a running attempt asks for start as a
// gang, if the application has a Gang. StartAttempt does that by itself.
func (s *Scheduler) AwaitGang(a *App) {
	if a.Gang == 0 || a.gang != nil || !a.running {
		return
	}
	a.gang = &gang{app: a, since: never, gangHold: gangHold{patience: int64(holdPatience), lapsedHoldAt: -1}}
	a.gang.timeout.item, a.copied = a.gang, nil
	for _, k := range a.allAsks() {
		if k.inGang() {
			k.detach()
			k.requeue()
		}
	}
}

// SkipGang makes the attempt's asks ordinary, as they are once its gang has started.
func (s *Scheduler) SkipGang(a *App) {
	g := a.gang
	if g == nil {
		return
	}
	g.outdate()
	s.gangs.timeouts.remove(&g.timeout)
	a.gang = nil
	for _, open := range a.open {
		open.item.syncEntries()
	}
}

// AwaitsGang reports whether the attempt's gang has yet to start.
func (a *App) AwaitsGang() bool { return a.gang != nil }

func (k *ask) inGang() bool { return k.app.gang != nil && !k.master && k.grows == nil }

func (g *gang) markChanged() {
	if all := &g.app.s.gangs; !g.changed {
		g.changed, all.changed = true, append(all.changed, g)
	}
}

// outdate takes the gang out of everything, before its asks or its nodes change.
// If it held room, it takes that again before anybody else is served.
func (g *gang) outdate() {
	g.markChanged()
	if g.ask == nil {
		return
	}
	g.wasHolder = g.wasHolder || g.holds()
	g.release()
	for len(g.ask.claims) > 0 {
		g.ask.claims[0].withdraw()
	}
	g.ask.entries[0].discard()
	for _, part := range g.parts {
		p := part.leaf.partition
		p.gangs = without(p.gangs, g)
	}
	g.ask.count = 0 // for those that still point to it
	g.members, g.parts, g.ask = nil, nil, nil
}

func (all *gangs) next(s *Scheduler) instant {
	if len(all.changed) > 0 {
		return s.now
	}
	t := all.timeouts.next()
	for _, p := range s.partitions {
		if len(p.gangs) > 0 {
			t = min(t, all.review.next(s.opts.Heartbeat))
		}
		if g := p.holder; g != nil && g.patientUntil() > all.review.reviewedAt {
			t = min(t, max(g.patientUntil(), all.review.reviewedAt+int64(s.opts.Heartbeat)))
		}
		if p.holder != nil || len(p.gangs) > 0 && len(all.deadlines.heap) > 0 {
			t = min(t, all.backfill.next(all.backfillSpacing))
		}
	}
	return t
}

// updateGangs follows the changes to gangs' asks, and once a heartbeat looks
// again at what no single event is tied to.
func (s *Scheduler) updateGangs() {
	all := &s.gangs
	for _, p := range s.partitions {
		if g := p.holder; g != nil && g.patientUntil() > all.review.reviewedAt && g.patientUntil() <= s.now {
			all.review.dirty = true
		}
	}
	if all.review.begin(s.now, s.opts.Heartbeat) {
		for _, p := range s.partitions {
			for _, g := range slices.Clone(p.gangs) {
				g.review()
			}
		}
	}
	for i := 0; i < len(all.changed); i++ {
		if g := all.changed[i]; g.app.gang == g {
			g.update()
		}
		all.changed[i].changed = false
	}
	all.changed = emptied(all.changed)
}

func (g *gang) review() {
	switch {
	case g.holds():
		g.reviewHold()
	case g.cannotHold || len(g.parts) > 1:
		g.retry()
	}
}

// retry has the gang tried again when its turn comes.
func (g *gang) retry() {
	g.noRoom, g.cannotHold = false, false
	g.ask.entries[0].user.waitQueue.wake()
}

func (g *gang) update() {
	a, members := g.app, g.firstAsked()
	if len(members) > 0 && g.since == never {
		g.since = a.s.now
		if a.GangTimeout > 0 {
			a.s.gangs.timeouts.set(&g.timeout, g.since+int64(min(a.GangTimeout, time.Duration(never))), a.s.nextSerial())
		}
	}
	if countOf(members) < a.Gang {
		g.outdate()
		g.wasHolder = false
		return
	}
	if !slices.Equal(members, g.members) || !g.holdsAdmittedNodes() {
		g.outdate()
		g.enqueue(members)
	}
	g.impossible = g.limitBeside(ownMaster(a)).reached() || !g.fitsEmptyNodes()
	if g.impossible {
		g.release()
	} else if g.wasHolder && g.mayHold() {
		g.tryHold()
	}
	g.wasHolder = false
	g.retry()
	g.parts[0].leaf.partition.offerToGangs()
}

// firstAsked returns as many of the attempt's first containers as belong to the gang.
func (g *gang) firstAsked() []member {
	var all []member
	for _, k := range g.app.allAsks() {
		if g.app.active && k.count > 0 && k.inGang() {
			all = append(all, member{k, k.count})
		}
	}
	return firstOf(all, g.app.Gang)
}

func firstOf(members []member, n int) (first []member) {
	for _, m := range members {
		if n > 0 {
			first = append(first, member{m.ask, min(m.count, n)})
			n -= m.count
		}
	}
	return first
}

func partsOf(members []member) (parts []gangPart) {
	for _, m := range members {
		i := slices.IndexFunc(parts, func(part gangPart) bool { return part.appPartition == m.ask.appPart })
		if i < 0 {
			i, parts = len(parts), append(parts, gangPart{appPartition: m.ask.appPart})
		}
		parts[i].total, parts[i].last = parts[i].total.Add(m.ask.size.Times(int64(m.count))), m.ask.size
	}
	return parts
}

func countOf(members []member) (n int) {
	for _, m := range members {
		n += m.count
	}
	return n
}

func (g *gang) enqueue(members []member) {
	g.members, g.parts = members, partsOf(members)
	for _, part := range g.parts {
		p := part.leaf.partition
		p.gangs = append(p.gangs, g)
	}
	first, part := members[0].ask, &g.parts[0]
	k := g.app.newAsk(first.key)
	k.gang, k.count, k.demand, k.appPart = g, 1, demand{size: part.total, partition: first.partition}, first.appPart
	o := &k.partition.pools[own]
	sh := &shape{size: k.size, pool: o, types: o.typesOf(&k.size), gang: g, noneReservable: true}
	k.entries = []*entry{newEntry(k, part.userPart.waitingFor(own), sh)}
	k.entries[0].setQueued(true)
	g.ask = k
}

// stillWaits reports whether a search can skip the gang: it can neither start
// nor hold room, and no limit of its leaf calls for keeping anything for it.
func (g *gang) stillWaits() bool {
	part := &g.parts[0]
	return g.impossible || g.noRoom && !g.mayHold() && part.leaf.stopsGang(&part.leaf.used, &part.total) == 0 && !part.overCap(&part.userPart.used)
}

// tryGang is try for a gang. One that its user's cap stops keeps the room under
// the cap from that user's later asks, as it does under a maximum.
func (wq *waitQueue) tryGang(sb *shapeBucket, g *gang) placement {
	sb.passed = true
	part := &g.parts[0]
	passes := wq.passesMaximum(sb, g.ask)
	switch {
	case g.keepsUnderCap():
		wq.block(sb.head().user)
	case passes && (g.mayHold() || !g.noRoom && !part.overCap(&part.userPart.used)):
		return placement{ask: g.ask, kind: tryGang}
	}
	return placement{}
}

// takeTurn starts the gang if it can, and otherwise holds room for it if it may.
func (g *gang) takeTurn() {
	limit := g.limitBeside(g.usedByOthers)
	if !limit.reached() {
		held := g.placesIfReady()
		g.release()
		places := g.plan(g.openNodes(), freeRoom)
		if places == nil {
			places = held
		}
		if places != nil {
			g.start(places)
			return
		}
	}
	g.noRoom = true
	if g.mayHold() {
		g.tryHold()
	} else if limit.hard != nil {
		g.cannotHold = true // so that it is reviewed, since the room may come in another partition
	}
}

func (g *gang) start(places []place) {
	g.app.s.SkipGang(g.app)
	for _, pl := range places {
		for range pl.count {
			pl.ask.grant(pl.node, false)
		}
	}
}

func (p *partition) offerToGangs() {
	if len(p.gangs) > 0 {
		p.gangsOffered, p.pools[own].busy = true, true
	}
}

// reviewRoomForGangs gives the room that has come free to the gang that holds
// room, and returns it if it can start. Otherwise it wakes the gangs that may fit now.
func (p *partition) reviewRoomForGangs() *gang {
	if g := p.holder; g != nil {
		g.takeFreeRoom()
		if g.placesIfReady() != nil && !g.limitBeside(g.usedByOthers).reached() {
			return g
		}
	}
	p.gangsOffered = false
	for _, g := range p.gangs {
		lacksNode := func(m member) bool { return m.ask.partition.free.find(&m.ask.size, nil) == nil }
		if g.noRoom && !g.holds() && !g.impossible && !slices.ContainsFunc(g.members, lacksNode) {
			g.noRoom = false
			g.ask.entries[0].user.waitQueue.wake()
		}
	}
	return nil
}

func (s *Scheduler) timeOutGangs() {
	for g := s.gangs.timeouts.due(s.now); g != nil; g = s.gangs.timeouts.due(s.now) {
		waits := s.Explain(g.app)
		i := slices.IndexFunc(waits, func(w Wait) bool { return w.Reason == Gang })
		message := "It has withdrawn its asks."
		if len(waits) > 0 {
			message = waits[max(i, 0)].Message
		}
		s.decisions.TimedOut = append(s.decisions.TimedOut, GangTimeout{g.app, fmt.Sprintf("The gang did not start within its gang-timeout of %s. %s", g.app.GangTimeout, message)})
	}
}
