package api

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"heddle/internal/agent/node"
	"heddle/internal/api/httpx"
	"heddle/internal/auth"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/yarnid"
)

// HTTP returns the node's web server.
func (d *Server) HTTP() http.Handler {
	settings := d.Node.Settings
	hosts := append([]string{d.Node.Host, settings.WebAddress}, settings.AllowedHosts...)
	return httpx.Guard{Hosts: hosts, Authenticate: d.Security.Authenticate, Fail: fail}.Handler(d.Routes())
}

// Routes lists what the node's web server answers.
func (d *Server) Routes() []httpx.Route {
	get := func(path string, handle func(http.ResponseWriter, *http.Request) error) httpx.Route {
		return httpx.Route{Method: http.MethodGet, Path: path, Handle: handle}
	}
	return []httpx.Route{
		{Method: http.MethodGet, Path: "/healthz", Handle: d.healthz, Probe: true},
		{Method: http.MethodGet, Path: "/readyz", Handle: d.readyz, Probe: true},
		get("/api/v1/apps/{app}/logs", d.listLogs),
		get("/api/v1/containers/{container}/logs/{file}", d.readLog),
		get("/ws/v1/node", d.nodeInfo),
		get("/ws/v1/node/{$}", d.nodeInfo),
		get("/ws/v1/node/info", d.nodeInfo),
		get("/ws/v1/node/apps", d.apps),
		get("/ws/v1/node/apps/{app}", d.app),
		get("/ws/v1/node/containers", d.containers),
		get("/ws/v1/node/containers/{container}", d.container),
		get("/ws/v1/node/containers/{container}/logs", d.hadoopLogList),
		get("/ws/v1/node/containers/{container}/logs/{file}", d.hadoopLog),
		get("/ws/v1/node/containerlogs/{container}/{file}", d.hadoopLog),
		get("/ws/v1/node/resources/{name...}", d.resources),
		// Hadoop's clients authenticate with this before each request.
		{Method: http.MethodOptions, Path: "/ws/v1/node/", Handle: func(http.ResponseWriter, *http.Request) error { return nil }},
		get("/jmx", d.jmx),
		get("/{$}", d.nodePage),
		get("/node", d.nodePage),
		get("/node/containerlogs/{container}/{owner}", d.logsPage),
		get("/node/containerlogs/{container}/{owner}/{$}", d.logsPage),
		get("/node/containerlogs/{container}/{owner}/{file}", d.logPage),
		get("/node/containerlogs/{container}/{owner}/{file}/{$}", d.logPage),
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := httpx.Status(err)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, node.ErrUnknown) || errors.Is(err, node.ErrForgotten) {
		status = http.StatusNotFound
	}
	if strings.HasPrefix(r.URL.Path, "/ws/") {
		jaxb.RespondError(w, r, status, err.Error())
		return
	}
	http.Error(w, err.Error(), status)
}

func (d *Server) healthz(w http.ResponseWriter, _ *http.Request) error {
	d.Node.Counts() // hangs if the node does
	w.Write([]byte("ok\n"))
	return nil
}

// readyz gives no reason for ill health, since it asks for no credentials.
func (d *Server) readyz(w http.ResponseWriter, _ *http.Request) error {
	switch {
	case !d.Keys.Registered():
		return httpx.Refuse(http.StatusServiceUnavailable, "the agent is not registered with a manager")
	case !d.Node.Health.Report().Healthy:
		return httpx.Refuse(http.StatusServiceUnavailable, "the node is unhealthy; see /ws/v1/node/info")
	}
	w.Write([]byte("ok\n"))
	return nil
}

// viewer is the caller of a request, who may or may not see an application.
type viewer struct {
	name    string
	groups  []string
	seesAll bool
}

func (d *Server) viewer(r *http.Request) viewer {
	rules, v := d.Node.Settings.Viewers, viewer{name: security.Caller(r).User}
	if v.seesAll = !rules.Restricted || v.name == d.Security.User(); !v.seesAll {
		v.groups, _ = d.Groups.Of(r.Context(), v.name) // without them, only the name can admit
		v.seesAll = rules.Admins.Allows(v.name, v.groups)
	}
	return v
}

func (v viewer) maySee(owner, viewACL string) bool {
	return v.seesAll || v.name == owner || auth.ParseACL(viewACL).Allows(v.name, v.groups)
}

func (v viewer) check(id yarnid.App, owner, viewACL string) error {
	if !v.maySee(owner, viewACL) {
		return httpx.Refuse(http.StatusForbidden, "User %s is not authorized to view the containers or logs of application %s", v.name, id)
	}
	return nil
}

// visibleApp returns an application that the node knows and the caller may see.
func (d *Server) visibleApp(r *http.Request, id yarnid.App) (node.App, error) {
	app, known := d.Node.App(id)
	if !known {
		return app, httpx.Refuse(http.StatusNotFound, "app with id %s not found", id)
	}
	return app, d.viewer(r).check(id, app.User, app.ViewACL)
}

// visibleContainers returns the containers that the caller may see.
func (d *Server) visibleContainers(r *http.Request) (visible []node.Status) {
	v := d.viewer(r)
	for _, status := range d.Node.Statuses() {
		if app, _ := d.Node.App(status.ID.Attempt.App); v.maySee(status.User, app.ViewACL) {
			visible = append(visible, status)
		}
	}
	return visible
}

func pathApp(r *http.Request) (yarnid.App, error) {
	id, err := yarnid.ParseApp(r.PathValue("app"))
	return id, httpx.BadRequest(err)
}

func pathContainer(r *http.Request) (yarnid.Container, error) {
	id, err := yarnid.ParseContainer(r.PathValue("container"))
	return id, httpx.BadRequest(err)
}
