package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
)

const (
	versionsPerPage = 20
	// changesShown bounds one version's diff; an edit of a whole file can have thousands.
	changesShown = 30
)

type policyKeys struct {
	Version int64
	Search  search
	Rows    []conf.Property
	Pager   pager
}

func policyPage(c *service.Call) error {
	p, version, err := c.Policy()
	if err != nil {
		return err
	}
	page := policyKeys{Version: version, Search: newSearch(c, "Filter keys and values")}
	matches := page.Search.matcher()
	rows := slices.DeleteFunc(slices.Collect(p.Document().All()), func(p conf.Property) bool { return !matches(p.Key, p.Value) })
	page.Rows, page.Pager = paged(c, rows, rowsPerPage)
	return render(c, frame{Template: "policy", Tab: "policy", Title: "Policy", Page: page})
}

type policyHistory struct {
	Version int64
	Rows    []view.Version
	Pager   pager
}

func historyPage(c *service.Call) error {
	_, version, err := c.Policy()
	if err != nil {
		return err
	}
	versions, err := c.Loop.History()
	if err != nil {
		return err
	}
	page := policyHistory{Version: version}
	page.Rows, page.Pager = paged(c, versions, versionsPerPage)
	return render(c, frame{Template: "history", Tab: "policy", Title: "History", Page: page})
}

// A diff is the first changes of a version, and the number of the rest.
type diff struct {
	Changes []view.KeyChange
	More    int
}

func firstChanges(changes []view.KeyChange) diff {
	shown := min(len(changes), changesShown)
	return diff{changes[:shown], len(changes) - shown}
}

type limitChange struct{ Before, After string }

// limitChanges returns a queue's guarantee, maximum and AM limit.
func limitChanges(q view.QueueChange) []limitChange {
	before, after := cmp.Or(q.Before, &view.QueueLimits{}), cmp.Or(q.After, &view.QueueLimits{})
	change := func(from, to view.Resources) limitChange {
		// Rounding must not hide a change.
		if from.Vector != to.Vector && vector(from) == vector(to) {
			return limitChange{from.String(), to.String()}
		}
		return limitChange{vector(from), vector(to)}
	}
	return []limitChange{
		change(before.Guaranteed, after.Guaranteed), change(before.Maximum, after.Maximum), change(before.AMLimit, after.AMLimit),
	}
}

// An editor is the form in which a change is written, planned and applied.
type editor struct {
	// Version is the one that the change is made against.
	Version int64
	// Text is the new policy, unless Rollback names an old version instead.
	Text     string
	Rollback int64
	Comment  string
	Plan     *view.Plan
	Problem  error
}

// Diff is the whole of the plan's: nobody should apply what they were not shown.
func (e editor) Diff() diff { return diff{Changes: e.Plan.Changes} }

func editPage(c *service.Call) error {
	p, version, err := c.Policy()
	if err != nil {
		return err
	}
	return editor{Version: version, Text: string(p.Export())}.render(c)
}

func (e editor) render(c *service.Call) error {
	f := frame{Template: "edit", Tab: "policy", Title: "Edit the policy", Still: true, Page: e}
	if e.Problem != nil {
		f.status = service.Status(e.Problem)
	}
	return render(c, f)
}

// submitEdit plans or applies. A refusal comes back in the form, so no typing is lost.
func submitEdit(c *service.Call) error {
	if err := c.R.ParseForm(); err != nil {
		return httpx.BadRequest(err)
	}
	form := c.R.PostForm
	e := editor{Text: form.Get("text"), Comment: form.Get("comment")}
	e.Version, _ = strconv.ParseInt(form.Get("base"), 10, 64)
	e.Rollback, _ = strconv.ParseInt(form.Get("rollback"), 10, 64)
	if e.Version <= 0 {
		return httpx.Refuse(http.StatusBadRequest, "the form does not say which version it changes")
	}
	change, err := e.change()
	switch {
	case err != nil:
		e.Problem = err
	case form.Has("apply"):
		if _, e.Problem = c.Loop.ApplyPolicy(c.Caller, change); e.Problem == nil {
			return seeOther(c, "/cluster/policy/history")
		}
	default:
		e.Plan, e.Problem = c.Loop.PlanPolicy(c.Caller, change)
	}
	return e.render(c)
}

func (e editor) change() (change loop.PolicyChange, err error) {
	if change.Rollback = e.Rollback; e.Rollback == 0 {
		change, err = service.Replacement("web UI", []byte(e.Text))
	}
	change.Base, change.Comment = e.Version, e.Comment
	return change, err
}
