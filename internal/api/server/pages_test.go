package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"heddle/internal/api/server/servertest"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

const markup = `<img src=x onerror="alert(1)">`

var link = regexp.MustCompile(`href="(/[^"#]*)`)

// TestEveryLinkLeadsToAPage follows links from the overview, on a cluster whose users wrote markup.
func TestEveryLinkLeadsToAPage(t *testing.T) {
	c := onLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, markup, http.StatusTeapot) }))
	c.Submit("al", "default", markup, markup).Start("javascript:alert(1)").Ask(99, resource.Of(8192, 1), "")
	killed := c.Submit(markup, "default", "b")
	c.Must(c.Loop.Kill(manager.Caller{User: servertest.Admin}, killed.ID, markup))
	play(c, step{"POST /api/v1/policy/edit?comment=" + url.QueryEscape(markup), fmt.Sprintf(`{"global":[{"key":"note","value":%q}]}`, markup), 200, ""})

	seen, escaped := map[string]bool{}, 0
	for next := []string{"/"}; len(next) > 0; next = next[1:] {
		path := strings.ReplaceAll(next[0], "&amp;", "&")
		// Filters combine without end, so follow links with at most one.
		if seen[path] || strings.Contains(path, "&") {
			continue
		}
		seen[path] = true
		got := c.Do("GET "+path, "")
		if got.Status != 200 && got.Status != 303 || strings.Contains(got.Body, "<img src=x") || strings.Contains(got.Body, "javascript:") {
			t.Errorf("%s: %s", path, got)
		}
		escaped += strings.Count(got.Body, "&lt;img src=x")
		for _, match := range link.FindAllStringSubmatch(got.Body, -1) {
			next = append(next, match[1])
		}
	}
	if len(seen) < 40 || escaped < 10 {
		t.Errorf("saw only %d pages, with the markup %d times", len(seen), escaped)
	}
}

func TestHadoopsLinks(t *testing.T) {
	b := servertest.NewBusy(t, "")
	attempt := b.Train.ID.Attempt(1)
	for from, want := range map[string]string{
		"/":                     "/cluster",
		"/cluster/apps/RUNNING": "/cluster/apps?state=running",
		"/cluster/nodes/lost":   "/cluster/nodes?state=lost",
		"/cluster/appattempt/" + attempt.String(): "/cluster/app/" + b.Train.ID.String() + "#" + attempt.String(),
	} {
		if got := b.Do("GET "+from, "").Header.Get("Location"); got != want {
			t.Errorf("%s leads to %q, want %q", from, got, want)
		}
	}
}

var rowID = regexp.MustCompile(`<tr id="(?:application_\d+_0*|queue-|node-)([^"]+)`)

func TestSortingFilteringAndPaging(t *testing.T) {
	b := servertest.NewBusy(t, "")
	check := func(cases map[string]string) {
		for path, want := range cases {
			if got := rowsOf(b.Cluster, path); got != want {
				t.Errorf("%s: got %q, want %q", path, got, want)
			}
		}
	}
	check(map[string]string{
		"apps?queue=root.etl":                             "4 3 2 1",
		"apps?queue=root.etl&sort=-of-queue":              "2 3 4 1",
		"apps?user=dave&sort=-yarn.io/gpu":                "7 8",
		"apps?q=ORDERS+bob&sort=name":                     "3 1",
		"apps?state=waiting&reason=am-limit":              "6",
		"scheduler?q=adhoc":                               "root root.research root.research.adhoc",
		"nodes?partition=gpu&sort=-id":                    "gpu2:8041 gpu1:8041",
		"nodes?partition=-&state=unhealthy&page=nonsense": "worker5:8041",
	})
	for range 44 {
		b.Submit("al", "nowhere", "rejected")
	}
	check(map[string]string{"apps?page=2": "2 1", "apps?page=99": "2 1"})
}

func TestLogsAndGPUsComeFromTheAgent(t *testing.T) {
	var container string
	agent := http.NewServeMux()
	agent.HandleFunc("/api/v1/apps/{app}/logs", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"containers":[{"containerId":%q,"files":[{"name":"stderr","size":9},{"name":"stdout","size":0}]}]}`, container)
	})
	agent.HandleFunc("/api/v1/containers/{id}/logs/stderr", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "%s from %s for %s", markup, r.FormValue("offset"), r.FormValue("user.name"))
	})
	agent.HandleFunc("/ws/v1/node/resources/{name}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"totalGpuDevices":[{"index":0},{"index":1}],"assignedGpuDevices":[{"index":1,"containerId":%q}]}`, container)
	})
	c := onLoopback(t, agent)
	app := c.Submit("al", "default", "a").Start("")
	container = app.ID.Attempt(1).Container(0, 1).String()
	source := "/api/v1/apps/" + app.ID.String() + "/logs/" + container

	play(c,
		step{"GET /cluster/app/" + app.ID.String() + "/logs/" + container, "", 200, `href="` + source + `/stderr?`},
		step{"GET " + source + "/..%2F..%2Fother", "", 400, "not the name of a log file"},
		step{"GET /api/v1/apps/" + app.ID.String() + "/logs/container_1_0001_01_000001/stderr", "", 404, "is not a container of"},
	)
	got := c.Do("GET "+source+"/stderr?offset=-5&user.name=bo", "")
	if got.Body != markup+" from -5 for bo" || !strings.HasPrefix(got.Header.Get("Content-Type"), "text/plain") {
		t.Error(got, got.Header)
	}
	gpus := servertest.Table(c.Get("/cluster/node/127.0.0.1:1"), "gpus")
	if gpus["0"]["Held by"] != "free" || gpus["1"]["Held by"] != container || gpus["1"]["User"] != "al" {
		t.Error(gpus)
	}
}

func TestRefusedEditKeepsTheText(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	form := url.Values{"base": {"1"}, "apply": {""}, "text": {strings.Replace(c.Get("/api/v1/policy"), ">100<", ">90<", 1)}}
	got := c.Do("POST /cluster/policy/edit", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	if got.Status != 400 || !strings.Contains(got.Body, `id="problem"`) || !strings.Contains(got.Body, "&gt;90&lt;") {
		t.Error(got)
	}
	play(c, step{"GET /api/v1/cluster", "", 200, `"policyVersion":1`})
}

func TestPreemptionsAreShown(t *testing.T) {
	const prefix = "\nyarn.resourcemanager.monitor.capacity.preemption."
	c := servertest.New(t, "root.queues=a,b\nroot.a.capacity=50\nroot.a.user-limit-factor=2\nroot.b.capacity=50"+
		"\nyarn.resourcemanager.scheduler.monitor.enable=true"+prefix+"monitoring_interval=10"+prefix+"max_wait_before_kill=1")
	c.AddNode("n", "", resource.Of(16384, 16))
	victim := c.Submit("al", "a", "greedy").Start("")
	victim.Ask(7, resource.Of(2048, 1), "")
	served := c.Submit("bo", "b", "patient").Start("")

	rows := servertest.Table(c.Get("/cluster/app/"+victim.ID.String()), "preemptions")
	for _, row := range rows {
		if row["For"] != served.ID.String() || row["Size"] != "2 GiB, 1 vcore" {
			t.Error(row)
		}
	}
	if len(rows) != 1 {
		t.Errorf("preemptions: %v", rows)
	}
	play(c, step{"GET /metrics", "", 200, `heddle_queue_containers_preempted_total{queue="root.a"} 1`})
}
