package httpx

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestGuard(t *testing.T) {
	read := func(_ http.ResponseWriter, r *http.Request) error {
		_, err := io.ReadAll(r.Body)
		return BadRequest(err)
	}
	handler := Guard{
		Hosts: []string{"rm.example:8088"},
		Authenticate: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("stranger") {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				next.ServeHTTP(w, r)
			})
		},
	}.Handler([]Route{
		{Method: "GET", Path: "/a", Handle: read},
		{Method: "PUT", Path: "/a", Handle: read, MaxBody: 4},
		{Method: "GET", Path: "/probe", Handle: read, Probe: true},
	})
	for _, c := range []struct {
		name, method, url, header, value string
		body                             io.Reader
		want                             int
	}{
		{name: "own name", method: "GET", url: "http://RM.example./a", want: 200},
		{name: "localhost", method: "GET", url: "http://localhost:1/a", want: 200},
		{name: "address", method: "GET", url: "http://[::1]:1/a", want: 200},
		{name: "foreign host", method: "GET", url: "http://rm.example.other.test/a", want: 403},
		{name: "no credentials", method: "GET", url: "http://localhost/a?stranger", want: 401},
		{name: "probe", method: "GET", url: "http://other.test/probe?stranger", want: 200},
		{name: "change by a script", method: "PUT", url: "http://localhost/a", want: 200},
		{"change from own page", "PUT", "http://localhost/a", "Origin", "http://localhost", nil, 200},
		{"change from another site", "PUT", "http://localhost/a", "Origin", "http://other.test", nil, 403},
		{"change from another port", "PUT", "http://localhost/a", "Origin", "http://localhost:4040", nil, 403},
		{"change from a sandbox", "PUT", "http://localhost/a", "Origin", "null", nil, 403},
		{"change from a sibling site", "PUT", "http://localhost/a", "Sec-Fetch-Site", "same-site", nil, 403},
		{name: "long body", method: "PUT", url: "http://localhost/a", body: strings.NewReader("12345"), want: 413},
		{name: "long stream", method: "PUT", url: "http://localhost/a", body: io.MultiReader(strings.NewReader("12345")), want: 413},
	} {
		r, w := httptest.NewRequest(c.method, c.url, c.body), httptest.NewRecorder()
		if c.header != "" {
			r.Header.Set(c.header, c.value)
		}
		if handler.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%s: got %d %s, want %d", c.name, w.Code, w.Body, c.want)
		}
	}
}

func TestLargeBodiesTakeTurns(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	handler := Guard{Authenticate: func(next http.Handler) http.Handler { return next }}.Handler([]Route{
		{Method: http.MethodPut, Path: "/", MaxBody: 2 * DefaultMaxBody, Handle: func(_ http.ResponseWriter, r *http.Request) error {
			if r.ContentLength > 0 {
				entered <- struct{}{}
				<-release
			}
			return nil
		}},
	})
	put := func(ctx context.Context, size int) int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPut, "http://localhost/", strings.NewReader(strings.Repeat("x", size))))
		return w.Code
	}
	for range largeAtOnce {
		go put(t.Context(), DefaultMaxBody+1)
		<-entered
	}
	outOfTime, cancel := context.WithCancel(t.Context())
	cancel()
	if large, small := put(outOfTime, DefaultMaxBody+1), put(outOfTime, 0); large != http.StatusServiceUnavailable || small != http.StatusOK {
		t.Errorf("a further large request got %d, and a small one %d", large, small)
	}
}
