//go:build interop

package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/internal/api/server/servertest"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

const gib = servertest.GiB

func TestPages(t *testing.T) {
	c := servertest.NewBusy(t, "")
	b := newBrowser(t, c.URL)
	for _, walk := range []func(*servertest.Busy, *browser){
		walkOverview, walkQueues, walkApps, walkNodes, refreshInPlace, walkPolicy, killAnApp,
	} {
		walk(c, b)
	}
}

func walkOverview(_ *servertest.Busy, b *browser) {
	b.open("/")
	b.shows("#figures", "6 applications running", "6 nodes running", "1 unhealthy or lost")
	b.row("partition-", "Memory", "Total", 256*gib, "Allocated", 132*gib, "Reserved", 48*gib, "AM use", 12*gib)
	b.row("partition-gpu", "GPUs", "Total", 8, "Allocated", 6, "Free", 2, "Pending", 2)
	b.shows("#partition-gpu header", "2 nodes", "max AM percent 25% to 50%")
	b.row("waiting", "AM limit", "Applications", 1, "The longest", "cohort-query")
	b.row("partition-", "Memory", "Used", 180*gib)
	b.look("overview")
}

func walkQueues(_ *servertest.Busy, b *browser) {
	b.follow(chromedp.KeyEvent("2"))
	b.row("queues", "ml", "Guaranteed", 72*gib, "Allocated", 4*gib, "Reserved", 48*gib, "Of guarantee", "72.2%")
	b.row("queues", "etl", "Guaranteed", 128*gib, "Maximum", 192*gib, "Allocated", 102*gib)
	if got := b.eval(`[...document.querySelectorAll('[id="queue-root.research.ml"] .bar *')].map(e => e.getAttribute("width") ?? e.getAttribute("x1"))`); got !=
		"100.00%,2.78%,33.33%,50.00%" {
		b.t.Errorf("ml's track, allocated, reserved and guaranteed are drawn as %s", got)
	}
	b.look("queues")
	b.click(`[aria-label=partition] a:last-child`)
	b.click(`[aria-label=resource] a:last-child`)
	b.row("queues", "ml", "Guaranteed", 6, "Maximum", 6, "Allocated", 6, "Pending", 2)
	b.look("queues-gpu")

	b.open("/cluster/queue/root.reports")
	b.row("figures-", "Memory", "Guaranteed", 32*gib, "AM use", 0)
	b.row("users-", "A new user would get", "User limit", "32 GiB, 8 vcores", "AM limit", "4 GiB, 1 vcore")
	b.look("queue-empty")

	b.open("/cluster/queue/root.research.ml")
	b.shows("#partition-gpu", "Max AM percent 50%")
	b.row("users-gpu", "dave wants more", "Allocated", "144 GiB, 24 vcores, 6 GPUs")
	b.row("users-", "dave wants more", "Reserved", "48 GiB, 4 vcores", "AM use", "4 GiB, 2 vcores")
	b.look("queue-one-user")

	b.open("/cluster/queue/root.etl")
	b.row("users-", "alice", "Allocated", "50 GiB, 13 vcores", "AM use", "2 GiB, 1 vcore")
	b.row("users-", "carol", "Allocated", "18 GiB, 5 vcores")
	b.look("queue-users")
	b.click(`#figures- tbody tr:first-child td:last-child a`)
	b.row("keys", "root.etl.maximum-am-resource-percent", "Value", "0.25")
}

func walkApps(c *servertest.Busy, b *browser) {
	b.open("/cluster/apps")
	b.row("apps", "0007", "Name", "train-ranker", "GPUs", 6, "% of queue", 100, "% of cluster", 75)
	b.row("apps", "0008", "Memory", 2*gib, "Reserved", 48*gib)
	b.look("apps")
	b.do(chromedp.KeyEvent("/"))
	b.eval(`document.activeElement.value = "dave"`)
	b.follow(chromedp.KeyEvent("\r"))
	b.click(`th a[href*="gpu"]`)
	b.do(chromedp.KeyEvent("j"))
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("h1", "train-ranker")
	b.shows("#waits", "2 × 24 GiB, 4 vcores, 1 GPU in partition gpu", "root.research.ml.accessible-node-labels.gpu.maximum-capacity")
	b.row("usage", "gpu", "% of queue", "100%", "Pending", "48 GiB, 8 vcores, 2 GPUs")
	b.look("app")

	b.open("/cluster/app/" + c.Held.ID.String())
	b.shows("#waits", "AM limit", "root.research.adhoc.maximum-am-resource-percent = 0.02")
	b.look("app-held")
}

func walkNodes(_ *servertest.Busy, b *browser) {
	b.open("/cluster/nodes")
	b.row("nodes", "gpu1:8041", "Partition", "gpu", "GPUs", 4)
	b.row("nodes", "worker5:8041", "State", "unhealthy", "Health", "1/1 local-dirs are full: /data/1")
	b.look("nodes")
	b.click(`[id="node-worker1:8041"] a`)
	b.row("facts", "Memory", "Total", 64*gib)
	b.look("node")
}

func refreshInPlace(c *servertest.Busy, b *browser) {
	b.open("/cluster/apps")
	b.eval(`document.querySelector("input[type=search]").value = "half a wo"; window.link = document.querySelector("tbody tr:nth-child(2) a"); link.focus()`)
	late := c.Submit("gil", "reports", "latecomer")
	b.shows("#apps", "latecomer")
	if got := b.eval(`[document.activeElement === link, link.textContent, document.querySelector("input[type=search]").value]`); got != "true,0007,half a wo" {
		b.t.Errorf("a refresh lost the reader's place: %s", got)
	}
	c.Must(c.Loop.Kill(manager.Caller{User: "gil"}, late.ID, ""))
	b.shows("tbody tr", "latecomer", "killed")
	b.do(chromedp.KeyEvent("t"))
	b.open("/cluster")
	if got := b.eval(`getComputedStyle(document.body).backgroundColor`); got != "rgb(19, 21, 24)" {
		b.t.Errorf("the dark theme did not last: %s", got)
	}
	b.do(chromedp.KeyEvent("t"))
}

func walkPolicy(_ *servertest.Busy, b *browser) {
	b.open("/cluster/policy?user.name=ops")
	b.look("policy")
	b.click(`a[href$="/edit"]`)
	b.eval(`const area = document.querySelector("textarea"); area.value = area.value.replace(">0.02<", ">0.5<")`)
	b.click(`button[name=plan]`)
	b.shows("#plan", "+ root.research.adhoc.maximum-am-resource-percent = 0.5")
	b.row("changed", "root.research.adhoc", "Guaranteed", "24 GiB, 6 vcores")
	b.shows("#changed", "3 GiB, 1 vcore → ")
	b.row("starts", "cohort-query", "Containers", "1, with its AM")
	b.look("plan")
	b.do(chromedp.SendKeys(chromedp.CSS(`input[name=comment]`), "Room for a second notebook"))
	b.click(`button[name=apply]`)
	b.shows("#version-2", "in force", "ops", "Room for a second notebook", "- root.research.adhoc.maximum-am-resource-percent = 0.02")
	b.look("history")
	b.click(`#version-1 button`)
	b.click(`button[name=apply]`)
	b.shows("#version-3", "rollback", "+ root.research.adhoc.maximum-am-resource-percent = 0.02")
}

func killAnApp(c *servertest.Busy, b *browser) {
	b.open("/cluster/app/" + c.Index.ID.String())
	b.eval(`window.confirm = () => true`)
	b.click("#kill button")
	b.shows("main", "killed", "Killed from the web UI.")
	b.look("app-killed")
}

// An application's page may fetch its own data, but a button on it cannot kill through the manager.
func TestProxiedPageCannotActOnTheManager(t *testing.T) {
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<html><head></head><body>page %s</body></html>", r.URL.Path)
	}))
	defer master.Close()
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	c.AddNode("127.0.0.1", "", resource.Of(8*gib, 8))
	id := c.Submit("al", "default", "a").Start(master.URL).ID.String()
	b := newBrowser(t, c.URL)
	b.open("/proxy/" + id)

	const outcome = `.then(r => r.text(), () => "blocked")`
	for script, want := range map[string]string{
		`fetch("data", {headers: {"X-Requested-With": "XMLHttpRequest"}})` + outcome: "page /data",
		`localStorage.setItem("a", 1); localStorage.getItem("a")`:                    "1",
		`fetch("/api/v1/policy")` + outcome:                                          "blocked",
		`fetch("/cluster/app/` + id + `/kill", {method: "POST"})` + outcome:          "blocked",
	} {
		if got := b.eval(script); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", script, got, want)
		}
	}
	b.eval(`document.body.innerHTML = '<form method="post" action="/cluster/app/` + id + `/kill"><button>go</button></form>'`)
	response, err := chromedp.RunResponse(b.ctx, chromedp.Evaluate[chromedp.Void](`document.forms[0].submit()`))
	if b.must(err); response.Status != http.StatusForbidden {
		t.Errorf("a form was answered with %d", response.Status)
	}
	if state := c.Get("/ws/v1/cluster/apps/" + id + "/state"); state != `{"state":"RUNNING"}` {
		t.Error(state)
	}
}
