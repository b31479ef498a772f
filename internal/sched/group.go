package sched

import "slices"

// An entry reaches its line through three heaps: it stands in its
// application's bid, the bid in its user's lane, and the lane in the group of
// its shape. Each level takes the rank of its first item, and lives for as
// long as something refers to it.

// group holds a leaf's asks of one shape.
type group struct {
	lanes heap[lane]
	shape *shape
	line  *line
	// picky asks cannot use every node, so they keep no room for themselves.
	picky bool
	// passed is set while a search has already dealt with the group.
	passed bool
	// counted is true while it counts in shape.wanted.
	counted bool
	// These are set while it is in its shape's lists of sleepers.
	awaitsRoom, awaitsSpot bool
	refs                   int
}

// lane holds one user's asks in a group.
type lane struct {
	slot[lane]
	bids  heap[bid]
	group *group
	seat  *seat
	refs  int
}

// bid holds one application's asks in a lane.
type bid struct {
	slot[bid]
	entries heap[entry]
	lane    *lane
	app     *App
	refs    int
}

// entry is one ask in one pool.
type entry struct {
	slot[entry]
	ask  *ask
	bid  *bid
	seat *seat
	// outstanding is true while it counts in seat.asks.
	outstanding bool
	// spots is where it is parked, if it is.
	spots []*spot
}

func (g *group) head() *entry { return g.lanes[0].item.bids[0].item.entries[0].item }

func (e *entry) shape() *shape { return e.bid.lane.group.shape }

func (l *line) group(size *vector, picky bool) *group {
	for _, g := range l.groups {
		if g.picky == picky && g.shape.size == *size {
			return g
		}
	}
	g := &group{shape: l.pool.shape(size), line: l, picky: picky}
	g.shape.refs++
	l.groups = append(l.groups, g)
	return g
}

func (st *seat) lane(size *vector, picky bool) *lane {
	g := st.line.group(size, picky)
	if i := slices.IndexFunc(st.lanes, func(ln *lane) bool { return ln.group == g }); i >= 0 {
		return st.lanes[i]
	}
	ln := &lane{group: g, seat: st}
	ln.item = ln
	g.refs++
	st.lanes = append(st.lanes, ln)
	return ln
}

func (a *App) bid(ln *lane) *bid {
	if i := slices.IndexFunc(a.bids, func(b *bid) bool { return b.lane == ln }); i >= 0 {
		return a.bids[i]
	}
	b := &bid{lane: ln, app: a}
	b.item = b
	ln.refs++
	a.bids = append(a.bids, b)
	return b
}

func newEntry(k *ask, st *seat) *entry {
	e := &entry{ask: k, seat: st, bid: k.app.bid(st.lane(&k.size, k.picky))}
	e.item = e
	e.bid.refs++
	return e
}

// sync puts the entry in its line or takes it out, to suit its ask.
func (e *entry) sync() {
	k := e.ask
	if is := k.count > 0; is != e.outstanding {
		e.outstanding = is
		e.seat.countAsks(sign(is))
	}
	// What is reserved in its own partition may still be borrowed elsewhere.
	unserved := k.count > len(k.reservations) || k.count > 0 && e.seat.line.pool.kind == lent
	if !unserved {
		e.unpark()
	}
	e.stand(unserved && e.spots == nil)
}

func (e *entry) stand(in bool) {
	if in == e.queued() {
		return
	}
	if in {
		e.bid.entries.put(&e.slot, &e.ask.rank)
	} else {
		e.bid.entries.remove(&e.slot)
	}
	l := e.seat.line
	l.asks += sign(in)
	e.bid.sync()
	l.wake()
}

func (b *bid) sync() {
	if len(b.entries) == 0 {
		b.lane.bids.remove(&b.slot)
	} else {
		r := b.entries[0].rank
		copy(r[:], b.app.order[:])
		b.lane.bids.put(&b.slot, &r)
	}
	b.lane.sync()
}

func (ln *lane) sync() {
	bids := ln.bids
	if ln.seat.blocked {
		bids = nil
	}
	if follow(&ln.group.lanes, &ln.slot, bids) {
		ln.group.recount()
	}
}

// discard takes the entry out for good, and with it whatever only it referred to.
func (e *entry) discard() {
	e.unpark()
	e.stand(false)
	if e.outstanding {
		e.seat.countAsks(-1)
	}
	b, ln, g := e.bid, e.bid.lane, e.bid.lane.group
	if b.refs--; b.refs > 0 {
		return
	}
	b.app.bids = without(b.app.bids, b)
	if ln.refs--; ln.refs > 0 {
		return
	}
	ln.seat.lanes = without(ln.seat.lanes, ln)
	if g.refs--; g.refs > 0 {
		return
	}
	g.line.groups = without(g.line.groups, g)
	g.shape.release(g)
}

// recount keeps the pool's list of wanted shapes.
func (g *group) recount() {
	if is := g.line.awake && len(g.lanes) > 0; is != g.counted {
		g.counted = is
		g.shape.countWanted(sign(is))
	}
}
