package manager

import (
	"strings"

	"heddle/internal/policy"
)

// queuePath returns the full path of an application's queue. Hadoop stores the
// name that the submission or a placement rule gave, which may lack its beginning.
func (m *Manager) queuePath(a *app) string {
	p := m.sched.Policy()
	if strings.HasPrefix(a.Queue, "root.") {
		return a.Queue
	}
	if q, err := p.Find(a.Queue); err == nil {
		return q.Path
	}
	if first, rest, nested := strings.Cut(a.Queue, "."); nested {
		if parent, err := p.Find(first); err == nil {
			return parent.Path + "." + rest
		}
	}
	placed, err := p.Place(policy.Submission{User: policy.User{Name: a.User}, Name: a.Submission.Name, Queue: a.Queue})
	if err == nil && strings.HasSuffix(placed.Queue, "."+a.Queue) {
		return placed.Queue
	}
	return a.Queue
}

// Unrecovered has the cause for each application that Recover failed, by id.
func (m *Manager) Unrecovered() map[string]string { return m.unrecovered }

// Policy is the one in force.
func (m *Manager) Policy() *policy.Policy { return m.sched.Policy() }
