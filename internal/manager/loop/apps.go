package loop

import (
	"crypto/rand"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

// NewApplication issues an application id, with the largest container there may be.
func (l *Loop) NewApplication() (id yarnid.App, maxAllocation resource.Vector, err error) {
	err = l.do(l.requests, func(m *manager.Manager) { id, maxAllocation = m.NewApplication() })
	return id, maxAllocation, err
}

// Submit stores and starts an application. Submitting a known id again does
// nothing. As in Hadoop, an application that its queue cannot take (no such
// queue, stopped, full) is no error: it is stored as FAILED, with the reason in
// its diagnostics.
func (l *Loop) Submit(caller manager.Caller, s manager.Submission) error {
	s.Secret = []byte(rand.Text())
	return l.change(caller, "submit", s.ID, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.Submit(c, s, reply)
	})
}

// Kill ends an application; the note joins its diagnostics. When it returns
// nil, the application is final, even if it had ended otherwise before.
func (l *Loop) Kill(caller manager.Caller, app yarnid.App, note string) error {
	return l.change(caller, "kill", app, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.Kill(c, app, note, reply)
	})
}

// Move puts an application, with its containers, into another leaf.
func (l *Loop) Move(caller manager.Caller, app yarnid.App, queue string) error {
	return l.change(caller, "move to "+queue, app, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.Move(c, app, queue, reply)
	})
}

// SetPriority changes an application's priority. The cluster's maximum caps
// it, so App tells the priority in force.
func (l *Loop) SetPriority(caller manager.Caller, app yarnid.App, priority int32) error {
	return l.change(caller, "set priority", app, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.SetPriority(c, app, priority, reply)
	})
}

// SetDeadline moves the end of an application's lifetime. Its queue's maximum
// lifetime caps it, so App tells the deadline in force.
func (l *Loop) SetDeadline(caller manager.Caller, app yarnid.App, deadline time.Time) error {
	return l.change(caller, "set lifetime", app, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.SetDeadline(c, app, deadline, reply)
	})
}

// FailAttempt ends an attempt as if its master had failed.
func (l *Loop) FailAttempt(caller manager.Caller, attempt yarnid.Attempt) error {
	return l.change(caller, "fail attempt", attempt, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.FailAttempt(c, attempt, reply)
	})
}

// Signal passes a signal to a container, with its node's next heartbeat.
func (l *Loop) Signal(caller manager.Caller, signal manager.Signal) error {
	return l.change(caller, "signal "+string(signal.Command), signal.Container, func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		reply(m.Signal(c, signal))
	})
}
