package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/proxy"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

const appsPerPage = 50

type appList struct {
	State  choice
	Search search
	// Filters are those that a link set; each option's link drops its filter.
	Filters []option
	Table   appTable
}

type appTable struct {
	Headings []heading
	Types    resource.Types
	Rows     []*view.App
	Pager    pager
	// longIDs is set if numbers could repeat, as they start from 1 again when the manager does.
	longIDs bool
}

// Label is as much of an id as tells the rows apart.
func (t appTable) Label(id yarnid.App) string {
	if t.longIDs {
		return strings.TrimPrefix(id.String(), "application_")
	}
	return fmt.Sprintf("%04d", id.Seq)
}

// appStates are the choices of the parameter state. An application can be in several.
var appStates = []struct {
	value, label string
	has          func(*view.App) bool
}{
	{"", "All", func(*view.App) bool { return true }},
	{"running", "Running", func(a *view.App) bool { return a.State == view.AppRunning }},
	{"accepted", "Accepted", func(a *view.App) bool { return a.State == view.AppAccepted }},
	{"waiting", "Waiting", func(a *view.App) bool { return a.Waiting != "" }},
	{"finished", "Finished", func(a *view.App) bool { return a.State == view.AppFinished }},
	{"failed", "Failed", func(a *view.App) bool { return a.State == view.AppFailed || a.FinalStatus == view.StatusFailed }},
	{"killed", "Killed", func(a *view.App) bool { return a.State == view.AppKilled }},
}

func appsPage(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	apps, err := c.Apps()
	if err != nil {
		return err
	}
	page := appList{Search: newSearch(c, "Filter by name, id, user, queue or tag")}
	for _, name := range []string{"queue", "user", "reason"} {
		if value := c.Query(name); value != "" {
			page.Filters = append(page.Filters, option{Label: name, Value: value, Link: with(c, name, "")})
		}
	}
	queue, user, reason, matches := c.Query("queue"), c.Query("user"), c.Query("reason"), page.Search.matcher()
	apps = slices.DeleteFunc(apps, func(a *view.App) bool {
		return queue != "" && !service.InQueue(a.Queue, queue) || cmp.Or(user, a.User) != a.User || cmp.Or(reason, a.Waiting) != a.Waiting ||
			page.Search.Text != "" && !matches(a.ID.String(), a.Name, a.User, a.Queue, a.Type, strings.Join(a.Tags, " "))
	})
	var options []option
	var rows []*view.App
	for _, state := range appStates {
		in := slices.DeleteFunc(slices.Clone(apps), func(a *view.App) bool { return !state.has(a) })
		options = append(options, option{Value: state.value, Label: state.label + " " + number(len(in))})
		if state.value == c.Query("state") {
			rows = in
		}
	}
	page.State, page.Table = newChoice(c, "state", c.Query("state"), options), newAppTable(c, rows, cluster.Types, appsPerPage)
	return render(c, frame{Template: "apps", Tab: "apps", Title: "Applications", Page: page})
}

// newAppTable takes applications oldest first. Unsorted, it shows the newest first.
func newAppTable(c *service.Call, apps []*view.App, types resource.Types, size int) appTable {
	type row = *view.App
	now := time.Now()
	columns := []column[row]{
		{heading{Label: "Id"}, "id", func(a, b row) int { return a.ID.Compare(b.ID) }},
		textColumn("name", "Name", func(a row) string { return a.Name }),
		textColumn("user", "User", func(a row) string { return a.User }),
		textColumn("queue", "Queue", func(a row) string { return a.Queue }),
		textColumn("state", "State", outcome),
		numberColumn("of-queue", "% of queue", func(a row) float64 { return a.PercentOfQueue }),
		numberColumn("of-cluster", "% of cluster", func(a row) float64 { return a.PercentOfCluster }),
		numberColumn("containers", "Containers", func(a row) int { return a.AllocatedContainers }),
	}
	for i, t := range types {
		columns = append(columns, numberColumn(t.Name, resourceName(t), func(a row) int64 { return a.Allocated.Vector[i] }))
	}
	columns = append(columns,
		numberColumn("reserved", "Reserved", func(a row) int64 { return a.Reserved.Memory() }),
		numberColumn("elapsed", "Elapsed", func(a row) int64 { return int64(cmp.Or(a.Finished, now).Sub(a.Submitted)) }))
	slices.Reverse(apps)
	table := appTable{Headings: sortRows(c, apps, columns), Types: types}
	table.longIDs = slices.ContainsFunc(apps, func(a row) bool { return a.ID.ClusterTime != apps[0].ID.ClusterTime })
	table.Rows, table.Pager = paged(c, apps, size)
	return table
}

type appDetail struct {
	*view.App
	Explanation *view.Explanation
	// OwnPages is where the master's pages are, if it has any.
	OwnPages   string
	MayKill    bool
	Containers *view.Containers
	Rows       []view.EndedContainer
	Pager      pager
}

func appPage(c *service.Call) error {
	app, err := c.ViewApp()
	if err != nil {
		return err
	}
	access, err := c.Loop.Access(c.Caller)
	if err != nil {
		return err
	}
	page := appDetail{App: app, MayKill: !app.State.Final() && access.MayModify(app)}
	if page.Containers, err = c.Loop.Containers(app.ID); err != nil {
		return err
	}
	if page.Explanation, err = c.Loop.Explain(app.ID); err != nil {
		return err
	}
	if proxy.TrackingURL(app) != nil {
		page.OwnPages = proxy.Path(app.ID)
	}
	page.Rows, page.Pager = paged(c, containerRows(page.Containers), rowsPerPage)
	return render(c, frame{Template: "app", Tab: "apps", Title: app.Name, Page: page})
}

// containerRows lists the failures, then the live containers, which have no end, then the latest to end.
func containerRows(containers *view.Containers) []view.EndedContainer {
	rows := slices.DeleteFunc(slices.Clone(containers.Ended), func(c view.EndedContainer) bool { return !c.Failed() })
	for _, live := range containers.Live {
		rows = append(rows, view.EndedContainer{Container: live})
	}
	for _, ended := range slices.Backward(containers.Ended) {
		if !ended.Failed() {
			rows = append(rows, ended)
		}
	}
	return rows
}

// An excerpt is diagnostics as a page has room for them. Whole is empty if Gist leaves nothing out.
type excerpt struct{ Gist, Whole string }

// Excerpt keeps the first line and the last few.
func (appDetail) Excerpt(diagnostics string, lastLines int) excerpt {
	e := excerpt{Gist: view.Gist(diagnostics, lastLines)}
	if e.Gist != view.Gist(diagnostics, len(diagnostics)) {
		e.Whole = diagnostics
	}
	return e
}

func kill(c *service.Call) error {
	id, err := c.AppID()
	if err == nil {
		err = c.Loop.Kill(c.Caller, id, "Killed from the web UI.")
	}
	if err != nil {
		return err
	}
	return seeOther(c, appPath(id))
}

// ProgressPercent is the master's own estimate.
func (a appDetail) ProgressPercent() string { return percent(100 * float64(a.Progress)) }
