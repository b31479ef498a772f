package loop

import (
	"sync"

	"heddle/internal/manager"
)

// Heartbeats and allocate calls come thousands of times a second, each on another
// goroutine, and allocate nothing there. While the garbage collector runs, it makes
// every goroutine that allocates do a fixed share of its work first, however little
// that goroutine takes; with so many, calls would stall until it had finished.

// Heartbeat serves nodeHeartbeat. Its news has been taken in if the error is
// nil and the action is manager.NodeNormal.
func (l *Loop) Heartbeat(h *manager.Heartbeat) (manager.NodeOrders, error) {
	defer crashOnPanic()
	// Without news of containers, the turn costs less than waking the loop would.
	if len(h.Started)+len(h.Finished) > 0 || h.Measures || !l.takeFreeTurn() {
		return heartbeats.ask(l, h)
	}
	orders := l.state.manager.Heartbeat(h)
	if l.endTurn(); !l.config.Store.Held() {
		return manager.NodeOrders{}, ErrStopped
	}
	return orders, nil
}

// Allocate serves allocate. An ask that fits is granted in this very answer.
func (l *Loop) Allocate(a *manager.Allocate) (*manager.Allocation, error) { return allocates.ask(l, a) }

var (
	allocates  = frequent[*manager.Allocate, *manager.Allocation]{f: (*manager.Manager).Allocate}
	heartbeats = frequent[*manager.Heartbeat, manager.NodeOrders]{
		f: func(m *manager.Manager, h *manager.Heartbeat) (manager.NodeOrders, error) {
			m.TakeMeasurements(h)
			return m.Heartbeat(h), nil
		},
	}
)

// frequent is one kind of call, with closures to use again.
type frequent[A, T any] struct {
	f     func(*manager.Manager, A) (T, error)
	spare sync.Pool
}

type closure[A, T any] struct {
	run      func(*manager.Manager)
	argument A
	result   T
	refusal  error
}

func (k *frequent[A, T]) ask(l *Loop, argument A) (none T, _ error) {
	c, ok := k.spare.Get().(*closure[A, T])
	if !ok {
		fresh := new(closure[A, T])
		fresh.run = func(m *manager.Manager) { fresh.result, fresh.refusal = k.f(m, fresh.argument) }
		c = fresh
	}
	c.argument = argument
	if err := l.do(l.beats, c.run); err != nil {
		return none, err
	}
	defer k.spare.Put(c)
	return c.result, c.refusal
}
