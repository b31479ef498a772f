package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"heddle/internal/manager"
	"heddle/internal/manager/store"
)

// committed is the outcome of one group commit.
type committed struct {
	err  error
	took time.Duration
}

// run is the loop. Each turn gives the manager the time and one event, then
// carries out the effects.
func (l *Loop) run(ctx context.Context) error {
	var committing sync.WaitGroup
	defer committing.Wait()
	commits := make(chan committed, 1)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	var alarmAt time.Time

	for {
		var c *call
		var outcome *committed
		select {
		case <-ctx.Done():
			return nil
		case c = <-l.beats:
		case c = <-l.requests:
		case result := <-commits:
			if errors.Is(result.err, store.ErrDeposed) {
				return result.err
			}
			outcome = &result
		case <-alarm.C:
			alarmAt = time.Time{}
		}
		now := time.Now()
		l.step(now, c, outcome)
		if writes := l.carryOut(l.manager.TakeEffects()); len(writes) > 0 {
			committing.Go(func() { commits <- l.commit(ctx, writes) })
		}
		// An alarm that rings early is harmless, so it is only ever brought forward.
		if next := l.manager.NextWake(); alarmAt.IsZero() || next.Before(alarmAt) {
			alarmAt = next
			alarm.Reset(next.Sub(now))
		}
		l.stats.Step.Observe(time.Since(now))
	}
}

func (l *Loop) step(now time.Time, c *call, outcome *committed) {
	l.manager.Advance(now)
	if outcome != nil {
		l.stats.Commit.Observe(outcome.took)
		l.manager.Committed(outcome.err)
	}
	if c != nil {
		l.stats.Lag.Observe(max(now.Sub(c.sent), 0))
		c.run(l.manager)
		c.ended <- struct{}{}
	}
	l.manager.Schedule()
}

func (l *Loop) commit(ctx context.Context, writes []manager.Record) committed {
	start := time.Now()
	err := l.config.Store.Commit(ctx, storeWrites(writes))
	return committed{err, time.Since(start)}
}

// carryOut does what the manager asks, and returns the writes that it wants committed.
func (l *Loop) carryOut(effects manager.Effects) []manager.Record {
	logNotes(l.config.Log, effects.Notes)
	masters := l.config.Masters
	for _, a := range effects.Accepted {
		masters.Accepted(a.App, a.User, a.Context)
	}
	// A launch is safe even if the term has just ended: the next leader knows the
	// attempt, and a node that has met that leader refuses the token.
	for _, launch := range effects.Launches {
		masters.Launch(launch)
	}
	for _, attempt := range effects.Abandoned {
		masters.Abandon(attempt)
	}
	for _, app := range effects.Finished {
		masters.Finished(app)
	}
	return effects.Commit
}

func logNotes(log *slog.Logger, notes []manager.Note) {
	for _, note := range notes {
		if note.Warning {
			log.Warn(note.Message, note.Fields...)
		} else {
			log.Info(note.Message, note.Fields...)
		}
	}
}

func storeWrites(records []manager.Record) []store.Write {
	writes := make([]store.Write, len(records))
	for i, r := range records {
		writes[i] = store.Write{Kind: store.Kind(r.Kind), Key: r.Key, Value: r.Value}
	}
	return writes
}
