package manager

import (
	"errors"
	"maps"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// simNode behaves as a NodeManager does, with the RPC API's diffing of its list.
type simNode struct {
	host string
	// clusterID is that of the manager it last registered with, whose tokens it takes.
	clusterID  int64
	registered bool
	responseID int32

	running  map[yarnid.Container]resource.Vector
	finished map[yarnid.Container]int32
	apps     map[yarnid.App]bool
	// reported has the containers whose start (false) or end (true) was delivered.
	reported map[yarnid.Container]bool

	silentUntil time.Time
	unhealthy   bool
}

func newSimNode(host string) *simNode {
	return &simNode{
		host: host, running: map[yarnid.Container]resource.Vector{}, finished: map[yarnid.Container]int32{},
		apps: map[yarnid.App]bool{}, reported: map[yarnid.Container]bool{},
	}
}

func (n *simNode) id() string { return n.host + ":1" }

func inOrder[V any](containers map[yarnid.Container]V) []yarnid.Container {
	return slices.SortedFunc(maps.Keys(containers), yarnid.Container.Compare)
}

func (s *simulation) nodeOf(g Grant) *simNode {
	return s.agents[slices.IndexFunc(s.agents, func(n *simNode) bool { return n.id() == g.Node })]
}

// startContainer fails for a token of another term.
func (s *simulation) startContainer(g Grant, clusterID int64) bool {
	n := s.nodeOf(g)
	if n.clusterID != clusterID || s.now.Before(n.silentUntil) {
		return false
	}
	n.running[g.ID], n.apps[g.ID.Attempt.App] = g.Size, true
	return true
}

func (n *simNode) exit(id yarnid.Container, status int32) {
	if _, ok := n.running[id]; ok {
		delete(n.running, id)
		n.finished[id] = status
	}
}

// exitOne ends a container by itself; a master only by mishap.
func (n *simNode) exitOne(s *simulation) {
	if len(n.running) == 0 {
		return
	}
	id := pick(s, inOrder(n.running))
	if !slices.ContainsFunc(s.masters, func(m *simMaster) bool { return m.own.ID == id }) {
		n.exit(id, 0)
	} else if s.mishap() {
		n.exit(id, 1)
	}
}

func (n *simNode) breakDown(s *simulation) {
	switch s.rng.IntN(3) {
	case 0:
		n.silentUntil = s.now.Add(time.Duration(s.rng.IntN(120)) * time.Second)
	case 1:
		n.unhealthy = !n.unhealthy
	default:
		*n = *newSimNode(n.host)
	}
}

func (n *simNode) register(s *simulation) {
	r := &NodeRegistration{Host: n.host, Port: 1, Total: resource.Of(8192, 8), Apps: slices.SortedFunc(maps.Keys(n.apps), yarnid.App.Compare)}
	reported := map[yarnid.Container]bool{}
	for _, id := range inOrder(n.running) {
		r.Running, reported[id] = append(r.Running, RunningContainer{ID: id, Size: n.running[id]}), false
	}
	for _, id := range inOrder(n.finished) {
		r.Finished, reported[id] = append(r.Finished, ContainerExit{ID: id, Status: n.finished[id]}), true
	}
	if known := s.nodes[n.id()]; known != nil && known.state == view.NodeLost {
		s.reached["node lost"]++
	}
	orders := s.RegisterNode(r)
	for id := range n.running {
		if id.Epoch() < s.epoch && s.findContainer(id) != nil {
			s.reached["adopted"]++
		}
	}
	if orders.Action != NodeNormal {
		s.fail("%s was refused: %s", n.host, orders.Message)
	} else if !s.mishap() {
		n.registered, n.responseID, n.clusterID, n.reported = true, 0, s.clusterID, reported
	}
}

func (n *simNode) beat(s *simulation) {
	if s.now.Before(n.silentUntil) {
		return
	}
	if !n.registered {
		n.register(s)
		return
	}
	h := &Heartbeat{Node: n.id(), ResponseID: n.responseID, Unhealthy: n.unhealthy}
	for _, id := range inOrder(n.running) {
		if _, listed := n.reported[id]; !listed {
			h.Started = append(h.Started, StartedContainer{ID: id})
		}
	}
	for _, id := range inOrder(n.finished) {
		if !n.reported[id] {
			h.Finished = append(h.Finished, ContainerExit{ID: id, Status: n.finished[id]})
		}
	}
	orders := s.Heartbeat(h)
	if s.mishap() {
		return // the answer is lost
	}
	if n.registered = orders.Action == NodeNormal; n.registered {
		n.obey(h, orders)
	}
}

func (n *simNode) obey(h *Heartbeat, orders NodeOrders) {
	n.responseID = orders.ResponseID
	for _, c := range h.Started {
		n.reported[c.ID] = false
	}
	for _, e := range h.Finished {
		n.reported[e.ID] = true
	}
	for _, id := range orders.Kill {
		n.exit(id, ExitKilledByManager)
	}
	for _, id := range orders.Forget {
		delete(n.finished, id)
	}
	for _, id := range orders.CleanUpApps {
		delete(n.apps, id)
	}
}

// simMaster runs containers until enough of them have ended, as AMRMClient would.
type simMaster struct {
	own  Grant
	work int
	held map[yarnid.Container]bool

	registered bool
	responseID int32
	releases   []yarnid.Container
	// lost is the answer to the last call, which never arrived.
	lost *Allocation
}

func (m *simMaster) quit(s *simulation, status int32) {
	s.nodeOf(m.own).exit(m.own.ID, status)
	s.masters = slices.DeleteFunc(s.masters, func(other *simMaster) bool { return other == m })
}

func (m *simMaster) step(s *simulation) {
	var err error
	switch _, alive := s.nodeOf(m.own).running[m.own.ID]; {
	case !alive:
		m.quit(s, 0)
	case !m.registered:
		err = m.register(s)
	case m.work <= 0:
		m.finish(s)
	default:
		err = m.allocate(s)
	}
	switch {
	case errors.Is(err, ErrNotRegistered):
		s.reached["master registered again"]++
		m.registered = false
	case errors.Is(err, ErrAttemptNotFound):
		m.quit(s, 1)
	case err != nil:
		s.fail("the master of %s was refused: %w", m.own.ID.Attempt, err)
	}
}

func (m *simMaster) register(s *simulation) error {
	answer, err := s.RegisterMaster(Registration{Attempt: m.own.ID.Attempt})
	if err != nil {
		return err
	}
	// It gives up on what it held, since a node that was lost meanwhile reports nothing.
	m.releases = append(m.releases, inOrder(m.held)...)
	m.registered, m.responseID, m.lost, m.held = true, 0, nil, map[yarnid.Container]bool{}
	if s.rng.IntN(4) > 0 {
		m.keepRunning(s)
	}
	for _, g := range answer.Kept {
		s.reached["kept"]++
		m.held[g.ID] = true
	}
	return nil
}

// keepRunning takes back the releases of containers that are in truth still running.
func (m *simMaster) keepRunning(s *simulation) {
	m.releases = slices.DeleteFunc(m.releases, func(id yarnid.Container) bool {
		if c := s.findContainer(id); c != nil && c.state == view.ContainerRunning {
			m.held[id] = true
		}
		return m.held[id]
	})
}

func (m *simMaster) allocate(s *simulation) error {
	want := max(min(m.work, 3)-len(m.held), 0)
	r := &Allocate{
		Attempt: m.own.ID.Attempt, ResponseID: m.responseID, Release: m.releases,
		Asks: []sched.Ask{{Priority: 1, Place: AnyLocation, Count: want, Size: resource.Of(1024<<(m.own.ID.Attempt.App.Seq%3), 1)}},
	}
	answer, err := s.Allocate(r)
	switch {
	case err != nil:
		return err
	case m.lost == nil:
		for _, g := range answer.Granted {
			s.issue(g.ID)
		}
	case answer != m.lost:
		s.fail("%s repeated a call, and got another answer", r.Attempt)
	default:
		s.reached["repeated answer"]++
	}
	if m.lost = answer; s.mishap() {
		return nil
	}
	m.responseID, m.lost, m.releases = answer.ResponseID, nil, nil
	for _, g := range answer.Granted {
		if s.startContainer(g, s.clusterID) {
			m.held[g.ID] = true
		} else {
			m.releases = append(m.releases, g.ID)
		}
	}
	for _, e := range answer.Completed {
		if delete(m.held, e.ID); e.Status == 0 {
			m.work--
		}
	}
	return nil
}

func (m *simMaster) finish(s *simulation) {
	id := m.own.ID.Attempt
	s.FinishMaster(Finish{Attempt: id, Status: view.StatusSucceeded}, func(err error) {
		switch {
		case err == nil:
			s.outcomes[id.App] = s.apps[id.App].End.State
			m.quit(s, 0)
		case errors.Is(err, ErrNotRegistered):
			m.registered = false
		case errors.Is(err, ErrAttemptNotFound):
			m.quit(s, 1)
		}
	})
}
