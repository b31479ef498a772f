package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"heddle/internal/manager"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
)

// committed is the outcome of one group commit.
type committed struct {
	err  error
	took time.Duration
}

// run is the loop's goroutine. It takes every turn but some heartbeats'; see Loop.Heartbeat.
func (l *Loop) run(ctx context.Context) error {
	var committing sync.WaitGroup
	defer committing.Wait()
	defer l.stop()
	defer crashOnPanic() // first, since stop would wait for the turn that failed
	commits := make(chan committed, 1)
	for {
		select {
		case <-ctx.Done():
			return nil
		case c := <-l.beats:
			l.serve(c)
		case c := <-l.requests:
			l.serveClient(c)
		case writes := <-l.state.batches:
			committing.Go(func() { commits <- l.commit(ctx, writes) })
		case outcome := <-commits:
			if errors.Is(outcome.err, store.ErrDeposed) {
				return outcome.err
			}
			l.waitForTurn()
			l.state.stats.Commit.Observe(outcome.took)
			l.state.manager.Committed(outcome.err)
			l.endTurn()
		case <-l.state.alarm.C:
			l.waitForTurn()
			l.state.alarmAt = time.Time{}
			l.endTurn()
		}
	}
}

func (l *Loop) serve(c *call) {
	l.waitForTurn()
	l.state.stats.Lag.Observe(max(l.state.now.Sub(c.sent), 0))
	c.run(l.state.manager)
	c.ended <- struct{}{}
	l.endTurn()
}

// serveClient follows a client's turn, which can be long, with those of the nodes and masters
// that it held up, for up to three times as long. So under overload both lines move.
func (l *Loop) serveClient(c *call) {
	start := time.Now()
	l.serve(c)
	for limit := 4 * time.Since(start); len(l.beats) > 0 && time.Since(start) < limit; {
		l.serve(<-l.beats)
	}
}

func (l *Loop) commit(ctx context.Context, writes []record.Record) committed {
	start := time.Now()
	err := l.config.Store.Commit(ctx, writes)
	return committed{err, time.Since(start)}
}

// carryOut does what the manager asks, and returns the writes that it wants committed.
func (l *Loop) carryOut(effects manager.Effects) []record.Record {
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
	// What a deposed leader decided never leaves it.
	if len(effects.Answers)+len(effects.Stops) > 0 && l.config.Store.Held() {
		for _, answer := range effects.Answers {
			answer.To.Answer(answer.Orders)
		}
		for _, stop := range effects.Stops {
			l.config.Stop(stop)
		}
	}
	for _, buffer := range l.config.Events {
		buffer.Add(effects.Events)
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
