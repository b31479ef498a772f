package manager

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// NewApplication issues an application id, with the largest container there may be.
func (m *Manager) NewApplication() (yarnid.App, resource.Vector) {
	for {
		m.lastApp = max(nextResponseID(m.lastApp), 1)
		if id := (yarnid.App{ClusterTime: m.clusterID, Seq: m.lastApp}); m.apps[id] == nil {
			return id, m.sched.MaxAllocation("")
		}
	}
}

// Submit stores an application, and then starts it. A faulty or forbidden
// submission is refused. One that its queue cannot take is stored as FAILED,
// which is where Hadoop's clients look for the reason.
func (m *Manager) Submit(caller Caller, s Submission, reply Reply) {
	if err := m.complete(&s, caller); err != nil {
		reply(err)
		return
	}
	m.afterExclusive(func() { m.submit(caller, s, reply) })
}

func (m *Manager) submit(caller Caller, s Submission, reply Reply) {
	switch known := m.apps[s.ID]; {
	case known != nil && known.User != caller.User:
		reply(refuse(ErrConflict, "application %s belongs to another user; ask for a new id", s.ID))
		return
	case known != nil && known.stored:
		reply(nil)
		return
	case known != nil:
		known.waiters = append(known.waiters, reply)
		return
	case m.launchBytes+len(s.Launch) > maxAllLaunchBytes:
		reply(refuse(ErrBusy, "the launch contexts of open applications have reached their limit of %d MiB; submit again when some have ended", maxAllLaunchBytes>>20))
		return
	}
	a := &app{id: s.ID, App: record.App{Submission: s, User: caller.User, Groups: m.groupsToLimit(caller), Queue: s.Queue, Types: m.types.Names(), Submitted: m.now}}
	switch err := m.placeApp(a, m.Access(caller)); {
	case errors.Is(err, ErrDenied):
		reply(err)
		return
	case errors.Is(err, sched.ErrInvalidAsk), errors.Is(err, sched.ErrInvalidPartition):
		reply(askRefusal(err))
		return
	case err != nil:
		m.setEnd(a, view.AppFailed, view.StatusFailed, fmt.Sprintf("Application %s submitted by user %s was rejected: %v", a.id, a.User, err))
		a.forgetSecrets()
	}
	m.storeSubmission(a, reply)
}

// placeApp chooses the application's queue, priority and lifetime, and admits it.
func (m *Manager) placeApp(a *app, access Access) error {
	s := &a.Submission
	placement, err := access.policy.Place(policy.Submission{User: access.user, Name: s.Name, Queue: s.Queue})
	if err != nil {
		return err
	}
	a.Queue = placement.Queue
	q, err := access.leafFor(a.Queue)
	if err != nil {
		return err
	}
	if a.Priority, err = access.policy.Priority(q, access.user, s.Priority, s.Tags); err != nil {
		return refuse(ErrDenied, "%w", err)
	}
	if lifetime := q.Lifetime(s.Lifetime); lifetime > 0 {
		a.Deadline = m.now.Add(lifetime)
	}
	return m.admit(a, false)
}

func (m *Manager) storeSubmission(a *app, reply Reply) {
	key, launch := a.id.String(), a.Submission.Launch
	m.apps[a.id], a.waiters = a, []Reply{reply}
	m.launchBytes += len(launch)
	records := []record.Record{record.Encode(record.KindApp, key, &a.App)}
	if a.open() {
		records = append(records, record.Raw(record.KindLaunch, key, launch))
	}
	m.storeFirst(records, func(err error) {
		a.stored = err == nil
		switch {
		case err != nil:
			delete(m.apps, a.id)
			m.launchBytes -= len(launch)
			if a.open() {
				m.sched.RemoveApp(a.scheduled)
			}
		case a.open():
			m.accept(a)
			m.appEvent(a, event.Event{Kind: event.AppSubmitted})
			m.startAttempt(a)
		default:
			a.endStored = true
			m.tallyOf(a.Queue).count(func(c *view.Counts) { c.AppsSubmitted++; c.AppsFailed++ })
			m.note("application rejected", "app", a.id, "reason", a.End.Diagnostics)
			m.appEvent(a, event.Event{Kind: event.AppSubmitted})
			m.appEvent(a, event.Event{Kind: event.AppEnded})
			m.retain(a)
		}
		a.answerWaiters(err)
	})
}

// complete checks what needs no state, and fills in Hadoop's defaults.
func (m *Manager) complete(s *Submission, caller Caller) error {
	s.Name, s.Queue = cmp.Or(s.Name, "N/A"), cmp.Or(strings.TrimSpace(s.Queue), policy.DefaultQueue)
	s.Type = cmp.Or(strings.ToValidUTF8(s.Type[:min(len(s.Type), maxTypeBytes)], ""), "YARN")
	if s.MaxAttempts <= 0 {
		s.MaxAttempts = m.settings.DefaultAttempts
	}
	s.MaxAttempts = min(s.MaxAttempts, m.settings.MaxAttempts)
	longest := max(len(s.Name), len(s.Queue), len(s.ViewACL), len(s.ModifyACL), len(s.LogContext), len(caller.User))
	launchLimit := min(cmp.Or(m.settings.MaxLaunchBytes, maxLaunchBytes), maxLaunchBytes)
	switch {
	case s.ID.ClusterTime <= 0 || s.ID.Seq <= 0:
		return refuse(ErrInvalid, "the submission has no application id; ask for a new application first")
	case s.ID.Compare(yarnid.App{ClusterTime: m.clusterID, Seq: m.lastApp}) > 0:
		// It would be issued to somebody else later, and this caller's tokens would then be good for theirs.
		return refuse(ErrInvalid, "the id %s has not been issued; ask for a new application first", s.ID)
	case longest > maxTextBytes || s.Partition != nil && len(*s.Partition) > maxTextBytes:
		return refuse(ErrInvalid, "an application's name, user, queue, partition, ACLs and log context may each have at most %d bytes", maxTextBytes)
	case len(s.Launch) > launchLimit:
		return refuse(ErrInvalid, "the ApplicationMaster's launch context has %d bytes, and the limit is %d; ship fewer files, or put them in one archive",
			len(s.Launch), launchLimit)
	}
	if err := m.completeTags(s); err != nil {
		return err
	}
	return checkMasterAsks(s)
}

func (m *Manager) completeTags(s *Submission) error {
	if len(s.Tags) > m.settings.MaxTags {
		return refuse(ErrInvalid, "Too many applicationTags, a maximum of only %d are allowed!", m.settings.MaxTags)
	}
	tags := make([]string, len(s.Tags))
	for i, tag := range s.Tags {
		switch {
		case len(tag) > m.settings.MaxTagLength:
			return refuse(ErrInvalid, "Tag %s is too long, maximum allowed length of a tag is %d", cut(tag, 200), m.settings.MaxTagLength)
		case strings.ContainsFunc(tag, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }):
			return refuse(ErrInvalid, "A tag can only have ASCII characters! Invalid tag - %q", tag)
		}
		tags[i] = strings.ToLower(tag)
	}
	slices.Sort(tags)
	s.Tags = slices.Compact(tags)
	_, _, err := gangOf(s.Tags)
	return err
}

func checkMasterAsks(s *Submission) error {
	if s.Unmanaged {
		s.MasterAsks = nil
		return nil
	}
	demands := 0
	for _, ask := range s.MasterAsks {
		if len(ask.Location) > 255 || ask.Partition != nil && len(*ask.Partition) > 255 {
			return refuse(ErrInvalidResource, "a host, rack or partition of the ApplicationMaster has more than 255 bytes")
		}
		if ask.Location == AnyLocation {
			demands++
		}
	}
	if demands != 1 || len(s.MasterAsks) > maxMasterAsks {
		return refuse(ErrInvalidResource, "Invalid resource request: the ApplicationMaster needs exactly one request for %s, with its size, and at most %d in all",
			AnyLocation, maxMasterAsks)
	}
	return nil
}

// rememberQueue stores a leaf if it was auto-created, so that it outlives a restart even while idle.
func (m *Manager) rememberQueue(path string) {
	if m.autoQueues[path] || m.sched.Policy().Queue(path).Auto == policy.NoCreation {
		return
	}
	m.autoQueues[path] = true
	write := record.Encode(record.KindQueue, record.QueueKey(path), record.Queue{Path: path, Created: m.now})
	m.remember(func() []record.Record { return []record.Record{write} }, func(error) {})
}

// forgetQueues drops what is kept for queues that have gone.
func (m *Manager) forgetQueues() {
	p := m.sched.Policy()
	for path := range m.tallies {
		if p.Queue(path) == nil {
			delete(m.tallies, path)
		}
	}
	for _, path := range sortedKeys(m.autoQueues) {
		if q := p.Queue(path); q == nil || q.Auto == policy.NoCreation {
			delete(m.autoQueues, path)
			m.remember(func() []record.Record { return []record.Record{{Kind: record.KindQueue, Key: record.QueueKey(path)}} }, func(error) {})
		}
	}
}
