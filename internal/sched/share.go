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

// share is one queue in one partition. A parent's totals cover its children's.
type share struct {
	queue     *queue
	partition *partition
	parent    *share
	lines     [2]*line
	used      vector
	Usage

	limits              *policy.Limits
	guaranteed, maximum vector
	// basis is the guarantee, or the minimum allocation if that is more.
	basis vector

	// amUsed is charged when an application is activated; masters counts only
	// the containers that exist.
	amUsed, masters vector
	// gatedApps counts the applications that wait for the AM limits.
	gatedApps int
	outlook   outlook

	// The rest is for leaves.
	members []*member
	gate    gate
	// dominantSum adds up what each user holds of their own dominant type.
	dominantSum vector
	// contenders counts the users among whom the AM limit is divided.
	contenders int
}

// find returns the queue's share in p, or nil if it has had no use for one.
func (q *queue) find(p *partition) *share {
	for _, sh := range q.shares {
		if sh.partition == p {
			return sh
		}
	}
	return nil
}

// in returns the queue's share in p, and creates it if need be.
func (q *queue) in(p *partition) *share {
	sh := q.find(p)
	if sh == nil {
		sh = &share{queue: q, partition: p}
		if q.parent != nil {
			sh.parent = q.parent.in(p)
		}
		q.shares, p.shares = append(q.shares, sh), append(p.shares, sh)
		sh.setLimits()
	}
	return sh
}

// setLimits copies the share's figures from the last refresh. While the
// partition is stale, a new share has none.
func (sh *share) setLimits() {
	p := sh.partition
	sh.limits = sh.queue.In(p.name)
	if !p.stale {
		sh.guaranteed, sh.maximum = p.capacities[sh.queue.index].Guaranteed, p.capacities[sh.queue.index].Maximum
	}
	sh.basis = *p.calc.max(&sh.guaranteed, &p.calc.step)
	sh.dominantSum = vector{}
	for _, m := range sh.members {
		m.addDominant()
	}
}

func (sh *share) hasGuarantee() bool {
	return sh.partition.calc.short(&sh.guaranteed, &vector{}) != 0
}

// exceeds returns the types in which size would take the share past its maximum.
func (sh *share) exceeds(size *vector) typeSet {
	return sh.partition.calc.exceeds(&sh.used, size, &sh.maximum)
}

// below reports whether sh is ancestor, or lies under it.
func (sh *share) below(ancestor *share) bool {
	for sh != nil && sh != ancestor {
		sh = sh.parent
	}
	return sh != nil
}

// holding is one application in one partition.
type holding struct {
	app    *App
	member *member
	share  *share
	// asked is true once the application has asked for anything here.
	asked bool
	Usage
}

// in returns the application's holding in p, and creates it if need be.
func (a *App) in(p *partition) *holding {
	for _, h := range a.holdings {
		if h.share.partition == p {
			return h
		}
	}
	m := a.user.in(p)
	h := &holding{app: a, member: m, share: m.share}
	a.holdings = append(a.holdings, h)
	return h
}

// allocate and reserve count n more containers of a size, at every level.
func (h *holding) allocate(size *vector, n int) {
	delta := h.app.s.change(size, n)
	delta.addTo(&h.Allocated)
	h.AllocatedContainers += n
	for sh := h.share; sh != nil; sh = sh.parent {
		delta.addTo(&sh.Allocated)
		sh.AllocatedContainers += n
	}
	h.use(delta)
}

func (h *holding) reserve(size *vector, n int) {
	delta := h.app.s.change(size, n)
	delta.addTo(&h.Reserved)
	h.ReservedContainers += n
	delta.addTo(&h.member.reserved)
	for sh := h.share; sh != nil; sh = sh.parent {
		delta.addTo(&sh.Reserved)
		sh.ReservedContainers += n
	}
	h.use(delta)
}

// use changes what is used, and with it the order of users, applications and queues.
func (h *holding) use(delta change) {
	h.member.use(delta)
	for sh := h.share; sh != nil; sh = sh.parent {
		delta.addTo(&sh.used)
		for _, l := range sh.lines {
			if l != nil && l.awake {
				l.reorder()
			}
		}
	}
	h.share.wakeLines()
	p := h.share.partition
	p.pools[own].busy = true
	a := h.app
	a.usedMemory += delta.n * delta.size[resource.Memory]
	if a.fair {
		a.rerank()
	}
	a.touch()
}

// want counts n more pending containers of a size, at every level.
func (h *holding) want(size *vector, n int) {
	delta := h.app.s.change(size, n)
	delta.addTo(&h.Pending)
	h.PendingContainers += n
	for sh := h.share; sh != nil; sh = sh.parent {
		delta.addTo(&sh.Pending)
		sh.PendingContainers += n
	}
	h.asked = true
	a := h.app
	a.pendingMemory += delta.n * delta.size[resource.Memory]
	if a.bySize {
		a.rerank()
	}
	a.touch()
}
