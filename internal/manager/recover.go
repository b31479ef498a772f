package manager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"heddle/internal/auth"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// Start is all that a term begins with.
type Start struct {
	Settings settings.Manager
	Now      time.Time
	// Records are the store's, ordered by kind and key. Other kinds than the manager's are ignored.
	Records []record.Record
	File    PolicyFile
	Hosts   settings.HostList
	// Partitions are declared unless they exist.
	Partitions []Partition
	// Events asks for Effects.Events.
	Events bool
	// Usage promises that TakeUsage will be called.
	Usage bool
}

// stored is the decoded store.
type stored struct {
	term      *record.Term
	labels    labels
	versions  history.Log
	queues    []record.Queue
	apps      []*app
	launches  map[string][]byte
	overrides map[string]record.Node
	lost      []record.LostNode
}

// Recover begins a term. The caller must commit the records that it returns
// before using the Manager, since they keep this term's ids apart from the next's.
func Recover(start Start) (*Manager, []record.Record, error) {
	s, err := decodeStore(start.Records)
	if err != nil {
		return nil, nil, err
	}
	m := &Manager{
		settings: start.Settings, adminACL: auth.ParseACL(start.Settings.AdminACL), hosts: start.Hosts, wantEvents: start.Events,
		started: start.Now, now: start.Now, clusterID: start.Now.UnixMilli(),
		apps: make(map[yarnid.App]*app, len(s.apps)), tallies: map[string]*tally{}, autoQueues: map[string]bool{}, stages: map[string]int{},
		nodes: map[string]*node{}, roster: roster{counts: map[view.NodeState]int{}}, awaited: map[string][]*attempt{},
	}
	if s.term != nil {
		m.clusterID, m.epoch = max(m.clusterID, s.term.ClusterID+1), s.term.Epoch+1
	}
	p, records, err := m.recoverPolicy(s.versions, start.File)
	if err != nil {
		return nil, nil, err
	}
	m.types = p.Types
	m.sched = sched.New(p.At(m.now).Restore(m.recoverQueues(s.queues)...),
		sched.Options{Pack: m.settings.Pack, Heartbeat: m.settings.HeartbeatInterval, Epoch: m.epoch, NodeWait: m.settings.RecoveryWait}, m.now)
	m.forgetQueues()
	m.watchWindows()
	if err := s.labels.add(slices.DeleteFunc(slices.Clone(start.Partitions), func(p Partition) bool { return s.labels.has(p.Name) })); err != nil {
		return nil, nil, err
	}
	m.applyLabels(s.labels)
	if m.overrides = s.overrides; start.Usage {
		m.openBooks(s.term)
	}
	m.recoverLost(s.lost)
	if err := m.recoverApps(s); err != nil {
		return nil, nil, err
	}
	return m, append(records, m.termRecord(), record.Encode(record.KindLabels, record.OnlyKey, m.labels)), nil
}

func decodeStore(records []record.Record) (*stored, error) {
	s := &stored{labels: labels{Exclusive: map[string]bool{}, Nodes: map[string]string{}}, launches: map[string][]byte{}, overrides: map[string]record.Node{}}
	for _, r := range records {
		var err error
		switch r.Kind {
		case record.KindTerm:
			err = r.Decode(&s.term)
		case record.KindLabels:
			err = r.Decode(&s.labels)
		case record.KindPolicy:
			v := &record.PolicyVersion{Bytes: len(r.Value)}
			s.versions, err = append(s.versions, v), r.Decode(v)
		case record.KindQueue:
			s.queues = append(s.queues, record.Queue{})
			err = r.Decode(&s.queues[len(s.queues)-1])
		case record.KindNode:
			var n record.Node
			err = r.Decode(&n)
			s.overrides[n.Name] = n
		case record.KindLost:
			s.lost = append(s.lost, record.LostNode{})
			err = r.Decode(&s.lost[len(s.lost)-1])
		case record.KindApp:
			a := &app{stored: true}
			s.apps, err = append(s.apps, a), r.Decode(&a.App)
			if a.id = a.Submission.ID; err == nil && (a.id.String() != r.Key || slices.Contains(a.Attempts, nil)) {
				err = r.Damaged("it does not hold that application")
			}
		case record.KindLaunch:
			s.launches[r.Key], err = r.Content()
		}
		if err != nil {
			return nil, err
		}
	}
	if s.term == nil && len(s.apps)+len(s.versions) > 0 || s.labels.Exclusive == nil || s.labels.Nodes == nil {
		return nil, record.Record{Kind: record.KindTerm, Key: record.OnlyKey}.Damaged("it, or the record of partitions, is missing or empty")
	}
	return s, nil
}

// recoverQueues returns the auto-created leaves in the order of their creation.
func (m *Manager) recoverQueues(queues []record.Queue) []string {
	slices.SortFunc(queues, func(a, b record.Queue) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Path, b.Path)) })
	paths := make([]string, len(queues))
	for i, q := range queues {
		paths[i], m.autoQueues[q.Path] = q.Path, true
	}
	return paths
}

func (m *Manager) recoverApps(s *stored) error {
	slices.SortFunc(s.apps, func(a, b *app) int { return a.id.Compare(b.id) })
	m.unrecovered = map[string]string{}
	var closed []*app
	running := false
	for _, a := range s.apps {
		m.apps[a.id] = a
		lost := retype(&a.App, m.types)
		a.Queue = m.queuePath(a)
		if a.End != nil {
			a.endStored = true
			a.closeRecovered(view.AttemptFinished)
			closed = append(closed, a)
			continue
		}
		a.Submission.Launch = s.launches[a.id.String()]
		if err := m.reopen(a, lost); err != nil {
			return err
		}
		// Attempts that were never launched have left nothing on the nodes.
		running = running || a.open() && (a.attempt.State != view.AttemptScheduled || len(a.Attempts) > 1)
	}
	slices.SortStableFunc(closed, func(a, b *app) int { return a.End.Time.Compare(b.End.Time) })
	for _, a := range closed {
		m.bookEnd(a) // the last term may not have got to it
		m.retain(a)
	}
	if running {
		m.recoveryEnds = m.now.Add(m.settings.RecoveryWait)
		m.sched.PauseUntil(m.recoveryEnds)
	}
	m.note("manager started", "epoch", m.epoch, "policy", m.history.Current().Version, "open", len(s.apps)-len(closed), "ended", len(closed))
	return nil
}

// longestProlonging bounds what nodes can add to the pause after a restart.
const longestProlonging = time.Minute

// prolongRecovery keeps scheduling paused while nodes are still bringing work back, since limits
// would be tested against too little use. Many nodes, or resting ones, take longer than the usual wait.
func (m *Manager) prolongRecovery() {
	wait := m.settings.RecoveryWait
	if until := m.now.Add(wait / 10); m.now.Before(m.recoveryEnds) && until.After(m.recoveryEnds) && until.Sub(m.started) <= wait+longestProlonging {
		m.recoveryEnds = until
		m.sched.PauseUntil(until)
	}
}

// closeRecovered closes an application that the scheduler will not know.
func (a *app) closeRecovered(state view.AttemptState) {
	a.forgetSecrets()
	if n := len(a.Attempts); n > 0 && !a.Attempts[n-1].State.Final() {
		a.Exits.Partial = true
		a.Attempts[n-1].State, a.Attempts[n-1].Finished = state, a.End.Time
	}
}

// reopen resumes an application, or fails it alone if it has no place any more.
func (m *Manager) reopen(a *app, problem error) error {
	if problem == nil {
		problem = m.admit(a, true)
	}
	if problem != nil {
		if failFast := m.sched.Policy().FailFast; failFast.Value {
			return fmt.Errorf("application %s cannot be recovered: %w. Fix that, or unset %s to fail the application instead",
				a.id, problem, failFast.Source.Key)
		}
		m.setEnd(a, view.AppFailed, view.StatusFailed, fmt.Sprintf("Application %s of queue %s could not be recovered after a restart: %v", a.id, a.Queue, problem))
		m.unrecovered[a.id.String()] = problem.Error()
		m.warn("application not recovered", "app", a.id, "reason", problem.Error())
		a.closeRecovered(view.AttemptFailed)
		a.nodes = map[*node]nodeToken{}
		m.appEvent(a, event.Event{Kind: event.AppSubmitted, Recovered: true})
		m.saveEnd(a, func() { m.dismiss(a) })
		return nil
	}
	m.launchBytes += len(a.Submission.Launch)
	a.meteredUntil = cmp.Or(a.Meter.Until, a.Submitted)
	m.accept(a)
	m.appEvent(a, event.Event{Kind: event.AppSubmitted, Recovered: true})
	n := len(a.Attempts)
	if n > 0 && a.Attempts[n-1].State == view.AttemptScheduled {
		a.attempt = &attempt{Attempt: a.Attempts[n-1], app: a}
		m.sched.StartAttempt(a.scheduled, a.attempt.Seq)
		m.attemptEvent(a.attempt, event.Event{Kind: event.AttemptStarted, Recovered: true})
	} else if n > 0 {
		m.resume(a, a.Attempts[n-1])
	} else {
		m.startAttempt(a)
	}
	return nil
}

// resume waits for the master of an attempt that may have been launched.
func (m *Manager) resume(a *app, stored *record.Attempt) {
	t := &attempt{Attempt: stored, app: a}
	a.attempt, t.State, a.Launched = t, view.AttemptLaunched, cmp.Or(a.Launched, a.meteredUntil)
	a.Exits.Partial = true
	m.sched.ResumeAttempt(a.scheduled, t.Seq)
	if !t.AwaitsGang {
		m.sched.SkipGang(a.scheduled)
	}
	m.attemptEvent(t, event.Event{Kind: event.AttemptStarted, Recovered: true})
	a.traced.start(m.now)
	m.setStage(t, view.WaitMasterRegisters)
	m.watch(&t.liveness, m.settings.MasterExpiry, t)
	if t.Node != "" {
		m.awaited[t.Node] = append(m.awaited[t.Node], t)
	}
}

// retype restates a record's vectors in this term's resource types. The error
// is for a master that needs a type which is gone.
func retype(r *record.App, types resource.Types) error {
	names := types.Names()
	if slices.Equal(r.Types, names) {
		return nil
	}
	var lost error
	for i := range r.Submission.MasterAsks {
		size := &r.Submission.MasterAsks[i].Size
		if name := reorder(size[:], r.Types, types); name != "" {
			lost = fmt.Errorf("its ApplicationMaster needs %s, which is no longer a resource type", name)
		}
	}
	for i := range r.Containers {
		reorder(r.Containers[i].Size[:], r.Types, types)
	}
	reorder(r.MasterSize[:], r.Types, types)
	reorder(r.Meter.Preempted[:], r.Types, types)
	reorder(r.Meter.Seconds[:], r.Types, types)
	reorder(r.Meter.PreemptedSeconds[:], r.Types, types)
	r.Types = names
	return lost
}

// reorder moves amounts to their types' new places, and names one that has none.
func reorder[N int64 | float64](amounts []N, from []string, to resource.Types) (lost string) {
	before := slices.Clone(amounts)
	clear(amounts)
	for i, name := range from[:min(len(from), len(before))] {
		if place, ok := to.Index(name); ok {
			amounts[place] = before[i]
		} else if before[i] != 0 {
			lost = name
		}
	}
	return lost
}
