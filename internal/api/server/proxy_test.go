package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func TestAPageLoadsItsPartsWithTheVisitorsPass(t *testing.T) {
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<!DOCTYPE html><script src="%s/app.js"></script>%s [%s]`, r.URL.Query().Get("base"), r.URL.Path, r.Header.Get("Cookie"))
	}))
	defer master.Close()
	c := onLoopback(t, http.NotFoundHandler())
	id, other := c.Submit("al", "default", "a").Start(master.URL).ID.String(), c.Submit("al", "default", "b").Start(master.URL).ID.String()
	const asPage = "text/html,application/xhtml+xml"

	page := c.Do("GET /proxy/"+id+"/jobs/?user.name=bo&base=/proxy/"+id, "", "Accept", asPage)
	found := regexp.MustCompile(`^<!DOCTYPE html><base href="/proxy/` + id + `(~[\w-]+)/jobs/\?user.name=bo&amp;`).FindStringSubmatch(page.Body)
	if found == nil || !strings.Contains(page.Body, `src="/proxy/`+id+found[1]+`/app.js"`) || page.Header.Get("Access-Control-Allow-Origin") != "" {
		t.Fatalf("the page is %s, with %v", page, page.Header)
	}
	pass := found[1]
	data := c.Do("GET /proxy/"+id+pass+"/api/"+id+pass+"/x", "")
	if !strings.HasSuffix(data.Body, "/api/"+id+"/x [proxy-user=bo]") || data.Header.Get("Access-Control-Allow-Credentials") != "true" {
		t.Errorf("its data is %s, with %v", data, data.Header)
	}
	if to := c.Do("GET /proxy/"+id+pass+"/stages/?id=1", "", "Accept", asPage).Header.Get("Location"); to != "/proxy/"+id+"/stages/?id=1" {
		t.Errorf("a link with the pass leads to %q", to)
	}
	play(c, step{"GET /proxy/" + other + pass + "/", "", 403, "load it again"})
}
