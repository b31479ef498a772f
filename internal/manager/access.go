package manager

import (
	"heddle/internal/auth"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// Access is what one caller may do. It is immutable, and safe on any goroutine.
type Access struct {
	user   policy.User
	admin  bool
	policy *policy.Policy
}

// Access returns what a caller may do under the present ACLs.
func (m *Manager) Access(caller Caller) Access {
	return Access{
		user:   policy.User{Name: caller.User, Groups: caller.Groups, Proxy: caller.RealUser},
		admin:  caller.User == m.settings.User || m.adminACL.Allows(caller.User, caller.Groups),
		policy: m.sched.Policy(),
	}
}

// SetAdminACL replaces yarn.admin.acl.
func (m *Manager) SetAdminACL(caller Caller, acl string) error {
	if err := m.Access(caller).CheckAdmin("refresh the admin ACL"); err != nil {
		return err
	}
	m.adminACL = auth.ParseACL(acl)
	return nil
}

// Admin reports whether yarn.admin.acl admits the caller. As in Hadoop, that
// list applies even while yarn.acl.enable is off.
func (a Access) Admin() bool { return a.admin }

// CheckAdmin refuses an action by anybody but an administrator.
func (a Access) CheckAdmin(action string) error {
	if a.admin {
		return nil
	}
	return refuse(ErrDenied, "user %s may not %s: that takes an administrator, and yarn.admin.acl lists them", a.user.Name, action)
}

// Show returns an application as the caller may see it. One who may not view it gets
// its outline: what it takes from the cluster, but nothing that leads to its output.
func (a Access) Show(app *view.App) *view.App {
	if a.allows(app.User, app.Queue, app.ViewACL) {
		return app
	}
	outline := *app
	outline.Outline, outline.Diagnostics, outline.Attempts = true, "", nil
	outline.Waits = nil
	for _, w := range app.Waits {
		w.Message, w.Holders = "", nil
		outline.Waits = append(outline.Waits, w)
	}
	return &outline
}

// MayModify reports whether the caller may kill, move or otherwise change an application.
func (a Access) MayModify(app *view.App) bool { return a.allows(app.User, app.Queue, app.ModifyACL) }

// MayViewUsage reports whether the caller may see what a user has used in a queue.
func (a Access) MayViewUsage(user, queue string) bool { return a.allows(user, queue, " ") }

func (a Access) allows(owner, queue, acl string) bool {
	return !a.policy.ACLsEnabled || a.admin || a.user.Name == owner ||
		auth.ParseACL(acl).Allows(a.user.Name, a.user.Groups) || a.MayAdminister(queue)
}

// MaySubmit reports whether the caller may submit to a queue, given by its path.
func (a Access) MaySubmit(queue string) bool {
	return a.policy.MaySubmit(a.policy.Nearest(queue), a.user)
}

// MayAdminister reports whether the caller administers a queue, given by its path.
func (a Access) MayAdminister(queue string) bool {
	return a.policy.MayAdminister(a.policy.Nearest(queue), a.user)
}

// leafFor returns the leaf at path, as it is or would be created, if the caller may submit to it.
func (a Access) leafFor(path string) (*policy.Queue, error) {
	q, err := a.policy.QueueOrNew(path)
	if err != nil {
		return nil, refuse(ErrInvalid, "%w", err)
	}
	if !a.policy.MaySubmit(q, a.user) {
		return nil, refuse(ErrDenied, "User %s does not have permission to submit to queue %s; see acl_submit_applications of that queue and its ancestors",
			a.user.Name, path)
	}
	return q, nil
}

// NeedsGroups reports whether any ACL, placement rule or limit can depend on a user's groups.
func (m *Manager) NeedsGroups() bool {
	return m.sched.Policy().NeedsGroups() || len(m.adminACL.Groups) > 0
}
