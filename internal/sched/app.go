package sched

import (
	"math"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// AppSpec describes an application. Placement, ACLs and the choice of its
// priority are the policy's, and come first.
type AppSpec struct {
	ID   yarnid.App
	User string
	// Groups are the user's, for hard limits. In a leaf, those of the latest application count.
	Groups []string
	// Queue is the full path of a leaf. It is created if the policy allows that.
	Queue    string
	Priority int32
	// Partition is the application's label expression: it serves the asks that
	// name none. Empty leaves the choice to the queue.
	Partition string
	// Master holds the rows that ask for the master's container, as in SetAsks;
	// their counts and priorities are ignored. An unmanaged master has none.
	Master []Ask
	// Recovered applications were admitted before a restart, and are not refused
	// for counts, queue states or sizes.
	Recovered bool
	// Gang is how many containers besides the master each attempt gets together,
	// before any other; 0 is none. An attempt that has waited for them for
	// GangTimeout, unless that is 0, is reported in Decisions.TimedOut.
	Gang        int
	GangTimeout time.Duration
}

// App is an application in the scheduler. Callers may write only Owner.
type App struct {
	// What every grant and release touches comes first, to share a cache line.
	s                         *Scheduler
	newest                    *Container
	partitions                []*appPartition
	usedMemory, pendingMemory int64
	// changed and fresh are set while it is in the scheduler's lists of those names.
	changed, fresh bool
	// fair and bySize are its leaf's ordering.
	fair, bySize bool
	removed      bool
	copied       *appSnapshot // until it changes; see CopyAhead

	AppSpec
	Owner any

	queue *queue
	user  *user
	at    int // its index in queue.leafApps
	// order is its place in its leaf, and the first half of its asks' ranks.
	order [3]int64

	// An application is runnable once it has passed max-parallel-apps. An
	// attempt is running from its start, and active once past the AM limits.
	runnable, running, active bool
	// phaseAt is when it became pending, or active.
	phaseAt         instant
	attempt         yarnid.Attempt
	lastContainer   int64
	masterPartition *partition
	masterSize      vector
	master          *Container // while it runs
	toldMaximum     vector

	asks map[askKey]*ask
	// sizes counts the asks by size, spent ones included.
	sizes map[vector]int
	// open holds the asks with demand; rows counts the rows for hosts and racks.
	open      heap[ask]
	rows      int
	sweepAt   int
	buckets   []*appBucket
	blacklist *blacklist
	noticed   []*Container
	// gang is set until the attempt's gang has started.
	gang *gang
	// deadline is its place in gangs.deadlines, if it has a lifetime.
	deadline slot[App]

	waiting
}

// App returns the application with this id, or nil.
func (s *Scheduler) App(id yarnid.App) *App { return s.apps[id] }

// Active reports whether the attempt has passed the AM limits.
func (a *App) Active() bool { return a.active }

// MasterAsk returns the partition and the normalised size of the master's container.
func (a *App) MasterAsk() (string, resource.Vector) { return a.masterPartition.name, a.masterSize }

// Containers returns the application's containers, oldest first.
func (a *App) Containers() (containers []*Container) {
	for c := a.newest; c != nil; c = c.older {
		containers = append(containers, c)
	}
	slices.Reverse(containers)
	return containers
}

// StartAttempt begins attempt number seq. It waits for activation, and then
// asks for the master's container, unless the master is unmanaged.
func (s *Scheduler) StartAttempt(a *App, seq int32) {
	s.beginAttempt(a, seq)
	if len(a.Master) > 0 {
		k := a.newAsk(askKey{})
		k.master, k.rank[3] = true, math.MinInt64
		for _, row := range a.Master {
			if row.isDemand() {
				k.setDemand(demand{a.masterSize, a.masterPartition, row.Strict})
			} else {
				k.setPreference(row.Place, preference{1, row.Strict})
			}
		}
		k.setCount(1)
	}
	a.seekActivation()
}

// ResumeAttempt is StartAttempt after a restart, for an attempt whose master
// was already launched: it is active at once, and asks for no master.
func (s *Scheduler) ResumeAttempt(a *App, seq int32) {
	s.beginAttempt(a, seq)
	a.setRunnable(true)
	a.setActive(true)
}

func (s *Scheduler) beginAttempt(a *App, seq int32) {
	s.EndAttempt(a, true)
	a.running, a.attempt, a.lastContainer = true, a.ID.Attempt(seq), 0
	if a.newest == nil {
		s.AwaitGang(a) // containers that were kept are the gang
	}
	a.touch()
}

// EndAttempt drops the attempt's asks and blacklist, and releases and returns
// its containers. With keep, it releases only the master's.
func (s *Scheduler) EndAttempt(a *App, keep bool) (released []*Container) {
	for _, c := range a.Containers() {
		c.stopGrowing()
		if c.Master || !keep {
			s.Release(c)
			released = append(released, c)
		}
	}
	if !a.running {
		return released
	}
	for _, k := range a.allAsks() {
		k.cancel()
	}
	s.SkipGang(a)
	clear(a.asks)
	clear(a.sizes)
	a.withdraw()
	a.running, a.rows, a.blacklist, a.toldMaximum = false, 0, nil, vector{}
	a.touch()
	return released
}

// RemoveApp forgets an application, and releases and returns its containers.
func (s *Scheduler) RemoveApp(a *App) []*Container {
	if a.removed {
		return nil
	}
	released := s.EndAttempt(a, false)
	wasRunnable := a.runnable
	a.setRunnable(false)
	a.leaveQueue()
	a.removed, a.asks = true, nil
	delete(s.apps, a.ID)
	s.gangs.deadlines.remove(&a.deadline)
	s.record(a, NotWaiting)
	if wasRunnable {
		s.admitNonRunnable()
	}
	return released
}

func (a *App) joinQueue(leaf *queue) {
	a.queue, a.Queue, a.user = leaf, leaf.Path, leaf.user(a.User)
	a.user.apps++
	a.user.setGroups(a.Groups)
	leaf.in(a.masterPartition)
	for q := leaf; q != nil; q = q.parent {
		q.apps++
	}
	a.at, leaf.leafApps = len(leaf.leafApps), append(leaf.leafApps, a)
	if leaf.apps == 1 {
		leaf.busyChanged()
	}
	a.rerank()
	a.touch()
}

// leaveQueue takes out an application that holds and wants nothing.
func (a *App) leaveQueue() {
	for q := a.queue; q != nil; q = q.parent {
		q.apps--
	}
	a.user.apps--
	if a.user.apps == 0 {
		a.user.leave()
	}
	leaf := a.queue
	last := leaf.leafApps[len(leaf.leafApps)-1]
	leaf.leafApps[a.at], last.at = last, a.at
	leaf.leafApps = emptiedFrom(leaf.leafApps, len(leaf.leafApps)-1)
	if leaf.apps == 0 {
		leaf.busyChanged()
	}
	a.partitions = nil
	a.s.markDirty()
}

// MoveApp moves an application, with all that it holds, to another leaf.
func (s *Scheduler) MoveApp(a *App, path string) error {
	if path == a.Queue {
		return nil
	}
	p, leaf, err := s.checkMove(a, path)
	if err != nil {
		return err
	}
	asks, containers := a.allAsks(), a.Containers()
	wasRunnable, wasActive := a.runnable, a.active
	for _, k := range asks {
		k.detach()
		if k.appPart != nil {
			k.appPart.want(&k.size, -k.count)
		}
	}
	for _, c := range containers {
		c.leaveClaim()
		c.charge(-1)
	}
	a.withdraw()
	a.setRunnable(false)
	a.leaveQueue()

	a.joinQueue(s.adoptLeaf(p, leaf))
	for _, c := range containers {
		c.appPart = a.in(c.Node.partition)
		c.charge(+1)
	}
	for _, k := range asks {
		if k.appPart != nil {
			k.appPart = a.in(k.partition)
			k.appPart.want(&k.size, k.count)
		}
	}
	a.setRunnable(wasActive || wasRunnable && !a.running)
	if wasActive {
		a.setActive(true)
	} else if a.running {
		a.seekActivation()
	}
	s.admitNonRunnable()
	return nil
}

// SetPriority changes an application's priority.
func (s *Scheduler) SetPriority(a *App, priority int32) {
	gated := a.running && a.runnable && !a.active
	if gated {
		a.leavePending()
	}
	a.Priority = priority
	a.rerank()
	if gated {
		a.enterPending()
	}
	a.touch()
}

// rerank sets the application's place in its leaf. FIFO takes higher priorities
// first, and fair those that use less memory; then both take the older.
func (a *App) rerank() {
	a.fair = a.queue.Ordering.Value == policy.Fair
	a.bySize = a.fair && a.queue.SizeBasedWeight
	first := -int64(a.Priority)
	if a.fair {
		first = a.usedMemory
		if demand := a.usedMemory + a.pendingMemory; a.bySize && first > 0 {
			first = int64(float64(first) * 1024 / math.Log2(1+float64(demand)))
		}
	}
	if order := [3]int64{first, a.ID.ClusterTime, int64(a.ID.Seq)}; order != a.order {
		a.order = order
		for _, ab := range a.buckets {
			if len(ab.entries) > 0 {
				ab.sync()
				ab.userBucket.user.waitQueue.wake()
			}
		}
	}
}
