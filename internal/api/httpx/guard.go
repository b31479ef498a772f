package httpx

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// patience is how long a caller may take to send a body, or to take one write.
const patience = time.Minute

// largeAtOnce bounds the memory of bodies over DefaultMaxBody, which are read
// before anything has checked their sender's rights.
const largeAtOnce = 2

// A Guard keeps web pages of other sites from reading or changing anything
// through a visitor's browser, and bounds what a caller can cost.
type Guard struct {
	// Hosts are the names to answer to, besides localhost and IP addresses.
	Hosts []string
	// Authenticate wraps every route but the probes.
	Authenticate func(http.Handler) http.Handler
	// Fail reports an error to the caller. The default is plain text.
	Fail func(http.ResponseWriter, *http.Request, error)

	large chan struct{}
}

// Handler serves the routes behind the guard.
func (g Guard) Handler(routes []Route) http.Handler {
	if g.Fail == nil {
		g.Fail = func(w http.ResponseWriter, _ *http.Request, err error) { http.Error(w, err.Error(), Status(err)) }
	}
	g.large = make(chan struct{}, largeAtOnce)
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.String(), g.guard(route))
	}
	return mux
}

func (g Guard) guard(route Route) http.Handler {
	var inner http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.serve(route, w, r); err != nil {
			g.Fail(w, r, err)
		}
	})
	if route.Probe {
		return inner
	}
	inner = g.Authenticate(inner)
	maxBody := cmp.Or(route.MaxBody, DefaultMaxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Pages replace this policy with their own. All else is data.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if err := g.admit(r, maxBody); err != nil {
			g.Fail(w, r, err)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		inner.ServeHTTP(impatient(w, r), r)
	})
}

func (g Guard) serve(route Route, w http.ResponseWriter, r *http.Request) error {
	if route.MaxBody > DefaultMaxBody && (r.ContentLength > DefaultMaxBody || r.ContentLength < 0) {
		ctx, cancel := context.WithTimeout(r.Context(), patience/2)
		defer cancel()
		select {
		case g.large <- struct{}{}:
			defer func() { <-g.large }()
		case <-ctx.Done():
			w.Header().Set("Retry-After", "5")
			return Refuse(http.StatusServiceUnavailable, "too many large requests are in progress; try again")
		}
	}
	return route.Handle(w, r)
}

func (g Guard) admit(r *http.Request, maxBody int64) error {
	if !g.knows(r.Host) {
		return Refuse(http.StatusForbidden, "this server does not answer to the name %q; if it should, add the name to heddle.http.allowed-hosts", r.Host)
	}
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		return Refuse(http.StatusForbidden, "a change from a page of another origin (%q) is refused", r.Header.Get("Origin"))
	}
	if r.ContentLength > maxBody {
		return bodyTooLarge(maxBody)
	}
	return nil
}

// knows refuses the names that a stranger's DNS could point here. An IP address
// is nobody's name, so it is safe, and lets port forwarding work.
func (g Guard) knows(hostPort string) bool {
	host := strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), ".")
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	return slices.ContainsFunc(g.Hosts, func(known string) bool {
		return strings.EqualFold(host, (&url.URL{Host: known}).Hostname())
	})
}

// An impatientWriter drops a caller that stops reading, yet lets a long stream run.
type impatientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

// impatient ignores the errors of deadlines: a writer that has none cannot block.
func impatient(w http.ResponseWriter, r *http.Request) impatientWriter {
	control := http.NewResponseController(w)
	if r.ContentLength != 0 {
		_ = control.SetReadDeadline(time.Now().Add(patience))
	}
	return impatientWriter{w, control}
}

func (w impatientWriter) Write(p []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(patience))
	return w.ResponseWriter.Write(p)
}

// Unwrap lets [http.ResponseController] flush.
func (w impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
