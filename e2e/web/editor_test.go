//go:build interop

package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
)

// retype selects the first place in the editor that has old, and types over it.
func (b *browser) retype(old, keys string) {
	b.t.Helper()
	const script = `{ const text = document.querySelector("#text"), at = text.value.indexOf(%q); text.focus(); text.setSelectionRange(at, at + %d); at }`
	if b.eval(fmt.Sprintf(script, old, len(old))) == "-1" {
		b.t.Fatalf("the editor has lost %q", old)
	}
	b.do(chromedp.KeyEvent(keys))
}

// refused presses a button that leads to a problem or a conflict.
func (b *browser) refused(selector string, status int64) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	if b.must(err); response.Status != status {
		b.t.Fatalf("status %d, want %d: %.1000s", response.Status, status, b.text("main"))
	}
	b.takeConsole()
}

const planButton, applyButton = "button[name=plan]", "button[name=apply]"

func TestTwoPeopleEditThePolicy(t *testing.T) {
	for _, acls := range []bool{false, true} {
		t.Run(fmt.Sprint("ACLs=", acls), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.Set("yarn.acl.enable", fmt.Sprint(acls), "yarn.admin.acl", "ann,bo")
			var teams, keys []string
			for i := range 100 { // far more lines than fit in the editor
				teams = append(teams, fmt.Sprint("t", i))
				keys = append(keys, fmt.Sprintf("root.teams.t%d.capacity", i), "1w")
			}
			c.SetScheduler(append(keys, "root.queues", "default,teams,web", "root.teams.queues", strings.Join(teams, ","),
				"root.default.capacity", "40", "root.teams.capacity", "50", "root.web.capacity", "10", "root.web.maximum-capacity", "${yarn.scheduler.capacity.root.teams.capacity}",
				"root.default.user-limit-factor", "1.5", "root.web.user-limit-factor", "1.25", "root.acl_administer_queue", " ")...)
			manager := c.Manager()
			c.Agent()
			ann, bo := newBrowser(t, c.URL("")), newBrowser(t, c.URL(""))
			ann.open("/cluster/policy/edit?user.name=ann")
			bo.open("/cluster/policy/edit?user.name=bo")
			ann.shows("#references", "root.web.maximum-capacity = ${yarn.scheduler.capacity.root.teams.capacity}")

			mendAnError(ann)
			mergeAcrossARestart(ann, bo, manager)
			settleAConflict(ann, bo)
			editAQueueByKeyboard(ann)

			bo.open("/cluster/queue/root.web?user.name=cy")
			if bo.eval(`document.querySelector("#change")`) != "null" {
				t.Error("a user who may not change the queue is offered its form")
			}
			bo.isRefused("/cluster/policy/edit")
		})
	}
}

func mendAnError(b *browser) {
	line := b.eval(`{ const text = document.querySelector("#text").value; text.slice(0, text.indexOf(">1.25<")).split("\n").length }`)
	b.retype("1.25</value>", "3</value")
	b.refused(planButton, 400)
	b.shows("#problem", "Line "+line+": error: malformed XML")
	b.shows("#lines mark", line)
	b.lookWideAndNarrow("editor-error")
	b.do(chromedp.KeyEvent(">")) // The caret is at the end of that line.
	b.click(planButton)
	b.shows("#plan", "+ root.web.user-limit-factor = 3")
}

func mergeAcrossARestart(ann, bo *browser, manager *harness.Process) {
	bo.retype(">1.5<", ">2<")
	bo.click(planButton)
	bo.click(applyButton)
	bo.shows("#version-2", "bo", "+ root.default.user-limit-factor = 2")
	manager.Restart()

	// Going back, or elsewhere, loses neither her text nor his change.
	ann.eval("setTimeout(() => history.go(-2))")
	harness.Eventually(ann.t, "the first page of the editor", func() error {
		// The script fails while the page is being replaced.
		got, _ := chromedp.Run(ann.ctx, chromedp.Evaluate[string](`location.search + document.readyState + document.forms.editor.base.value + document.forms.editor.text.value.includes(">3</value>")`))
		return expect(got, "from=1&user.name=anncomplete1true")
	})
	ann.open("/cluster/policy/history")
	ann.click(`[aria-label=Policy] a[href$=edit]`)
	ann.shows("#draft", "the text that you were editing")
	ann.click(planButton)
	ann.shows("#since", "Version 2 bo", "+ root.default.user-limit-factor = 2")
	if got := ann.text("#plan pre"); got != "- root.web.user-limit-factor = 1.25 + root.web.user-limit-factor = 3" {
		ann.t.Errorf("the plan is %s", got)
	}
	ann.lookWideAndNarrow("editor-merged")

	ann.retype(">3<", ">4<")
	ann.shows("#plan", "Plan again", "You have changed the form since this plan")
	ann.click("#plan " + planButton)
	ann.follow(chromedp.DoubleClick(chromedp.CSS(applyButton)))
	ann.shows("main > section", "Version 3", "ann", "+ root.web.user-limit-factor = 4")
}

func settleAConflict(ann, bo *browser) {
	for i, b := range []*browser{ann, bo} {
		b.click(`[aria-label=Policy] a[href$=edit]`)
		if b.eval(`document.querySelector("#draft").hidden`) != "true" {
			b.t.Error("a text that was applied came back as a draft")
		}
		b.retype(">4<", fmt.Sprintf(">%d<", 5+i))
	}
	ann.click(planButton)
	ann.click(applyButton)
	bo.refused(planButton, 409)
	bo.shows("#conflicts", "root.web.user-limit-factor When you began: 4 ann, in version 4", ": 5 You, at line", ": 6")
	bo.lookWideAndNarrow("editor-conflict")
	bo.tabTo("#conflicts input")
	bo.do(chromedp.Click(chromedp.CSS(`input[value^=yours]`)))
	bo.click("#conflicts button")
	bo.click(applyButton)
	bo.shows("#version-5", "bo", "- root.web.user-limit-factor = 5 + root.web.user-limit-factor = 6")
}

func editAQueueByKeyboard(b *browser) {
	b.open("/cluster/queue/root.web")
	b.tabTo("#change summary")
	b.do(chromedp.KeyEvent("\r"))
	for _, field := range [][2]string{{"root.web.capacity", "25"}, {"root.teams.capacity", "35"}} {
		b.tabTo(`[name="set:` + field[0] + `"]`) // which selects what it holds
		b.do(chromedp.KeyEvent(field[1]))
	}
	b.eval("refresh()")
	b.lookWideAndNarrow("queue-form")
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("#plan", "+ root.web.capacity = 25", "+ root.teams.capacity = 35", "root.web.maximum-capacity: was written as", "does not follow")
	b.lookWideAndNarrow("queue-plan")
	b.tabTo(applyButton)
	b.follow(chromedp.KeyEvent("\r"))
	b.shows("#partition-", "Capacity 25")
}
