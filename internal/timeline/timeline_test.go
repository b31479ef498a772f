package timeline

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/site"
)

func TestEventsWaitForAServerThatFailsAndPassOneThatItRefuses(t *testing.T) {
	var calls atomic.Int32
	received := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Entities []entity }
		_ = json.NewDecoder(r.Body).Decode(&body)
		w.WriteHeader([]int{http.StatusServiceUnavailable, http.StatusBadRequest, http.StatusOK}[min(calls.Add(1)-1, 2)])
		_, _ = w.Write([]byte("{}"))
		received <- body.Entities[0].ID
	}))
	defer server.Close()
	events := event.NewBuffer(Backlog)
	p := Publisher{Settings: site.Timeline{Address: server.URL}, Transport: http.DefaultTransport, Log: slog.New(slog.DiscardHandler)}
	go p.Run(t.Context(), events)
	submit := func(seq int32) string {
		id := yarnid.App{ClusterTime: 1, Seq: seq}
		events.Add([]event.Event{{Kind: event.AppSubmitted, App: id, Record: &record.App{}}})
		return id.String()
	}
	first, got := submit(1), []string{<-received}
	second := submit(2)
	if got = append(got, <-received, <-received); !slices.Equal(got, []string{first, first, second}) {
		t.Errorf("the server got %q", got)
	}
}
