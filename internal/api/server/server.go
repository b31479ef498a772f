// Package server joins the manager's HTTP APIs into one handler, which lasts
// while the process becomes active and standby in turn.
package server

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/metrics"
	"heddle/internal/api/proxy"
	"heddle/internal/api/rest"
	"heddle/internal/api/service"
	"heddle/internal/api/web"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/site"
)

// Config is what a Server needs.
type Config struct {
	// Active returns the running manager, or nil while this one is a standby.
	Active func() *loop.Loop
	// Leader returns the active manager's base URL, or "" if none is known. It may be nil.
	Leader   func() string
	Security *security.Provider
	// Delegations issues delegation tokens.
	Delegations rest.Delegations
	// Address is the host:port at which clients and masters know this server.
	Address string
	// Hosts are further names to answer to: heddle.http.allowed-hosts.
	Hosts []string
	// Settings is what /conf shows, less its secrets. It may be nil.
	Settings     *conf.Config
	Restrictions site.Restrictions
}

// Server is the manager's HTTP server.
type Server struct {
	http.Handler
	config  Config
	metrics *metrics.Metrics
	ui      *web.UI
	// trust is whom the proxy believes of masters' certificates.
	trust  *tls.Config
	passes proxy.Passes
	routes []httpx.Route
}

// New returns a Server.
func New(config Config) *Server {
	if config.Leader == nil {
		config.Leader = func() string { return "" }
	}
	if config.Settings == nil {
		config.Settings = conf.New()
	}
	s := &Server{config: config, passes: proxy.NewPasses(), metrics: metrics.New(), ui: &web.UI{Agents: config.Security.Transport(), NameVisitors: !config.Security.Kerberos()}}
	s.trust = config.Security.PlainTransport().TLSClientConfig
	api := &rest.API{Started: time.Now(), Tokens: config.Delegations}
	s.routes = s.probes()
	for _, route := range slices.Concat(api.Routes(), s.metrics.Routes(), s.ui.Routes(), s.ownRoutes()) {
		s.routes = append(s.routes, httpx.Route{Method: route.Method, Path: route.Path, MaxBody: route.MaxBody, Handle: s.handle(route)})
	}
	hostname, _ := os.Hostname() // A machine without a name is known by its address.
	hosts := append([]string{config.Address, hostname}, config.Hosts...)
	s.Handler = httpx.Guard{Hosts: hosts, Authenticate: s.authenticate, Fail: fail}.Handler(s.routes)
	return s
}

// Routes lists every route.
func (s *Server) Routes() []httpx.Route { return s.routes }

// ObserveRPC counts a call for /metrics; it is an [ipc.ServerConfig.Observe].
func (s *Server) ObserveRPC(method *ipc.Method, took time.Duration, err error) {
	s.metrics.ObserveRPC(method, took, err)
}

func (s *Server) ownRoutes() []service.Route {
	return []service.Route{
		service.Get("/conf", s.settings).AlsoOnStandby(),
		service.Get("/proxy/{app}", toProxyRoot),
		service.Get("/proxy/{app}/{page...}", s.proxy),
		service.Put("/proxy/{app}/{page...}", s.proxy),
		service.Get("/", notFound),
		// Hadoop's clients log in with an OPTIONS request before the real one.
		{Method: http.MethodOptions, Path: "/", Handle: func(*service.Call) error { return nil }, OnStandby: true},
	}
}

func (s *Server) handle(route service.Route) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Header.Get("Via") == proxy.Via {
			return httpx.Refuse(http.StatusForbidden, "an application's tracking URL leads back to the manager")
		}
		if only := s.config.Restrictions.Methods; len(only) > 0 && r.Method != http.MethodOptions && !slices.Contains(only, r.Method) {
			return httpx.Refuse(http.StatusForbidden, "%s is not among the methods that %s lists", r.Method, site.MethodsKey)
		}
		who := security.Caller(r)
		c := &service.Call{
			W: w, R: r, Loop: s.config.Active(), Restrictions: s.config.Restrictions,
			Caller: manager.Caller{User: who.User, RealUser: who.RealUser, Address: r.RemoteAddr},
		}
		if c.Loop == nil && !route.OnStandby {
			s.toLeader(c)
			return nil
		}
		return route.Handle(c)
	}
}

// toLeader answers in Hadoop's words, by which Knox, Hue and others know a standby.
func (s *Server) toLeader(c *service.Call) {
	leader := s.config.Leader()
	if u, err := url.Parse(leader); leader == "" || err != nil || u.Host == s.config.Address {
		c.W.Header().Set("Refresh", "3")
		c.W.Header().Set("Retry-After", "3")
		http.Error(c.W, "This is standby RM. Can not find any active RM. Will retry in next 3 seconds.", http.StatusServiceUnavailable)
		return
	}
	to := leader + c.R.URL.RequestURI()
	c.W.Header().Set("Location", to)
	http.Error(c.W, "This is standby RM. The redirect url is: "+to, http.StatusTemporaryRedirect)
}

func notFound(c *service.Call) error {
	return httpx.Refuse(http.StatusNotFound, "there is nothing at %s", c.R.URL.Path)
}

// fail reports an error in the form that the route's callers read.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := service.Status(err)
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
