package web

import (
	"cmp"
	"slices"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/conf"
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
	// NoEdits says why the visitor cannot change the policy here.
	NoEdits error
}

func policyPage(c *service.Call) error {
	p, version, err := c.Policy()
	if err != nil {
		return err
	}
	page := policyKeys{Version: version, Search: newSearch(c, "Filter keys and values"), NoEdits: c.Loop.CheckEdit(c.Caller, "")}
	matches := page.Search.matcher()
	rows := slices.DeleteFunc(slices.Collect(p.Document().All()), func(p conf.Property) bool { return !matches(p.Key, p.Value) })
	page.Rows, page.Pager = paged(c, rows, rowsPerPage)
	return render(c, frame{Template: "policy", Tab: "policy", Title: "Policy", ReadOnly: page.NoEdits != nil, Page: page})
}

type policyHistory struct {
	Version int64
	Rows    []view.Version
	Pager   pager
	// Applied is true on arriving from the editor.
	Applied bool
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
	page := policyHistory{Version: version, Applied: c.Query("applied") == "true"}
	page.Rows, page.Pager = paged(c, versions, versionsPerPage)
	return render(c, frame{Template: "history", Tab: "policy", Title: "History", ReadOnly: c.Loop.CheckEdit(c.Caller, "") != nil, Page: page})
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
