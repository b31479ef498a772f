//go:build interop

package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
)

// lookWideAndNarrow is look on a laptop and on a phone.
func (b *browser) lookWideAndNarrow(name string) {
	b.t.Helper()
	for _, width := range []int64{420, 1280} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.look(fmt.Sprint(name, "-", width))
	}
}

// tabTo presses Tab until an element has the focus.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		if b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.do(chromedp.KeyEvent("\t"))
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

// The first rank writes lines of 100 bytes and fails. The others end after it, and push it out of the latest twenty.
const (
	failingScript = `if [ $HEDDLE_RANK = 0 ]; then
		echo working; seq -f 'line %094.0f' 1 60000 >&2; echo 'FATAL: <b>no</b> table orders' >&2; touch "$0"; exit 3
	fi; until [ -e "$0" ]; do sleep 0.1; done; echo "rank $HEDDLE_RANK"`
	fatalLine = "FATAL: <b>no</b> table orders"
)

// With ACLs the logs are also aggregated, and without they stay on the node.
func TestFromAFailureToItsCause(t *testing.T) {
	for _, acls := range []bool{false, true} {
		t.Run(fmt.Sprint("ACLs=", acls), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.Set("yarn.acl.enable", fmt.Sprint(acls), "yarn.admin.acl", "yarn")
			c.SetScheduler("root.acl_administer_queue", " ")
			c.Set("yarn.log-aggregation-enable", fmt.Sprint(acls), "heddle.ledger.enabled", fmt.Sprint(acls), "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100")
			c.Env = append(c.Env, "HADOOP_USER_NAME=alice")
			manager, agent := c.Manager(), c.Agent()
			if got := c.Heddle("run", "--name", "load-orders", "-n", "30", "--", "sh", "-c", failingScript, c.Dir+"/failed").Run(); got.Status != 3 {
				t.Fatalf("the job ended with %d", got.Status)
			}
			b := newBrowser(t, c.URL(""))
			// Its master exits after the job's end shows. A later submission is stored after that.
			b.open("/cluster/apps?user.name=alice")
			b.click("#apps tbody a")
			b.shows("#containers tbody", "AM exit 0")
			c.Heddle("run", "--name", "next", "--", "true").OK()
			manager.Restart()
			c.Heddle("run", "--name", "later", "--", "true").OK()

			app := reachTheFailure(b)
			if got := c.Heddle("apps", app).OK(); !strings.Contains(got, "It exited with an error (status 3).") || !strings.Contains(got, "  "+fatalLine) {
				t.Errorf("heddle apps says:\n%s", got)
			}
			logs := readALongLog(b)
			findAForgottenContainer(b, app)

			if acls {
				harness.Eventually(t, "the aggregation", func() error {
					b.open(logs)
					return expect(b.text("#log-facts"), "aggregated from")
				})
			}
			agent.Stop()
			if b.open(logs); !acls {
				b.shows("#problem", "is shut down, and the agent at", "does not answer", "yarn.log-aggregation-enable is false")
				b.lookWideAndNarrow("logs-gone")
				return
			}
			b.shows("#problem", "no agent is up to read them")
			c.Agent()
			b.open(logs)
			b.shows("#log", fatalLine)
			for _, path := range []string{logs, "/cluster/app/" + app + "/logs"} {
				b.isRefused(path + "?user.name=bob")
			}
		})
	}
}

func reachTheFailure(b *browser) (app string) {
	b.open("/cluster/apps")
	if got := b.eval(`new Set([...document.querySelectorAll("#apps tbody tr > :first-child")].map(cell => cell.innerText)).size`); got != "3" {
		b.t.Errorf("the first application of each term has the same label: %s", b.text("#apps"))
	}
	b.click("#apps tbody tr:last-child a")
	b.shows("main > section", "A container exited with an error (status 3)", "59999", fatalLine)
	b.row("containers", "01_000002", "State", "exit 3")
	b.shows("#containers", fatalLine, "AM", "29 more have ended")
	b.shows("#attempts header", "0 failed, against a limit of 1")
	b.lookWideAndNarrow("app-failed")
	return strings.TrimPrefix(b.eval("location.pathname"), "/cluster/app/")
}

// readALongLog goes by keyboard, and returns the log's page.
func readALongLog(b *browser) string {
	b.tabTo("#failure-logs")
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("[aria-label=file] [aria-current]", "stderr · 5.7 MiB")
	b.shows("#log-range", "to 6,000,030 of 6,000,030")
	b.lookWideAndNarrow("logs-long")
	// numbers returns those of the first and last lines, which must be whole.
	numbers := func() (first, last int) {
		lines := strings.Split(strings.TrimSuffix(b.eval(`document.querySelector("#log").textContent`), fatalLine+"\n"), "\n")
		head, tail := lines[0], lines[len(lines)-2]
		if _, err := fmt.Sscanf(head+" "+tail, "line %d line %d", &first, &last); err != nil || len(head) != 99 || lines[len(lines)-1] != "" {
			b.t.Fatalf("the stretch runs from %q to %q", head, tail)
		}
		return first, last
	}
	first, _ := numbers()
	b.click("a[rel=prev]")
	if _, last := numbers(); last != first-1 {
		b.t.Errorf("the stretch before line %d ends with line %d", first, last)
	}
	b.click("#log-start")
	first, last := numbers()
	b.click("a[rel=next]")
	if next, _ := numbers(); first != 1 || next != last+1 {
		b.t.Errorf("lines %d to %d are followed by line %d", first, last, next)
	}

	b.tabTo("input[type=search]")
	b.do(chromedp.KeyEvent("00031234"))
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("#log-range", "Lines that match: 1, in the whole file")
	b.shows("#matches", "31,234")
	b.lookWideAndNarrow("logs-search")
	b.tabTo("#matches a")
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("#match", fmt.Sprintf("line %094d", 31234))
	const download = `fetch(document.querySelector("#download").href).then(async r => [r.headers.get("Content-Disposition"), (await r.text()).length])`
	if got := b.eval(download); !strings.HasPrefix(got, "attachment") || !strings.HasSuffix(got, "_01_000002.stderr,6000030") {
		b.t.Errorf("the download is %s", got)
	}
	return b.eval("location.pathname")
}

func findAForgottenContainer(b *browser, app string) {
	b.open("/cluster/app/" + app)
	b.click("#omitted a")
	if got := b.eval(`document.querySelectorAll("#logs tbody tr").length`); got != "31" {
		b.t.Errorf("%s containers have logs", got)
	}
	b.lookWideAndNarrow("logs-all")
	// An address from elsewhere does not name the node.
	link, err := url.Parse(b.eval(`document.querySelector("#logs tbody tr:nth-child(4) a").href`))
	b.must(err)
	b.open(link.Path)
	b.shows("[aria-label=file] [aria-current]", "stdout")
	b.shows("#log", "rank 2")
	b.open(strings.TrimSuffix(link.Path, "04") + "99")
	b.shows("#problem", "no node has logs of this container")
}
