package manager

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// attempt is the live part of an application's current attempt.
type attempt struct {
	*record.Attempt
	app *app

	master   *container // nil until it is granted, or reported after a restart
	avoided  []string   // hosts that the master keeps off
	liveness liveness
	// stage is what the attempt waits for outside the scheduler; see view.Wait.
	stage       string
	stageSince  time.Time
	launchError string
	launched    time.Time

	registered bool
	progress   float32
	last       *Allocation
	nodeKey    int32
	nodeCursor int
	// These wait for the master's next call.
	granted, kept, increased []*container
	// gangDelivered is set from the answer that has the gang until the next call.
	gangDelivered bool
	// growing holds the present size of containers that wait for a larger one.
	growing map[*container]resource.Vector
}

func (t *attempt) id() yarnid.Attempt { return t.app.id.Attempt(t.Seq) }

// secret is the attempt's key for client-to-master tokens.
func (t *attempt) secret() []byte { return t.app.AttemptSecret(t.Attempt) }

func (m *Manager) findAttempt(id yarnid.Attempt) (*attempt, error) {
	if a := m.apps[id.App]; a != nil && a.attempt != nil && a.attempt.Seq == id.Seq {
		return a.attempt, nil
	}
	return nil, refuse(ErrAttemptNotFound, "attempt %s is over, or is not known", id)
}

// AttemptSecret returns a live attempt's key for client-to-master tokens.
func (m *Manager) AttemptSecret(id yarnid.Attempt) ([]byte, error) {
	t, err := m.findAttempt(id)
	if err != nil {
		return nil, err
	}
	return t.secret(), nil
}

// startAttempt needs no write: an attempt that a crash forgets has launched nothing.
func (m *Manager) startAttempt(a *app) {
	next := &record.Attempt{Seq: 1, State: view.AttemptScheduled, Started: m.now}
	if n := len(a.Attempts); n > 0 {
		next.Seq = a.Attempts[n-1].Seq + 1
	}
	a.Attempts = keepLast(a.Attempts, next, keptAttempts)
	a.attempt = &attempt{Attempt: next, app: a}
	a.touch()
	m.sched.StartAttempt(a.scheduled, next.Seq)
	next.AwaitsGang = a.scheduled.AwaitsGang()
	m.attemptEvent(a.attempt, event.Event{Kind: event.AttemptStarted})
	if a.Submission.Unmanaged {
		// As in Hadoop, it may register at once; its asks wait for the AM limits.
		m.storeAttempt(a.attempt, m.masterStarted)
	}
}

// storeAttempt goes on once a restart would know of the attempt's master.
func (m *Manager) storeAttempt(t *attempt, stored func(*attempt)) {
	t.State = view.AttemptAllocated
	m.setStage(t, view.WaitStore)
	m.saveThen(t.app, func() {
		if t.app.attempt == t {
			stored(t)
		}
	})
}

func (m *Manager) masterGranted(t *attempt, c *container) {
	t.master, t.Master, t.Node, t.NodeHTTPAddress = c, c.ID, c.node.id, c.node.httpAddress
	t.app.MasterPartition, t.app.MasterSize = t.app.scheduled.MasterAsk()
	t.app.traced.start(m.now)
	if len(t.avoided) > 0 {
		_ = m.sched.Blacklist(t.app.scheduled, nil, t.avoided) // removing cannot fail
	}
	m.storeAttempt(t, func(t *attempt) {
		a := t.app
		m.setStage(t, view.WaitMasterLaunch)
		m.stir(c.node)
		m.effects.Launches = append(m.effects.Launches, Launch{m.acquire(c), a.Submitted, a.Submission.MaxAttempts, a.Submission.Launch})
	})
}

// MasterLaunched reports the outcome of a Launch. An error fails the attempt.
func (m *Manager) MasterLaunched(id yarnid.Attempt, failure error) {
	t, err := m.findAttempt(id)
	if err != nil || t.stage != view.WaitMasterLaunch {
		return
	}
	if failure != nil {
		m.attemptFailed(t, true, fmt.Sprintf("Error launching %s on %s: %v", id, t.Node, failure))
		return
	}
	m.masterStarted(t)
}

// MasterLaunchDelayed notes why a Launch is being retried.
func (m *Manager) MasterLaunchDelayed(id yarnid.Attempt, failure error) {
	if t, err := m.findAttempt(id); err == nil {
		t.launchError = cut(failure.Error(), maxTextBytes)
		t.app.touch()
	}
}

func (m *Manager) masterStarted(t *attempt) {
	t.State, t.launched = view.AttemptLaunched, m.now
	if t.master != nil {
		m.launchDelay.Observe(m.now.Sub(t.master.created))
	}
	if t.app.Launched.IsZero() {
		t.app.Launched = m.now
		m.appEvent(t.app, event.Event{Kind: event.AppStarted})
	}
	m.awaitRegistration(t)
	m.watch(&t.liveness, m.settings.MasterExpiry, t)
}

func (m *Manager) awaitRegistration(t *attempt) {
	if t.master != nil && t.master.localizing {
		m.setStage(t, view.WaitMasterLocalize)
	} else {
		m.setStage(t, view.WaitMasterRegisters)
	}
}

// expire ends an attempt whose master has gone silent.
func (t *attempt) expire(m *Manager) {
	switch {
	case !m.silent(&t.liveness, m.settings.MasterExpiry):
	case t.State == view.AttemptFinishing:
		m.attemptFinished(t)
	default:
		m.attemptFailed(t, true, fmt.Sprintf("ApplicationMaster for attempt %s timed out: it was silent for %v (yarn.am.liveness-monitor.expiry-interval-ms).",
			t.id(), m.settings.MasterExpiry))
	}
}

func (m *Manager) masterExited(t *attempt, status int32, diagnostics string) {
	if t.State == view.AttemptFinishing {
		m.attemptFinished(t)
		return
	}
	counts := !slices.Contains([]int32{ExitAborted, ExitDisksFailed, ExitPreempted, ExitKilledByManager}, status)
	m.attemptFailed(t, counts, fmt.Sprintf("AM Container for %s exited with exitCode: %d, before its ApplicationMaster unregistered. Diagnostics: %s",
		t.id(), status, diagnostics))
}

func (m *Manager) attemptFinished(t *attempt) {
	m.endAttempt(t, view.AttemptFinished, t.app.End.Diagnostics, false)
	m.close(t.app)
}

// attemptFailed starts another attempt, if the application has one left.
// Failures that are the cluster's doing do not count.
func (m *Manager) attemptFailed(t *attempt, counts bool, diagnostics string) {
	a, s := t.app, &t.app.Submission
	if s.FailureWindow > 0 {
		a.Failures = slices.DeleteFunc(a.Failures, func(at time.Time) bool { return m.now.Sub(at) > s.FailureWindow })
	}
	if counts {
		a.Failures = append(a.Failures, m.now)
	}
	switch {
	case s.Unmanaged:
		m.endApp(a, view.AppFailed, fmt.Sprintf("Unmanaged application %s failed due to %s", a.id, diagnostics))
	case len(a.Failures) >= s.MaxAttempts:
		m.endApp(a, view.AppFailed, fmt.Sprintf("Application %s failed %d times due to %s", a.id, len(a.Failures), diagnostics))
	default:
		m.note("attempt failed; starting another", "attempt", t.id(), "reason", cut(diagnostics, 512))
		m.endAttempt(t, view.AttemptFailed, diagnostics, s.KeepContainers)
		a.setRunning(false)
		m.startAttempt(a)
		if counts {
			m.avoidHost(a.attempt, t)
		}
		m.saveThen(a, func() {})
	}
}

// endAttempt takes back the attempt's containers or, with keep, only its master's.
func (m *Manager) endAttempt(t *attempt, state view.AttemptState, diagnostics string, keep bool) {
	a := t.app
	t.State, t.Finished, t.Diagnostics = state, m.now, cut(diagnostics, maxTextBytes)
	m.setStage(t, "")
	m.stopTimer(&t.liveness.timer)
	a.attempt = nil
	m.effects.Abandoned = append(m.effects.Abandoned, t.id())

	const why = "Container of an attempt that has ended"
	for _, c := range m.sched.EndAttempt(a.scheduled, keep) {
		m.takeBack(containerOf(c), ExitAborted, why)
	}
	// Nobody is left to launch a kept container that is not running yet.
	for _, sc := range slices.Clone(a.scheduled.Containers()) {
		if c := containerOf(sc); c.state != view.ContainerRunning {
			m.takeBack(c, ExitAborted, why)
		}
	}
	m.attemptEvent(t, event.Event{Kind: event.AttemptEnded})
	// The next master must hear of kept containers that ended, and of no others.
	a.exits, a.unacked = slices.Concat(a.unacked, a.exits), nil
	if !keep {
		acknowledge(a.exits)
		a.exits = nil
	}
}

// avoidHost keeps the next master off the hosts where earlier ones failed,
// unless that would rule out too many of the nodes that it can use.
func (m *Manager) avoidHost(next, failed *attempt) {
	n := m.nodes[failed.Node]
	if n == nil || slices.ContainsFunc(next.app.Submission.MasterAsks, func(a Ask) bool { return a.Strict }) {
		return
	}
	hosts := append(slices.Clone(failed.avoided), n.host)
	var avoided, all float64
	for _, other := range m.nodes {
		if other.state == view.NodeRunning && other.partition == next.app.MasterPartition && next.app.MasterSize.Fits(other.total) {
			all++
			if slices.Contains(hosts, other.host) {
				avoided++
			}
		}
	}
	if avoided < m.settings.MasterBlacklist*all && m.sched.Blacklist(next.app.scheduled, hosts, nil) == nil {
		next.avoided = hosts
	}
}
