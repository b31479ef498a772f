package sched

import (
	"slices"
	"time"
)

// A large master could be overtaken for ever by a stream of small ones. Keeping
// room for it is useless, though, if masters that do not end are in its way.

// overdueAfter is how long a pending application may be overtaken in any case.
const overdueAfter = time.Minute

// longRunning reports whether what started at a time has run for at least half
// as long as something else has waited. It is then presumed not to end soon.
func (s *Scheduler) longRunning(startedAt, waitingSince instant) bool {
	return s.now-startedAt >= (s.now-waitingSince)/2
}

// waitsBehind reports whether one of the skipped applications keeps the room
// under an AM limit that a would take.
func (a *App) waitsBehind(skipped []*App, queueLimit *vector) bool {
	pending := &a.queue.in(a.masterPartition).pending
	if a.overdueAhead() != nil {
		return true
	}
	for _, first := range skipped {
		if a.s.now-first.phaseAt < int64(overdueAfter) {
			continue
		}
		limit := first.amLimitReached(queueLimit)
		if (limit == AMLimit || first.user == a.user) && first.fitsBesideLongRunning(queueLimit) {
			pending.overdue = append(pending.overdue, overdue{first, limit})
			return true
		}
	}
	return false
}

// overdue is a pending application that keeps the room under an AM limit.
type overdue struct {
	app   *App
	limit Reason
}

// overdueAhead returns the application that a waited behind at the last review, or nil.
func (a *App) overdueAhead() *App {
	all := a.queue.in(a.masterPartition).pending.overdue
	i := slices.IndexFunc(all, func(o overdue) bool {
		return o.app.running && !o.app.active && compareActivation(o.app, a) < 0 && (o.limit == AMLimit || o.app.user == a.user)
	})
	if i < 0 {
		return nil
	}
	return all[i].app
}

func (a *App) fitsBesideLongRunning(queueLimit *vector) bool {
	var inQueue, ofUser vector
	for _, other := range a.queue.leafApps {
		if other.active && other.masterPartition == a.masterPartition && a.s.longRunning(other.phaseAt, a.phaseAt) {
			inQueue.Grow(&other.masterSize)
			if other.user == a.user {
				ofUser.Grow(&other.masterSize)
			}
		}
	}
	return a.amLimitBeside(&inQueue, &ofUser, queueLimit) == NotWaiting
}
