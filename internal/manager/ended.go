package manager

import (
	"slices"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// keptRecalled is how many applications from the ledger are held for readers.
const keptRecalled = 256

// noteworthy reports whether a container's end is kept with its application:
// that of an ApplicationMaster, or a failure, but not a release or a preemption.
func noteworthy(c *container, status int32) bool {
	return c.Master || status != 0 && status != ExitAborted && status != ExitPreempted
}

func (a *app) noteEnd(c record.EndedContainer) {
	sameKind := func(other record.EndedContainer) bool { return other.Master == c.Master }
	a.noted = append(a.noted, c)
	count := 0
	for _, other := range a.noted {
		if sameKind(other) {
			count++
		}
	}
	if oldest := slices.IndexFunc(a.noted, sameKind); count > keptContainers {
		a.noted = slices.Delete(a.noted, oldest, oldest+1)
	}
}

func (e *endedContainer) record() record.EndedContainer {
	return record.EndedContainer{
		ID: e.id, Node: e.node.id, NodeHTTPAddress: e.node.httpAddress, Partition: e.node.partition, Size: e.size, Priority: e.priority,
		Master: e.master, Created: e.created, Finished: e.finished, ExitStatus: e.status, Diagnostics: e.diagnostics, RealUse: e.use,
	}
}

// endedViews returns the latest containers that ended and the noteworthy ones, oldest first.
func (m *Manager) endedViews(a *app) (views []view.EndedContainer) {
	all := slices.DeleteFunc(slices.Clone(a.noted), func(c record.EndedContainer) bool {
		return slices.ContainsFunc(a.ended.ring, func(e endedContainer) bool { return e.id == c.ID })
	})
	for _, e := range slices.Concat(a.ended.ring[a.ended.next:], a.ended.ring[:a.ended.next]) {
		all = append(all, e.record())
	}
	for _, c := range all {
		views = append(views, view.EndedContainer{
			Container: view.Container{
				ID: c.ID, User: a.User, Node: c.Node, NodeHTTPAddress: c.NodeHTTPAddress, Partition: c.Partition,
				Resources: m.resources(c.Size), Priority: c.Priority, Master: c.Master, State: view.ContainerComplete, Created: c.Created,
			},
			Finished: c.Finished, ExitStatus: c.ExitStatus, Diagnostics: c.Diagnostics, RealUse: c.RealUse,
		})
	}
	return views
}

// bookEnd hands a closed application to the ledger. Nothing that its record points to changes any more.
func (m *Manager) bookEnd(a *app) {
	if m.books.accounts != nil {
		e := &record.EndedApp{App: a.App, Containers: slices.Clone(a.noted)}
		e.Submission.Secret, e.Submission.Launch, e.Submission.LogContext = nil, nil, nil
		m.books.untaken.Ended = append(m.books.untaken.Ended, e)
	}
}

// NeedsRecall reports whether the ledger may know more of an application than the manager does.
// One that was forgotten before the ledger took it is recalled at once.
func (m *Manager) NeedsRecall(id yarnid.App) bool {
	if a := m.apps[id]; a != nil {
		return a.endStored && a.End.Time.Before(m.started) && !a.recalled
	}
	if m.findRecalled(id) != nil {
		return false
	}
	for _, e := range m.books.untaken.Ended {
		if e.Submission.ID == id {
			m.Recall(e)
			return false
		}
	}
	return true
}

func (m *Manager) findRecalled(id yarnid.App) *app {
	if i := slices.IndexFunc(m.recalled, func(a *app) bool { return a.id == id }); i >= 0 {
		return m.recalled[i]
	}
	return nil
}

// Recall lets readers find an application from the ledger, for a while.
func (m *Manager) Recall(e *record.EndedApp) {
	a := m.fromLedger(e)
	if kept := m.apps[a.id]; kept == nil {
		m.recalled = keepLast(m.recalled, a, keptRecalled)
	} else if kept.endStored {
		kept.noted, kept.recalled = a.noted, true
	}
}

// EndedViews returns the views of those applications from the ledger that the manager has forgotten.
func (m *Manager) EndedViews(ended []*record.EndedApp) (views []*view.App) {
	for _, e := range ended {
		if m.apps[e.Submission.ID] == nil {
			a := m.fromLedger(e)
			m.buildApp(a)
			views = append(views, a.view.App)
		}
	}
	return views
}

func (m *Manager) fromLedger(e *record.EndedApp) *app {
	for i := range e.Containers {
		reorder(e.Containers[i].Size[:], e.Types, m.types)
	}
	a := &app{App: e.App, id: e.Submission.ID, stored: true, endStored: true, noted: e.Containers}
	_ = retype(&a.App, m.types) // only an open application can miss a type
	return a
}
