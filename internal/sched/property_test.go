package sched

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"heddle/internal/policy"
)

var (
	seeds     = flag.Int("seeds", 40, "how many random worlds the property test runs")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first of them")
)

// TestProperties drives the scheduler with random events. Every decision must
// be the naive scheduler's, and when it stops the naive one must have none
// either, so no ask is left waiting that could run.
func TestProperties(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := &run{world: newWorld(t, uint64(seed)), seen: seen}
			r.s.observer = r
			for i := range 250 {
				if r.event(); r.chance(75) {
					r.schedule()
				}
				if i%50 == 49 {
					r.checkPreview()
				}
			}
			r.settle()
			r.checkGuarantees()
			r.empty()
		})
	}
	if *seeds < 40 {
		return
	}
	for _, what := range slices.Concat(reasonNames[ParallelApps:Turn], placementNames[:overtake], []string{"across", "within", "gang started", "gang holds", "victims compared"}) {
		if seen[what] == 0 {
			t.Errorf("no world came to %q, so it went untested", what)
		}
	}
	t.Log(seen)
}

var placementNames = []string{grant: "grant", borrow: "borrow", reserve: "reserve", fill: "fill", overtake: "overtake", tryGang: "gang"}

type run struct {
	*world
	seen map[string]int
	// toActivate is what the naive scheduler activates, until that has been checked.
	toActivate []*App
	checked    bool
	last       placement
}

func (pl placement) String() string {
	if pl.ask == nil {
		return "nothing"
	}
	if pl.kind == tryGang {
		return fmt.Sprintf("the gang of %s in %s, %v", pl.ask.app.ID, pl.ask.app.Queue, pl.ask.size[:3])
	}
	return fmt.Sprintf("%s %v on %s for %s in %s, priority %d", placementNames[pl.kind], pl.ask.size[:3], pl.node.ID, pl.ask.app.ID, pl.ask.app.Queue, pl.ask.key.priority)
}

func (r *run) schedule() {
	waited := slices.DeleteFunc(slices.Clone(r.apps), func(a *App) bool { return a.gang == nil })
	r.s.Schedule()
	r.checkGangs(waited)
	r.checkHardLimits()
	r.endEvicted()
	if err := r.s.Check(); err != nil {
		r.fatalf("%v", err)
	}
	r.checkReasons()
}

func (r *run) activating() {
	s := r.s
	// Between reviews of all leaves, only those whose applications changed must be up to date.
	all := !s.activations.dirty || s.now >= s.activations.reviewedAt+int64(s.opts.Heartbeat)
	r.toActivate, r.checked = nil, false
	for _, p := range s.partitions {
		for _, q := range s.policy.Queues {
			if qp := s.queues[q.Path].find(p); qp != nil && q.Leaf && s.hasNodes() && (all || qp.pending.due) {
				r.toActivate = append(r.toActivate, newNaive(s, p).activations(q)...)
			}
		}
	}
}

func (r *run) checkActivated() {
	got := slices.SortedFunc(slices.Values(r.s.decisions.Activated), compareAge)
	want := slices.SortedFunc(slices.Values(r.toActivate), compareAge)
	r.checked = true
	if !slices.Equal(got, want) && !crossesPartitions(got, want) {
		r.fatalf("activated %v, and the naive scheduler %v", idsOf(got), idsOf(want))
	}
}

// crossesPartitions reports whether one leaf activated in two partitions at once,
// or two leaves under one hard limit. The first changes the second, and the naive
// scheduler takes each alone.
func crossesPartitions(got, want []*App) bool {
	all := slices.Concat(got, want)
	return slices.ContainsFunc(all, func(a *App) bool {
		return slices.ContainsFunc(all, func(b *App) bool {
			shared := slices.ContainsFunc(a.user.in(a.masterPartition).hardLimits, func(l *hardLimit) bool { return slices.Contains(l.users, b.user.in(b.masterPartition)) })
			return pick(a.queue == b.queue, a.masterPartition != b.masterPartition, shared)
		})
	})
}

func idsOf(apps []*App) (ids []string) {
	for _, a := range apps {
		ids = append(ids, a.ID.String())
	}
	return ids
}

func (r *run) placing(got placement) {
	if !r.checked {
		r.checkActivated()
	}
	if last := r.last; last.node != nil {
		r.checkBounds(last.ask, last.node, last.kind == grant || last.kind == reserve)
	}
	if got.kind == tryGang && got.ask.gang.holds() {
		if a := got.ask.app; !gangPasses(r.s, a, gangOf(a)) {
			r.fatalf("the gang of %s starts beyond a limit", a.ID)
		}
	} else if want := naivePlacement(r.s); got != want {
		r.fatalf("decided: %v\n  naive: %v", got, want)
	}
	r.last = got
	if got.ask != nil {
		r.logf("-> %v", got)
		r.seen[placementNames[got.kind]]++
	}
}

// checkBounds checks that a decision overfilled neither its node nor a queue.
func (r *run) checkBounds(k *ask, n *Node, limited bool) {
	nv := newNaive(r.s, n.partition)
	nv.heldForGang = nil // preemption goes ahead of it
	if free, _ := unallocatedOn(n); n.reservation == nil && nv.over(vector{}, k.size, free.Add(k.size)) != nil {
		r.fatalf("%s is overfull", n.ID)
	}
	for q := nv.policy.Queue(k.app.Queue); limited && q.Parent != nil; q = q.Parent {
		if nv.over(nv.usedIn(q).Sub(k.size), k.size, nv.capacities[q.Index].Maximum) != nil {
			r.fatalf("%s is over its maximum", q.Path)
		}
	}
}

// preempted checks that each victim had notice, and that its ask started.
func (r *run) preempted() {
	d := &r.s.decisions
	for _, p := range d.Noticed {
		p.Victim.Owner = r.s.now
	}
	for _, p := range d.Preempted {
		r.logf("-> %s: %s", p.Victim.ID, p.Message)
		r.seen[pick(p.For.queue == p.Victim.App.queue, "within", "across")]++
		if at, noticed := p.Victim.Owner.(instant); !noticed || r.s.now-at < int64(r.s.policy.Preemption.WaitBeforeKill) {
			r.fatalf("%s was killed without due notice", p.Victim.ID)
		}
		if p.For.Gang > 0 && strings.Contains(p.Message, "its gang") {
			if p.For.gang != nil {
				r.fatalf("%s was killed, and the gang of %s did not start", p.Victim.ID, p.For.ID)
			}
			continue
		}
		i := slices.IndexFunc(d.Granted, func(c *Container) bool { return c.App == p.For && c.Size == p.Size })
		if i < 0 {
			r.fatalf("%s was killed, and %s got nothing", p.Victim.ID, p.For.ID)
		}
		if c := d.Granted[i]; c.appPart != nil {
			r.checkBounds(&ask{app: c.App, demand: demand{size: c.Size}}, c.Node, !c.borrowed && c.Node.partition.exclusive && len(d.Preempted) == 1)
		}
	}
}

// checkReasons checks that every wait has a reason, and that it is true.
func (r *run) checkReasons() {
	for _, a := range r.apps {
		waits := r.s.Explain(a)
		if waiting := a.running && (!a.active || len(a.open) > 0); waiting != (len(waits) > 0) {
			r.fatalf("%s has %d waits", a.ID, len(waits))
		}
		for _, w := range waits {
			if strings.Contains(w.Message, "%!") || strings.Contains(w.Message, " -") && !strings.Contains(w.Message, "now -1") {
				r.fatalf("garbled: %s", w.Message)
			}
		}
		if a.running && !a.active {
			r.checkReason(a, nil, a.diagnose(), a.masterPartition, a.queue)
		}
		for _, open := range a.open {
			if a.active {
				reason, at := open.item.diagnose()
				r.checkReason(a, open.item, reason, at.partition, at.queue)
			}
		}
	}
}

func (r *run) checkReason(a *App, k *ask, reason Reason, p *partition, at *queue) {
	r.seen[reason.String()]++
	if !newNaive(r.s, p).isTrue(r.s, a, k, reason, r.s.policy.Queue(at.Path)) {
		r.fatalf("%s does not wait for %s in %s: %+v", a.ID, reason, at.Path, r.s.Explain(a))
	}
}

func (nv *naive) isTrue(s *Scheduler, a *App, k *ask, reason Reason, q *policy.Queue) bool {
	size := a.masterSize
	if k != nil {
		size = k.size
	}
	overMaximum := func(size vector) bool { return nv.over(nv.usedIn(q), size, nv.capacities[q.Index].Maximum) != nil }
	anywhere := &ask{app: &App{}, demand: demand{size: size}, locality: offSwitch}
	switch reason {
	case ParallelApps:
		return nv.parallelLimitReached(a)
	case NoNodes:
		return len(nv.nodes) == 0
	case TooLarge:
		return !nv.couldHold(size)
	case AMLimit, UserAMLimit:
		return nv.amReason(a, nil, nil) == reason
	case UserMaximum, GroupMaximum:
		return k == nil && nv.masterStopped(a, nil) || k != nil && nv.stopped(k)
	case Reserved:
		return len(k.reservations) > 0
	case NoRoom:
		return nv.place(k) == nil && (k.grows != nil || nv.place(anywhere) == nil)
	case QueueMaximum:
		return overMaximum(size)
	case UserLimit:
		return nv.overUserLimit(q, a.User, false)
	case Locality:
		return nv.place(k) == nil && k.locality != offSwitch && nv.place(anywhere) != nil
	case Blacklist:
		return nv.place(&ask{app: a, demand: demand{size: size}, locality: offSwitch}) == nil && nv.place(anywhere) != nil
	case Gang:
		return a.gang != nil
	case Behind:
		if k == nil {
			return a.overdueAhead() != nil && nv.amReason(a, nil, nil) == NotWaiting
		}
		if g := k.gangAhead(); g != nil {
			return nv.overCap(g.app, gangOf(g.app), nv.usedBy(nv.policy.Queue(a.Queue), a.User))
		}
		first := s.queues[q.Path].find(k.partition).waitQueues[own].keptFor
		return first.count > 0 && under(first.app.Queue, q) && overMaximum(first.size)
	}
	// Only a pending application may wait for its turn, until the next review.
	return reason == Turn && k == nil && s.activations.next(s) != never
}

func (nv *naive) parallelLimitReached(a *App) bool {
	runnable := func(keep func(*App) bool) int {
		return len(slices.DeleteFunc(slices.Clone(nv.apps), func(b *App) bool { return !b.runnable || !keep(b) }))
	}
	for q := nv.policy.Queue(a.Queue); q != nil; q = q.Parent {
		if runnable(func(b *App) bool { return under(b.Queue, q) }) >= q.MaxParallelApps.Value {
			return true
		}
	}
	return runnable(func(b *App) bool { return b.User == a.User }) >= nv.policy.UserMaxParallelApps(a.User).Value
}

// settle lets time pass with no events, except that every victim of preemption
// asks for its container again. That must come to an end.
func (r *run) settle() {
	for range 2000 {
		r.schedule()
		for _, p := range slices.Clone(r.s.decisions.Preempted) {
			if c := p.Victim; c.App.running {
				r.serial++
				row := Ask{RequestID: int64(r.serial), Size: c.Size, Count: 1, Partition: pick(c.borrowed, "", c.Node.Partition)}
				r.logf("  again: %v", r.s.SetAsks(c.App, []Ask{row}))
			}
		}
		next, more := r.s.NextWake()
		if !more {
			return
		}
		r.advance(next)
	}
	r.fatalf("the scheduler never comes to rest")
}

// checkGuarantees checks that, at rest with preemption on, no leaf below its
// guarantee has an ask that the end of one container of a leaf and branch
// beyond theirs would let in.
func (r *run) checkGuarantees() {
	for _, p := range r.s.partitions {
		nv := newNaive(r.s, p)
		nv.reserved, nv.heldForGang = nil, nil // preemption goes by what is allocated
		for _, q := range nv.policy.Queues {
			for _, k := range nv.asksIn(q, false) {
				if !r.preemption || k.grows != nil || k.inGang() || nv.over(nv.usedIn(q), k.size, nv.capacities[q.Index].Guaranteed) != nil ||
					nv.order(nv.usedBy(q, k.app.User), newNaive(r.s, p).userLimit(q, k.app.User, false)) > 0 {
					continue
				}
				if c := nv.victimFor(q, k); c != nil {
					r.fatalf("%s is below its guarantee, and the end of %s in %s would start %v: %+v", q.Path, c.ID, c.App.Queue, k.size, r.s.Explain(k.app))
				}
			}
		}
	}
}

func (nv *naive) victimFor(q *policy.Queue, k *ask) *Container {
	for at := q; at.Parent != nil; at = at.Parent {
		if nv.over(nv.usedIn(at), k.size, nv.capacities[at.Index].Maximum) != nil {
			return nil
		}
	}
	for _, n := range nv.nodes {
		free, _ := freeOn(n)
		short := nv.over(vector{}, k.size, free)
		if n.reservation != nil || n.hold != nil || distance(k, n) > k.locality || len(short) != 1 {
			continue
		}
		for _, c := range n.containers {
			beyond := !c.Master && c.App.Queue != q.Path && nv.fits(k.size, free.Add(c.Size))
			for at := nv.policy.Queue(c.App.Queue); beyond && !under(q.Path, at); at = at.Parent {
				beyond = nv.usedIn(at)[short[0]] > max(nv.capacities[at.Index].Guaranteed[short[0]], nv.policy.MinAllocation[short[0]])
			}
			if beyond {
				return c
			}
		}
	}
	return nil
}

// workAhead leaves copies for a later preview, which must not use those that have gone stale.
func (r *run) workAhead() {
	for _, n := range r.s.nodes {
		n.CopyAhead()
	}
	for _, a := range r.s.sortedApps() {
		a.CopyAhead()
		a.ShelveSpentAsks()
	}
}

// checkPreview checks that a preview shows the same figures, and that under a
// new policy it grants what the original then does.
func (r *run) checkPreview() {
	defer r.workAhead()
	s, preview := r.s, r.s.Snapshot().Preview()
	holding := slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.holder != nil })
	if got, want := preview.Partitions(), s.Partitions(); !holding && !reflect.DeepEqual(got, want) {
		r.fatalf("the preview has %v, not %v", got, want)
	}
	r.logf("refresh, on a preview too")
	withGangs := slices.ContainsFunc(r.apps, (*App).AwaitsGang)
	next := r.policy()
	var granted [2][]string
	for i, each := range []*Scheduler{preview, s} {
		if err := each.SetPolicy(next); err != nil {
			r.fatalf("%v", err)
		}
		each.stalls.reviewedAt = each.now
		each.preemptor.resumeAt = each.now + 1 // a preview knows no victims
		for _, c := range each.Schedule().Granted {
			granted[i] = append(granted[i], fmt.Sprint(c.ID, " on ", c.Node.ID))
		}
	}
	// Where a gang holds room depends on the containers, which a preview does not know.
	if !withGangs && !slices.Equal(granted[0], granted[1]) {
		r.fatalf("the preview granted %v, and the original %v", granted[0], granted[1])
	}
}

// empty ends every application, and checks that nothing is left behind.
func (r *run) empty() {
	for _, a := range r.apps {
		r.s.RemoveApp(a)
	}
	if err := r.s.Check(); err != nil {
		r.fatalf("%v", err)
	}
	s := r.s
	left := len(s.nonRunnable) + len(s.runnable) + len(s.delays.heap) + len(s.preemptor.claims.heap) + len(s.watch.reviews.heap) + len(s.gangs.timeouts.heap) + len(s.gangs.deadlines.heap)
	for _, p := range s.partitions {
		left += p.userCount + len(p.reservations) + len(p.gangs) + len(p.scarce.sizes)
		for _, o := range p.pools {
			left += len(o.shapes) + len(o.wanted) + len(o.closed) + len(o.parked)
		}
	}
	if left != 0 || s.WaitCounts() != [NumReasons]int{} {
		r.fatalf("%d things are left behind, and the waits are %v", left, s.WaitCounts())
	}
}

// endEvicted ends the attempts of gangs that have lost their masters, as the manager would.
func (r *run) endEvicted() {
	for _, p := range r.s.decisions.Preempted {
		if a := p.Victim.App; p.Victim.Master && a.gang != nil {
			r.s.EndAttempt(a, false)
			r.s.Schedule()
			return
		}
	}
}
