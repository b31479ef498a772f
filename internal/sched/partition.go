package sched

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// partition is a set of nodes, and all that is counted in it.
type partition struct {
	s         *Scheduler
	name      string
	exclusive bool

	nodes []*Node
	// total, usable and nodeSizes leave unusable nodes out.
	total        vector
	usable       int
	nodeSizes    sizes
	hosts, racks map[string][]*Node
	free         nodeIndex
	// emptying holds, again, the open nodes with a scarce type that may be reserved.
	emptying nodeIndex
	scarce   scarceUse

	// calc, capacities and every queue's limits are those of the last refresh.
	calc        resource.Calculator
	capacities  []policy.Share
	stale       bool
	refreshedAt instant
	// drifted is set once a few queues have come or gone; see equalLeaves.
	drifted   bool
	driftedAt instant
	// readCapacities are up to date while capacities are not, if a reader has needed them.
	readCapacities []policy.Share
	// rationed is true if some auto-created leaf has to go without its guarantee.
	rationed bool

	root      *queuePartition
	queues    []*queuePartition
	userCount int
	pools     [2]pool

	// reservations are oldest first, and reservedShapes are their shapes. fillable
	// holds those whose nodes have room. While recheck is set, one may be fillable.
	reservations   []*reservation
	reservedShapes []*shape
	fillable       heap[reservation]
	recheck        bool

	// gangs are those that wait for this partition, and holder the one that holds room in it.
	gangs  []*gang
	holder *gang
	// gangsOffered is set while they have yet to look at room that has come free.
	gangsOffered bool
}

// sizes counts nodes by their totals.
type sizes struct {
	count map[vector]int
	// most is the largest amount of each type, unless stale.
	most  vector
	stale bool
}

func (z *sizes) add(total vector, n int) {
	tally(&z.count, total, n)
	z.most, z.stale = z.most.Max(total), z.stale || z.count[total] == 0
}

func (z *sizes) largest() vector {
	if z.stale {
		z.most, z.stale = vector{}, false
		for total := range z.count {
			z.most = z.most.Max(total)
		}
	}
	return z.most
}

// couldHold reports whether some usable node would hold size if it were empty.
func (p *partition) couldHold(size *vector) bool {
	if most := p.nodeSizes.largest(); !p.calc.Fits(size, &most) {
		return false
	}
	for total := range p.nodeSizes.count {
		if p.calc.Fits(size, &total) {
			return true
		}
	}
	return false
}

func (s *Scheduler) searchPartition(name string) (int, bool) {
	return slices.BinarySearchFunc(s.partitions, name, func(p *partition, name string) int {
		return strings.Compare(p.name, name)
	})
}

// partition returns the named partition, and creates it if need be.
func (s *Scheduler) partition(name string) *partition {
	i, found := s.searchPartition(name)
	if found {
		return s.partitions[i]
	}
	p := &partition{
		s: s, name: name, exclusive: true,
		hosts: map[string][]*Node{}, racks: map[string][]*Node{},
	}
	for _, kind := range capacityKinds {
		p.pools[kind] = pool{partition: p, kind: kind, shapes: map[vector]*shape{}, parked: parking{}}
	}
	s.partitions = slices.Insert(s.partitions, i, p)
	p.scarce.partition = p
	p.reset()
	p.root = s.queues[policy.RootPath].in(p)
	return p
}

// SetPartition adds a partition, or changes whether it is exclusive.
func (s *Scheduler) SetPartition(name string, exclusive bool) {
	if p := s.partition(name); name != "" && p.exclusive != exclusive {
		s.withAsksDetached(func() { p.exclusive = exclusive })
	}
}

// RemovePartition removes a partition that has no nodes and that nobody asks for.
func (s *Scheduler) RemovePartition(name string) error {
	i, found := s.searchPartition(name)
	if !found || name == "" {
		return fmt.Errorf("there is no partition %q to remove", name)
	}
	p := s.partitions[i]
	if len(p.nodes) > 0 {
		return fmt.Errorf("partition %q still has node %s; move its nodes first", name, p.nodes[0].ID)
	}
	for _, a := range s.sortedApps() {
		if a.masterPartition == p || slices.ContainsFunc(a.open, func(k *slot[ask]) bool { return k.item.partition == p }) {
			return fmt.Errorf("%s asks for partition %q; let it end, or kill it, first", a.ID, name)
		}
	}
	s.withAsksDetached(func() {
		s.partitions = slices.Delete(s.partitions, i, i+1)
		for _, a := range s.apps {
			a.sweepAsks()
			a.partitions = slices.DeleteFunc(a.partitions, func(ap *appPartition) bool { return ap.leaf.partition == p })
			a.user.partitions = slices.DeleteFunc(a.user.partitions, func(up *userPartition) bool { return up.leaf.partition == p })
		}
		for _, qp := range p.queues {
			for _, up := range qp.users {
				up.leaveHardLimits()
			}
			qp.queue.partitions = without(qp.queue.partitions, qp)
		}
	})
	return nil
}

func (s *Scheduler) sortedApps() []*App {
	return slices.SortedFunc(maps.Values(s.apps), func(a, b *App) int { return a.ID.Compare(b.ID) })
}

// reset takes on a new policy's calculator, and makes a refresh due at once.
func (p *partition) reset() {
	s := p.s
	if p.free.dims != s.dims {
		for _, n := range p.nodes {
			n.close()
		}
		p.free, p.emptying = nodeIndex{dims: s.dims, spread: !s.opts.Pack}, nodeIndex{dims: s.dims}
		for _, n := range p.nodes {
			n.open()
		}
	}
	p.calc = s.policy.Calculator(p.total)
	p.outdate()
	p.refreshedAt = -never
}

// outdate records that the total or the queues have changed.
func (p *partition) outdate() {
	p.stale, p.readCapacities, p.s.changes.Limits = true, nil, true
	p.s.markDirty()
}

// A refresh walks every queue and user. Where they are many, refreshes are
// spaced so that many new nodes or queues share one.
const (
	cheapRefresh   = 256
	refreshSpacing = 20 * time.Microsecond // for each queue and user
)

// refreshDue returns when to refresh. With nothing asked for, that can wait for a reader.
func (p *partition) refreshDue() instant {
	borrowed := !p.exclusive && p.s.partitions[0].root.PendingContainers > 0
	switch {
	case !p.stale && !p.drifted || p.root.PendingContainers == 0 && !borrowed && p.root.pendingCount == 0:
		return never
	case !p.stale:
		return p.driftedAt + int64(longestDrift)
	}
	return p.refreshAllowed()
}

func (p *partition) refreshAllowed() instant {
	if work := len(p.s.queues) + p.userCount; work > cheapRefresh {
		return p.refreshedAt + int64(work)*int64(refreshSpacing)
	}
	return p.s.now
}

// refreshAll brings every limit up to date, for a reader.
func (s *Scheduler) refreshAll() {
	for _, p := range s.partitions {
		if p.stale || p.drifted {
			p.refresh()
		}
	}
}

// refresh recomputes every limit, and wakes everything that waits.
func (p *partition) refresh() {
	s := p.s
	s.orderQueues()
	p.stale, p.drifted, p.readCapacities, p.refreshedAt = false, false, nil, s.now
	p.calc = s.policy.Calculator(p.total)
	p.capacities = s.policy.Shares(p.name, p.total, s.busySince)
	p.rationed = slices.ContainsFunc(p.capacities, func(c policy.Share) bool { return !c.Withheld.IsZero() })
	for _, qp := range p.queues {
		qp.setLimits()
		qp.countAmongEquals()
		qp.resetWaitQueues()
	}
	for kind := range p.pools {
		p.pools[kind].resetShapes()
	}
	p.dropStrayReservations()
	for _, g := range p.gangs {
		g.markChanged()
	}
	for _, qp := range p.queues {
		qp.wakeWaitQueues()
		qp.reviewPending()
	}
	p.pools[own].wakeForReservable()
	p.recheck, p.pools[own].busy = true, true
	s.changes.Limits = true
	s.markDirty()
}

// currentCapacities is for a reader, who must not cause a refresh.
func (p *partition) currentCapacities() []policy.Share {
	if !p.stale && !p.drifted {
		return p.capacities
	}
	if p.readCapacities == nil {
		p.readCapacities = p.s.policy.Shares(p.name, p.total, p.s.busySince)
	}
	return p.readCapacities
}

// knownShare returns the queue's share, or nil if that takes a refresh.
func (p *partition) knownShare(q *queue) *policy.Share {
	if !p.stale && !p.drifted {
		return &p.capacities[q.index]
	}
	if e := p.equalsOf(q.Settings, q.parent); e != nil {
		return e.share
	}
	return nil
}
