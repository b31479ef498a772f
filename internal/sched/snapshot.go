package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
)

// Snapshot is what a preview needs of a scheduler, with totals in place of
// containers so that it is quick to take. Of the original's nodes and partitions
// it reads only serials and names, which never change.
type Snapshot struct {
	policy                                *policy.Policy
	opts                                  Options
	start                                 time.Time
	now, pausedUntil, reviewedAt, roundAt instant
	serial                                int64

	partitions []partitionSnapshot
	busySince  map[string]int64
	nodes      []*nodeSnapshot
	apps       []*appSnapshot
}

type partitionSnapshot struct {
	name      string
	exclusive bool
	scarce    scarceUse
}

type nodeSnapshot struct {
	NodeSpec
	serial        int64
	free, masters vector
	emptying      bool
}

type appSnapshot struct {
	AppSpec
	owner                     any
	runnable, running, active bool
	attempt                   yarnid.Attempt
	lastContainer             int64
	phaseAt                   instant
	masterPartition           string
	masterSize                vector
	blacklist                 *blacklist
	deadline                  instant
	gang                      *gang // only its times, and whether it holds room
	held                      []heldSnapshot
	asks                      []askSnapshot
}

type heldSnapshot struct {
	partition          string
	allocated, masters vector
	containers         int
}

type askSnapshot struct {
	demand
	preferences
	key    askKey
	rank   rank
	count  int
	since  instant
	master bool
	// grows is a copy of the container that an increase is for.
	grows    *Container
	reserved []reservation
}

// Snapshot takes time in proportion to the nodes, the applications and their asks.
func (s *Scheduler) Snapshot() *Snapshot {
	snap := &Snapshot{
		policy: s.policy, opts: s.opts, start: s.start, now: s.now, pausedUntil: s.pausedUntil, serial: s.serial,
		reviewedAt: s.activations.reviewedAt, roundAt: s.preemptor.roundAt, busySince: map[string]int64{},
		nodes: make([]*nodeSnapshot, 0, len(s.nodes)), apps: make([]*appSnapshot, 0, len(s.apps)),
	}
	for _, p := range s.partitions {
		snap.partitions = append(snap.partitions, partitionSnapshot{p.name, p.exclusive, scarceUse{sizes: maps.Clone(p.scarce.sizes), sums: p.scarce.sums}})
		for _, n := range p.nodes {
			snap.nodes = append(snap.nodes, n.takeCopy())
		}
	}
	for path, q := range s.queues {
		snap.busySince[path] = q.busySince
	}
	for _, a := range s.apps {
		snap.apps = append(snap.apps, a.takeCopy())
	}
	return snap
}

// CopyAhead spares the next Snapshot the node, unless it changes first.
func (n *Node) CopyAhead() {
	n.copied = &nodeSnapshot{n.NodeSpec, n.serial, *n.unallocated(), n.masters, n.emptying}
}

func (n *Node) takeCopy() (snap *nodeSnapshot) {
	if n.copied == nil {
		n.CopyAhead()
	}
	snap, n.copied = n.copied, nil
	return snap
}

// CopyAhead spares the next Snapshot an application that waits for nothing, unless it changes first.
func (a *App) CopyAhead() {
	if a.copied = nil; a.satisfied() {
		a.copied = a.snapshot()
	}
}

func (a *App) satisfied() bool { return a.active && len(a.open) == 0 && a.gang == nil }

func (a *App) takeCopy() (snap *appSnapshot) {
	if snap, a.copied = a.copied, nil; snap == nil {
		return a.snapshot()
	}
	return snap
}

func (a *App) snapshot() *appSnapshot {
	snap := &appSnapshot{
		AppSpec: a.AppSpec, owner: a.Owner, runnable: a.runnable, running: a.running, active: a.active, attempt: a.attempt,
		lastContainer: a.lastContainer, phaseAt: a.phaseAt, masterPartition: a.masterPartition.name, masterSize: a.masterSize, blacklist: a.blacklist, deadline: a.endsBy(),
	}
	snap.Groups = a.user.groups
	if g := a.gang; g != nil {
		snap.gang = &gang{since: g.since, gangHold: gangHold{wasHolder: g.wasHolder || g.holds(), patience: g.patience, lapsedHoldAt: g.lapsedHoldAt}}
	}
	for _, ap := range a.partitions {
		snap.held = append(snap.held, heldSnapshot{ap.leaf.partition.name, ap.Allocated, ap.masters, ap.AllocatedContainers})
	}
	for _, open := range a.open {
		k := open.item
		ask := askSnapshot{
			demand: k.demand, preferences: preferences{maps.Clone(k.hosts), maps.Clone(k.racks)},
			key: k.key, rank: k.rank, count: k.count, since: k.since, master: k.master,
		}
		if c := k.grows; c != nil {
			ask.grows = &Container{ID: c.ID, Node: c.Node, Size: c.Size, Master: c.Master}
		}
		for _, r := range k.reservations {
			ask.reserved = append(ask.reserved, reservation{node: r.node, serial: r.serial})
		}
		snap.asks = append(snap.asks, ask)
	}
	return snap
}

// Preview returns a scheduler that grants what the original would, and whose
// applications have the same Owner values. It knows none of the containers that
// run, so it preempts nothing. It may be called once, on any goroutine.
func (snap *Snapshot) Preview() *Scheduler {
	s := New(snap.policy, snap.opts, snap.start)
	s.now, s.pausedUntil, s.serial = snap.now, snap.pausedUntil, snap.serial
	s.activations.reviewedAt, s.preemptor.roundAt = snap.reviewedAt, snap.roundAt
	for _, from := range snap.partitions {
		s.partition(from.name).exclusive = from.exclusive
	}
	slices.SortFunc(snap.nodes, func(a, b *nodeSnapshot) int { return cmp.Compare(a.serial, b.serial) })
	nodes := map[int64]*Node{}
	for _, from := range snap.nodes {
		n := s.addNode(from.NodeSpec, from.free)
		n.close()
		n.masters, n.emptying, nodes[from.serial] = from.masters, from.emptying, n
		n.open()
	}
	slices.SortFunc(snap.apps, func(a, b *appSnapshot) int { return a.ID.Compare(b.ID) })
	var reserved []reservation
	for i := range snap.apps {
		a := s.restoreApp(snap.apps[i])
		for _, from := range snap.apps[i].asks {
			k := a.restoreAsk(&from, nodes)
			for _, r := range from.reserved {
				reserved = append(reserved, reservation{ask: k, node: nodes[r.node.serial], serial: r.serial})
			}
		}
	}
	slices.SortFunc(reserved, func(a, b reservation) int { return cmp.Compare(a.serial, b.serial) })
	for _, r := range reserved {
		r.ask.reserve(r.node)
	}
	for path, since := range snap.busySince {
		s.queues[path].busySince = since
	}
	for i, p := range s.partitions {
		p.scarce.sizes, p.scarce.sums = snap.partitions[i].scarce.sizes, snap.partitions[i].scarce.sums
	}
	return s
}

func (s *Scheduler) restoreApp(from *appSnapshot) *App {
	a := s.newApp(from.AppSpec, s.queues[from.Queue], s.partition(from.masterPartition), from.masterSize)
	a.Owner, a.running, a.attempt, a.lastContainer, a.blacklist = from.owner, from.running, from.attempt, from.lastContainer, from.blacklist
	if from.gang != nil {
		s.AwaitGang(a)
		a.gang.since, a.gang.gangHold = from.gang.since, from.gang.gangHold
	}
	if from.deadline != never {
		s.SetDeadline(a, s.timeOf(from.deadline))
	}
	a.setRunnable(from.runnable)
	switch {
	case from.active:
		a.setActive(true)
	case from.running && from.runnable:
		a.enterPending()
	case from.running:
		s.nonRunnable = append(s.nonRunnable, a)
	}
	a.phaseAt = from.phaseAt
	for _, held := range from.held {
		ap := a.in(s.partition(held.partition))
		ap.countMasters(&held.masters, 1)
		ap.allocate(&held.allocated, 1)
		ap.allocate(&vector{}, held.containers-1) // corrects the count
	}
	return a
}

func (a *App) restoreAsk(from *askSnapshot, nodes map[int64]*Node) *ask {
	k, p := a.newAsk(from.key), a.s.partition(from.partition.name)
	k.rank, k.master, k.preferences, k.grows = from.rank, from.master, from.preferences, from.grows
	if c := k.grows; c != nil {
		c.App, c.Node, c.appPart, c.growth = a, nodes[c.Node.serial], a.in(p), k
	} else if !k.master {
		a.asks[k.key] = k
	}
	k.setDemand(demand{from.size, p, from.strict})
	k.setCount(from.count)
	k.since = from.since
	k.requeue()
	return k
}
