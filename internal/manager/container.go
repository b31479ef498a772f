package manager

import (
	"fmt"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// container is a live container. Its timer runs from the moment that a master
// could launch it until its node reports it.
type container struct {
	*sched.Container
	timer
	app        *app
	node       *node
	state      view.ContainerState // empty once it has ended
	created    time.Time
	version    int32
	localizing bool
	account    *account // nil without a ledger
	use        view.RealUse
}

// exit is the end of a container, on its way to the master.
type exit struct {
	ContainerExit
	// reporter, if any, keeps the exit until the master has it, so that a
	// restart of the manager cannot lose it.
	reporter *node
}

func containerOf(c *sched.Container) *container {
	owner, _ := c.Owner.(*container)
	return owner
}

func (m *Manager) findContainer(id yarnid.Container) *container {
	if a := m.apps[id.Attempt.App]; a != nil {
		return a.containers[id]
	}
	return nil
}

func (m *Manager) addContainer(sc *sched.Container, state view.ContainerState, created time.Time) *container {
	a := appOf(sc.App)
	c := &container{Container: sc, app: a, node: nodeOf(sc.Node), state: state, created: created}
	sc.Owner, a.containers[sc.ID] = c, c
	a.visit(c.node)
	a.hold(m.now, &sc.Size)
	m.book(c)
	a.tally.count(func(c *view.Counts) { c.ContainersAllocated++ })
	m.containerEvent(event.ContainerStarted, c, ContainerExit{})
	return c
}

// visit notes that a node has, or will have, files of the application.
func (a *app) visit(n *node) {
	if _, known := a.nodes[n]; !known {
		a.nodes[n] = 0
		n.apps++
	}
}

func (m *Manager) granted(sc *sched.Container) {
	c := m.addContainer(sc, view.ContainerAllocated, m.now)
	t := c.app.attempt
	if sc.Master {
		m.masterGranted(t, c)
		return
	}
	t.granted = append(t.granted, c)
	if asked, _ := sc.AskedAt(); sc.First {
		m.grantLatency.Observe(m.now.Sub(asked))
	}
}

// acquire hands a container to whoever will launch it.
func (m *Manager) acquire(c *container) Grant {
	c.state = view.ContainerAcquired
	m.setTimer(&c.timer, m.now.Add(m.settings.GrantExpiry), c)
	return c.grant()
}

func (c *container) grant() Grant {
	return Grant{
		ID: c.ID, User: c.app.User, Node: c.node.id, NodeHTTPAddress: c.node.httpAddress, Partition: c.node.partition,
		Size: c.Size, Priority: c.Priority, RequestID: c.RequestID, Version: c.version, Master: c.Master,
		Created: c.created, LogContext: c.app.Submission.LogContext,
	}
}

// expire takes back a container that was never launched.
func (c *container) expire(m *Manager) {
	m.takeBack(c, ExitAborted, fmt.Sprintf("Container expired since it was unused for %v", m.settings.GrantExpiry))
}

func (m *Manager) containerStarted(c *container, localizing bool) {
	c.state, c.localizing = view.ContainerRunning, localizing
	m.stopTimer(&c.timer)
	m.expectLogs(c.app, c.node)
	if t := c.app.attempt; t != nil && t.master == c && t.State == view.AttemptLaunched {
		m.awaitRegistration(t)
	}
}

// takeBack ends a container by the manager's own decision.
func (m *Manager) takeBack(c *container, status int32, diagnostics string) {
	if c.state == view.ContainerRunning || c.state == view.ContainerAcquired {
		m.killOnNode(c)
	}
	if c.state == view.ContainerRunning {
		m.awaitMeasurement(c)
	}
	m.endContainer(c, exit{ContainerExit: ContainerExit{c.ID, status, diagnostics}})
}

func (m *Manager) endContainer(c *container, e exit) {
	if c.state == "" {
		return
	}
	a, t := c.app, c.app.attempt
	told := c.state != view.ContainerAllocated
	if !told && !c.Master && t != nil && t.State == view.AttemptRunning {
		m.askAgain(c)
	}
	c.state = ""
	m.sched.Release(c.Container)
	m.stopTimer(&c.timer)
	delete(a.containers, c.ID)
	a.free(m.now, &c.Size)
	a.tally.count(func(c *view.Counts) { c.ContainersReleased++ })
	m.unbook(c, &c.Size)
	ended := endedContainer{c.facts(), m.now, e.Status, e.Diagnostics, c.use}
	a.ended.add(ended)
	m.noteEnd(a, &ended)
	m.trace.ran(c, m.now)
	m.containerEvent(event.ContainerEnded, c, e.ContainerExit)
	if t != nil {
		delete(t.growing, c)
	}
	switch {
	case !told && !c.Master && t != nil && t.gangUndelivered():
		m.regroup(t)
	case c.Master:
		m.masterContainerEnded(a, e)
	case told:
		a.exits = append(a.exits, e)
	}
}

func (m *Manager) masterContainerEnded(a *app, e exit) {
	if t := a.attempt; t != nil && t.Master == e.ID {
		m.masterExited(t, e.Status, e.Diagnostics)
	}
	if e.reporter != nil {
		m.saveThen(a, func() { acknowledge([]exit{e}) })
	}
}

// acknowledge lets nodes forget exits that nobody needs any more.
func acknowledge(exits []exit) {
	for _, e := range exits {
		if n := e.reporter; n != nil {
			delete(n.unacked, e.ID)
			n.forget(e.ID)
		}
	}
}

func (m *Manager) preempted(p *sched.Preemption) {
	c := containerOf(p.Victim)
	if c.state == "" {
		return
	}
	a, served := c.app, appOf(p.For)
	a.Meter.Preempted.Grow(&c.Size)
	a.Meter.PreemptedSeconds.Add(&c.Size, m.now.Sub(c.created))
	if c.account != nil {
		c.account.preempted.Add(&c.Size, m.now.Sub(c.created))
	}
	if c.Master {
		a.Meter.PreemptedMasters++
	} else {
		a.Meter.PreemptedContainers++
	}
	a.tally.count(func(c *view.Counts) { c.ContainersPreempted++ })
	told := view.Preemption{Time: m.now, Victim: c.ID, Node: c.node.id, Resources: m.resources(c.Size), For: served.id, Message: p.Message}
	a.preemptions = keepLast(a.preemptions, told, keptPreemptions)
	served.preemptions = keepLast(served.preemptions, told, keptPreemptions)
	m.takeBack(c, ExitPreempted, p.Message)
}

// containerFacts are what readers are told of a container, without its references.
type containerFacts struct {
	id       yarnid.Container
	node     *node
	size     resource.Vector
	priority int32
	master   bool
	created  time.Time
}

func (c *container) facts() containerFacts {
	return containerFacts{c.ID, c.node, c.Size, c.Priority, c.Master, c.created}
}

type endedContainer struct {
	containerFacts
	finished    time.Time
	status      int32
	diagnostics string
	use         view.RealUse
}

// endedContainers is a ring of the latest few.
type endedContainers struct {
	ring []endedContainer
	next int
}

func (e *endedContainers) add(c endedContainer) {
	if len(e.ring) < keptContainers {
		e.ring = append(e.ring, c)
		return
	}
	e.ring[e.next] = c
	e.next = (e.next + 1) % keptContainers
}
