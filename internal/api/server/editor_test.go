package server_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/html"

	"heddle/internal/api/server/servertest"
	"heddle/internal/resource"
)

const twoQueues = "root.queues=a,b\nroot.a.capacity=50\nroot.b.capacity=50\nroot.a.user-limit-factor=1.5\nroot.b.user-limit-factor=1.25\n"

// A tab is a page whose forms a user fills in, with no script.
type tab struct {
	c    *servertest.Cluster
	user string
	servertest.Response
	text            string
	values, buttons url.Values
}

func openTab(c *servertest.Cluster, user, path string) *tab {
	t := &tab{c: c, user: user}
	got := c.Do("GET "+path+"?user.name="+user, "")
	if to := got.Header.Get("Location"); to != "" {
		got = c.Do("GET "+to, "")
	}
	return t.load(got)
}

func (t *tab) load(got servertest.Response) *tab {
	t.Response, t.values, t.buttons = got, url.Values{}, url.Values{}
	document, _ := html.Parse(strings.NewReader(got.Body))
	var text strings.Builder
	for n := range document.Descendants() {
		has := url.Values{}
		for _, a := range n.Attr {
			has.Set(a.Key, a.Val)
		}
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case n.Data == "textarea":
			t.values.Set(has.Get("name"), n.FirstChild.Data)
		case n.Data == "button":
			t.buttons.Set(has.Get("name"), has.Get("value"))
		case n.Data == "input" && (has.Get("type") != "radio" || has.Has("checked")):
			t.values.Set(has.Get("name"), has.Get("value"))
		}
	}
	t.text = strings.Join(strings.Fields(text.String()), " ")
	return t
}

func (t *tab) set(name, value string) *tab {
	t.values.Set(name, value)
	return t
}

func (t *tab) replace(old, with string) *tab {
	t.c.T.Helper()
	if !strings.Contains(t.values.Get("text"), old) {
		t.c.T.Fatalf("the text has lost %q: %s", old, t.text)
	}
	return t.set("text", strings.Replace(t.values.Get("text"), old, with, 1))
}

// press leaves t as it is, and returns the page that follows.
func (t *tab) press(button string) *tab {
	t.c.T.Helper()
	if !t.buttons.Has(button) {
		t.c.T.Fatalf("there is no button %s: %s", button, t.text)
	}
	form := t.values.Encode() + "&" + button + "=" + t.buttons.Get(button)
	return (&tab{c: t.c, user: t.user}).load(t.c.Do("POST /cluster/policy/edit?user.name="+t.user, form, "Content-Type", "application/x-www-form-urlencoded"))
}

// shows takes texts as a step does.
func (t *tab) shows(status int, texts ...string) *tab {
	t.c.T.Helper()
	for _, text := range texts {
		if part, absent := strings.CutPrefix(text, "!"); strings.Contains(t.text, part) == absent {
			t.c.T.Errorf("want %q in: %.1500s", text, t.text)
		}
	}
	if t.Status != status {
		t.c.T.Fatalf("status %d, want %d: %.1500s", t.Status, status, t.text)
	}
	return t
}

func inForce(c *servertest.Cluster, version int64, keys ...string) {
	c.T.Helper()
	p, live, err := c.Loop.Policy()
	c.Must(err)
	for _, pair := range keys {
		key, want, _ := strings.Cut(pair, "=")
		if got, _ := p.Document().Lookup("yarn.scheduler.capacity." + key); got.Value != want {
			c.T.Errorf("%s is %q, want %q", key, got.Value, want)
		}
	}
	if live != version {
		c.T.Errorf("version %d is in force, want %d", live, version)
	}
}

const editor = "/cluster/policy/edit"

func TestEditsOfDifferentKeysMerge(t *testing.T) {
	c := servertest.New(t, twoQueues)
	ann := openTab(c, "ann", editor).replace(">1.5<", ">2<").press("plan")
	bo := openTab(c, "bo", editor).replace(">1.25<", ">3<").press("plan").set("comment", "for b")
	ann.press("apply").shows(303)
	bo = bo.press("apply").shows(200, "Nothing was applied, since the policy has changed", "Version 2 ann", "+ root.b.user-limit-factor = 3")
	inForce(c, 2)
	bo.press("apply").shows(303)
	inForce(c, 3, "root.a.user-limit-factor=2", "root.b.user-limit-factor=3")
	play(c, step{"GET /api/v1/policy/history", "", 200, `"author":"bo","route":"apply","comment":"for b"`})
}

func TestAConflictShowsBothSides(t *testing.T) {
	c := servertest.New(t, twoQueues)
	bo := openTab(c, "bo", editor).replace(">1.5<", ">3<").replace(">1.25<", ">4<")
	openTab(c, "ann", editor).replace(">1.5<", ">2<").press("plan").press("apply")
	bo = bo.press("plan").shows(409, "root.a.user-limit-factor When you began: 1.5 ann, in version 2", "You, at line", "<value>3</value>")

	const choice = "choice:yarn.scheduler.capacity.root.a.user-limit-factor"
	bo = bo.set(choice, "yours:2").press("plan").shows(200, "- root.a.user-limit-factor = 2+ root.a.user-limit-factor = 3")
	// The choice was between two values, and does not hold against a third.
	openTab(c, "cy", editor).replace(">2<", ">5<").press("plan").press("apply")
	bo = bo.press("apply").shows(409, "cy, in version 3")
	bo.set(choice, "theirs:3").press("plan").press("apply").shows(303)
	inForce(c, 4, "root.a.user-limit-factor=5", "root.b.user-limit-factor=4")
}

func TestWhatIsAppliedIsThePlanShownOnce(t *testing.T) {
	c := servertest.New(t, twoQueues)
	planned := openTab(c, "ann", editor).replace(">1.5<", ">2<").press("plan")
	planned = planned.replace(">1.25<", ">3<").press("apply").shows(200, "you have changed the form", "+ root.b.user-limit-factor = 3")
	inForce(c, 1)
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() {
			if got := planned.press("apply"); got.Status != 303 {
				t.Errorf("a second click: %d %s", got.Status, got.text)
			}
		})
	}
	clicks.Wait()
	inForce(c, 2, "root.a.user-limit-factor=2", "root.b.user-limit-factor=3")

	rollback := openTab(c, "ann", "/cluster/policy/history").press("rollback")
	rollback.press("apply").shows(303)
	rollback.press("apply").shows(303)
	inForce(c, 3, "root.a.user-limit-factor=1.5")
}

func TestTheEditorNamesLinesAndLosses(t *testing.T) {
	c := servertest.New(t, twoQueues)
	c.AddNode("n", "", resource.Of(8192, 8))
	text := openTab(c, "ann", editor).values.Get("text")
	line := 1 + strings.Count(text[:strings.Index(text, ">1.5<")], "\n")
	openTab(c, "ann", editor).replace("1.5</value>", "1.5</value").press("plan").shows(400, fmt.Sprintf("Line %d: error: malformed XML", line))
	openTab(c, "ann", editor).replace(">1.5<", ">lots<").press("plan").shows(400, fmt.Sprintf("Line %d: error:", line-1))
	openTab(c, "ann", editor).replace("1.5</value>", "1.5</value><!-- why -->").replace(">a,b<", ">a,b,c<").press("plan").shows(200,
		fmt.Sprintf("Line %d: warning: comments and descriptions are not stored", line),
		"root.c rejects every application", "Warnings that the policy in force has too: 2")
	// A text from a version that the history has dropped is kept, and can still be planned.
	openTab(c, "ann", editor).set("base", "99").replace(">1.5<", ">2<").press("plan").shows(404, "cannot be merged").press("plan").shows(200, "= 2")

	twice := strings.Replace(text, "</configuration>", `<property name="yarn.scheduler.capacity.root.a.user-limit-factor" value="2"/></configuration>`, 1)
	play(c, step{"POST /api/v1/policy/plan", twice, 200, "this later value wins"})
}

func TestAQueueIsEditedOnItsOwnPage(t *testing.T) {
	c := servertest.New(t, twoQueues)
	c.AddNode("n", "", resource.Of(8192, 8))
	form := openTab(c, "ann", "/cluster/queue/root.a").set("set:root.a.capacity", " 75 ").set("set:root.a.user-limit-factor", "")
	openTab(c, "bo", "/cluster/queue/root.a").set("set:root.a.maximum-capacity", "90").press("plan").press("apply").shows(303)

	form = form.press("plan").shows(400, "125")
	form = form.set("set:root.b.capacity", "25").press("plan").shows(200, "4 GiB, 4 vcores → 6 GiB, 6 vcores")
	if to := form.press("apply").shows(303).Header.Get("Location"); to != "/cluster/queue/root.a" {
		t.Errorf("Apply leads to %s", to)
	}
	inForce(c, 3, "root.a.capacity=75", "root.b.capacity=25", "root.a.maximum-capacity=90", "root.a.user-limit-factor=")

	form = openTab(c, "ann", "/cluster/queue/root.a").set("set:root.a.maximum-capacity", "80")
	openTab(c, "bo", "/cluster/queue/root.a").set("set:root.a.maximum-capacity", "95").press("plan").press("apply")
	form.press("plan").shows(409, "bo, in version 4")
}

func TestOnlyAnAdministratorsLargeTextIsRead(t *testing.T) {
	c := servertest.New(t, twoQueues+"yarn.admin.acl=ops")
	send := func(user string, size int) *tab {
		page := openTab(c, "ops", editor).replace("</configuration>", "<!-- "+strings.Repeat("x", size)+" typed --></configuration>")
		page.user = user
		return page.press("plan")
	}
	send("ops", 1<<20).shows(200, "typed")
	send("ann", 10).shows(403, "user ann may not", "typed")
	if got := send("ann", 1<<20).shows(403, "user ann may not"); len(got.Body) > 1<<16 {
		t.Errorf("the refusal has %d bytes", len(got.Body))
	}
}

func TestEditsAreOfferedOnlyToThoseWhoCanApplyThem(t *testing.T) {
	const form = "Change its capacity"
	c := servertest.New(t, twoQueues+"yarn.admin.acl=ops")
	openTab(c, "ops", "/cluster/policy").shows(200, "History Edit")
	openTab(c, "ann", "/cluster/policy").shows(200, "!History Edit", "There is no editor here: user ann may not")
	openTab(c, "ann", "/cluster/queue/root.a").shows(200, "!"+form)

	c = servertest.New(t, twoQueues+"yarn.scheduler.configuration.store.class=file")
	openTab(c, "ops", "/cluster/policy").shows(200, "!History Edit", "store.class is file")
	openTab(c, "ops", "/cluster/policy/history").shows(200, "!History Edit")
	openTab(c, "ops", "/cluster/queue/root.a").shows(200, "!"+form)
	openTab(c, "ops", editor).shows(400, "store.class is file")

	c = servertest.New(t, twoQueues+"yarn.acl.enable=true\nyarn.admin.acl=ops\nroot.acl_administer_queue= \nroot.a.acl_administer_queue=ann\n"+
		"yarn.scheduler.configuration.mutation.acl-policy.class=QueueAdminConfigurationMutationACLPolicy")
	own := openTab(c, "ann", "/cluster/queue/root.a").shows(200, form, "!siblings").set("set:root.a.maximum-capacity", "80")
	openTab(c, "ops", editor).replace(">1.25<", ">3<").press("plan").press("apply")
	own.set("set:root.b.capacity", "1").press("plan").shows(200, "!root.b").press("apply").shows(303)
	inForce(c, 3, "root.a.maximum-capacity=80", "root.b.capacity=50")
	openTab(c, "ann", "/cluster/queue/root.b").shows(200, "!"+form)
	own.set("queue", "root.b").press("plan").shows(403)
}
