package manager

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// PolicyFile is the policy file, as policy.ReadFile returns it, with the site's
// settings as they were when it was read.
type PolicyFile struct {
	Document *conf.Config
	Site     policy.Site
}

// PolicyChange asks for a new version of the policy, in one of three ways.
type PolicyChange struct {
	// Base, unless it is 0, is the version that must still be in force.
	Base    int64
	Comment string

	Replace  *conf.Config
	Edit     *policy.Change
	Rollback int64
	// Warnings are those of reading Replace.
	Warnings conf.Problems
}

// Policies is the policy in force and its history at one moment. It is
// immutable, so that the slow part of a change can run on any goroutine.
type Policies struct {
	// Policy has the queues auto-created so far.
	Policy *policy.Policy

	history  history.Log
	settings settings.Manager
	totals   map[string]resource.Vector // by partition
}

// Policies returns the policy in force and its history.
func (m *Manager) Policies() Policies {
	totals := map[string]resource.Vector{}
	for _, p := range m.sched.Partitions() {
		totals[p.Name] = p.Total
	}
	return Policies{m.sched.Policy(), m.history, m.settings, totals}
}

// Version is the number of the policy in force.
func (ps Policies) Version() int64 { return ps.history.Current().Version }

// History returns the kept versions, newest first.
func (ps Policies) History() []view.Version {
	versions := make([]view.Version, 0, len(ps.history))
	for _, v := range slices.Backward(ps.history) {
		versions = append(versions, view.Version{
			Version: v.Version, Time: v.Time, Author: v.Author, Route: v.Route, Comment: v.Comment, Changes: changeViews(v.Diff),
		})
	}
	return versions
}

// Document returns the properties of a kept version.
func (ps Policies) Document(version int64) (*conf.Config, error) {
	document, err := ps.history.Document(version)
	if errors.Is(err, history.ErrNoVersion) {
		err = refuse(ErrNotFound, "%w", err)
	}
	return document, err
}

// Proposal is a valid policy that has yet to be stored and applied.
type Proposal struct {
	Policy   *policy.Policy
	Warnings conf.Problems

	base int64
	// version lacks its time and author. It is nil if no key of the policy
	// changes, though the site's settings may.
	version *record.PolicyVersion
	// These are set for a change through the API.
	from *Policies
	edit *policy.Change
}

// Summary describes the proposal, without its effect on the cluster.
func (p *Proposal) Summary() *view.Plan {
	plan := &view.Plan{Base: p.base, Changes: []view.KeyChange{}}
	if p.version != nil {
		plan.Changes = changeViews(p.version.Diff)
	}
	fresh, standing := p.warnings()
	for _, warning := range slices.Concat(fresh, standing) {
		plan.Warnings = append(plan.Warnings, warning.String())
	}
	plan.NewWarnings = len(fresh)
	return plan
}

// warnings returns what `heddle check` would say with the cluster's nodes, apart
// by whether the policy in force has them too. An edit gets only the fresh ones.
func (p *Proposal) warnings() (fresh, standing conf.Problems) {
	if p.from == nil {
		return p.Warnings, nil
	}
	all, known := slices.Clone(p.Warnings), p.from.Policy.Warnings()
	if e := p.edit; e == nil || len(e.Remove)+len(e.Add)+len(e.Update)+len(e.Global) > 0 { // mappings change no amounts
		_, after := p.Policy.Forecast(p.from.totals)
		_, before := p.from.Policy.Forecast(p.from.totals)
		all, known = append(all, after...), append(known, before...)
	}
	if p.version != nil {
		all = append(all, policy.StaleReferences(p.from.Policy.Document(), p.version.Diff)...)
	}
	had := map[[2]string]bool{} // lines move, so they do not count
	for _, warning := range known {
		had[[2]string{warning.Key, warning.Message}] = true
	}
	for _, warning := range all.Sorted() {
		if !had[[2]string{warning.Key, warning.Message}] {
			fresh = append(fresh, warning)
		} else if p.edit == nil {
			standing = append(standing, warning)
		}
	}
	return fresh, standing
}

// Propose validates a change that the caller may make. An invalid one is
// refused with its conf.Problems, which errors.As finds. file may be nil; if it
// is the same as the new policy, it counts as read.
func (ps Policies) Propose(access Access, change PolicyChange, file *conf.Config) (*Proposal, error) {
	if err := ps.authorize(access, change.Edit); err != nil {
		return nil, err
	}
	if change.Base != 0 && change.Base != ps.Version() {
		return nil, refuse(ErrConflict, "the policy is at version %d, and the change was planned against version %d; plan it again", ps.Version(), change.Base)
	}
	v := &record.PolicyVersion{Comment: cut(change.Comment, maxTextBytes), FileSum: ps.history.Current().FileSum}
	var next *policy.Policy
	var problems conf.Problems
	switch replace, edit, rollback := change.Replace != nil, change.Edit != nil, change.Rollback != 0; {
	case replace && !edit && !rollback:
		v.Route = record.RouteApply
		next, problems = policy.Load(change.Replace, ps.Policy.Site())
		if file != nil && history.Fingerprint(file) == history.Fingerprint(change.Replace) {
			v.FileSum = history.Fingerprint(file)
		}
	case edit && !replace && !rollback:
		v.Route = record.RouteEdit
		next, problems = ps.Policy.Edit(*change.Edit)
	case rollback && !replace && !edit:
		document, err := ps.Document(change.Rollback)
		if err != nil {
			return nil, err
		}
		if v.Route = record.RouteRollback; v.Comment == "" {
			v.Comment = fmt.Sprintf("back to version %d", change.Rollback)
		}
		next, problems = policy.Load(document, ps.Policy.Site())
	default:
		return nil, refuse(ErrInvalid, "a change of policy is one of: a whole policy, an edit, or a version to go back to")
	}
	p, err := propose(ps.history, ps.Policy.Document(), v, next, append(problems, change.Warnings...))
	if err == nil {
		p.from, p.edit = &ps, change.Edit
	}
	return p, err
}

// CheckEditable refuses a change through the API where the file is the only way.
func (ps Policies) CheckEditable() error {
	if ps.settings.ReadOnlyPolicy {
		return refuse(ErrInvalid, "the policy cannot be changed through the API, since yarn.scheduler.configuration.store.class is file, or a store that heddle cannot write; "+
			"edit capacity-scheduler.xml and run yarn rmadmin -refreshQueues, or set that key to zk beside Hadoop on ZooKeeper, and otherwise to memory")
	}
	return nil
}

func (ps Policies) authorize(access Access, edit *policy.Change) error {
	if access.Admin() || edit == nil || !ps.settings.QueueAdminsEdit || !ps.Policy.ACLsEnabled {
		return access.CheckAdmin("change the policy")
	}
	paths, global := edit.Queues()
	if global {
		return access.CheckAdmin("change global keys or mappings")
	}
	for _, path := range paths {
		if !access.MayAdminister(path) {
			return refuse(ErrDenied, "user %s may not change queue %s; see acl_administer_queue of that queue and its ancestors", access.user.Name, path)
		}
	}
	return nil
}

// propose completes v as the step from the document in force to next.
func propose(h history.Log, live *conf.Config, v *record.PolicyVersion, next *policy.Policy, problems conf.Problems) (*Proposal, error) {
	if problems.HasErrors() {
		return nil, refuse(ErrInvalid, "%w", problems.Only(conf.Error))
	}
	p := &Proposal{Policy: next, Warnings: problems}
	if len(h) > 0 {
		p.base, v.Diff = h.Current().Version, policy.Compare(live, next.Document())
		if len(v.Diff) == 0 && v.FileSum == h.Current().FileSum {
			return p, nil
		}
	}
	// A diff would not carry the line numbers of unchanged keys.
	if v.Route != record.RouteEdit || h.CheckpointDue() {
		v.Document = slices.Collect(next.Document().All())
	}
	v.Version, p.version = p.base+1, v
	return p, nil
}

// ProposeFile validates a refresh. A file that has changed is taken, unless that
// would undo edits made through the API and overwrite is false. One that has not
// leaves those edits in force. Either way the site's settings are read again.
func (ps Policies) ProposeFile(access Access, file PolicyFile, overwrite bool) (*Proposal, error) {
	if err := access.CheckAdmin("refresh the queues"); err != nil {
		return nil, err
	}
	if file.Site.Types != nil && !slices.Equal(file.Site.Types, ps.Policy.Types) {
		return nil, refuse(ErrInvalid, "the resource types have changed from %v to %v, which takes a restart of the manager",
			ps.Policy.Types.Names(), file.Site.Types.Names())
	}
	live := ps.Policy.Document()
	if overwrite || ps.settings.ReadOnlyPolicy {
		return proposeFile(ps.history, live, file)
	}
	switch edited, changed := ps.history.Divergence(live, file.Document); {
	case edited && changed:
		return nil, refuse(ErrConflict, "%s", ps.history.DescribeConflict(live, file.Document))
	case edited:
		return proposeStored(ps.history, live, file.Site)
	}
	return proposeFile(ps.history, live, file)
}

func proposeFile(h history.Log, live *conf.Config, file PolicyFile) (*Proposal, error) {
	next, problems := policy.Load(file.Document, file.Site)
	return propose(h, live, &record.PolicyVersion{Route: record.RouteFile, FileSum: history.Fingerprint(file.Document)}, next, problems)
}

func proposeStored(h history.Log, live *conf.Config, site policy.Site) (*Proposal, error) {
	next, problems := policy.Load(live, site)
	return propose(h, live, &record.PolicyVersion{FileSum: h.Current().FileSum}, next, problems)
}

func changeViews(diff policy.Diff) []view.KeyChange {
	changes := make([]view.KeyChange, len(diff))
	for i, c := range diff {
		changes[i] = view.KeyChange{Key: c.Key, Before: c.Old, After: c.New, Text: c.String()}
		if c.Splices == nil {
			continue
		}
		before, after := []string{"..."}, []string{"..."}
		for _, s := range c.Splices {
			before, after = append(append(before, s.Removed...), "..."), append(append(after, s.Added...), "...")
		}
		changes[i].Before, changes[i].After = new(strings.Join(slices.Compact(before), c.Separator)), new(strings.Join(slices.Compact(after), c.Separator))
	}
	return changes
}
