package sched

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// Container is a granted container. Callers may write only Owner.
type Container struct {
	// appPart is nil once the container is released.
	appPart      *appPartition
	older, newer *Container // in its application
	growth       *ask
	claim        *claim

	App      *App
	Node     *Node
	at       int32 // its index in Node.containers
	borrowed bool
	used     usedPreferences
	Size     resource.Vector
	ID       yarnid.Container
	Priority int32
	Master   bool
	// First is set on the first container that its ask got.
	First  bool
	ending bool // while the open trial ends it
	// strict, askedIn and askedAt are those of its ask. askedIn is nil if it was adopted.
	strict    bool
	askedIn   *partition
	askedAt   instant
	startedAt instant
	RequestID int64
	Owner     any
}

// AskedAt returns when its ask began to wait, or false if it was adopted.
func (c *Container) AskedAt() (time.Time, bool) { return c.App.s.timeOf(c.askedAt), c.askedIn != nil }

// start enters a new container everywhere.
func (c *Container) start() {
	a, n := c.App, c.Node
	c.older, a.newest, c.startedAt = a.newest, c, a.s.now
	if c.older != nil {
		c.older.newer = c
	}
	if c.Master {
		a.master = c
	}
	c.at, n.containers = int32(len(n.containers)), append(n.containers, c)
	c.appPart = a.in(n.partition)
	c.charge(+1)
	c.occupy(+1)
}

// Release frees a container. Releasing it again does nothing.
func (s *Scheduler) Release(c *Container) {
	if c.appPart == nil {
		return
	}
	c.stopGrowing()
	c.leaveClaim()
	a, n := c.App, c.Node
	if c.older != nil {
		c.older.newer = c.newer
	}
	if c.newer != nil {
		c.newer.older = c.older
	} else {
		a.newest = c.older
	}
	if a.master == c {
		a.master = nil
	}
	last := n.containers[len(n.containers)-1]
	n.containers[c.at], last.at = last, c.at
	n.containers = emptiedFrom(n.containers, len(n.containers)-1)
	c.charge(-1)
	c.occupy(-1)
	c.appPart, c.older, c.newer, n.freedAt = nil, nil, nil, s.now
	n.offer()
}

// charge counts the container in or out of its application, user and queues.
func (c *Container) charge(sign int) {
	ap := c.appPart
	if c.Master {
		ap.countMasters(&c.Size, sign)
	}
	if c.borrowed {
		ap.leaf.borrowed += sign
	}
	ap.leaf.partition.scarce.count(&c.Size, sign)
	ap.allocate(&c.Size, sign)
}

// occupy counts the container in or out of its node.
func (c *Container) occupy(sign int) {
	n, s := c.Node, c.App.s
	n.close()
	s.change(&c.Size, -sign).addTo(n.unallocated())
	if n.hold != nil {
		n.applyHold()
	}
	if c.Master {
		s.change(&c.Size, sign).addTo(&n.masters)
	}
	n.emptying = sign < 0
	n.open()
	n.touch()
}

// Adopt takes on a container that a node reports after a restart, whatever
// the limits say. It reads the exported fields of c, and returns its own copy.
func (s *Scheduler) Adopt(c Container) *Container {
	p := c.Node.partition
	adopted := &Container{
		ID: c.ID, App: c.App, Node: c.Node, Size: c.Size,
		Priority: c.Priority, RequestID: c.RequestID, Master: c.Master, Owner: c.Owner,
		borrowed: !p.exclusive && !c.App.queue.CanAccess(p.name),
	}
	adopted.start()
	adopted.appPart.userPart.dropReservationsOverHardLimits()
	if !c.Master {
		s.SkipGang(c.App) // it started before the restart
	}
	if a := c.App; c.ID.Attempt == a.attempt && c.ID.Epoch() == s.opts.Epoch {
		a.lastContainer = max(a.lastContainer, c.ID.Seq())
	}
	return adopted
}

// Resize asks for another size. A smaller one applies at once, and done is
// true; a larger one waits like an ask, and ends in Decisions.Grown.
func (s *Scheduler) Resize(c *Container, size resource.Vector) (done bool, err error) {
	a := c.App
	if c.appPart == nil || !a.active {
		return false, refuse(ErrInvalidAsk, "%s is not running", c.ID)
	}
	most := s.allowedTo(a)
	if err := s.checkSize(&size, a.queue.Settings, &most); err != nil {
		return false, err
	}
	size = s.normalise(&size, &most)
	switch {
	case size.Fits(c.Size):
		c.resize(&size)
		c.Node.offer()
		return true, nil
	case !c.Size.Fits(size):
		return false, refuse(ErrInvalidAsk, "%s cannot grow in one resource and shrink in another, from %s to %s",
			c.ID, s.types().Format(c.Size), s.types().Format(size))
	case !c.Node.partition.calc.Fits(&size, &c.Node.Total):
		return false, refuse(ErrInvalidAsk, "%s cannot grow to %s, which is more than its node has", c.ID, s.types().Format(size))
	case c.borrowed:
		return false, refuse(ErrInvalidAsk, "%s runs on a lent node, and cannot grow", c.ID)
	}
	c.stopGrowing()
	k := a.newAsk(askKey{c.Priority, c.RequestID})
	k.grows, c.growth = c, k
	k.setDemand(demand{size: size.Sub(c.Size), partition: c.Node.partition})
	k.setCount(1)
	k.requeue()
	return false, nil
}

// Growing reports whether an increase is outstanding.
func (c *Container) Growing() bool { return c.growth != nil }

func (c *Container) stopGrowing() {
	if c.growth != nil {
		c.growth.cancel()
		c.growth = nil
	}
}

func (c *Container) resize(size *vector) {
	c.stopGrowing()
	c.leaveClaim()
	c.charge(-1)
	c.occupy(-1)
	c.Size = *size
	if g := c.App.gang; g != nil {
		g.markChanged()
	}
	c.charge(+1)
	c.occupy(+1)
}
