package sched

import "time"

// A wait is recorded as a code, and only where it begins and then now and
// again: limits end and begin for whole groups of asks, and nobody tells each
// of them. An application is looked at whenever what it holds or wants changes,
// and after that at intervals that grow with its wait.
const (
	reviewSoonest = 250 * time.Millisecond
	reviewLatest  = 30 * time.Second
	reviewsPerAge = 16
)

// watch knows when each waiting application is next to be looked at.
type watch struct {
	fresh   []*App // those that have changed at this instant
	reviews timers[App]
	counts  [NumReasons]int
}

// waiting is an application's record of waits.
type waiting struct {
	reason Reason
	since  instant
	waited [NumReasons]time.Duration
	review slot[App]
}

// recordWaits looks at the applications that are due before the clock moves to
// next. Nothing changes until then, so what it finds holds for all that time.
func (s *Scheduler) recordWaits(next instant) {
	w := &s.watch
	look := func(a *App) {
		s.record(a, s.Waiting(a))
		if a.reason != NotWaiting {
			age := time.Duration(next - a.since)
			w.reviews.set(&a.review, next+int64(min(max(age/reviewsPerAge, reviewSoonest), reviewLatest)), int64(a.ID.Seq))
		}
	}
	for _, a := range w.fresh {
		a.fresh = false
		look(a)
	}
	w.fresh = emptied(w.fresh)
	for a := w.reviews.due(next); a != nil; a = w.reviews.due(next) {
		look(a)
	}
}

func (s *Scheduler) record(a *App, reason Reason) {
	if reason == a.reason {
		return
	}
	w := &s.watch
	if a.reason != NotWaiting {
		a.waited[a.reason] += time.Duration(s.now - a.since)
		w.counts[a.reason]--
	}
	a.reason, a.since = reason, s.now
	if reason == NotWaiting {
		w.reviews.remove(&a.review)
	} else {
		w.counts[reason]++
	}
	s.changes.Queues = true
	a.markChanged()
}

// Waited is how long the application has waited for each reason. It stays
// readable after RemoveApp.
func (s *Scheduler) Waited(a *App) [NumReasons]time.Duration {
	waited := a.waited
	if a.reason != NotWaiting {
		waited[a.reason] += time.Duration(s.now - a.since)
	}
	return waited
}

// WaitCounts is how many applications wait for each reason, as last recorded.
func (s *Scheduler) WaitCounts() [NumReasons]int {
	counts := s.watch.counts
	for _, a := range s.watch.fresh {
		counts[a.reason]--
		counts[s.Waiting(a)]++
	}
	counts[NotWaiting] = 0
	return counts
}

// Waiting is the reason of Explain's first wait, without the cost of the words.
func (s *Scheduler) Waiting(a *App) Reason {
	switch {
	case !a.running:
		return NotWaiting
	case !a.active:
		return a.diagnose()
	case len(a.open) == 0:
		return NotWaiting
	}
	reason, _ := a.open[0].item.diagnose()
	return reason
}

// diagnose says why a running attempt is not active.
func (a *App) diagnose() Reason {
	s := a.s
	switch {
	case s.paused():
		return Paused
	case !a.runnable:
		return ParallelApps
	case !s.hasNodes() || len(a.Master) > 0 && a.masterPartition.usable == 0:
		return NoNodes
	case len(a.Master) > 0 && !a.masterPartition.couldHold(&a.masterSize):
		return TooLarge
	}
	if l := a.masterStoppedBy(); l != nil {
		return l.reason()
	}
	limit := a.queue.in(a.masterPartition).amLimit()
	if reason := a.amLimitReached(&limit); reason != NotWaiting {
		return reason
	}
	if a.overdueAhead() != nil {
		return Behind
	}
	return Turn
}

// diagnose says why an ask of an active application waits, and in which queue the limit lies.
func (k *ask) diagnose() (Reason, *queuePartition) {
	e, p, leaf := k.entries[0], k.partition, k.appPart.leaf
	sh := e.shape()
	switch {
	case k.app.s.paused():
		return Paused, leaf
	case k.inGang():
		return Gang, leaf
	case p.usable == 0:
		return NoNodes, leaf
	case sh.tooLarge:
		return TooLarge, leaf
	case e.stoppedBy() != nil && len(k.reservations) < k.count:
		return e.stoppedBy().reason(), leaf
	case !leaf.hasLimits:
		return Turn, leaf
	case !p.calc.Fits(&k.size, &leaf.maximum):
		return QueueMaximum, leaf
	}
	hasRoom := !sh.noRoom && p.free.find(&k.size, nil) != nil
	switch {
	case len(k.reservations) == k.count, len(k.reservations) > 0 && !hasRoom:
		return Reserved, leaf
	case !hasRoom:
		return NoRoom, leaf
	}
	if qp := leaf.maximumReached(&k.size); qp != nil {
		return QueueMaximum, qp
	}
	switch {
	case !e.user.withinLimit():
		return UserLimit, leaf
	case e.parkedIn != nil || k.constrained && k.place(sh) == nil:
		return k.filter().reason(sh), leaf
	}
	for wq := e.user.waitQueue; wq.parent != nil; wq = wq.parent {
		if wq.kept&sh.types != 0 && wq.keptFor.count > 0 && wq.queuePart.exceeds(&wq.keptFor.size) != 0 {
			return Behind, wq.queuePart
		}
	}
	if k.gangAhead() != nil {
		return Behind, leaf
	}
	return Turn, leaf
}
