package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"heddle/internal/api/rpc"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/policy"
)

// readPolicy reads the files as they are now.
func (m *Manager) readPolicy() (loop.PolicyFile, error) {
	s, err := m.site.Reload()
	if err != nil {
		return loop.PolicyFile{}, err
	}
	if !slices.Equal(s.Types, m.site.Types) {
		return loop.PolicyFile{}, fmt.Errorf("the resource types have changed from %v to %v, which takes a restart of the manager",
			m.site.Types.Names(), s.Types.Names())
	}
	if path, converted := s.AllocationFile(); converted && m.hadAllocations {
		if _, err := os.Stat(path); err != nil {
			return loop.PolicyFile{}, fmt.Errorf("the Fair Scheduler's queues stay as they are, since their file has gone: %w", err)
		}
	}
	document, problems := s.Policy()
	if err := problems.Err(); err != nil {
		return loop.PolicyFile{}, err
	}
	m.policyFile.Lock()
	defer m.policyFile.Unlock()
	if !slices.Equal(problems, m.policyWarnings) {
		m.warn(problems)
		m.policyWarnings = problems
	}
	return loop.PolicyFile{Document: document, Site: s.PolicySite()}, nil
}

func (m *Manager) checkPolicy() error {
	file, err := m.readPolicy()
	if err != nil {
		return err
	}
	_, problems := policy.Load(file.Document, file.Site)
	return problems.Err()
}

// Refresh reads the policy file and the lists of hosts again, and logs any
// refusal. A newly excluded node first finishes its work.
func (m *Manager) Refresh() {
	err := loop.ErrStopped
	if l, self := m.activeLoop(), m.self("SIGHUP"); l != nil {
		err = errors.Join(l.RefreshQueues(self), l.RefreshNodes(self, manager.Decommission{Graceful: true}))
	}
	if err != nil {
		m.Log.Error("the refresh is incomplete", "reason", err)
	}
}

// self is the manager as a caller of its own loop; origin is for the audit log.
func (m *Manager) self(origin string) manager.Caller {
	return manager.Caller{User: m.security.User(), Address: origin}
}

// freshSettings reads the files as they are now.
func (m *Manager) freshSettings() (managerSettings, error) {
	s, err := m.site.Reload()
	if err != nil {
		return managerSettings{}, err
	}
	settings, problems := readManagerSettings(s)
	return settings, problems.Err()
}

// resetCallers takes new rules on callers, and empties both caches of their groups.
func (m *Manager) resetCallers(s managerSettings) {
	m.groups.Reset(s.Groups)
	m.security.SetAccess(s.security.Access)
}

// refreshRights comes before each term, so that a right that was revoked while
// this manager stood by does not return with it.
func (m *Manager) refreshRights() {
	fresh, err := m.freshSettings()
	if err != nil {
		m.Log.Error("the ACLs and proxy users stay as they were last read", "reason", err)
		return
	}
	m.resetCallers(fresh)
	m.settings.Settings.AdminACL = fresh.Settings.AdminACL
}

func (m *Manager) reload() rpc.Reload {
	with := func(use func(managerSettings)) func() error {
		return func() error {
			settings, err := m.freshSettings()
			if err == nil {
				use(settings)
			}
			return err
		}
	}
	access := with(func(s managerSettings) { m.security.SetAccess(s.security.Access) })
	return rpc.Reload{
		ProxyUsers: access, ServiceACLs: access,
		Groups: with(m.resetCallers),
		AdminACL: func() (string, error) {
			settings, err := m.freshSettings()
			return settings.Settings.AdminACL, err
		},
	}
}

// groupsOf is for reports only, where a failed lookup may show as no groups.
func (m *Manager) groupsOf(user string) []string {
	groups, err := m.groups.Of(context.Background(), user)
	if err != nil {
		m.Log.Warn("cannot look up groups", "user", user, "reason", err)
	}
	return groups
}
