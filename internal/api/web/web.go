// Package web renders the manager's pages. They are made on the server from the
// manager's views, keep their filters in the URL, and load nothing from elsewhere.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
)

//go:embed static templates
var files embed.FS

// contentPolicy allows no inline script or style, so text can never become either.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// UI holds what the pages need besides the manager.
type UI struct {
	// Agents carries requests to agents, for logs and GPUs.
	Agents http.RoundTripper
	// NameVisitors puts a visitor's name in links to nodes, which without Kerberos cannot learn it otherwise.
	NameVisitors bool
	History      History

	// searches counts those of logs that are under way.
	searches atomic.Int32
}

// Routes lists the pages. Their paths are Hadoop's wherever it has one.
func (ui *UI) Routes() []service.Route {
	return []service.Route{
		service.Get("/cluster", ui.overview),
		service.Get("/cluster/scheduler", queuesPage),
		service.Get("/cluster/queue/{queue}", queuePage),
		service.Get("/cluster/apps", appsPage),
		service.Get("/cluster/app/{app}", appPage),
		service.Post("/cluster/app/{app}/kill", action(kill)),
		service.Get("/cluster/app/{app}/logs", ui.allLogsPage),
		service.Get("/cluster/app/{app}/logs/{container}", ui.logsPage),
		service.Get("/api/v1/apps/{app}/logs/{container}/{file...}", ui.relayLog),
		service.Get("/cluster/nodes", nodesPage),
		service.Get("/cluster/node/{node}", ui.nodePage),
		service.Post("/cluster/node/{node}/drain", action(drain)),
		service.Post("/cluster/node/{node}/resume", action(resume)),
		service.Get("/cluster/usage", usagePage),
		service.Get("/cluster/policy", policyPage),
		service.Get("/cluster/policy/history", historyPage),
		service.Get("/cluster/policy/edit", action(editPage)),
		service.Post("/cluster/policy/edit", action(submitEdit)).Limit(service.MaxPolicyBytes),
		service.Get("/static/{file}", static).AlsoOnStandby(),

		service.Get("/{$}", redirect("/cluster")),
		service.Get("/cluster/{$}", redirect("/cluster")),
		service.Get("/cluster/cluster", redirect("/cluster")),
		service.Get("/cluster/nodelabels", redirect("/cluster")),
		service.Get("/cluster/apps/{state}", redirect("/cluster/apps")),
		service.Get("/cluster/nodes/{state}", redirect("/cluster/nodes")),
		service.Get("/cluster/appattempt/{id}", toApp(yarnid.ParseAttempt, func(a yarnid.Attempt) yarnid.App { return a.App })),
		service.Get("/cluster/container/{id}", toApp(yarnid.ParseContainer, func(c yarnid.Container) yarnid.App { return c.Attempt.App })),
	}
}

// action marks a page that changes something.
func action(handle func(*service.Call) error) func(*service.Call) error {
	return func(c *service.Call) error {
		if c.NoPageActions {
			return httpx.Refuse(http.StatusForbidden, "these pages change nothing while yarn.resourcemanager.webapp.ui-actions.enabled is false")
		}
		return handle(c)
	}
}

// redirect keeps the query, and moves a {state} of the path into it.
func redirect(to string) func(*service.Call) error {
	return func(c *service.Call) error {
		query := c.R.URL.Query()
		if state := c.R.PathValue("state"); state != "" {
			query.Set("state", strings.ToLower(state))
		}
		return seeOther(c, strings.TrimSuffix(to+"?"+query.Encode(), "?"))
	}
}

// toApp leads to the row of an attempt or container on its application's page.
func toApp[ID any](parse func(string) (ID, error), app func(ID) yarnid.App) func(*service.Call) error {
	return func(c *service.Call) error {
		id, err := parse(c.R.PathValue("id"))
		if err != nil {
			return httpx.BadRequest(err)
		}
		return seeOther(c, appPath(app(id))+"#"+c.R.PathValue("id"))
	}
}

func seeOther(c *service.Call, to string) error {
	http.Redirect(c.W, c.R, to, http.StatusSeeOther)
	return nil
}

func static(c *service.Call) error {
	c.W.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(c.W, c.R, files, "static/"+c.R.PathValue("file"))
	return nil
}

// A frame is what surrounds every page.
type frame struct {
	// Template names the page's file, and Tab its place in the navigation.
	Template, Tab, Title string
	// Still pages do not refresh themselves.
	Still bool
	User  string
	// ReadOnly leaves out what would lead to an action.
	ReadOnly bool
	Page     any

	status int
}

// templates are parsed at first use, which spares the binary's other commands.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/frame.html", "templates/parts.html", "templates/queue_form.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is sound.
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

func render(c *service.Call, f frame) error {
	f.User, f.ReadOnly = c.Caller.User, f.ReadOnly || c.NoPageActions
	return f.write(c.W)
}

func (f frame) write(w http.ResponseWriter) error {
	var page bytes.Buffer
	if err := templates()[f.Template].ExecuteTemplate(&page, "frame", f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	if f.status != 0 {
		w.WriteHeader(f.status)
	}
	_, _ = page.WriteTo(w) // It fails only if the caller has gone.
	return nil
}

// Fail reports an error as a page.
func Fail(w http.ResponseWriter, status int, cause error) {
	f := frame{Template: "error", Title: http.StatusText(status), Still: true, Page: cause.Error(), status: status}
	if f.write(w) != nil {
		http.Error(w, cause.Error(), status)
	}
}
