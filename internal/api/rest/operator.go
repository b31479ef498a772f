package rest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/ledger"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

// operatorRoutes are those of /api/v1 for usage and the daily chores.
func operatorRoutes() []service.Route {
	return []service.Route{
		service.Get(v1+"/usage", usageReport),
		service.Post(v1+"/nodes/drain", asJSON(drainNodes)),
		service.Post(v1+"/nodes/resume", asJSON(resumeNodes)),
		service.Post(v1+"/apps/{app}/move", asJSON(moveApp)),
	}
}

func usageReport(c *service.Call) error {
	format, err := oneOf("format", cmp.Or(c.Query("format"), "json"), []string{"json", "csv"})
	if err != nil {
		return err
	}
	q, err := usage.ParseQuery(c.R.URL.Query(), time.Now())
	if err != nil {
		return httpx.BadRequest(err)
	}
	report, err := c.Loop.Usage(c.R.Context(), c.Caller, q)
	if err != nil || format == "json" {
		return asJSON(func(*service.Call) (*usage.Report, error) { return report, err })(c)
	}
	c.W.Header().Set("Content-Type", "text/csv; charset=utf-8")
	c.W.Header().Set("Content-Disposition", `attachment; filename="usage.csv"`)
	_ = report.WriteCSV(c.W) // It fails only if the caller has gone.
	return nil
}

func clusterWithLeader(c *service.Call) (*view.Cluster, error) {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return nil, err
	}
	cluster.Leader = c.URL(c.R.Host)
	return cluster, nil
}

func drainNodes(c *service.Call) ([]*view.Node, error) {
	body, err := readJSON[struct {
		Nodes           []string
		Reason, Timeout string
	}](c)
	if err != nil {
		return nil, err
	}
	drain := manager.Drain{Nodes: body.Nodes, Reason: body.Reason}
	if drain.Timeout, err = service.Timeout(body.Timeout); err == nil {
		err = c.Loop.DrainNodes(c.Caller, drain)
	}
	return nodesAfter(c, body.Nodes, err)
}

func resumeNodes(c *service.Call) ([]*view.Node, error) {
	body, err := readJSON[struct{ Nodes []string }](c)
	if err == nil {
		err = c.Loop.ResumeNodes(c.Caller, body.Nodes)
	}
	return nodesAfter(c, body.Nodes, err)
}

func nodesAfter(c *service.Call, names []string, err error) ([]*view.Node, error) {
	if err != nil {
		return nil, err
	}
	nodes, err := c.Loop.Nodes()
	named := view.NodesNamed(names)
	return nonNil(slices.DeleteFunc(nodes, func(n *view.Node) bool { return !named(n) }), err)
}

func moveApp(c *service.Call) (*view.App, error) {
	id, err := c.AppID()
	if err != nil {
		return nil, err
	}
	body, err := readJSON[struct{ Queue string }](c)
	if err == nil {
		err = c.Loop.Move(c.Caller, id, body.Queue)
	}
	if err != nil {
		return nil, err
	}
	return c.App()
}

// searchApps applies the parameters nameContains and since. With since, it adds the ledger's applications.
func searchApps(c *service.Call, apps []*view.App) ([]*view.App, error) {
	search := ledger.Search{User: c.Query("user"), Queue: c.Query("queue"), Name: c.Query("nameContains"), Limit: usage.MaxSearchedApps}
	if text := c.Query("since"); text != "" {
		var err error
		if search.Since, err = usage.ParseTime("since", text, time.Now().UTC()); err != nil {
			return nil, httpx.Refuse(http.StatusBadRequest, "%w", err)
		}
		// filterApps has accepted these parameters.
		search.States, _ = choices(c, appStates, "states", "state")
		keep, _ := appFilter(c)
		forgotten, err := c.Loop.ForgottenApps(c.R.Context(), c.Caller, search, c.ListViewableOnly)
		if err != nil {
			return nil, err
		}
		apps = append(apps, slices.DeleteFunc(forgotten, func(app *view.App) bool { return !keep(app) })...)
		slices.SortFunc(apps, func(a, b *view.App) int { return a.ID.Compare(b.ID) })
	}
	return slices.DeleteFunc(apps, func(app *view.App) bool {
		return app.State.Final() && app.Finished.Before(search.Since) || !strings.Contains(strings.ToLower(app.Name), strings.ToLower(search.Name))
	}), nil
}
