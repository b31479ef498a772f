package sched

import (
	"cmp"
	"maps"
	"slices"
)

// Clone returns an independent copy, for previews. Its applications, nodes
// and containers have the same Owner values. It has no notices of preemption
// standing, and no record of past waits.
func (s *Scheduler) Clone() *Scheduler {
	t := New(s.policy, s.opts, s.start)
	t.now, t.pausedUntil = s.now, s.pausedUntil
	t.activations.reviewedAt, t.preemptor.roundAt = s.activations.reviewedAt, s.preemptor.roundAt
	for _, p := range s.partitions {
		t.partition(p.name).exclusive = p.exclusive
	}
	for _, n := range slices.SortedFunc(maps.Values(s.nodes), func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) }) {
		t.addNode(n.NodeSpec).Owner = n.Owner
	}
	twins := map[*ask]*ask{}
	for _, a := range s.sortedApps() {
		t.cloneApp(a, twins)
	}
	for _, p := range s.partitions {
		for _, r := range p.reservations {
			twins[r.ask].reserve(t.nodes[r.node.ID])
		}
	}
	for path, q := range s.queues {
		twin := t.queues[path]
		if twin.busySince = q.busySince; q.expiry.queued() {
			t.expiries.put(&twin.expiry, &q.expiry.rank)
		}
	}
	t.serial = max(t.serial, s.serial)
	return t
}

func (s *Scheduler) cloneApp(from *App, twins map[*ask]*ask) {
	a := &App{
		AppSpec: from.AppSpec, Owner: from.Owner, s: s, asks: map[askKey]*ask{},
		running: from.running, attempt: from.attempt, lastContainer: from.lastContainer, blacklist: from.blacklist,
		masterPartition: s.partition(from.masterPartition.name), masterSize: from.masterSize, sweepAt: from.sweepAt,
	}
	a.review.item = a
	s.apps[a.ID] = a
	a.joinQueue(s.queues[from.Queue])
	a.setRunnable(from.runnable)
	switch {
	case from.active:
		a.setActive(true)
		a.toldMaximum = from.toldMaximum
	case from.running && from.runnable:
		a.enterPending()
	case from.running:
		s.nonRunnable = append(s.nonRunnable, a)
	}
	growing := map[*Container]*Container{}
	for _, c := range from.Containers() {
		twin := s.Adopt(Container{
			ID: c.ID, App: a, Node: s.nodes[c.Node.ID], Size: c.Size,
			Priority: c.Priority, RequestID: c.RequestID, Master: c.Master, Owner: c.Owner,
		})
		if twin.borrowed = c.borrowed; c.Growing() {
			growing[c] = twin
		}
	}
	for _, k := range from.allAsks() {
		twins[k] = a.cloneAsk(k, growing[k.grows])
	}
}

func (a *App) cloneAsk(from *ask, grows *Container) *ask {
	k := a.newAsk(from.key)
	k.rank[3], k.master, k.strict, k.grows = from.rank[3], from.master, from.strict, grows
	k.hosts, k.racks = maps.Clone(from.hosts), maps.Clone(from.racks)
	a.rows += len(k.hosts) + len(k.racks)
	if grows != nil {
		grows.growth = k
	} else if !k.master {
		a.asks[k.key] = k
	}
	if from.count > 0 {
		k.reshape(a.s.partition(from.partition.name), &from.size)
		k.setCount(from.count)
		k.since = from.since
		k.requeue()
	}
	return k
}
