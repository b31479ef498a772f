package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
)

// An attempt passes two gates before it may have containers: max-parallel-apps,
// in the scheduler's backlog, and the AM limits, in the gate of the share where
// its master will run.

// gate holds a leaf's applications that wait for the AM limits in one partition.
type gate struct {
	apps []*App // in the order of activation
	// least is at most the size of any of their masters.
	least vector
	due   bool
}

// gates schedules the reviews of gates. A gate is reviewed at once when its own
// applications change. The AM limits also move with what others hold and ask
// for, so all gates are reviewed once a heartbeat while anything stirs.
type gates struct {
	due        []*share
	stirred    bool
	paused     bool
	reviewedAt instant
}

func (g *gates) next(s *Scheduler) instant {
	switch {
	case len(g.due) > 0 || g.paused:
		return s.now
	case g.stirred && slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.root.gatedApps > 0 }):
		return g.reviewedAt + int64(s.opts.Heartbeat)
	}
	return never
}

func (sh *share) reviewGate() {
	if len(sh.gate.apps) > 0 && !sh.gate.due {
		g := &sh.partition.s.gates
		sh.gate.due, g.due = true, append(g.due, sh)
	}
}

func (s *Scheduler) activateAll() {
	g := &s.gates
	g.paused = false
	if g.stirred && s.now >= g.reviewedAt+int64(s.opts.Heartbeat) {
		g.stirred, g.reviewedAt = false, s.now
		for _, p := range s.partitions {
			for i := 0; p.root.gatedApps > 0 && i < len(p.shares); i++ {
				p.shares[i].reviewGate()
			}
		}
	}
	for i := 0; i < len(g.due); i++ {
		g.due[i].gate.due = false
		g.due[i].activate()
	}
	g.due = emptied(g.due)
}

// activate lets in the applications whose masters fit, in order. One that does
// not fit is skipped, and later ones are still tried.
func (sh *share) activate() {
	s, calc := sh.partition.s, &sh.partition.calc
	if sh.partition.stale || !s.hasNodes() {
		return // the next refresh reviews the gate
	}
	limit := sh.amLimit()
	var admitted []*App
	var refused *App // the last one, until something changes
	for _, a := range sh.gate.apps {
		if !sh.amUsed.IsZero() && calc.exceeds(&sh.amUsed, &sh.gate.least, &limit) != 0 {
			break
		}
		if refused != nil && a.user == refused.user && a.masterSize == refused.masterSize {
			continue
		}
		if refused = a; a.amLimitReached(&limit) == NotWaiting {
			a.countGated(-1)
			a.setActive(true)
			admitted, refused = append(admitted, a), nil
		}
	}
	if len(admitted) > 0 {
		sh.gate.apps = slices.DeleteFunc(sh.gate.apps, (*App).Active)
		s.decisions.Activated = append(s.decisions.Activated, admitted...)
	}
}

func (s *Scheduler) hasNodes() bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.usable > 0 })
}

// amLimitReached says which AM limit, if any, keeps the application out. The
// first master of a share always gets in, however small the limits.
func (a *App) amLimitReached(queueLimit *vector) Reason {
	m := a.user.in(a.masterPartition)
	sh, calc := m.share, &a.masterPartition.calc
	if sh.amUsed.IsZero() {
		return NotWaiting
	}
	if calc.exceeds(&sh.amUsed, &a.masterSize, queueLimit) != 0 {
		return AMLimit
	}
	if limit := sh.userAMLimit(queueLimit, a.user.weight, sh.contenders); calc.exceeds(&m.amUsed, &a.masterSize, &limit) != 0 {
		return UserAMLimit
	}
	return NotWaiting
}

// reachable is what the share could come to hold now: its maximum, less what
// others have taken from its ancestors.
func (sh *share) reachable() vector {
	limit := sh.maximum
	if sh.parent != nil {
		limit = limit.Min(sh.parent.reachable().Beyond(sh.parent.used.Sub(sh.used)))
	}
	sh.partition.calc.down(&limit)
	return limit
}

// amBase is what maximum-am-resource-percent is taken of. In the default
// partition that is what the leaf could reach, if it is more than its guarantee.
func (sh *share) amBase() vector {
	if sh.partition.name == "" {
		if reachable := sh.reachable(); sh.partition.calc.fits(&sh.guaranteed, &reachable) {
			return reachable
		}
	}
	return sh.guaranteed
}

func (sh *share) amLimit() vector {
	base := sh.amBase()
	return sh.partition.calc.portion(&base, sh.limits.MaxAMPercent.Value)
}

// userAMLimit is the AM limit of a user who is one of n that contend for queueLimit.
func (sh *share) userAMLimit(queueLimit *vector, weight int64, n int) vector {
	calc, part := &sh.partition.calc, sh.limits.MaxAMPercent.Value
	if factor := sh.limits.UserLimitFactor.Value; factor != policy.NoUserLimitFactor {
		each := max(sh.limits.MinUserLimitPercent.Value/100, 1/float64(max(n, 1)))
		part *= min(each*float64(weight)/unitWeight, 1) * factor
	}
	limit := calc.portion(&sh.guaranteed, part)
	return *calc.min(queueLimit, &limit)
}

// reviewContention counts the user in or out of those who divide the AM limit:
// the active ones, and those whose applications all wait for it.
func (m *member) reviewContention() {
	if is := m.seats[own].asks > 0 || m.gatedApps > 0 && m.user.active == 0; is != m.contends {
		m.contends = is
		m.share.contenders += sign(is)
	}
}

// seekActivation puts a running attempt before the first gate that it has not passed.
func (a *App) seekActivation() {
	s := a.s
	if !a.runnable {
		if _, _, full := a.parallelLimit(); full {
			i, _ := slices.BinarySearchFunc(s.backlog, a, compareAge)
			s.backlog = slices.Insert(s.backlog, i, a)
			return
		}
		a.setRunnable(true)
	}
	a.enterGate()
}

// withdraw undoes seekActivation, or activation itself.
func (a *App) withdraw() {
	switch s := a.s; {
	case a.active:
		a.setActive(false)
	case a.running && a.runnable:
		a.leaveGate()
	case a.running:
		s.backlog = without(s.backlog, a)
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

func (a *App) enterGate() {
	sh := a.queue.in(a.masterPartition)
	g := &sh.gate
	if len(g.apps) == 0 {
		g.least = a.masterSize
	}
	i, _ := slices.BinarySearchFunc(g.apps, a, compareActivation)
	g.apps, g.least = slices.Insert(g.apps, i, a), g.least.Min(a.masterSize)
	a.countGated(+1)
	// A newcomer helps nobody else in, so the gate is walked only if it fits.
	if limit := sh.amLimit(); a.amLimitReached(&limit) == NotWaiting {
		sh.reviewGate()
	}
}

func (a *App) leaveGate() {
	sh := a.queue.in(a.masterPartition)
	sh.gate.apps = without(sh.gate.apps, a)
	a.countGated(-1)
	sh.reviewGate()
}

func (a *App) countGated(n int) {
	m := a.user.in(a.masterPartition)
	m.gatedApps += n
	m.reviewContention()
	for sh := m.share; sh != nil; sh = sh.parent {
		sh.gatedApps += n
	}
	a.touch()
}

func (a *App) setActive(active bool) {
	a.active = active
	n, m := sign(active), a.user.in(a.masterPartition)
	delta := a.masterSize.Times(int64(n))
	m.amUsed.Grow(&delta)
	for sh := m.share; sh != nil; sh = sh.parent {
		sh.amUsed.Grow(&delta)
		sh.queue.active += n
	}
	a.user.active += n
	for _, other := range a.user.members {
		other.reviewContention()
	}
	if active {
		a.toldMaximum = a.s.allowedTo(a)
		for _, open := range a.open {
			open.item.since = a.s.now
		}
		a.attachAsks()
	} else {
		m.share.reviewGate()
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
	if s.runnable[a.User] += n; s.runnable[a.User] == 0 {
		delete(s.runnable, a.User)
	}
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

// admitBacklog makes runnable, oldest first, the applications that now may be.
func (s *Scheduler) admitBacklog() {
	s.backlog = slices.DeleteFunc(s.backlog, func(a *App) bool {
		if _, _, full := a.parallelLimit(); full {
			return false
		}
		a.setRunnable(true)
		a.enterGate()
		return true
	})
}
