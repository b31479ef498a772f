package loop

import (
	"cmp"
	"errors"
	"fmt"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// The manager's types that only the Loop's callers fill in.
type (
	PolicyFile   = manager.PolicyFile
	PolicyChange = manager.PolicyChange
	Choice       = manager.Choice
)

func (l *Loop) policies() (manager.Policies, error) { return read(l, (*manager.Manager).Policies) }

// Policy returns the policy in force, with its auto-created queues, and its version.
func (l *Loop) Policy() (*policy.Policy, int64, error) {
	ps, err := l.policies()
	if err != nil {
		return nil, 0, err
	}
	return ps.Policy, ps.Version(), nil
}

// PolicyAt returns the properties of a kept version.
func (l *Loop) PolicyAt(version int64) (*conf.Config, error) {
	ps, err := l.policies()
	if err != nil {
		return nil, err
	}
	return ps.Document(version)
}

// History returns the kept versions of the policy, newest first.
func (l *Loop) History() ([]view.Version, error) {
	ps, err := l.policies()
	if err != nil {
		return nil, err
	}
	return ps.History(), nil
}

// CheckEdit refuses a caller who could not apply a change to the queue at path
// or, given "", to the whole policy. It is for what a page offers, so it audits nothing.
func (l *Loop) CheckEdit(caller manager.Caller, path string) error {
	ps, access, err := l.policiesFor(caller)
	if err != nil {
		return err
	}
	return ps.CheckEdit(access, path)
}

// MergePolicy is [manager.Policies.Merge]. Its result is for PlanPolicy or ApplyPolicy.
func (l *Loop) MergePolicy(caller manager.Caller, change PolicyChange, from int64, choices map[string]Choice) (PolicyChange, view.Conflicts, error) {
	ps, access, err := l.policiesFor(caller)
	if err != nil {
		return change, nil, err
	}
	merged, conflicts, err := ps.Merge(access, change, from, choices)
	if errors.Is(err, manager.ErrDenied) {
		l.audit(caller, "change", "policy", err)
	}
	return merged, conflicts, err
}

func (l *Loop) policiesFor(caller manager.Caller) (manager.Policies, manager.Access, error) {
	access, err := l.Access(caller)
	if err != nil {
		return manager.Policies{}, access, err
	}
	ps, err := l.policies()
	return ps, access, err
}

// proposer prepares a change on the caller's goroutine, since loading a large policy takes long.
type proposer func(manager.Policies, manager.Access) (*manager.Proposal, error)

func (l *Loop) propose(caller manager.Caller, prepare proposer) (*manager.Proposal, error) {
	ps, access, err := l.policiesFor(caller)
	if err != nil {
		return nil, err
	}
	return prepare(ps, access)
}

func previewOf(change PolicyChange) proposer {
	return func(ps manager.Policies, access manager.Access) (*manager.Proposal, error) {
		return ps.Propose(access, change, nil)
	}
}

// ValidatePolicy returns the policy that ApplyPolicy would put in force, or its
// refusal. The problems of an invalid one are a conf.Problems, for errors.As.
func (l *Loop) ValidatePolicy(caller manager.Caller, change PolicyChange) (*policy.Policy, error) {
	l.editing.Lock()
	defer l.editing.Unlock()
	p, err := l.propose(caller, previewOf(change))
	if err != nil {
		return nil, err
	}
	return ask(l, l.requests, func(m *manager.Manager) (*policy.Policy, error) { return p.Policy, m.CheckPolicy(p) })
}

// PlanPolicy tries a change on a copy of the live scheduler.
func (l *Loop) PlanPolicy(caller manager.Caller, change PolicyChange) (*view.Plan, error) {
	l.editing.Lock()
	defer l.editing.Unlock()
	p, err := l.propose(caller, previewOf(change))
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(l.forAllApps((*manager.Manager).CopyAppsAhead), l.forAllNodes((*manager.Manager).CopyNodesAhead)); err != nil {
		return nil, err
	}
	try, err := ask(l, l.requests, func(m *manager.Manager) (func() (*view.Plan, error), error) { return m.PlanPolicy(p) })
	if err != nil {
		return nil, err
	}
	return try()
}

// ApplyPolicy validates, stores and applies a change as one unit. Changes take
// turns, each on top of the last, so concurrent edits all survive. One that
// changes no key makes no version.
func (l *Loop) ApplyPolicy(caller manager.Caller, change PolicyChange) (*view.Plan, error) {
	p, err := l.apply(caller, "change", func(ps manager.Policies, access manager.Access) (*manager.Proposal, error) {
		if err := ps.CheckEditable(); err != nil {
			return nil, err
		}
		var file PolicyFile
		if change.Replace != nil && access.Admin() {
			file, _ = l.config.ReadPolicy() // a file that cannot be read is not the one being applied
		}
		return ps.Propose(access, change, file.Document)
	})
	if err != nil {
		return nil, err
	}
	plan := p.Summary()
	plan.Version = p.Version()
	return plan, nil
}

// RefreshQueues reads the policy file and the site's limits again, and applies
// them whole or not at all. It refuses to undo edits made through the API.
func (l *Loop) RefreshQueues(caller manager.Caller) error {
	return l.takeFile(caller, "refresh", false)
}

// ResetPolicy is RefreshQueues, but lets the file undo edits made through the API.
func (l *Loop) ResetPolicy(caller manager.Caller) error { return l.takeFile(caller, "reset", true) }

func (l *Loop) takeFile(caller manager.Caller, action string, overwrite bool) error {
	_, err := l.apply(caller, action, func(ps manager.Policies, access manager.Access) (*manager.Proposal, error) {
		if err := access.CheckAdmin("refresh the queues"); err != nil {
			return nil, err
		}
		file, err := l.config.ReadPolicy()
		if err != nil {
			return nil, refusal{manager.ErrInvalid, err}
		}
		return ps.ProposeFile(access, file, overwrite)
	})
	return err
}

func (l *Loop) apply(caller manager.Caller, action string, prepare proposer) (*manager.Proposal, error) {
	l.editing.Lock()
	defer l.editing.Unlock()
	p, err := l.propose(caller, prepare)
	if err != nil {
		l.audit(caller, action, "policy", err)
		return nil, err
	}
	_ = l.forAllApps((*manager.Manager).ShelveSpentAsks) // it only shortens the turn below
	err = l.change(caller, action, fmt.Sprint("policy version ", p.Version()), func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		m.ApplyPolicy(c, p, reply)
	})
	return p, err
}
