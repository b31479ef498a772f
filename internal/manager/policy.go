package manager

import (
	"fmt"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/policy"
)

// CheckPolicy refuses a proposal that the live cluster cannot take.
func (m *Manager) CheckPolicy(p *Proposal) error {
	if now := m.history.Current().Version; now != p.base {
		return refuse(ErrConflict, "the policy went from version %d to %d while the change was being prepared; try again", p.base, now)
	}
	if err := m.sched.CheckPolicy(p.Policy); err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	return nil
}

// ShelveSpentAsks does part of the work of the next ApplyPolicy.
func (m *Manager) ShelveSpentAsks(ids []yarnid.App) {
	for _, id := range ids {
		if a := m.sched.App(id); a != nil {
			a.ShelveSpentAsks()
		}
	}
}

// ApplyPolicy stores a proposal and then puts it in force, or does neither.
func (m *Manager) ApplyPolicy(caller Caller, p *Proposal, reply Reply) {
	m.afterExclusive(func() {
		if err := m.CheckPolicy(p); err != nil {
			reply(err)
			return
		}
		if p.version == nil || p.version.Route == record.RouteFile {
			m.logWarnings(p) // a refresh has nobody to show them to
		}
		if p.version == nil {
			m.setPolicy(p.Policy)
			reply(nil)
			return
		}
		next, records := m.nextHistory(p, caller.User)
		m.storeExclusive(records, func(err error) {
			if err == nil {
				m.history = next
				m.setPolicy(p.Policy)
				m.note("policy changed", "version", p.Version(), "author", caller.User, "route", p.version.Route)
			}
			reply(err)
		})
	})
}

// Version is the number of the policy in force once the proposal is applied.
func (p *Proposal) Version() int64 {
	if p.version == nil {
		return p.base
	}
	return p.version.Version
}

func (m *Manager) nextHistory(p *Proposal, author string) (history.Log, []record.Record) {
	v := *p.version
	v.Time, v.Author = m.now, author
	return m.history.With(&v, m.settings.MaxVersions)
}

func (m *Manager) setPolicy(p *policy.Policy) {
	if err := m.sched.SetPolicy(p.At(m.now)); err != nil {
		panic(fmt.Sprintf("the scheduler refuses a policy that it had accepted, though no other change was let in: %v", err))
	}
	m.forgetQueues()
	m.views.queues, m.windows.forecasts = nil, nil
	m.watchWindows()
}

// recoverPolicy chooses between the file and the stored policy.
func (m *Manager) recoverPolicy(versions history.Log, file PolicyFile) (*policy.Policy, []record.Record, error) {
	m.history = versions
	p, err := m.startingPolicy(file)
	if err != nil {
		return nil, nil, err
	}
	m.logWarnings(p)
	var records []record.Record
	if p.version != nil {
		m.history, records = m.nextHistory(p, m.settings.User)
	}
	return p.Policy, records, nil
}

func (m *Manager) startingPolicy(file PolicyFile) (*Proposal, error) {
	h := m.history
	if len(h) == 0 {
		return proposeFile(h, conf.New(), file)
	}
	live, err := h.Document(h.Current().Version)
	if err != nil {
		return nil, err
	}
	edited, changed := h.Divergence(live, file.Document)
	if !edited && !(changed && m.settings.StoredPolicyWins) || m.settings.ReadOnlyPolicy {
		return proposeFile(h, live, file)
	}
	if changed {
		m.warn(fmt.Sprintf("the stored version %d stays in force: %s", h.Current().Version, h.DescribeConflict(live, file.Document)))
	}
	p, err := proposeStored(h, live, file.Site)
	if err != nil {
		return nil, fmt.Errorf("the stored policy, version %d, does not suit the site's present settings:\n%w\n"+
			"Undo that change, or start once with yarn.scheduler.configuration.store.class=file to take the policy file instead", h.Current().Version, err)
	}
	return p, nil
}

func (m *Manager) logWarnings(p *Proposal) {
	const most = 3
	for i, warning := range p.Warnings {
		if i == most {
			m.warn("the policy has more doubtful keys, which `heddle check` lists", "count", len(p.Warnings)-most)
			break
		}
		m.warn("the policy has a doubtful key", "at", conf.Source{File: warning.File, Line: warning.Line}.String(), "key", warning.Key, "problem", warning.Message)
	}
}
