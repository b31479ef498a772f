package manager

import (
	"slices"
	"strings"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/view"
)

// RegisterMaster takes a master's first call, or its first after a restart.
func (m *Manager) RegisterMaster(r Registration) (*Registered, error) {
	t, err := m.findAttempt(r.Attempt)
	if err != nil {
		return nil, err
	}
	a, s := t.app, &t.app.Submission
	switch {
	case t.State == view.AttemptScheduled || t.stage == view.WaitStore:
		return nil, refuse(ErrInvalidMasterRequest, "the ApplicationMaster of %s has not been launched", r.Attempt)
	case t.State == view.AttemptFinishing, t.registered && !(s.Unmanaged && s.KeepContainers):
		return nil, refuse(ErrInvalidMasterRequest, "Application Master is already registered : %s", a.id)
	case len(r.Host) > maxTextBytes || len(r.TrackingURL) > maxTextBytes:
		return nil, refuse(ErrInvalid, "an ApplicationMaster's host and tracking URL may each have at most %d bytes", maxTextBytes)
	case t.State == view.AttemptAllocated:
		m.masterStarted(t) // it was quicker than the news of its launch
	}
	if !t.registered && !t.launched.IsZero() {
		m.registerDelay.Observe(m.now.Sub(t.launched))
	}
	t.State, t.registered, t.last = view.AttemptRunning, true, &Allocation{}
	t.Host, t.RPCPort, t.TrackingURL = r.Host, r.RPCPort, strings.TrimSpace(r.TrackingURL)
	t.liveness.heard, t.nodeCursor, t.kept = m.now, m.roster.cursor(), nil
	t.resetNodeTokens(r.NodeKey)
	m.setStage(t, "")
	a.setRunning(true)
	m.attemptEvent(t, event.Event{Kind: event.AttemptRegistered})

	answer := &Registered{
		User: a.User, Queue: a.Queue, MaxAllocation: m.sched.MaxAllocation(a.Queue), Dominant: m.sched.Policy().Dominant.Value,
		ViewACL: s.ViewACL, ModifyACL: s.ModifyACL, Secret: t.secret(),
	}
	for _, sc := range a.scheduled.Containers() {
		if c := containerOf(sc); c.state == view.ContainerRunning && (sc.ID.Attempt.Seq < t.Seq || s.Unmanaged && s.KeepContainers) {
			answer.Kept = append(answer.Kept, c.grant())
			answer.NodeTokens = a.appendNodeToken(answer.NodeTokens, c.node)
		}
	}
	return answer, nil
}

// nodeToken is the registration of a node for which a master has an NM token; 0 is none.
type nodeToken uint32

func (t *attempt) resetNodeTokens(key int32) {
	t.nodeKey = key
	for n := range t.app.nodes {
		t.app.nodes[n] = 0
	}
}

func (a *app) appendNodeToken(owed []string, n *node) []string {
	if a.nodes[n] == n.registration {
		return owed
	}
	a.nodes[n] = n.registration
	return append(owed, n.id)
}

func (m *Manager) findRegistered(id yarnid.Attempt) (*attempt, error) {
	t, err := m.findAttempt(id)
	if err != nil {
		return nil, err
	}
	// A master that has unregistered has only so long to exit, whatever it says.
	if t.State != view.AttemptFinishing {
		t.liveness.heard = m.now
	}
	if !t.registered {
		return nil, refuse(ErrNotRegistered, "the ApplicationMaster of %s is not registered with this manager; register again", id)
	}
	return t, nil
}

// Allocate takes a master's heartbeat, and grants at once what it can.
func (m *Manager) Allocate(r *Allocate) (*Allocation, error) {
	t, err := m.findRegistered(r.Attempt)
	switch {
	case err != nil:
		return nil, err
	case nextResponseID(r.ResponseID) == t.last.ResponseID:
		return t.last, nil
	case r.ResponseID != t.last.ResponseID:
		return nil, refuse(ErrInvalidMasterRequest, "Invalid responseId in AllocateRequest from application attempt: %s, expect responseId to be %d, but get %d",
			r.Attempt, t.last.ResponseID, r.ResponseID)
	}
	if err := m.takeAsks(t, r); err != nil {
		return nil, err
	}
	a := t.app
	acknowledge(a.unacked)
	a.unacked = nil
	t.takeProgress(r)
	m.followGang(t, r.NewGang)
	for _, id := range r.Release {
		m.release(a, id)
	}
	answer := &Allocation{ResponseID: nextResponseID(r.ResponseID), User: a.User, Priority: a.Priority}
	for _, resize := range r.Resizes {
		m.resize(t, resize, answer)
	}
	m.Schedule()
	if a.attempt != t {
		// It released its own master's container, or was just preempted.
		_, err := m.findAttempt(r.Attempt)
		return nil, err
	}
	if r.NodeKey != t.nodeKey {
		t.resetNodeTokens(r.NodeKey)
	}
	m.deliver(t, answer)
	t.last = answer
	return answer, nil
}

// takeAsks does all of a call that can be refused, so that a refusal changes nothing.
func (m *Manager) takeAsks(t *attempt, r *Allocate) error {
	a := t.app
	for _, id := range r.Release {
		if id.Attempt.App != a.id || id.Attempt.Seq != t.Seq && !a.Submission.KeepContainers {
			return refuse(ErrInvalidRelease, "Cannot release container : %s not belonging to this application attempt : %s", id, t.id())
		}
	}
	if len(r.TrackingURL) > maxTextBytes {
		return refuse(ErrInvalid, "a tracking URL may have at most %d bytes", maxTextBytes)
	}
	if t.State != view.AttemptRunning {
		return nil
	}
	if len(r.BlacklistAdd)+len(r.BlacklistRemove) > 0 {
		if err := m.sched.CheckAsks(a.scheduled, r.Asks); err != nil {
			return askRefusal(err)
		}
		if err := m.sched.Blacklist(a.scheduled, r.BlacklistAdd, r.BlacklistRemove); err != nil {
			return refuse(ErrInvalidBlacklist, "%w", err)
		}
	}
	if err := m.sched.SetAsks(a.scheduled, r.Asks); err != nil {
		return askRefusal(err)
	}
	return nil
}

func (t *attempt) takeProgress(r *Allocate) {
	progress := float32(0)
	if r.Progress > 0 { // false for NaN
		progress = min(r.Progress, 1)
	}
	if progress != t.progress {
		t.progress = progress
		t.app.touch()
	}
	if r.TrackingURL != "" {
		t.TrackingURL = strings.TrimSpace(r.TrackingURL)
		t.app.touch()
	}
}

func (m *Manager) release(a *app, id yarnid.Container) {
	if c := a.containers[id]; c != nil {
		m.takeBack(c, ExitAborted, "Container released by application")
	} else if id.Epoch() < m.epoch && a.open() && len(a.earlyReleases) < maxEarlyReleases {
		if a.earlyReleases == nil {
			a.earlyReleases = map[yarnid.Container]struct{}{}
		}
		a.earlyReleases[id] = struct{}{}
	}
}

// deliver moves into an answer all that waits for the master.
func (m *Manager) deliver(t *attempt, answer *Allocation) {
	a := t.app
	t.gangDelivered = t.AwaitsGang && !a.scheduled.AwaitsGang()
	answer.Granted = t.fetch(&t.granted, answer, m.acquire)
	answer.Kept = t.fetch(&t.kept, answer, (*container).grant)
	answer.Increased = t.fetch(&t.increased, answer, (*container).grant)
	answer.Completed = slices.Grow(answer.Completed, len(a.exits))
	for _, e := range a.exits {
		answer.Completed = append(answer.Completed, e.ContainerExit)
	}
	a.exits, a.unacked = nil, a.exits
	for _, c := range a.scheduled.Noticed() {
		answer.Preempt = append(answer.Preempt, c.ID)
	}
	answer.Headroom = m.sched.Headroom(a.scheduled)
	answer.ClusterNodes = m.roster.counts[view.NodeRunning] + m.roster.counts[view.NodeDecommissioning]
	answer.UpdatedNodes = m.nodeUpdates(t)
}

// fetch empties a list of containers, and returns the grants of those still alive.
func (t *attempt) fetch(list *[]*container, answer *Allocation, grant func(*container) Grant) []Grant {
	if len(*list) == 0 {
		return nil
	}
	grants := make([]Grant, 0, len(*list))
	for _, c := range *list {
		if c.state != "" {
			grants = append(grants, grant(c))
			answer.NodeTokens = t.app.appendNodeToken(answer.NodeTokens, c.node)
		}
	}
	*list = nil
	return grants
}

// FinishMaster takes a master's last call, and answers once the outcome is stored.
func (m *Manager) FinishMaster(f Finish, reply Reply) {
	if a := m.apps[f.Attempt.App]; a != nil && a.stored && a.End != nil {
		m.awaitEnd(a, reply)
		return
	}
	t, err := m.findRegistered(f.Attempt)
	if err != nil {
		reply(err)
		return
	}
	a := t.app
	if f.Status == "" {
		f.Status = view.StatusUndefined
	}
	m.setEnd(a, view.AppFinished, f.Status, f.Diagnostics)
	t.State, t.progress, t.TrackingURL = view.AttemptFinishing, 1, cut(strings.TrimSpace(f.TrackingURL), maxTextBytes)
	m.awaitEnd(a, reply)
	if a.Submission.Unmanaged {
		m.attemptFinished(t)
		return
	}
	// The master still has to clean up, but needs nothing more.
	m.sched.WithdrawAsks(a.scheduled)
	m.saveEnd(a, func() {})
}
