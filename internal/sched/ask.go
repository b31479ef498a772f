package sched

import (
	"cmp"
	"slices"
)

// ask is "count containers of this size", with the hosts and racks that it prefers.
type ask struct {
	// Its rank is its place within its application, and it is in App.open
	// while count is above 0.
	slot[ask]
	demand
	app     *App
	key     askKey
	serial  int64
	count   int
	appPart *appPartition
	// askedAt is when count rose from 0, and served whether it has had a grant since.
	askedAt instant
	served  bool
	// entries has one for its own pool, then one for each that lends. It is
	// empty while the application is not active.
	entries      []*entry
	reservations []*reservation
	claims       []*claim

	// changed is set while SetAsks has yet to requeue it.
	changed bool
	master  bool
	// grows is the container to which it would add size.
	grows *Container
	// gang is set on the ask that stands for a whole gang in the wait queue.
	gang *gang

	preferences
	locality locality
	// constrained is true while it would refuse some node.
	constrained bool
	since       instant // when its locality delays began
	delay       slot[ask]
}

// demand is what the row for Anywhere says of each container. It is only ever replaced whole.
type demand struct {
	size      vector
	partition *partition // nil until that row has come
	strict    bool
}

type askKey struct {
	priority  int32
	requestID int64
}

// newAsk makes an ask with no demand. Within an application the master comes
// first, then lower priorities, lower request ids, and older asks.
func (a *App) newAsk(key askKey) *ask {
	k := &ask{app: a, key: key, serial: a.s.nextSerial(), locality: offSwitch}
	k.item, k.delay.item = k, k
	k.rank = rank{3: int64(key.priority), 4: key.requestID, 5: k.serial}
	return k
}

// allAsks returns the application's asks, spent ones included, in order.
func (a *App) allAsks() []*ask {
	asks := make([]*ask, 0, len(a.asks)+1)
	for _, k := range a.asks {
		asks = append(asks, k)
	}
	for _, open := range a.open {
		if k := open.item; k.master || k.grows != nil {
			asks = append(asks, k)
		}
	}
	slices.SortFunc(asks, func(a, b *ask) int { return a.rank.compare(&b.rank) })
	return asks
}

// setDemand says what the ask is for. Another size or partition ends what it has asked for so far.
func (k *ask) setDemand(d demand) {
	if d == k.demand {
		return
	}
	if d.partition == k.partition && d.size == k.size {
		k.demand = d
		return
	}
	k.clearDemand()
	k.demand, k.appPart = d, k.app.in(d.partition)
	k.countSize(+1)
}

// clearDemand ends the ask's demand, and forgets its size and partition.
func (k *ask) clearDemand() {
	k.cancel()
	if k.partition != nil {
		k.countSize(-1)
	}
	k.demand, k.appPart = demand{}, nil
}

func (k *ask) countSize(n int) {
	if !k.master && k.grows == nil {
		tally(&k.app.sizes, k.size, n)
	}
}

func (k *ask) setCount(count int) {
	if count == k.count {
		return
	}
	a := k.app
	if k.inGang() {
		a.gang.outdate()
	}
	for len(k.reservations) > count {
		k.reservations[len(k.reservations)-1].drop()
	}
	for len(k.claims) > count {
		k.claims[len(k.claims)-1].withdraw()
	}
	k.appPart.want(&k.size, count-k.count)
	if k.count == 0 {
		k.since, k.askedAt, k.served = a.s.now, a.s.now, false
		a.open.put(&k.slot, &k.rank)
	} else if count == 0 {
		a.open.remove(&k.slot)
		a.s.delays.remove(&k.delay)
	}
	k.count = count
	k.syncEntries()
}

func (k *ask) syncEntries() {
	for _, e := range k.entries {
		e.sync()
	}
}

// requeue follows any change in which nodes the ask would take.
func (k *ask) requeue() {
	if k.inGang() {
		k.app.gang.markChanged()
	}
	k.retime()
	for i := len(k.reservations) - 1; i >= 0; i-- {
		if r := k.reservations[i]; !k.widestFilter().admits(r.node) {
			r.drop()
		}
	}
	if constrained := !k.filter().admitsAll(); constrained != k.constrained || len(k.entries) == 0 {
		k.constrained = constrained
		k.attach()
	}
	for _, e := range k.entries {
		e.unpark()
		e.sync()
		if k.constrained {
			e.user.waitQueue.wake()
		}
	}
	if len(k.reservations) > 0 {
		k.partition.recheck, k.partition.pools[own].busy = true, true
	}
}

// attach gives the ask new entries. The old ones go last, so that its shapes,
// which its reservations refer to, live on.
func (k *ask) attach() {
	a, old := k.app, k.entries
	if !a.active || k.partition == nil || k.count == 0 && len(old) == 0 {
		return
	}
	k.entries = []*entry{newEntry(k, k.appPart.userPart.waitingFor(own), k.partition.pools[own].shape(&k.size))}
	if k.partition.name == "" && !k.master && k.grows == nil {
		for _, p := range a.s.partitions {
			if !p.exclusive {
				k.entries = append(k.entries, newEntry(k, a.user.in(p).waitingFor(lent), p.pools[lent].shape(&k.size)))
			}
		}
	}
	for _, e := range old {
		e.discard()
	}
}

// detach takes the ask out of every wait queue. Its demand still counts as pending.
func (k *ask) detach() {
	if k.inGang() && k.count > 0 {
		k.app.gang.outdate()
	}
	for len(k.reservations) > 0 {
		k.reservations[len(k.reservations)-1].drop()
	}
	for len(k.claims) > 0 {
		k.claims[len(k.claims)-1].withdraw()
	}
	for _, e := range k.entries {
		e.discard()
	}
	k.entries = nil
	k.app.s.delays.remove(&k.delay)
}

// cancel ends the ask.
func (k *ask) cancel() {
	k.setCount(0)
	k.detach()
}

// withAsksDetached runs a change that may upset every wait queue, with the wait queues
// empty. Reservations outlive it.
func (s *Scheduler) withAsksDetached(change func()) {
	var held []reservation
	for _, p := range s.partitions {
		for _, r := range p.reservations {
			held = append(held, *r)
		}
	}
	// Those with no asks in the wait queues, which are most in a large cluster, need only a new rank.
	var apps []*App
	for _, a := range s.apps {
		if a.copied = nil; len(a.buckets) > 0 || !a.satisfied() {
			apps = append(apps, a)
		}
	}
	slices.SortFunc(apps, func(a, b *App) int { return a.ID.Compare(b.ID) })
	for _, a := range apps {
		for _, k := range a.allAsks() {
			k.detach()
		}
	}
	change()
	for _, q := range s.queues {
		for _, a := range q.leafApps {
			a.rerank()
		}
	}
	for _, a := range apps {
		a.attachAsks()
	}
	for _, r := range held {
		again := r.ask.reserve(r.node)
		again.since, again.firstAt = r.since, r.firstAt
	}
	s.markDirty()
}

// ShelveSpentAsks takes an application that waits for nothing out of the wait queues,
// so that the next change of policy need not.
func (a *App) ShelveSpentAsks() {
	if a.satisfied() {
		for _, k := range a.allAsks() {
			k.detach()
		}
	}
}

func (a *App) attachAsks() {
	for _, k := range a.allAsks() {
		k.requeue()
	}
}

// grant starts a container for the ask on n, or grows the one that it is for.
func (k *ask) grant(n *Node, borrowed bool) {
	a := k.app
	s := a.s
	if c := k.grows; c != nil {
		size := c.Size.Add(k.size)
		c.resize(&size)
		s.decisions.Grown = append(s.decisions.Grown, c)
		return
	}
	a.lastContainer++
	c := &Container{
		ID: a.attempt.Container(s.opts.Epoch, a.lastContainer), App: a, Node: n, Size: k.size,
		Priority: k.key.priority, RequestID: k.key.requestID, Master: k.master, borrowed: borrowed,
		askedIn: k.partition, strict: k.strict, askedAt: k.askedAt, First: !k.served,
	}
	c.start()
	s.decisions.Granted = append(s.decisions.Granted, c)
	k.served = true
	k.setCount(k.count - 1)
	switch {
	case k.master:
		k.cancel()
	case len(k.racks) > 0:
		c.used = k.usePreferences(n)
		k.requeue()
	}
}

// compareAsks is the order in which the asks of a leaf are served.
func compareAsks(a, b *ask) int { return cmp.Or(compareApps(a.app, b.app), a.rank.compare(&b.rank)) }
