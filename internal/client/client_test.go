package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"heddle/internal/site"
)

// serve returns a client of managers that are these handlers.
func serve(t *testing.T, handlers ...http.HandlerFunc) *Client {
	t.Helper()
	s, err := site.Load(site.Options{DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	s.Managers = nil
	for _, handler := range handlers {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		s.Managers = append(s.Managers, site.ManagerAddresses{Web: server.Listener.Addr().String()})
	}
	c, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestReadsTryEachManagerButAChangeIsSentOnce(t *testing.T) {
	var changes atomic.Int32
	c := serve(t, hangUp, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			changes.Add(1)
		}
		_, _ = io.WriteString(w, `[{"id": "a:1"}]`)
	})
	if nodes, err := c.Nodes(t.Context()); err != nil || len(nodes) != 1 {
		t.Errorf("got %v, %v", nodes, err)
	}
	_, err := c.Rollback(t.Context(), 1, ChangeOptions{})
	if err == nil || !strings.Contains(err.Error(), "may or may not") || changes.Load() != 0 {
		t.Errorf("got %v, with %d changes at the second manager", err, changes.Load())
	}
	if _, err := serve(t, hangUp).Nodes(t.Context()); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestAResourceManagerThatLeadsIsNamed(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusNotFound) })
	if _, err := c.Nodes(t.Context()); err == nil || !strings.Contains(err.Error(), "Hadoop's ResourceManager") {
		t.Errorf("got %v", err)
	}
}

func TestAFrozenManagerIsPassedOver(t *testing.T) {
	frozen := func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Error("the change went to the frozen manager")
			return
		}
		<-r.Context().Done()
	}
	c := serve(t, frozen, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"clusterInfo": {"haState": "ACTIVE"}, "version": 2}`)
	})
	c.site.HA = true
	if plan, err := c.Rollback(t.Context(), 1, ChangeOptions{}); err != nil || plan.Version != 2 {
		t.Errorf("got %v, %v", plan, err)
	}
}

func TestAFollowedLogResumesWhereItBroke(t *testing.T) {
	const text = "0123456789"
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		_, _ = io.WriteString(w, text[offset:min(offset+6, len(text))])
		if offset == 0 {
			_ = http.NewResponseController(w).Flush()
			hangUp(w, r)
		}
	})
	var got strings.Builder
	if err := c.CopyLog(t.Context(), &got, Log{server: c.site.Managers[0].Web}, 0, true); err != nil || got.String() != text {
		t.Errorf("got %q, %v", got.String(), err)
	}
}
