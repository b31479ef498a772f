package loop

import (
	"context"
	"fmt"
	"sync"
	"time"

	"heddle/internal/manager"
)

// call is one turn on the loop's goroutine.
type call struct {
	run   func(*manager.Manager)
	sent  time.Time
	ended chan struct{}
}

var calls = sync.Pool{New: func() any { return &call{ended: make(chan struct{}, 1)} }}

var errBusy = fmt.Errorf("%w: too many calls are waiting for the manager; try again", manager.ErrBusy)

// do runs f on the loop's goroutine and waits for it.
func (l *Loop) do(line chan<- *call, f func(*manager.Manager)) error {
	c := calls.Get().(*call)
	c.run, c.sent = f, time.Now()
	select {
	case line <- c:
	default:
		if l.stopped() {
			return ErrStopped
		}
		l.refused.Add(1)
		return errBusy
	}
	select {
	case <-c.ended:
	case <-l.done:
		return ErrStopped
	}
	c.run = nil
	calls.Put(c)
	// Checked last, so that what a deposed leader decided never leaves it.
	if !l.config.Store.Held() {
		return ErrStopped
	}
	return nil
}

func (l *Loop) stopped() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// ask runs a call that has a result and may be refused.
func ask[T any](l *Loop, line chan<- *call, f func(*manager.Manager) (T, error)) (T, error) {
	var result, none T
	var refusal error
	if err := l.do(line, func(m *manager.Manager) { result, refusal = f(m) }); err != nil {
		return none, err
	}
	return result, refusal
}

// read runs a client's call that cannot be refused.
func read[T any](l *Loop, f func(*manager.Manager) T) (T, error) {
	return ask(l, l.requests, func(m *manager.Manager) (T, error) { return f(m), nil })
}

// await runs a call whose answer may have to wait for the store.
func (l *Loop) await(line chan<- *call, f func(*manager.Manager, manager.Reply)) error {
	answer := make(chan error, 1)
	if err := l.do(line, func(m *manager.Manager) { f(m, func(err error) { answer <- err }) }); err != nil {
		return err
	}
	select {
	case err := <-answer:
		return err
	case <-l.done:
		return ErrStopped
	}
}

// change runs a client's change, and records it in the audit log.
func (l *Loop) change(caller manager.Caller, action string, target any, f func(*manager.Manager, manager.Caller, manager.Reply)) error {
	lookupErr := l.findGroups(&caller)
	err := l.await(l.requests, func(m *manager.Manager, reply manager.Reply) {
		if lookupErr != nil && m.NeedsGroups() {
			reply(lookupErr)
			return
		}
		f(m, caller, reply)
	})
	l.audit(caller, action, target, err)
	return err
}

// findGroups fills in a caller's groups. Its error matters only if some rule
// depends on groups: going on would then misplace or misjudge the caller.
func (l *Loop) findGroups(caller *manager.Caller) (err error) {
	if caller.Groups != nil {
		return nil
	}
	if caller.Groups, err = l.config.Groups(context.Background(), caller.User); err != nil {
		return refusal{manager.ErrBusy, err}
	}
	return nil
}

// refusal gives one of the manager's kinds to an error, without changing its text.
type refusal struct{ kind, cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.cause} }

func (l *Loop) audit(caller manager.Caller, action string, target any, err error) {
	fields := []any{"user", caller.User, "from", caller.Address, "action", clipped(action), "target", clipped(target)}
	if caller.RealUser != "" {
		fields = append(fields, "via", caller.RealUser)
	}
	if err != nil {
		l.config.Audit.Warn("audit", append(fields, "result", "refused", "reason", clipped(err))...)
		return
	}
	l.config.Audit.Info("audit", append(fields, "result", "done")...)
}

// clipped keeps a caller's text from filling the log.
func clipped(value any) string { return fmt.Sprintf("%.4096s", fmt.Sprint(value)) }
