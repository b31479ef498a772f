// Package manager holds the lifecycles of applications, attempts, nodes,
// partitions and policy versions, around the scheduler.
//
// It is a pure state machine, with no I/O, clock, randomness or goroutine, and
// is not safe for concurrent use. Its driver (package loop, or a test) repeats:
//
//  1. Advance the clock.
//  2. Make one call, or report a store's answer to Committed.
//  3. Schedule.
//  4. Carry out TakeEffects, and sleep until the next event or NextWake.
//
// Whatever cannot be relearned is stored before anybody hears of it: a
// submission or a change of policy before it takes effect, an attempt before its
// master is launched, an ending before it is reported. Containers are not
// stored. Nodes bring them back after a restart, and the stored epoch keeps new
// ids apart from old ones.
package manager

import (
	"time"

	"heddle/internal/auth"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/sched"
)

// Manager is the state of one term of a cluster's manager.
type Manager struct {
	viewer
	settings settings.Manager
	adminACL auth.ACL
	sched    *sched.Scheduler

	started, now time.Time
	// recoveryEnds is when scheduling resumes after a restart.
	recoveryEnds time.Time
	clusterID    int64
	epoch        int64
	lastApp      int32

	apps        map[yarnid.App]*app
	closed      []*app // oldest first
	recalled    []*app // from the ledger, for readers
	launchBytes int
	unrecovered map[string]string
	tallies     map[string]*tally // by queue path
	autoQueues  map[string]bool   // the stored ones
	stages      map[string]int    // attempts in each; see attempt.stage

	nodes  map[string]*node
	roster roster
	hosts  settings.HostList
	// prompted are the resting nodes to answer at the end of this step.
	prompted []*node
	// overrides are the drains and sizes that operators have set, by host or host:port.
	overrides map[string]record.Node
	labels    labels
	awaited   map[string][]*attempt // recovered attempts, by the node that has yet to report their master

	history    history.Log
	windows    windows
	journal    journal
	timers     timers
	effects    Effects
	wantEvents bool
	views      views
	trace      trace
	books      books

	grantLatency, launchDelay, registerDelay view.Histogram
}

// ClusterID is the start of this term in Unix milliseconds.
func (m *Manager) ClusterID() int64 { return m.clusterID }

// Advance moves the clock, and expires whatever is due.
func (m *Manager) Advance(now time.Time) {
	m.closeHours(now)
	if now.After(m.now) {
		m.now = now
	}
	m.sched.Advance(m.now)
	m.fireTimers()
}

// Schedule hands out what the events so far allow.
func (m *Manager) Schedule() {
	d := m.sched.Schedule()
	for _, a := range d.Activated {
		appOf(a).activated(m.now)
	}
	// Grants are taken in first: a preemption can end an attempt, and with it
	// containers that were granted in this same round.
	for _, c := range d.Granted {
		m.granted(c)
	}
	for _, c := range d.Grown {
		m.grown(containerOf(c))
	}
	for i := range d.Preempted {
		m.preempted(&d.Preempted[i])
	}
	for _, late := range d.TimedOut {
		m.endApp(appOf(late.App), view.AppFailed, late.Message)
	}
	if len(d.Expired) > 0 {
		m.forgetQueues()
	}
}

// NextWake returns when the Manager has work even if no event comes.
func (m *Manager) NextWake() time.Time {
	next := m.now.Add(time.Hour)
	if at, ok := m.sched.NextWake(); ok && at.Before(next) {
		next = at
	}
	if len(m.timers.heap) > 0 {
		if at := m.started.Add(m.timers.heap[0].at); at.Before(next) {
			next = at
		}
	}
	return next
}

// TakeEffects returns what has been asked for since it was last called. The next call reuses the memory of Answers.
func (m *Manager) TakeEffects() Effects {
	m.answerPrompted()
	effects := m.effects
	m.effects = Effects{Answers: effects.Answers[:0]}
	effects.Commit = m.journal.takeBatch()
	return effects
}

func (m *Manager) note(message string, fields ...any) {
	m.effects.Notes = append(m.effects.Notes, Note{Message: message, Fields: fields})
}

func (m *Manager) warn(message string, fields ...any) {
	m.effects.Notes = append(m.effects.Notes, Note{Warning: true, Message: message, Fields: fields})
}

// nextResponseID is the rule that masters and nodes share.
func nextResponseID(id int32) int32 { return (id + 1) & 0x7fffffff }
