package server

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"heddle/internal/api/proxy"
	"heddle/internal/api/service"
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
	return proxy.Visit{User: c.Caller.User, App: app, Nodes: nodes, Source: s.ownAddress(c.R), TLS: s.trust}.Serve(c.W, c.R)
}

func proxyPreflight(c *service.Call) error {
	proxy.Preflight(c.W)
	return nil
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
