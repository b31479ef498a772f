package sched

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Options are the settings that do not come from the policy.
type Options struct {
	// Pack fills the fullest node that has room, instead of the emptiest.
	Pack bool
	// Heartbeat is the nodes' heartbeat interval, the unit of locality delays. 0 means 1 s.
	Heartbeat time.Duration
	// NodeWait is how long nodes get to register before the maximum allocation
	// is cut to the largest of them. 0 means 10 s.
	NodeWait time.Duration
	// Epoch goes into the ids of new containers.
	Epoch int64
}

// stepsPerCall bounds the decisions of one call of Schedule to some 10 ms.
const stepsPerCall = 10_000

// Scheduler holds the nodes, queues and applications of one cluster.
type Scheduler struct {
	opts   Options
	policy *policy.Policy
	width  int // how many resource types there are
	dims   int // how many resource types the calculator counts

	start       time.Time
	now         instant
	pausedUntil instant
	serial      int64 // the last one issued; serials break ties by age

	partitions []*partition // by name
	nodes      map[string]*Node
	nodeSizes  sizes
	nodesAdded int64

	queues     map[string]*queue
	queueOrder []*queue // parallel to policy.Queues; nil while out of date
	expiries   timers[queue]

	apps map[yarnid.App]*App
	// runnable counts each user's applications that are past max-parallel-apps,
	// and nonRunnable holds the others, oldest first.
	runnable    map[string]int
	nonRunnable []*App

	activations activationReviews
	delays      timers[ask]
	preemptor   preemptor
	stalls      stallReviews
	gangs       gangs
	watch       watch
	holders     map[holderScope][]Holder       // as explanations have found them since markDirty
	beyond      map[*partition]*partitionRound // likewise
	blacklists  map[string]*blacklist
	changes     Changes
	decisions   Decisions
	observer    observer
}

// observer is told of each step of Schedule, so that a test can judge it.
type observer interface {
	// activating comes before applications are activated.
	activating()
	// placing comes before each placement is applied, and without an ask when there is no more.
	placing(placement)
	// claiming comes before victims on a node are given notice for an ask.
	claiming(*victimSearch, option)
	// preempted comes after the preemption that was due.
	preempted()
}

type noObserver struct{}

func (noObserver) activating()                    {}
func (noObserver) placing(placement)              {}
func (noObserver) claiming(*victimSearch, option) {}
func (noObserver) preempted()                     {}

// New returns a scheduler with the default partition, and no nodes.
func New(p *policy.Policy, opts Options, now time.Time) *Scheduler {
	if opts.Heartbeat <= 0 {
		opts.Heartbeat = time.Second
	}
	if opts.NodeWait <= 0 {
		opts.NodeWait = 10 * time.Second
	}
	s := &Scheduler{
		opts: opts, start: now,
		nodes: map[string]*Node{}, queues: map[string]*queue{},
		apps: map[yarnid.App]*App{}, runnable: map[string]int{}, blacklists: map[string]*blacklist{}, observer: noObserver{},
	}
	s.install(p)
	s.partition("")
	return s
}

func (s *Scheduler) nextSerial() int64 {
	s.serial++
	return s.serial
}

func (s *Scheduler) types() resource.Types { return s.policy.Types }

func (s *Scheduler) timeOf(t instant) time.Time { return s.start.Add(time.Duration(t)) }

// Advance moves the clock. Call it before reporting the events of that moment.
func (s *Scheduler) Advance(now time.Time) {
	if t := instant(now.Sub(s.start)); t > s.now {
		s.recordWaits(t)
		s.now = t
	}
}

// PauseUntil holds back activations, grants and preemption, while nodes report back.
func (s *Scheduler) PauseUntil(t time.Time) {
	s.pausedUntil = instant(t.Sub(s.start))
	s.activations.paused = true
}

func (s *Scheduler) paused() bool { return s.now < s.pausedUntil }

// Schedule decides what the events so far allow. Its work is bounded; if some
// is left, NextWake returns the present time.
func (s *Scheduler) Schedule() *Decisions {
	s.decisions.reset()
	if s.paused() {
		return &s.decisions
	}
	s.catchUp()
	s.observer.activating()
	s.activateAll()
	if s.grantAll() && s.preempt() {
		s.observer.preempted()
		s.grantAll()
	}
	if s.backfill() {
		s.grantAll()
	}
	s.timeOutGangs()
	return &s.decisions
}

// catchUp applies what time and earlier events have made due.
func (s *Scheduler) catchUp() {
	s.expireQueues()
	for _, p := range s.partitions {
		if p.refreshDue() <= s.now {
			p.refresh()
		}
	}
	for k := s.delays.due(s.now); k != nil; k = s.delays.due(s.now) {
		k.requeue()
	}
	s.reviewStalls()
}

// grantAll reports whether it came to the end of what can be decided.
func (s *Scheduler) grantAll() bool {
	s.updateGangs()
	for range stepsPerCall {
		pl := s.nextPlacement()
		s.observer.placing(pl)
		if pl.ask == nil {
			return true
		}
		pl.apply()
	}
	return false
}

// NextWake returns when Schedule has work even if no event comes. It returns
// false if nothing will ever change without one.
func (s *Scheduler) NextWake() (time.Time, bool) {
	t := min(s.expiries.next(), s.delays.next(), s.activations.next(s), s.preemptor.next(s), s.nextStallReview(), s.gangs.next(s))
	for _, p := range s.partitions {
		if p.pools[own].busy || p.pools[lent].busy {
			t = s.now
		}
		t = min(t, p.refreshDue())
	}
	if t >= never {
		return time.Time{}, false
	}
	return s.timeOf(max(t, s.now, s.pausedUntil)), true
}

// Changes says which figures may differ since the last call of TakeChanges.
type Changes struct {
	// Queues covers Queues and Partitions.
	Queues bool
	// Limits is true if guarantees changed, and so every application's percentages.
	Limits bool
	// Apps and Nodes may or may not include those that have been removed.
	Apps  []*App
	Nodes []*Node
}

// TakeChanges returns what changed since it was last called.
func (s *Scheduler) TakeChanges() Changes {
	taken := s.changes
	s.changes = Changes{}
	for _, a := range taken.Apps {
		a.changed = false
	}
	for _, n := range taken.Nodes {
		n.changed = false
	}
	return taken
}

// markDirty records that some total has changed, so that timed reviews have cause to run.
func (s *Scheduler) markDirty() {
	s.changes.Queues, s.activations.dirty, s.preemptor.dirty = true, true, true
	s.stalls.dirty, s.gangs.review.dirty, s.gangs.backfill.dirty = true, true, true
	if s.holders != nil || s.beyond != nil {
		s.holders, s.beyond = nil, nil
	}
}

// touch records that what an application holds or wants has changed.
func (a *App) touch() {
	s := a.s
	s.markDirty()
	a.markChanged()
	a.copied = nil
	if !a.fresh {
		a.fresh = true
		s.watch.fresh = append(s.watch.fresh, a)
	}
}

func (a *App) markChanged() {
	if s := a.s; !a.changed {
		a.changed = true
		s.changes.Apps = appendPruned(s.changes.Apps, a, func(a *App) bool { return a.removed })
	}
}

func (n *Node) touch() {
	n.copied = nil
	if s := n.partition.s; !n.changed {
		n.changed = true
		s.changes.Nodes = appendPruned(s.changes.Nodes, n, func(n *Node) bool { return n.removed })
	}
}
