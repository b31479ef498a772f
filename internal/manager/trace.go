package manager

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// The trace keeps this many ended containers and closed applications.
const (
	tracedContainers = 100_000
	tracedApps       = 10_000
)

// trace remembers the latest work of this term, for the simulator.
type trace struct {
	closed []*tracedApp
	ring   []tracedContainer
	next   int
}

// tracedApp is a view.TraceApp without its containers.
type tracedApp struct {
	view.TraceApp
	id yarnid.App
}

type tracedContainer struct {
	app                   *tracedApp
	size                  resource.Vector
	partition             string
	priority              int32
	asked, granted, ended int64
}

func (m *Manager) traceApp(a *app) *tracedApp {
	t := &tracedApp{id: a.id, TraceApp: view.TraceApp{Name: a.Submission.Name, User: a.User, Gang: a.scheduled.Gang, Submitted: a.Submitted.UnixMilli()}}
	if !a.Submission.Unmanaged {
		t.Master, t.Partition = new(m.resources(a.MasterSize)), a.MasterPartition
	}
	return t
}

func (t *tracedApp) start(now time.Time) { t.Started = cmp.Or(t.Started, now.UnixMilli()) }

// activated is when an unmanaged master starts, as far as the scheduler goes.
func (a *app) activated(now time.Time) {
	if a.Submission.Unmanaged {
		a.traced.start(now)
	}
}

func (t *trace) close(a *app, now time.Time) {
	a.traced.Queue, a.traced.Priority, a.traced.Finished = a.Queue, a.Priority, now.UnixMilli()
	t.closed = keepLast(t.closed, a.traced, tracedApps)
}

func (c *container) traced(ended int64) tracedContainer {
	t := tracedContainer{c.app.traced, c.Size, c.node.partition, c.Priority, c.created.UnixMilli(), c.created.UnixMilli(), ended}
	if asked, known := c.AskedAt(); known && !c.Master {
		t.asked = asked.UnixMilli()
	}
	return t
}

func (t *trace) ran(c *container, now time.Time) {
	switch {
	case c.Master:
	case len(t.ring) < tracedContainers:
		t.ring = append(t.ring, c.traced(now.UnixMilli()))
	default:
		t.ring[t.next] = c.traced(now.UnixMilli())
		t.next = (t.next + 1) % tracedContainers
	}
}

// Trace copies the latest work, and returns the function that arranges the copy.
// That takes much longer, and may run on any goroutine.
func (m *Manager) Trace() func() *view.Trace {
	out := &view.Trace{Format: view.TraceFormat, Taken: m.now.UnixMilli()}
	for _, name := range sortedKeys(m.labels.Exclusive) {
		if !m.labels.Exclusive[name] {
			out.Shared = append(out.Shared, name)
		}
	}
	for _, n := range m.sortedNodes() {
		if n.state == view.NodeRunning {
			out.Nodes = append(out.Nodes, view.TraceNode{Partition: n.partition, Total: m.resources(n.total)})
		}
	}
	containers, apps := slices.Clone(m.trace.ring), map[*tracedApp]*tracedApp{}
	for _, t := range m.trace.closed {
		apps[t] = new(*t)
	}
	for _, a := range m.apps {
		if !a.stored || !a.open() {
			continue
		}
		t := *a.traced
		t.Queue, t.Priority, apps[a.traced] = a.Queue, a.Priority, &t
		for _, c := range a.scheduled.Containers() {
			if !c.Master {
				containers = append(containers, containerOf(c).traced(0))
			}
		}
	}
	types := m.viewer
	return func() *view.Trace { return arrangeTrace(out, types, apps, containers) }
}

// arrangeTrace gives each container to the copy of its application.
func arrangeTrace(out *view.Trace, types viewer, copies map[*tracedApp]*tracedApp, containers []tracedContainer) *view.Trace {
	slices.SortStableFunc(containers, func(a, b tracedContainer) int { return cmp.Compare(a.granted, b.granted) })
	for _, c := range containers {
		if a := copies[c.app]; a != nil {
			a.Containers = append(a.Containers, view.TraceContainer{
				Size: types.resources(c.size), Partition: c.partition, Priority: c.priority, Asked: c.asked, Granted: c.granted, Ended: c.ended,
			})
		}
	}
	var apps []*tracedApp
	for _, a := range copies {
		apps = append(apps, a)
	}
	slices.SortFunc(apps, func(a, b *tracedApp) int { return cmp.Or(cmp.Compare(a.Submitted, b.Submitted), a.id.Compare(b.id)) })
	for _, a := range apps {
		out.Apps = append(out.Apps, a.TraceApp)
	}
	return out
}
