package manager

import (
	"slices"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/sched"
)

// inherited reports whether an earlier term granted a container to an attempt
// that still has a claim on it.
func (m *Manager) inherited(id yarnid.Container) bool {
	a := m.apps[id.Attempt.App]
	if a == nil || a.attempt == nil || id.Epoch() >= m.epoch || a.containers[id] != nil {
		return false
	}
	if id.Attempt.Seq == a.attempt.Seq {
		return a.attempt.State != view.AttemptScheduled
	}
	if id.Attempt.Seq > a.attempt.Seq || !a.Submission.KeepContainers {
		return false
	}
	for _, earlier := range a.Attempts {
		if earlier.Master == id {
			return false
		}
	}
	return true
}

func (m *Manager) adoptable(r RunningContainer) bool {
	return m.inherited(r.ID) && validAmounts(r.Size)
}

// bringsWork reports whether a node has containers or files of applications that are still open.
func (m *Manager) bringsWork(r *NodeRegistration) bool {
	return slices.ContainsFunc(r.Running, m.adoptable) ||
		slices.ContainsFunc(r.Apps, func(id yarnid.App) bool { return m.apps[id] != nil && m.apps[id].attempt != nil })
}

// adopt takes on a container that has run through a restart.
func (m *Manager) adopt(n *node, r RunningContainer) {
	a := m.apps[r.ID.Attempt.App]
	t := a.attempt
	if r.Created.IsZero() || r.Created.After(m.now) {
		r.Created = m.now
	}
	c := m.addContainer(m.sched.Adopt(sched.Container{
		ID: r.ID, App: a.scheduled, Node: n.scheduled, Size: r.Size, Priority: r.Priority, RequestID: r.RequestID, Master: r.ID == t.Master,
	}), view.ContainerRunning, r.Created)
	c.version = r.Version
	m.bookEarlier(c)
	a.Meter.Seconds.Add(&r.Size, max(min(m.now.Sub(r.Created), m.now.Sub(a.meteredUntil)), 0))

	_, released := a.earlyReleases[r.ID]
	delete(a.earlyReleases, r.ID)
	switch {
	case c.Master:
		t.master = c
	case released:
		m.release(a, r.ID)
	case r.ID.Attempt.Seq < t.Seq && t.registered:
		t.kept = append(t.kept, c)
	}
}

// adoptExit takes the end of a container that no master may have heard of.
func (m *Manager) adoptExit(n *node, reported ContainerExit) {
	a := m.apps[reported.ID.Attempt.App]
	a.visit(n)
	master := reported.ID == a.attempt.Master
	e := m.holdExit(n, reported, master)
	// The last term may have counted it, and has stored it if it was among the first failures.
	noted := slices.ContainsFunc(a.Containers, func(c record.EndedContainer) bool { return c.ID == e.ID })
	if !noted && (master || view.IsFailure(e.Status) && a.Exits.Failed < keptFirstContainers) {
		// The node does not say how large it was, or when it began.
		facts := containerFacts{id: e.ID, node: n, master: master}
		m.noteEnd(a, &endedContainer{containerFacts: facts, finished: m.now, status: e.Status, diagnostics: e.Diagnostics})
	}
	if master {
		m.masterContainerEnded(a, e)
	} else {
		m.sched.SkipGang(a.scheduled) // it started before the restart
		a.exits = append(a.exits, e)
	}
}

// settleAwaited replaces the masters that a node should have brought back, but
// did not. The restart may have come between their grant and their launch, and
// their tokens are void now.
func (m *Manager) settleAwaited(n *node) {
	for _, t := range m.awaited[n.id] {
		if t.app.attempt == t && t.master == nil {
			m.masterExited(t, ExitAborted, "The ApplicationMaster was not running on "+n.id+" after the manager restarted.")
		}
	}
	delete(m.awaited, n.id)
}
