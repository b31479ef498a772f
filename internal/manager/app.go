package manager

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// app is an application. It is hidden until it is stored, then open until it is
// closed. Its End may be set a while before it closes: a master that has
// unregistered keeps its containers until it exits.
type app struct {
	record.App
	id yarnid.App

	stored    bool    // its submission is
	endStored bool    // its End is, and readers may see it
	waiters   []Reply // for whichever of the two is under way

	// These are set while it is open.
	scheduled  *sched.App
	attempt    *attempt
	containers map[yarnid.Container]*container
	nodes      map[*node]nodeToken // where it has had containers, until it is dismissed
	tally      *tally
	running    bool
	lifetime   timer
	// exits wait for the master to fetch them, and unacked for its next call.
	exits, unacked []exit
	// earlyReleases came after a restart, before the container's node did.
	earlyReleases map[yarnid.Container]struct{}
	// held is the sum of its containers.
	held resource.Vector
	// meteredUntil is how far an earlier term had counted its use.
	meteredUntil time.Time

	logs        map[string]view.LogStatus // by node
	ended       endedContainers
	books       appBooks
	preemptions []view.Preemption
	traced      *tracedApp
	view        appView
}

func appOf(a *sched.App) *app {
	owner, _ := a.Owner.(*app)
	return owner
}

func (a *app) open() bool { return a.scheduled != nil }

// touch marks the application's view as stale.
func (a *app) touch() { a.view.App = nil }

func (a *app) answerWaiters(err error) {
	for _, reply := range a.waiters {
		reply(err)
	}
	a.waiters = nil
}

func (m *Manager) findApp(id yarnid.App) (*app, error) {
	if a := m.apps[id]; a != nil && a.stored {
		return a, nil
	}
	if a := m.findRecalled(id); a != nil {
		return a, nil
	}
	if m.books.accounts != nil {
		return nil, refuse(ErrAppNotFound, "application %s is not known: it was never submitted, or is older than heddle.ledger.retention-days", id)
	}
	return nil, refuse(ErrAppNotFound, "application %s is not known: it was never submitted, or is older than the last %d that ended",
		id, m.settings.MaxFinishedApps)
}

// admit gives the application to the scheduler, which may refuse it.
func (m *Manager) admit(a *app, recovered bool) error {
	s := &a.Submission
	spec := sched.AppSpec{ID: a.id, User: a.User, Groups: a.Groups, Queue: a.Queue, Priority: a.Priority, Recovered: recovered}
	if s.Partition != nil {
		spec.Partition = *s.Partition
	}
	if !s.Unmanaged {
		spec.Master = Rows(s.MasterAsks)
	}
	// Tags were checked at submission, unless that was before they had a meaning.
	spec.Gang, spec.GangTimeout, _ = gangOf(s.Tags)
	scheduled, err := m.sched.AddApp(spec)
	if err != nil {
		return err
	}
	a.scheduled, scheduled.Owner = scheduled, a
	a.MasterPartition, a.MasterSize = scheduled.MasterAsk()
	return nil
}

// accept opens an application that has been admitted and stored.
func (m *Manager) accept(a *app) {
	a.containers, a.nodes = map[yarnid.Container]*container{}, map[*node]nodeToken{}
	a.tally, a.books.sampled = m.tallyOf(a.Queue), m.now
	a.tally.count(func(c *view.Counts) { c.AppsSubmitted++ })
	a.countOpen(1)
	a.traced = m.traceApp(a)
	m.rememberQueue(a.Queue)
	if !a.Deadline.IsZero() {
		m.watchDeadline(a)
	}
	m.effects.Accepted = append(m.effects.Accepted, Accepted{a.id, a.User, a.Submission.Launch})
}

func (m *Manager) watchDeadline(a *app) {
	m.setTimer(&a.lifetime, a.Deadline, a)
	m.sched.SetDeadline(a.scheduled, a.Deadline)
}

// expire ends an application's lifetime.
func (a *app) expire(m *Manager) {
	m.endApp(a, view.AppKilled, "Application is killed by the manager, as its lifetime ended at "+a.Deadline.UTC().Format(time.RFC3339)+".")
}

// endApp fails or kills an open application, unless its outcome is already decided.
func (m *Manager) endApp(a *app, state view.AppState, diagnostics string) {
	if a.End != nil {
		return
	}
	m.setEnd(a, state, view.FinalStatus(state), diagnostics)
	if a.attempt != nil {
		m.endAttempt(a.attempt, view.AttemptState(state), diagnostics, false)
	}
	m.close(a)
}

func (m *Manager) setEnd(a *app, state view.AppState, status view.FinalStatus, diagnostics string) {
	a.End = &record.Ending{State: state, Status: status, Diagnostics: cut(diagnostics, m.settings.MaxDiagnostics), Time: m.now}
	m.stopTimer(&a.lifetime)
}

// saveEnd stores the application's outcome, which only then shows.
func (m *Manager) saveEnd(a *app, stored func()) {
	a.Nodes = nodeAddresses(a.sortedNodes())
	m.save(a, func(err error) {
		if err == nil {
			if !a.endStored {
				m.note("application ended", "app", a.id, "state", a.End.State, "status", a.End.Status)
			}
			a.endStored = true
			a.touch()
			stored()
		}
		a.answerWaiters(err)
	})
}

// awaitEnd answers once the application's outcome is stored.
func (m *Manager) awaitEnd(a *app, reply Reply) {
	if a.endStored {
		reply(nil)
		return
	}
	a.waiters = append(a.waiters, reply)
}

// close takes back all that an ended application holds.
func (m *Manager) close(a *app) {
	m.sampleApp(a)
	a.Waited = m.waited(a)
	for _, c := range m.sched.RemoveApp(a.scheduled) {
		m.takeBack(containerOf(c), ExitAborted, "Container of a completed application")
	}
	a.countOpen(-1)
	a.tally.count(a.countEnd)
	m.trace.close(a, m.now)
	m.launchBytes -= len(a.Submission.Launch)
	a.scheduled, a.containers, a.tally, a.earlyReleases = nil, nil, nil, nil
	a.forgetSecrets()
	m.saveEnd(a, func() { m.dismiss(a) })
}

// dismiss lets nodes drop an application's files, now that no restart could revive it.
func (m *Manager) dismiss(a *app) {
	acknowledge(slices.Concat(a.unacked, a.exits))
	for _, n := range a.sortedNodes() {
		n.apps--
		m.cleanUp(n, a.id)
	}
	a.nodes, a.exits, a.unacked = nil, nil, nil
	m.effects.Finished = append(m.effects.Finished, a.id)
	m.appEvent(a, event.Event{Kind: event.AppEnded})
	m.bookEnd(a)
	m.retain(a)
}

func (a *app) sortedNodes() []*node { return slices.SortedFunc(maps.Keys(a.nodes), compareNodes) }

func (a *app) forgetSecrets() {
	s := &a.Submission
	a.Groups, s.Launch, s.Secret, s.LogContext, s.MasterAsks = nil, nil, nil, nil, nil
	for _, t := range a.Attempts {
		t.Secret = nil
	}
}

func (a *app) countEnd(c *view.Counts) {
	switch a.End.State {
	case view.AppFailed:
		c.AppsFailed++
	case view.AppKilled:
		c.AppsKilled++
	default:
		c.AppsCompleted++
	}
}

func nodeAddresses(nodes []*node) map[string]string {
	addresses := make(map[string]string, min(len(nodes), keptAppNodes))
	for _, n := range nodes[:min(len(nodes), keptAppNodes)] {
		addresses[n.id] = n.httpAddress
	}
	return addresses
}

// retain keeps a closed application, at the cost of the oldest.
func (m *Manager) retain(a *app) {
	m.closed = append(m.closed, a)
	for len(m.closed) > m.settings.MaxFinishedApps {
		oldest := m.closed[0].id
		m.closed[0], m.closed = nil, m.closed[1:]
		delete(m.apps, oldest)
		m.remember(func() []record.Record { return []record.Record{{Kind: record.KindApp, Key: oldest.String()}} }, func(error) {})
	}
}
