// Package service is what the manager's HTTP APIs have in common: a request
// together with its caller and the active manager, and reads that leave out
// what that caller may not see.
package service

import (
	"errors"
	"net/http"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/site"
)

// MaxPolicyBytes bounds a request that carries a policy, or a change to one.
const MaxPolicyBytes = 64 << 20

// A Call is one authenticated request.
type Call struct {
	W      http.ResponseWriter
	R      *http.Request
	Caller manager.Caller
	// Loop is nil only for a route that a standby serves.
	Loop *loop.Loop
	site.Restrictions
}

// A Route is a [httpx.Route] of the manager.
type Route struct {
	Method, Path string
	Handle       func(*Call) error
	// OnStandby marks a route that a standby answers instead of redirecting.
	OnStandby bool
	MaxBody   int64
}

// Get returns a GET route.
func Get(path string, handle func(*Call) error) Route {
	return Route{Method: http.MethodGet, Path: path, Handle: handle}
}

// Put returns a PUT route.
func Put(path string, handle func(*Call) error) Route {
	return Route{Method: http.MethodPut, Path: path, Handle: handle}
}

// Post returns a POST route.
func Post(path string, handle func(*Call) error) Route {
	return Route{Method: http.MethodPost, Path: path, Handle: handle}
}

// Delete returns a DELETE route.
func Delete(path string, handle func(*Call) error) Route {
	return Route{Method: http.MethodDelete, Path: path, Handle: handle}
}

// Limit returns the route with its own limit on bodies.
func (r Route) Limit(maxBody int64) Route {
	r.MaxBody = maxBody
	return r
}

// AlsoOnStandby returns the route with OnStandby set.
func (r Route) AlsoOnStandby() Route {
	r.OnStandby = true
	return r
}

var statuses = []struct {
	kind   error
	status int
}{
	{manager.ErrNotFound, http.StatusNotFound},
	{manager.ErrDenied, http.StatusForbidden},
	{manager.ErrInvalid, http.StatusBadRequest},
	{manager.ErrConflict, http.StatusConflict},
	{manager.ErrBusy, http.StatusServiceUnavailable},
	{loop.ErrStopped, http.StatusServiceUnavailable},
}

// Status returns the HTTP status that reports an error of the manager or an API.
func Status(err error) int {
	if status := httpx.Status(err); status != http.StatusInternalServerError {
		return status
	}
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return s.status
		}
	}
	return http.StatusInternalServerError
}

// Query returns a parameter of the URL.
func (c *Call) Query(name string) string { return strings.TrimSpace(c.R.URL.Query().Get(name)) }

// List returns the items of a parameter, which may repeat and may hold commas.
func (c *Call) List(name string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(c.R.URL.Query()[name], ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// URL returns the base URL of the HTTP server at a host:port of the cluster,
// which uses TLS throughout or not at all.
func (c *Call) URL(address string) string {
	if c.R.TLS != nil {
		return "https://" + address
	}
	return "http://" + address
}

// AppID returns the {app} of the route's path.
func (c *Call) AppID() (yarnid.App, error) {
	id, err := yarnid.ParseApp(c.R.PathValue("app"))
	return id, httpx.BadRequest(err)
}

// App returns the path's application, or its outline if the caller may not view it.
func (c *Call) App() (*view.App, error) {
	id, err := c.AppID()
	if err != nil {
		return nil, err
	}
	return c.Loop.FindApp(c.Caller, id)
}

// ViewApp returns the path's application, if the caller may view it.
func (c *Call) ViewApp() (*view.App, error) {
	id, err := c.AppID()
	if err != nil {
		return nil, err
	}
	return c.Loop.FindViewable(c.Caller, id)
}

// Apps returns every application, oldest first, as [Call.App] would.
func (c *Call) Apps() ([]*view.App, error) { return c.Loop.AppsFor(c.Caller, c.ListViewableOnly) }

// InQueue reports whether the queue at path is, or lies below, the one at ancestor.
func InQueue(path, ancestor string) bool {
	rest, ok := strings.CutPrefix(path, ancestor)
	return ok && (rest == "" || rest[0] == '.')
}
