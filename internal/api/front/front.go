// Package front joins the manager's HTTP doors into one handler, which lasts
// while the process becomes active and standby in turn.
package front

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/call"
	"heddle/internal/api/door"
	"heddle/internal/api/metrics"
	"heddle/internal/api/proxy"
	"heddle/internal/api/rest"
	"heddle/internal/api/rpc"
	"heddle/internal/api/web"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/site"
)

// Config is what a Front needs.
type Config struct {
	// Active returns the running manager, or nil while this one is a standby.
	Active func() *loop.Loop
	// Leader returns the active manager's base URL, or "" if none is known. It may be nil.
	Leader   func() string
	Security *security.Provider
	// Delegations issues delegation tokens.
	Delegations *rpc.Doors
	// Address is the host:port at which clients and masters know this server.
	Address string
	// Hosts are further names to answer to: heddle.http.allowed-hosts.
	Hosts []string
	// Settings is what /conf shows, less its secrets. It may be nil.
	Settings     *conf.Config
	Restrictions site.Restrictions
}

// Front is the manager's HTTP server.
type Front struct {
	http.Handler
	config  Config
	metrics *metrics.Metrics
	ui      *web.UI
	// trust is whom the proxy believes of masters' certificates.
	trust  *tls.Config
	routes []door.Route
}

// New returns a Front.
func New(config Config) *Front {
	if config.Leader == nil {
		config.Leader = func() string { return "" }
	}
	if config.Settings == nil {
		config.Settings = conf.New()
	}
	f := &Front{config: config, metrics: metrics.New(), ui: &web.UI{Agents: config.Security.Transport()}}
	f.trust = config.Security.PlainTransport().TLSClientConfig
	api := &rest.API{Started: time.Now(), Tokens: config.Delegations}
	f.routes = f.probes()
	for _, route := range slices.Concat(api.Routes(), f.metrics.Routes(), f.ui.Routes(), f.ownRoutes()) {
		f.routes = append(f.routes, door.Route{Method: route.Method, Path: route.Path, MaxBody: route.MaxBody, Handle: f.handle(route)})
	}
	hostname, _ := os.Hostname() // A machine without a name is known by its address.
	hosts := append([]string{config.Address, hostname}, config.Hosts...)
	f.Handler = door.Guard{Hosts: hosts, Authenticate: config.Security.Authenticate, Fail: fail}.Handler(f.routes)
	return f
}

// Run samples the cluster for the overview's charts, until ctx ends.
func (f *Front) Run(ctx context.Context) {
	ticker := time.NewTicker(web.SampleEvery)
	defer ticker.Stop()
	for {
		if l := f.config.Active(); l != nil {
			if cluster, err := l.Cluster(); err == nil {
				f.ui.History.Record(time.Now(), cluster)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Routes lists every route.
func (f *Front) Routes() []door.Route { return f.routes }

// ObserveRPC counts a call for /metrics; it is an [ipc.ServerConfig.Observe].
func (f *Front) ObserveRPC(method *ipc.Method, took time.Duration, err error) {
	f.metrics.ObserveRPC(method, took, err)
}

func (f *Front) ownRoutes() []call.Route {
	return []call.Route{
		call.Get("/conf", f.settings).AlsoOnStandby(),
		call.Get("/proxy/{app}", toProxyRoot),
		call.Get("/proxy/{app}/{page...}", f.proxy),
		call.Put("/proxy/{app}/{page...}", f.proxy),
		{Method: http.MethodOptions, Path: "/proxy/{app}/{page...}", Handle: proxyPreflight},
		call.Get("/", notFound),
		// Hadoop's clients log in with an OPTIONS request before the real one.
		{Method: http.MethodOptions, Path: "/", Handle: func(*call.Call) error { return nil }, OnStandby: true},
	}
}

func (f *Front) handle(route call.Route) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Header.Get("Via") == proxy.Via {
			return door.Refuse(http.StatusForbidden, "an application's tracking URL leads back to the manager")
		}
		who := security.Caller(r)
		c := &call.Call{
			W: w, R: r, Loop: f.config.Active(), Restrictions: f.config.Restrictions,
			Caller: manager.Caller{User: who.User, RealUser: who.RealUser, Address: r.RemoteAddr},
		}
		if c.Loop == nil && !route.OnStandby {
			f.toLeader(c)
			return nil
		}
		return route.Handle(c)
	}
}

// toLeader answers in Hadoop's words, by which Knox, Hue and others know a standby.
func (f *Front) toLeader(c *call.Call) {
	leader := f.config.Leader()
	if u, err := url.Parse(leader); leader == "" || err != nil || u.Host == f.config.Address {
		c.W.Header().Set("Refresh", "3")
		c.W.Header().Set("Retry-After", "3")
		http.Error(c.W, "This is standby RM. Can not find any active RM. Will retry in next 3 seconds.", http.StatusServiceUnavailable)
		return
	}
	to := leader + c.R.URL.RequestURI()
	c.W.Header().Set("Location", to)
	http.Error(c.W, "This is standby RM. The redirect url is: "+to, http.StatusTemporaryRedirect)
}

func notFound(c *call.Call) error {
	return door.Refuse(http.StatusNotFound, "there is nothing at %s", c.R.URL.Path)
}

// fail reports an error in the form that the route's callers read.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := call.Status(err)
	switch {
	case strings.HasPrefix(r.URL.Path, "/ws/"):
		jaxb.RespondError(w, r, status, err.Error())
	case strings.HasPrefix(r.URL.Path, "/api/"):
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // It fails only if the caller has gone.
	case strings.Contains(r.Header.Get("Accept"), "text/html"):
		web.Fail(w, status, err)
	default:
		http.Error(w, err.Error(), status)
	}
}
