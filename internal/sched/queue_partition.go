package sched

import (
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Usage is what somebody holds and wants in one partition.
type Usage struct {
	AllocatedContainers, ReservedContainers, PendingContainers int

	Allocated, Reserved resource.Vector
	// Pending includes what is reserved, and is zero for a node.
	Pending resource.Vector
}

// Used is what counts against limits: allocated plus reserved.
func (u *Usage) Used() resource.Vector { return u.Allocated.Add(u.Reserved) }

// queuePartition is one queue in one partition. A parent's totals cover its children's.
type queuePartition struct {
	queue      *queue
	partition  *partition
	parent     *queuePartition
	waitQueues [2]*waitQueue
	used       vector
	Usage

	limits              *policy.Limits
	guaranteed, maximum vector
	// hasLimits is false until the first refresh after it was made.
	hasLimits bool
	// basis is the guarantee, or the minimum allocation if that is more.
	basis vector

	// amUsed is charged when an application is activated; masters counts only
	// the containers that exist.
	amUsed, masters vector
	// borrowed counts a leaf's containers that run on lent capacity.
	borrowed int
	// pendingCount counts the applications that wait for the AM limits.
	pendingCount int
	outlook      outlook
	equals       equalLeaves

	// The rest is for leaves.
	users   []*userPartition
	pending pendingApps
	// dominantSum adds up what each user holds of their own dominant type.
	dominantSum vector
	// contenders counts the users among whom the AM limit is divided.
	contenders int
}

// find returns the queue's totals in p, or nil if it has had no use for one.
func (q *queue) find(p *partition) *queuePartition {
	for _, qp := range q.partitions {
		if qp.partition == p {
			return qp
		}
	}
	return nil
}

// in returns the queue's totals in p, and creates it if need be.
func (q *queue) in(p *partition) *queuePartition {
	qp := q.find(p)
	if qp == nil {
		qp = &queuePartition{queue: q, partition: p}
		if q.parent != nil {
			qp.parent = q.parent.in(p)
		}
		q.partitions, p.queues = append(q.partitions, qp), append(p.queues, qp)
		qp.setLimits()
	}
	return qp
}

// setLimits copies the queue's figures from the last refresh. While the
// partition is stale, a new queue has none.
func (qp *queuePartition) setLimits() {
	p := qp.partition
	qp.limits = qp.queue.In(p.name)
	if share := p.knownShare(qp.queue); share != nil {
		qp.hasLimits, qp.guaranteed, qp.maximum = true, share.Guaranteed, share.Maximum
	} else if !p.stale {
		p.outdate()
	}
	qp.basis = *p.calc.Max(&qp.guaranteed, &p.calc.Step)
	qp.dominantSum = vector{}
	for _, up := range qp.users {
		up.addDominant()
	}
}

func (qp *queuePartition) hasGuarantee() bool {
	return qp.partition.calc.Short(&qp.guaranteed, &vector{}) != 0
}

// exceeds returns the types in which size would take the queue past its maximum.
func (qp *queuePartition) exceeds(size *vector) resource.TypeSet {
	return qp.partition.calc.Exceeds(&qp.used, size, &qp.maximum)
}

// below reports whether sh is ancestor, or lies under it.
func (qp *queuePartition) below(ancestor *queuePartition) bool {
	for qp != nil && qp != ancestor {
		qp = qp.parent
	}
	return qp != nil
}

// appPartition is one application in one partition.
type appPartition struct {
	app      *App
	userPart *userPartition
	leaf     *queuePartition
	// asked is true once the application has asked for anything here.
	asked   bool
	masters vector
	Usage
}

// in returns the application's totals in p, and creates it if need be.
func (a *App) in(p *partition) *appPartition {
	for _, ap := range a.partitions {
		if ap.leaf.partition == p {
			return ap
		}
	}
	up := a.user.in(p)
	ap := &appPartition{app: a, userPart: up, leaf: up.leaf}
	a.partitions = append(a.partitions, ap)
	return ap
}

// allocate and reserve count n more containers of a size, at every level.
func (ap *appPartition) allocate(size *vector, n int) {
	delta := ap.app.s.change(size, n)
	delta.addTo(&ap.Allocated)
	ap.AllocatedContainers += n
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(&qp.Allocated)
		qp.AllocatedContainers += n
	}
	ap.use(delta)
}

func (ap *appPartition) reserve(size *vector, n int) {
	delta := ap.app.s.change(size, n)
	delta.addTo(&ap.Reserved)
	ap.ReservedContainers += n
	delta.addTo(&ap.userPart.reserved)
	for _, l := range ap.userPart.hardLimits {
		delta.addTo(&l.reserved)
	}
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(&qp.Reserved)
		qp.ReservedContainers += n
	}
	ap.use(delta)
}

// use changes what is used, and with it the order of users, applications and queues.
func (ap *appPartition) use(delta change) {
	ap.userPart.use(delta)
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(&qp.used)
		for _, wq := range qp.waitQueues {
			if wq != nil && wq.awake {
				wq.full = false
				wq.reorder()
			}
		}
	}
	for _, l := range ap.userPart.hardLimits {
		delta.addTo(&l.used)
		l.review()
	}
	ap.leaf.wakeWaitQueues()
	p := ap.leaf.partition
	p.pools[own].busy = true
	a := ap.app
	a.usedMemory += delta.n * delta.size[resource.Memory]
	if a.fair {
		a.rerank()
	}
	a.touch()
}

// want counts n more pending containers of a size, at every level.
func (ap *appPartition) want(size *vector, n int) {
	delta := ap.app.s.change(size, n)
	delta.addTo(&ap.Pending)
	ap.PendingContainers += n
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(&qp.Pending)
		qp.PendingContainers += n
	}
	ap.asked = true
	ap.leaf.partition.scarce.count(size, n)
	a := ap.app
	a.pendingMemory += delta.n * delta.size[resource.Memory]
	if a.bySize {
		a.rerank()
	}
	a.touch()
}

// countMasters counts n more masters of a size, at every level.
func (ap *appPartition) countMasters(size *vector, n int) {
	delta := ap.app.s.change(size, n)
	delta.addTo(&ap.masters)
	delta.addTo(&ap.userPart.masters)
	for _, l := range ap.userPart.hardLimits {
		delta.addTo(&l.masters)
	}
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(&qp.masters)
	}
}

// maximumReached returns the queue, or its lowest ancestor, whose maximum size would pass, or nil.
func (qp *queuePartition) maximumReached(size *vector) *queuePartition {
	for ; qp.parent != nil; qp = qp.parent {
		if qp.exceeds(size) != 0 {
			return qp
		}
	}
	return nil
}
