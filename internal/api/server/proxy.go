package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"heddle/internal/api/proxy"
	"heddle/internal/api/service"
	"heddle/internal/auth/security"
)

func (s *Server) proxy(c *service.Call) error {
	// A master sends its direct visitors to /proxy/redirect/APP/.
	if c.R.PathValue("app") == "redirect" {
		http.Redirect(c.W, c.R, strings.Replace(c.R.URL.RequestURI(), "/redirect/", "/", 1), http.StatusFound)
		return nil
	}
	app, err := c.ViewApp()
	if err != nil {
		return err
	}
	nodes, err := c.Loop.Nodes()
	if err != nil {
		return err
	}
	visit := proxy.Visit{User: c.Caller.User, App: app, Nodes: nodes, Source: s.ownAddress(c.R), TLS: s.trust}
	if visit.Pass, visit.ByPass = c.R.Context().Value(passKey{}).(string); !visit.ByPass {
		visit.Pass = s.passes.Issue(app.ID.String(), c.Caller.User, time.Now())
	}
	return visit.Serve(c.W, c.R)
}

type passKey struct{}

// authenticate takes a pass in place of credentials, on the proxy's own routes.
func (s *Server) authenticate(next http.Handler) http.Handler {
	usual := s.config.Security.Authenticate(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		app, pass := proxy.PassIn(r)
		if pass == "" {
			usual.ServeHTTP(w, r)
			return
		}
		plain, err := url.ParseRequestURI(proxy.WithoutPass(r, pass))
		user, good := s.passes.Holder(app, pass, time.Now())
		switch {
		case err == nil && proxy.IsNavigation(r): // so that a link that is passed on gives no rights
			http.Redirect(w, r, plain.RequestURI(), http.StatusFound)
		case err != nil || !good:
			http.Error(w, "this page is too old, or the manager has restarted; load it again", http.StatusForbidden)
		default:
			proxy.AllowSandbox(w, r)
			r = security.As(r.WithContext(context.WithValue(r.Context(), passKey{}, pass)), user)
			r.URL = plain
			r.SetPathValue("app", app)
			next.ServeHTTP(w, r)
		}
	})
}

func toProxyRoot(c *service.Call) error {
	to := *c.R.URL
	to.Path += "/"
	http.Redirect(c.W, c.R, to.RequestURI(), http.StatusFound)
	return nil
}

// ownAddress is the one by which masters know the proxy. If it is not this
// machine's, as behind address translation, the system chooses.
func (s *Server) ownAddress(r *http.Request) netip.Addr {
	host, _, _ := net.SplitHostPort(s.config.Address)
	addresses, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip4", host)
	for _, address := range addresses {
		if address = address.Unmap(); proxy.IsLocal(address) {
			return address
		}
	}
	return netip.Addr{}
}
