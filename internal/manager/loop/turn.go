package loop

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"heddle/internal/manager"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// state is the manager, and what goes with it. Whoever holds the lock has a turn:
// it gives the manager the time and one event, then carries out the effects.
type state struct {
	sync.Mutex
	manager *manager.Manager
	stats   view.Loop
	stopped bool

	now     time.Time // when this turn began
	alarm   *time.Timer
	alarmAt time.Time
	batches chan []record.Record // for the store; the manager has one under way at most
}

func (l *Loop) stop() {
	l.state.Lock()
	defer l.state.Unlock()
	l.state.stopped = true
	l.state.alarm.Stop()
}

func (l *Loop) waitForTurn() {
	l.wanted.Store(true)
	l.state.Lock()
	l.wanted.Store(false)
	l.beginTurn()
}

// takeFreeTurn begins a turn if nobody has one or waits for one.
func (l *Loop) takeFreeTurn() bool {
	if l.wanted.Load() || len(l.beats)+len(l.requests) > 0 || !l.state.TryLock() {
		return false
	}
	if l.state.stopped {
		l.state.Unlock()
		return false
	}
	l.beginTurn()
	l.state.stats.Lag.Observe(0)
	return true
}

func (l *Loop) beginTurn() {
	l.state.now = time.Now()
	l.state.manager.Advance(l.state.now)
}

func (l *Loop) endTurn() {
	s := &l.state
	s.manager.Schedule()
	if writes := l.carryOut(s.manager.TakeEffects()); len(writes) > 0 {
		s.batches <- writes
	}
	// An alarm that rings early is harmless, so it is only ever brought forward.
	if next := s.manager.NextWake(); s.alarmAt.IsZero() || next.Before(s.alarmAt) {
		s.alarmAt = next
		s.alarm.Reset(next.Sub(s.now))
	}
	s.stats.Step.Observe(time.Since(s.now))
	s.Unlock()
}

// crashOnPanic ends the process at a panic in a turn, before anything can recover it:
// the manager's state could not be trusted, and a standby must take over.
func crashOnPanic() {
	if cause := recover(); cause != nil {
		go panic(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
		select {}
	}
}
