package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
)

// An attempt passes two limits before it may have containers. Under
// max-parallel-apps it waits in Scheduler.nonRunnable, and under the AM limits
// among the pendingApps of its leaf, in the partition where its master will run.

// pendingApps holds a leaf's applications that wait for the AM limits in one partition.
type pendingApps struct {
	apps []*App // in the order of activation
	// least is at most the size of any of their masters.
	least vector
	due   bool
	// overdue are those that held others back at the last review.
	overdue []overdue
}

// activationReviews says when pending applications are tried. Those of a leaf
// are tried at once when its own applications change. The AM limits also move
// with what others hold and ask for, so all are tried once a heartbeat while
// anything changes.
type activationReviews struct {
	due    []*queuePartition
	paused bool
	periodic
}

func (g *activationReviews) next(s *Scheduler) instant {
	switch {
	case len(g.due) > 0 || g.paused:
		return s.now
	case g.dirty && slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.root.pendingCount > 0 }):
		return g.periodic.next(s.opts.Heartbeat)
	}
	return never
}

func (qp *queuePartition) reviewPending() {
	if len(qp.pending.apps) > 0 && !qp.pending.due {
		g := &qp.partition.s.activations
		qp.pending.due, g.due = true, append(g.due, qp)
	}
}

func (s *Scheduler) activateAll() {
	g := &s.activations
	g.paused = false
	if g.begin(s.now, s.opts.Heartbeat) {
		for _, p := range s.partitions {
			for i := 0; p.root.pendingCount > 0 && i < len(p.queues); i++ {
				p.queues[i].reviewPending()
			}
		}
	}
	// Leaves under one hard limit compete, so the one whose first application is oldest goes first.
	slices.SortStableFunc(g.due, func(a, b *queuePartition) int {
		if len(a.pending.apps) == 0 || len(b.pending.apps) == 0 {
			return cmp.Compare(len(a.pending.apps), len(b.pending.apps))
		}
		return compareAge(a.pending.apps[0], b.pending.apps[0])
	})
	for i := 0; i < len(g.due); i++ {
		g.due[i].pending.due = false
		g.due[i].activate()
	}
	g.due = emptied(g.due)
}

// activate lets in the applications whose masters fit, in order. One that does
// not fit is skipped, and later ones are still tried unless it is overdue.
func (qp *queuePartition) activate() {
	s, calc := qp.partition.s, &qp.partition.calc
	if qp.partition.stale || !s.hasNodes() {
		return // the next refresh reviews them
	}
	limit := qp.amLimit()
	var admitted, skipped []*App
	var refused *App // the last one, until something changes
	qp.pending.overdue = nil
	for _, a := range qp.pending.apps {
		if !qp.amUsed.IsZero() && calc.Exceeds(&qp.amUsed, &qp.pending.least, &limit) != 0 {
			break
		}
		if refused != nil && a.user == refused.user && a.masterSize == refused.masterSize || a.masterStoppedBy() != nil {
			continue
		}
		refused = a
		if a.amLimitReached(&limit) != NotWaiting {
			skipped = append(skipped, a)
			continue
		}
		if a.waitsBehind(skipped, &limit) {
			s.activations.dirty = true // time alone can end this wait
			continue
		}
		a.countPending(-1)
		a.setActive(true)
		admitted, refused = append(admitted, a), nil
	}
	if len(admitted) > 0 {
		qp.pending.apps = slices.DeleteFunc(qp.pending.apps, (*App).Active)
		s.decisions.Activated = append(s.decisions.Activated, admitted...)
	}
}

func (s *Scheduler) hasNodes() bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.usable > 0 })
}

// amLimitReached says which AM limit, if any, keeps the application out.
func (a *App) amLimitReached(queueLimit *vector) Reason {
	up := a.user.in(a.masterPartition)
	return a.amLimitBeside(&up.leaf.amUsed, &up.amUsed, queueLimit)
}

// amLimitBeside is amLimitReached beside masters that hold so much. The first
// master of a queue always gets in, however small the limits.
func (a *App) amLimitBeside(inQueue, ofUser, queueLimit *vector) Reason {
	qp, calc := a.queue.in(a.masterPartition), &a.masterPartition.calc
	if inQueue.IsZero() {
		return NotWaiting
	}
	if calc.Exceeds(inQueue, &a.masterSize, queueLimit) != 0 {
		return AMLimit
	}
	if limit := qp.userAMLimit(queueLimit, a.user.weight, qp.contenders); calc.Exceeds(ofUser, &a.masterSize, &limit) != 0 {
		return UserAMLimit
	}
	return NotWaiting
}

// reachable is what the queue could come to hold now: its maximum, less what
// others have taken from its ancestors.
func (qp *queuePartition) reachable() vector {
	limit := qp.maximum
	if qp.parent != nil {
		limit = limit.Min(qp.parent.reachable().Beyond(qp.parent.used.Sub(qp.used)))
	}
	qp.partition.calc.Down(&limit)
	return limit
}

func (qp *queuePartition) amBase() *vector {
	reachable := qp.reachable()
	return policy.AMBase(&qp.partition.calc, qp.partition.name, &qp.guaranteed, &reachable)
}

func (qp *queuePartition) amLimit() vector { return qp.limits.AMLimit(&qp.partition.calc, qp.amBase()) }

// userAMLimit is the AM limit of a user who is one of n that contend for queueLimit.
func (qp *queuePartition) userAMLimit(queueLimit *vector, weight int64, n int) vector {
	calc, part := &qp.partition.calc, qp.limits.MaxAMPercent.Value
	if factor := qp.limits.UserLimitFactor.Value; factor != policy.NoUserLimitFactor {
		each := max(qp.limits.MinUserLimitPercent.Value/100, 1/float64(max(n, 1)))
		part *= min(each*float64(weight)/unitWeight, 1) * factor
	}
	limit := calc.Portion(&qp.guaranteed, part)
	return *calc.Min(queueLimit, &limit)
}

// reviewContention counts the user in or out of those who divide the AM limit:
// the active ones, and those whose applications all wait for it.
func (up *userPartition) reviewContention() {
	if is := up.waiting[own].asks > 0 || up.pendingCount > 0 && up.user.active == 0; is != up.contends {
		up.contends = is
		up.leaf.contenders += sign(is)
	}
}

// seekActivation puts a running attempt before the first limit that it has not passed.
func (a *App) seekActivation() {
	s := a.s
	if !a.runnable {
		if _, _, full := a.parallelLimit(); full {
			i, _ := slices.BinarySearchFunc(s.nonRunnable, a, compareAge)
			s.nonRunnable = slices.Insert(s.nonRunnable, i, a)
			return
		}
		a.setRunnable(true)
	}
	a.enterPending()
}

// withdraw undoes seekActivation, or activation itself.
func (a *App) withdraw() {
	switch s := a.s; {
	case a.active:
		a.setActive(false)
	case a.running && a.runnable:
		a.leavePending()
	case a.running:
		s.nonRunnable = without(s.nonRunnable, a)
	}
}

func compareAge(a, b *App) int { return a.ID.Compare(b.ID) }

// compareActivation puts recovered applications first, then higher priorities, then the older.
func compareActivation(a, b *App) int {
	if a.Recovered != b.Recovered {
		return sign(b.Recovered)
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), compareAge(a, b))
}

func (a *App) enterPending() {
	qp := a.queue.in(a.masterPartition)
	g := &qp.pending
	if len(g.apps) == 0 {
		g.least = a.masterSize
	}
	i, _ := slices.BinarySearchFunc(g.apps, a, compareActivation)
	g.apps, g.least = slices.Insert(g.apps, i, a), g.least.Min(a.masterSize)
	a.countPending(+1)
	a.phaseAt = a.s.now
	// A newcomer helps nobody else in, so the list is walked only if it fits.
	if limit := qp.amLimit(); a.amLimitReached(&limit) == NotWaiting {
		qp.reviewPending()
	}
}

func (a *App) leavePending() {
	qp := a.queue.in(a.masterPartition)
	qp.pending.apps = without(qp.pending.apps, a)
	a.countPending(-1)
	qp.reviewPending()
}

func (a *App) countPending(n int) {
	up := a.user.in(a.masterPartition)
	up.pendingCount += n
	up.reviewContention()
	for qp := up.leaf; qp != nil; qp = qp.parent {
		qp.pendingCount += n
	}
	a.touch()
}

func (a *App) setActive(active bool) {
	a.active, a.phaseAt = active, a.s.now
	n, up := sign(active), a.user.in(a.masterPartition)
	delta := a.masterSize.Times(int64(n))
	up.amUsed.Grow(&delta)
	for _, l := range up.hardLimits {
		l.amUsed.Grow(&delta)
	}
	for qp := up.leaf; qp != nil; qp = qp.parent {
		qp.amUsed.Grow(&delta)
		qp.queue.active += n
	}
	a.user.active += n
	for _, other := range a.user.partitions {
		other.reviewContention()
	}
	if active {
		a.toldMaximum = a.s.allowedTo(a)
		for _, open := range a.open {
			open.item.since = a.s.now
		}
		a.attachAsks()
	} else {
		up.leaf.reviewPending()
	}
	a.touch()
}

func (a *App) setRunnable(runnable bool) {
	if a.runnable == runnable {
		return
	}
	a.runnable = runnable
	n, s := sign(runnable), a.s
	for q := a.queue; q != nil; q = q.parent {
		q.runnable += n
	}
	tally(&s.runnable, a.User, n)
}

// parallelLimit returns the max-parallel-apps that has no room for the
// application, if there is one. The queue is nil for the user's.
func (a *App) parallelLimit() (_ *queue, _ policy.Setting[int], full bool) {
	for q := a.queue; q != nil; q = q.parent {
		if q.runnable >= q.MaxParallelApps.Value {
			return q, q.MaxParallelApps, true
		}
	}
	limit := a.s.policy.UserMaxParallelApps(a.User)
	return nil, limit, a.s.runnable[a.User] >= limit.Value
}

// admitNonRunnable makes runnable, oldest first, the applications that now may be.
func (s *Scheduler) admitNonRunnable() {
	s.nonRunnable = slices.DeleteFunc(s.nonRunnable, func(a *App) bool {
		if _, _, full := a.parallelLimit(); full {
			return false
		}
		a.setRunnable(true)
		a.enterPending()
		return true
	})
}
