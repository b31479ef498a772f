//go:build interop

package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/internal/api/server/servertest"
	"heddle/internal/resource"
)

// TestABadDay finds each trouble from the overview: with ACLs on, and after a restart with them off.
func TestABadDay(t *testing.T) {
	c := newTroubled(t, true)
	b := newBrowser(t, c.URL(""))
	b.do(chromedp.EmulateViewport(1280, 800))

	b.open("/cluster?user.name=eve")
	b.shows("#starved", starvedQueue, "Only those who may view the application")
	b.shows("#failed", "nightly-load", "Only those who may view the application")
	b.shows("#lost", c.lost.ID, "was silent for 2s")

	b.open("/cluster?user.name=" + servertest.Admin)
	followEachConcern(c, b)
	findAmongHundreds(b)
	for _, width := range []int64{1280, 420} {
		b.do(chromedp.EmulateViewport(width, 800))
		for name, path := range map[string]string{
			"overview": "/cluster", "queues": "/cluster/scheduler", "queues-used": "/cluster/scheduler?state=used", "queue": "/cluster/queue/" + starvedQueue,
			"queue-gpu": "/cluster/queue/root.dept05.team01", "apps": "/cluster/apps", "app": "/cluster/app/" + c.starved.ID.String(),
			"nodes": "/cluster/nodes", "node-lost": "/cluster/node/" + c.lost.ID, "node-gpu": "/cluster/node/" + c.strands.ID,
		} {
			b.open(path)
			b.figuresInView(fmt.Sprint("bad-", name, "-", width))
		}
	}

	c.Set("yarn.acl.enable", "false")
	c.manager.Restart()
	c.played.Settle()
	b.open("/cluster?user.name=eve")
	followEachConcern(c, b)
}

func followEachConcern(c *troubled, b *browser) {
	b.shows("#starved", starvedQueue+" holds 0 MiB of 27.3 GiB", "The most is held by "+greedyQueue, "yarn.resourcemanager.scheduler.monitor.enable")
	if got := b.eval(`[...document.querySelectorAll("main > :not(h1)")][0].id + ": " + [...document.querySelectorAll(".concerns:not(#long-waits)")].map(e => e.id)`); got !=
		"attention: starved,lost,unhealthy,failed,stranded" {
		b.t.Errorf("the overview opens with %s", got)
	}
	// The keyboard leads to the worst.
	b.do(chromedp.KeyEvent("j"))
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("main", starvedQueue, "waits below its guarantee")
	b.shows("#waits", "month-end-close of carol", "has room for a container (16 GiB, 2 vcores)")
	b.click("#waits a.cure")
	b.row("users-", "bob wants more", "Used", "7.94 TiB, 1016 vcores")

	for _, concern := range []struct {
		kind, within string
		texts        []string
	}{
		{"lost", "main", []string{c.lost.ID, "Out of service for", "was silent for 2s", "last heartbeat", "1 container ended", "gil root.dept09.team02"}},
		{"unhealthy", "#outage", []string{c.unhealthy.Unhealthy}},
		{"failed", "main", []string{"nightly-load", lastWords}},
		{"stranded", "main", []string{c.strands.ID, "3 GPUs free that nothing can use", "leave only 0 MiB", "erin"}},
	} {
		b.follow(chromedp.KeyEvent("1"))
		b.click("#" + concern.kind + " a")
		b.shows(concern.within, concern.texts...)
	}
	b.open("/cluster/node/" + c.lost.ID)
	if got := b.eval(`fetch(document.querySelector("#ran a[href*=logs]")).then(r => r.text())`); !strings.Contains(got, c.lost.ID+" is lost") {
		b.t.Errorf("of the lost node's logs, the page says %s", got)
	}
	b.takeConsole() // which has that page's status
}

func findAmongHundreds(b *browser) {
	b.follow(chromedp.KeyEvent("2"))
	b.shows("#tree header", "All 300", "Waiting 2", "Waiting below its guarantee 1", "Over its guarantee 2")
	row := `document.getElementById("queue-` + starvedQueue + `")`
	b.eval(row + `.querySelector("a").focus()`)
	b.shows(`[id="queue-`+starvedQueue+`"]`, "Below its guarantee: No room")
	if got := b.eval(`[document.querySelector("thead a"), ` + row + `.querySelector("a")].map(e => {
		const box = e.getBoundingClientRect()
		return document.elementFromPoint(box.x + 2, box.y + 5) === e
	})`); got != "true,true" {
		b.t.Errorf("far down the tree, whether the headings and the name are in view: %s", got)
	}
	b.click(`th a[href*="of-guarantee"]`)
	b.shows("#queues tbody tr", greedyQueue)
	b.click(`[aria-label=state] a[href*=starved]`)
	if got := b.eval(`[...document.querySelectorAll("#queues tbody th")].map(e => e.innerText)`); got != starvedQueue {
		b.t.Errorf("below their guarantees are %s", got)
	}
}

// figuresInView checks that nothing must be scrolled sideways, and that no sentence is squeezed.
func (b *browser) figuresInView(name string) {
	b.t.Helper()
	b.look(name)
	if got := b.eval(`[...document.querySelectorAll(".scroll")].filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.closest("section").id)`); got != "" {
		b.t.Errorf("%s: columns are out of view in %s", name, got)
	}
	if got := b.eval(`[...document.querySelectorAll("td.wrap")].filter(e => e.innerText.length > 60 && e.clientWidth < 200).length`); got != "0" {
		b.t.Errorf("%s: %s sentences are squeezed", name, got)
	}
}

func TestCalmACureAndARemovedQueue(t *testing.T) {
	c := servertest.New(t, "root.queues=a,b\nroot.a.capacity=1w\nroot.b.capacity=1w")
	c.AddNode("n", "", resource.Of(8*gib, 8))
	b := newBrowser(t, c.URL)
	b.open("/cluster")
	b.shows("#attention", "Nothing does.")

	// The cure of a wait leads to the open form that has its key.
	c.Submit("al", "a", "first").Start("")
	c.Submit("al", "a", "second")
	b.shows("#starved", "Change root.a.maximum-am-resource-percent")
	b.click("#starved a.cure")
	b.shows("#change", "Max AM share")

	b.open("/cluster/queue/root.b")
	b.shows("main", "running", "Default partition")
	if got := c.Do("POST /api/v1/policy/edit", `{"remove":["root.b"]}`, "Content-Type", "application/json"); got.Status != http.StatusOK {
		t.Fatal(got)
	}
	b.shows("main", "Not Found", "root.b")
	if text := b.text("main"); strings.Contains(text, "running") {
		t.Errorf("the page still says %s", text)
	}
}
