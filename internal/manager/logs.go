package manager

import (
	"slices"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// LogReport is a node's word on the aggregation of an application's logs.
type LogReport struct {
	App    yarnid.App
	Status view.LogStatus
}

func (m *Manager) takeLogReports(n *node, reports []LogReport) {
	for _, r := range reports {
		if a := m.apps[r.App]; a != nil && a.logs[n.id] != r.Status {
			if a.logs == nil {
				a.logs = map[string]view.LogStatus{}
			}
			a.logs[n.id] = r.Status
			a.touch()
		}
	}
}

// expectLogs notes that a node has run one of an application's containers, and so will report on its logs.
func (m *Manager) expectLogs(a *app, n *node) {
	if _, known := a.logs[n.id]; !known && m.settings.AggregateLogs {
		m.takeLogReports(n, []LogReport{{a.id, view.LogsNotStarted}})
	}
}

// logsOverdue reports whether the nodes' time for aggregating an application's logs is up.
func (m *Manager) logsOverdue(a *app) bool {
	return a.endStored && m.now.Sub(a.End.Time) > m.settings.LogPatience
}

// logStatus sums up the nodes' reports. They are not stored, so of an application
// that ended in an earlier term there may be none.
func (m *Manager) logStatus(a *app) view.LogStatus {
	var all []view.LogStatus
	for _, status := range a.logs {
		all = append(all, status)
	}
	some := func(wanted ...view.LogStatus) bool {
		return slices.ContainsFunc(all, func(s view.LogStatus) bool { return slices.Contains(wanted, s) })
	}
	pending := len(all) == 0 || some(view.LogsNotStarted, view.LogsRunning, view.LogsRunningWithFailure)
	switch {
	case !m.settings.AggregateLogs:
		return view.LogsDisabled
	case a.Launched.IsZero() && len(all) == 0:
		return view.LogsNotStarted
	case some(view.LogsFailed) && (a.endStored && !pending || m.logsOverdue(a)):
		return view.LogsFailed
	case a.endStored && !pending:
		return view.LogsSucceeded
	case m.logsOverdue(a):
		return view.LogsTimedOut
	case some(view.LogsRunningWithFailure, view.LogsFailed):
		return view.LogsRunningWithFailure
	case some(view.LogsRunning, view.LogsSucceeded):
		return view.LogsRunning
	}
	return view.LogsNotStarted
}

// logStatusIsStale reports whether an ended application's view was built before its nodes' time was up.
func (m *Manager) logStatusIsStale(a *app) bool {
	return m.settings.AggregateLogs && m.logsOverdue(a) && a.view.built.Sub(a.End.Time) <= m.settings.LogPatience
}
