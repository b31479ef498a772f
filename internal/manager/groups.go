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

// SetGroups takes on the groups that some users are in now.
func (m *Manager) SetGroups(groups map[string][]string) {
	var changed []*app
	for _, a := range m.apps {
		if now, known := groups[a.User]; known && a.open() && !slices.Equal(a.Groups, now) {
			changed = append(changed, a)
		}
	}
	slices.SortFunc(changed, func(a, b *app) int { return a.id.Compare(b.id) })
	for _, a := range changed {
		a.Groups = groups[a.User]
		m.sched.SetGroups(a.scheduled, a.Groups)
	}
}
