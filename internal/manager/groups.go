package manager

import (
	"maps"
	"slices"
)

// UsersUnderGroupLimits returns the users of open applications, if their groups can matter to a hard limit.
func (m *Manager) UsersUnderGroupLimits() []string {
	if !m.sched.Policy().LimitsGroups() {
		return nil
	}
	users := map[string]bool{}
	for _, a := range m.apps {
		if a.open() {
			users[a.User] = true
		}
	}
	return slices.Sorted(maps.Keys(users))
}

// groupsToLimit returns the groups whose hard limits hold the caller. A machine that
// cannot reach its directory knows no such user, so no groups at all is not believed.
func (m *Manager) groupsToLimit(caller Caller) []string {
	if len(caller.Groups) > 0 || !m.sched.Policy().LimitsGroups() {
		return caller.Groups
	}
	var latest *app
	for _, a := range m.apps {
		if a.User == caller.User && a.open() && len(a.Groups) > 0 && (latest == nil || a.id.Compare(latest.id) > 0) {
			latest = a
		}
	}
	if latest == nil {
		return nil
	}
	return latest.Groups
}

// SetGroups takes on the groups that some users are in now. One who has none keeps those that they had; see groupsToLimit.
func (m *Manager) SetGroups(groups map[string][]string) {
	var changed []*app
	for _, a := range m.apps {
		if now := groups[a.User]; len(now) > 0 && a.open() && !slices.Equal(a.Groups, now) {
			changed = append(changed, a)
		}
	}
	slices.SortFunc(changed, func(a, b *app) int { return a.id.Compare(b.id) })
	for _, a := range changed {
		a.Groups = groups[a.User]
		m.sched.SetGroups(a.scheduled, a.Groups)
	}
}
