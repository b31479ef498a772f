package manager

import (
	"slices"

	"heddle/internal/manager/event"
)

// emit completes an event of an application, and adds it to the effects. Its
// callers check wantEvents first, so that a manager without consumers builds none.
func (m *Manager) emit(a *app, e event.Event) {
	e.Time, e.App, e.User, e.Queue = m.now, a.id, a.User, a.Queue
	m.effects.Events = append(m.effects.Events, e)
}

func (m *Manager) appEvent(a *app, e event.Event) {
	if !m.wantEvents {
		return
	}
	r := a.App
	r.Submission.Launch, r.Submission.Secret = nil, nil
	r.Meter, r.Waited, r.Failures, r.Attempts = a.meterAt(m.now), m.waited(a), slices.Clone(a.Failures), nil
	for _, t := range a.Attempts {
		public := *t
		public.Secret = nil
		r.Attempts = append(r.Attempts, &public)
	}
	e.Record = &r
	m.emit(a, e)
}

func (m *Manager) attemptEvent(t *attempt, e event.Event) {
	if m.wantEvents {
		e.Attempt = new(*t.Attempt)
		m.emit(t.app, e)
	}
}

func (m *Manager) containerEvent(kind event.Kind, c *container, end ContainerExit) {
	if m.wantEvents {
		m.emit(c.app, event.Event{Kind: kind, Recovered: kind == event.ContainerStarted && c.ID.Epoch() < m.epoch, Container: &event.Container{
			ID: c.ID, Node: c.node.id, NodeHTTPAddress: c.node.httpAddress, Partition: c.node.partition, Size: c.Size,
			Priority: c.Priority, Master: c.Master, Created: c.created, ExitStatus: end.Status, Diagnostics: end.Diagnostics,
		}})
	}
}
