package manager

import (
	"slices"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

// keptRecalled is how many applications from the ledger are held for readers.
const keptRecalled = 256

// noteEnd counts a container's end. That of a master, or a failure, joins the
// application's record, where the first ones stay and the rest take turns.
func (m *Manager) noteEnd(a *app, e *endedContainer) {
	failed := view.IsFailure(e.status)
	if a.Exits.All++; failed {
		a.Exits.Failed++
	} else if !e.master {
		return
	}
	c := e.record()
	if c.Diagnostics = cut(c.Diagnostics, maxTextBytes); a.Exits.Failed > 1 {
		c.Diagnostics = cut(c.Diagnostics, maxLaterDiagnostics)
	}
	var sameKind []int
	for i := range a.Containers {
		if a.Containers[i].Master == c.Master {
			sameKind = append(sameKind, i)
		}
	}
	if len(sameKind) >= keptContainers {
		oldest := sameKind[keptFirstContainers]
		a.Containers = slices.Delete(a.Containers, oldest, oldest+1)
	}
	a.Containers = append(a.Containers, c)
	// A master's end is stored with its attempt's. Later failures wait for the
	// next write, so that a crash loop cannot keep the store busy.
	if !c.Master && len(sameKind) < keptFirstContainers {
		m.save(a, func(error) {})
	}
}

func (e *endedContainer) record() record.EndedContainer {
	return record.EndedContainer{
		ID: e.id, Node: e.node.id, NodeHTTPAddress: e.node.httpAddress, Partition: e.node.partition, Size: e.size, Priority: e.priority,
		Master: e.master, Created: e.created, Finished: e.finished, ExitStatus: e.status, Diagnostics: e.diagnostics, RealUse: e.use,
	}
}

// endedViews returns the latest containers that ended and those of the record, oldest first.
func (m *Manager) endedViews(a *app) (views []view.EndedContainer) {
	all := slices.DeleteFunc(slices.Clone(a.Containers), func(c record.EndedContainer) bool {
		return slices.ContainsFunc(a.ended.ring, func(e endedContainer) bool { return e.id == c.ID })
	})
	for _, e := range slices.Concat(a.ended.ring[a.ended.next:], a.ended.ring[:a.ended.next]) {
		all = append(all, e.record())
	}
	slices.SortStableFunc(all, func(a, b record.EndedContainer) int { return a.Finished.Compare(b.Finished) })
	for _, c := range all {
		views = append(views, view.EndedContainer{
			Container: view.Container{
				ID: c.ID, User: a.User, Node: c.Node, NodeHTTPAddress: c.NodeHTTPAddress, Partition: c.Partition,
				Resources: m.resources(c.Size), Priority: c.Priority, Master: c.Master, State: view.ContainerComplete, Created: c.Created,
			},
			Finished: c.Finished, ExitStatus: c.ExitStatus, ExitMeaning: view.ExitMeaning(c.ExitStatus), Diagnostics: c.Diagnostics, RealUse: c.RealUse,
		})
	}
	return views
}

// bookEnd hands a closed application to the ledger. Nothing that its record points to changes any more.
func (m *Manager) bookEnd(a *app) {
	if m.books.accounts != nil {
		e := &record.EndedApp{App: a.App}
		e.Submission.Secret, e.Submission.Launch, e.Submission.LogContext = nil, nil, nil
		m.books.untaken.Ended = append(m.books.untaken.Ended, e)
	}
}

// NeedsRecall reports whether the ledger may know an application that the manager does not.
// One that was forgotten before the ledger took it is recalled at once.
func (m *Manager) NeedsRecall(id yarnid.App) bool {
	if m.apps[id] != nil || m.findRecalled(id) != nil {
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
	if m.apps[e.Submission.ID] == nil {
		m.recalled = keepLast(m.recalled, m.fromLedger(e), keptRecalled)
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
	a := &app{App: e.App, id: e.Submission.ID, stored: true, endStored: true}
	_ = retype(&a.App, m.types) // only an open application can miss a type
	return a
}
