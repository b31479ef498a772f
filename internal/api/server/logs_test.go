package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"heddle/internal/manager"
	"heddle/internal/resource"
)

func TestTheLogViewerSaysWhyThereIsNoLog(t *testing.T) {
	var answer atomic.Pointer[http.HandlerFunc]
	c := onLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*answer.Load())(w, r) }))
	agentSays := func(status int, media, body string) {
		answer.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", media)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})))
	}
	app := c.Submit("al", "default", "a").Start("")
	id := app.Ask(1, resource.Of(1024, 1), "")[0].ID
	all := "/cluster/app/" + app.ID.String() + "/logs"
	page := func() *tab { return openTab(c, "al", all+"/"+id.String()) }

	agentSays(200, "application/json", `{"containers":[]}`)
	if got := page().shows(200, "has not started yet"); got.Header.Get("Refresh") == "" {
		t.Error("the page does not look again")
	}
	agentSays(404, "text/html", "<html>Not Found</html>")
	page().shows(200, "as Hadoop's NodeManager does", "The node's own page", "!not started")
	agentSays(403, "text/plain", "User al is not authorized")
	page().shows(200, "User al is not authorized")
	openTab(c, "al", all).shows(200, "Some logs may be missing", "!expired")

	_, err := c.Loop.Heartbeat(&manager.Heartbeat{Node: "127.0.0.1:1", Finished: []manager.ContainerExit{{ID: id, Status: 1}}})
	c.Must(err)
	c.Must(c.Loop.Kill(manager.Caller{User: "al"}, app.ID, ""))
	agentSays(200, "application/json", `{"containers":[]}`)
	page().shows(200, "the container ran, but 127.0.0.1:1 no longer has its logs", "yarn.nodemanager.log.retain-seconds")

	// A node that is frozen takes connections, and answers none.
	answer.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })))
	c.Must(c.Loop.UnregisterNode("127.0.0.1:1"))
	page().shows(200, "node 127.0.0.1:1 is shut down", "does not answer: it is silent", "!deleted")
}

func TestABrokenDownloadIsNotTakenForWhole(t *testing.T) {
	c := onLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("x", 1<<16))
		panic(http.ErrAbortHandler)
	}))
	app := c.Submit("al", "default", "a").Start("")
	response, err := http.Get(fmt.Sprintf("%s/api/v1/apps/%s/logs/%s/stderr?download=true", c.URL, app.ID, app.ID.Attempt(1).Container(0, 1)))
	c.Must(err)
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || err == nil {
		t.Errorf("status %d, and %d bytes with no error", response.StatusCode, len(text))
	}
}

func TestSearchesOfLogsAreBounded(t *testing.T) {
	var listing atomic.Value
	reading, release := make(chan struct{}, 5), make(chan struct{})
	c := onLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/logs") {
			fmt.Fprint(w, listing.Load())
			return
		}
		reading <- struct{}{}
		<-release
		fmt.Fprint(w, "x\n")
	}))
	app := c.Submit("al", "default", "a").Start("")
	id := app.Ask(1, resource.Of(1024, 1), "")[0].ID
	listing.Store(fmt.Sprintf(`{"containers":[{"containerId":%q,"files":[{"name":"stderr","size":2}]}]}`, id))
	search := fmt.Sprintf("GET /cluster/app/%s/logs/%s?user.name=al&q=x", app.ID, id)

	var searching sync.WaitGroup
	for range 4 {
		searching.Go(func() { c.Do(search, "") })
		<-reading
	}
	play(c, step{search, "", 200, "4 other searches"})
	close(release)
	searching.Wait()
	play(c, step{search, "", 200, "Lines that match: 1"}, step{search + strings.Repeat("x", 1000), "", 200, "at most 1000 bytes"})
}
