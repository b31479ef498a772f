// Package proxy serves applications' own web pages under /proxy/APP/.
//
// Both the address and the pages come from a user's program. So the proxy dials
// only cluster nodes, and the browser gives each page an origin of its own, from
// which the manager accepts no change.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// Via marks the proxy's requests, so that a manager can refuse its own.
const Via = "1.1 heddle-proxy"

// forwarded are the request headers that reach a master. Credentials do not.
var forwarded = []string{"User-Agent", "Accept", "Accept-Language", "Accept-Charset", "Content-Type"}

// A Visit is one request for an application's pages, by a user who may see them.
type Visit struct {
	User string
	App  *view.App
	// Pass is the user's for the application. ByPass says that the request came with it.
	Pass   string
	ByPass bool
	// Nodes are the cluster's nodes.
	Nodes []*view.Node
	// Source is the address from which masters expect the proxy, if there is one.
	Source netip.Addr
	// TLS is for masters that serve https. It may be nil.
	TLS *tls.Config
}

// Path returns where an application's pages start.
func Path(app yarnid.App) string { return "/proxy/" + app.String() + "/" }

// Serve answers a request whose path starts with Path(v.App.ID).
func (v Visit) Serve(w http.ResponseWriter, r *http.Request) error {
	target := TrackingURL(v.App)
	switch {
	// Leaving the token out would not do, since a page can read its own address.
	case r.URL.Query().Has("delegation"):
		return httpx.Refuse(http.StatusBadRequest, "a token in the address would reach the application; send it in the header X-Hadoop-Delegation-Token")
	case target == nil:
		http.Redirect(w, r, "/cluster/app/"+v.App.ID.String(), http.StatusFound)
	case v.App.State.Final():
		http.Redirect(w, r, v.destination(target, r.URL).String(), http.StatusFound)
	default:
		return v.forward(w, r, target)
	}
	return nil
}

// TrackingURL returns the web address that the master registered, or nil.
func TrackingURL(app *view.App) *url.URL {
	attempt := app.Current()
	if attempt == nil || attempt.TrackingURL == "" || attempt.TrackingURL == "N/A" {
		return nil
	}
	// Only a master that finished by itself can have left an address that outlives it.
	if attempt.State == view.AttemptFailed || attempt.State == view.AttemptKilled {
		return nil
	}
	text := strings.TrimSpace(attempt.TrackingURL)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	u.User = nil
	return u
}

// destination puts what follows /proxy/APP/ in the request after the master's address.
func (v Visit) destination(target, request *url.URL) *url.URL {
	to := *target
	if parts := strings.SplitN(request.EscapedPath(), "/", 4); len(parts) == 4 && parts[3] != "" {
		to.Path = cmp.Or(to.Path, "/")
		to = *to.JoinPath(parts[3])
	}
	to.RawQuery = strings.Trim(to.RawQuery+"&"+request.RawQuery, "&")
	return &to
}

func (v Visit) forward(w http.ResponseWriter, r *http.Request, target *url.URL) error {
	addresses := v.onNode(r.Context(), target.Hostname())
	if len(addresses) == 0 {
		return httpx.Refuse(http.StatusForbidden, "%s registered its pages at %s, which is not on a node of this cluster; "+
			"the proxy reaches only nodes", v.App.ID, target.Host)
	}
	var failure error
	reverse := httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { v.rewrite(p, target) },
		Transport:      v.transport(addresses),
		ModifyResponse: func(answer *http.Response) error { return v.confine(w.Header(), r, answer, target) },
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	if reverse.ServeHTTP(w, r); failure != nil {
		return httpx.Refuse(http.StatusBadGateway, "cannot show the pages of %s at %s: %w", v.App.ID, target.Host, failure)
	}
	return nil
}

func (v Visit) rewrite(p *httputil.ProxyRequest, target *url.URL) {
	p.Out.URL, p.Out.Host = v.destination(target, p.In.URL), ""
	p.Out.Header = only(p.In.Header, forwarded)
	p.Out.Header.Set("Via", Via)
	p.Out.AddCookie(&http.Cookie{Name: "proxy-user", Value: url.QueryEscape(v.User)})
}

// transport dials the addresses that were checked, so a name cannot change its
// meaning in between.
func (v Visit) transport(addresses []netip.Addr) http.RoundTripper {
	dial := func(ctx context.Context, network, hostPort string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(hostPort)
		for _, address := range addresses {
			dialer := net.Dialer{Timeout: 10 * time.Second}
			if v.Source.IsValid() && v.Source.Is4() == address.Is4() {
				dialer.LocalAddr = &net.TCPAddr{IP: v.Source.AsSlice()}
			}
			conn, dialErr := dialer.DialContext(ctx, network, net.JoinHostPort(address.String(), port))
			if dialErr == nil {
				return conn, nil
			}
			err = errors.Join(err, dialErr)
		}
		return nil, err
	}
	return &http.Transport{
		DialContext:           dial,
		TLSClientConfig:       v.TLS,
		DisableKeepAlives:     true,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
	}
}

func only(header http.Header, names []string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if values, ok := header[name]; ok {
			kept[name] = values
		}
	}
	return kept
}
