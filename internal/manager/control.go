package manager

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// findOwn returns an application that the caller may modify.
func (m *Manager) findOwn(caller Caller, id yarnid.App) (*app, error) {
	a, err := m.findApp(id)
	if err != nil {
		return nil, err
	}
	if !m.Access(caller).allows(a.User, a.Queue, a.Submission.ModifyACL) {
		return nil, refuse(ErrDenied, "User %s cannot perform operation MODIFY_APP on %s; its owner, its own ACL, and administrators of %s or of the cluster can",
			caller.User, id, a.Queue)
	}
	return a, nil
}

// Kill ends an application, and answers once its outcome is stored. The
// containers go at once, so a failing store cannot keep a runaway job alive.
func (m *Manager) Kill(caller Caller, id yarnid.App, note string, reply Reply) {
	a, err := m.findOwn(caller, id)
	if err != nil {
		reply(err)
		return
	}
	diagnostics := fmt.Sprintf("Application %s was killed by user %s", id, caller.User)
	if caller.Address != "" {
		diagnostics += " at " + caller.Address
	}
	if note = strings.TrimSpace(note); note != "" {
		diagnostics += " with diagnostic message: " + note
	}
	if t := a.attempt; t != nil && t.State == view.AttemptFinishing {
		m.attemptFinished(t) // its outcome stands, but its containers go
	}
	m.endApp(a, view.AppKilled, diagnostics)
	m.awaitEnd(a, func(err error) { reply(inEffectAnyway(err)) })
}

// inEffectAnyway completes the error of a write that follows its change.
func inEffectAnyway(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. The change is in effect, but a restart would undo it until the store works again", err)
}

// amend changes an application that has not ended, and answers once that is stored.
func (m *Manager) amend(caller Caller, id yarnid.App, reply Reply, change func(*app, Access) error) {
	m.afterExclusive(func() {
		a, err := m.findOwn(caller, id)
		switch {
		case err != nil:
		case a.End != nil:
			err = refuse(ErrConflict, "application %s has ended as %s, and cannot be changed", id, a.End.State)
		case m.journal.failure != nil:
			err = m.storeError()
		default:
			err = change(a, m.Access(caller))
		}
		if err != nil {
			reply(err)
			return
		}
		answered := false
		m.save(a, func(err error) {
			if !answered {
				answered = true
				reply(inEffectAnyway(err))
			}
		})
	})
}

// Move puts an application, with its containers, into another leaf.
func (m *Manager) Move(caller Caller, id yarnid.App, queue string, reply Reply) {
	m.amend(caller, id, reply, func(a *app, access Access) error {
		target, err := access.policy.Find(strings.TrimSpace(queue))
		if err != nil {
			return refuse(ErrInvalid, "%w", err)
		}
		if !target.Leaf {
			return refuse(ErrInvalid, "queue %s is not a leaf, and holds no applications", target.Path)
		}
		if _, err := access.leafFor(target.Path); err != nil {
			return err
		}
		if err := m.sched.MoveApp(a.scheduled, target.Path); err != nil {
			return refuse(ErrConflict, "%w", err)
		}
		from := a.Queue
		m.sampleApp(a)
		a.countOpen(-1)
		a.Queue, a.tally = target.Path, m.tallyOf(target.Path)
		a.countOpen(1)
		for _, c := range a.containers {
			m.rebook(c, &c.Size)
		}
		m.appEvent(a, event.Event{Kind: event.AppMoved, From: from})
		return nil
	})
}

// SetPriority changes an application's priority, within the cluster's maximum.
func (m *Manager) SetPriority(caller Caller, id yarnid.App, priority int32, reply Reply) {
	m.amend(caller, id, reply, func(a *app, access Access) error {
		priority, err := access.policy.Priority(access.policy.Queue(a.Queue), access.user, &priority, nil)
		if err != nil {
			return refuse(ErrDenied, "%w", err)
		}
		a.Priority = priority
		m.sched.SetPriority(a.scheduled, priority)
		return nil
	})
}

// SetDeadline moves the end of an application's lifetime, within its queue's maximum.
func (m *Manager) SetDeadline(caller Caller, id yarnid.App, deadline time.Time, reply Reply) {
	m.amend(caller, id, reply, func(a *app, access Access) error {
		if !deadline.After(m.now) {
			return refuse(ErrInvalid, "the new deadline, %s, has already passed", deadline.UTC().Format(time.RFC3339))
		}
		a.Deadline = a.Submitted.Add(access.policy.Queue(a.Queue).Lifetime(deadline.Sub(a.Submitted))).Round(time.Millisecond)
		m.watchDeadline(a)
		return nil
	})
}

// FailAttempt ends an attempt as if its master had failed. One that is already over is left as it is.
func (m *Manager) FailAttempt(caller Caller, id yarnid.Attempt, reply Reply) {
	a, err := m.findOwn(caller, id.App)
	switch {
	case err != nil:
		reply(err)
	case !slices.ContainsFunc(a.Attempts, func(t *record.Attempt) bool { return t.Seq == id.Seq }):
		reply(refuse(ErrAttemptNotFound, "application %s has no attempt %d", id.App, id.Seq))
	case a.End != nil || a.attempt.Seq != id.Seq:
		reply(nil)
	default:
		m.amend(caller, id.App, reply, func(a *app, _ Access) error {
			if a.attempt.Seq == id.Seq {
				m.attemptFailed(a.attempt, true, "Attempt failed by user "+caller.User+".")
			}
			return nil
		})
	}
}

// Signal passes a signal to a container, with its node's next heartbeat.
func (m *Manager) Signal(caller Caller, s Signal) error {
	a, err := m.findOwn(caller, s.Container.Attempt.App)
	if err != nil {
		return err
	}
	switch c := a.containers[s.Container]; {
	case !slices.Contains([]SignalCommand{SignalThreadDump, SignalGraceful, SignalForceful}, s.Command):
		return refuse(ErrInvalid, "%q is not a signal; use %s, %s or %s", cut(string(s.Command), 100), SignalThreadDump, SignalGraceful, SignalForceful)
	case c == nil:
		return containerNotFound(s.Container)
	case len(c.node.orders.Signals) >= maxSignals:
		return refuse(ErrBusy, "%d signals already wait for node %s", maxSignals, c.node.id)
	default:
		c.node.orders.Signals = append(c.node.orders.Signals, s)
		m.prompt(c.node)
		return nil
	}
}

func containerNotFound(id yarnid.Container) error {
	return refuse(ErrContainerNotFound, "container %s has ended, or is not known", id)
}
