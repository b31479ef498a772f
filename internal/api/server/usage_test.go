package server_test

import (
	"strings"
	"testing"

	"heddle/internal/api/server/servertest"
	"heddle/internal/resource"
)

const guarded = `yarn.acl.enable=true
yarn.admin.acl=yarn
root.queues=a,b
root.acl_administer_queue=nobody
root.a.capacity=50
root.a.acl_administer_queue=boss
root.b.capacity=50`

func TestUsageFollowsTheACLs(t *testing.T) {
	c := servertest.New(t, guarded)
	c.AddNode("n1", "", resource.Of(65536, 64))
	c.Submit("ann", "a", "x")
	c.Submit("bob", "a", "x")
	c.Submit("cy", "b", "x")
	for caller, want := range map[string]string{"yarn": "user ann bob cy", "boss": "user ann bob", "bob": "user bob", "eve": "user"} {
		var users []string
		for line := range strings.Lines(c.Do("GET /api/v1/usage?by=user&since=1d&format=csv&user.name="+caller, "").Body) {
			users = append(users, strings.Split(line, ",")[0])
		}
		page := c.Do("GET /cluster/usage?by=user&since=1d&user.name="+caller, "")
		if got := strings.Join(users, " "); got != want || page.Status != 200 ||
			strings.Contains(page.Body, ">cy<") != (caller == "yarn") || strings.Contains(page.Body, "only your own") == (caller == "yarn") {
			t.Errorf("%s sees %q, want %q, and the page %s", caller, got, want, page)
		}
	}
}

func TestDrainingFromTheNodesPage(t *testing.T) {
	c := servertest.New(t, guarded)
	c.AddNode("n1", "", resource.Of(8192, 8))
	app := c.Submit("ann", "a", "x")
	nodes, err := c.Loop.Nodes()
	c.Must(err)
	page := "/cluster/node/" + nodes[0].ID
	post := func(action, body string, status int) {
		t.Helper()
		if got := c.Do("POST "+page+action, body, "Content-Type", "application/x-www-form-urlencoded"); got.Status != status {
			t.Fatalf("%s: %s", action, got)
		}
	}
	post("/drain?user.name=boss", "", 403)
	post("/drain?user.name=yarn", "timeout=soon", 400)
	post("/drain?user.name=yarn", "timeout=1h&reason=%3Cb%3Edisk", 303)
	if got := c.Do("GET "+page+"?user.name=yarn", "").Body; !strings.Contains(got, "&lt;b&gt;disk") || !strings.Contains(got, `id="resume"`) ||
		!strings.Contains(got, ">"+app.ID.String()+"</a>") {
		t.Errorf("the page does not show the drain:\n%s", got)
	}
	post("/resume?user.name=yarn", "", 303)
	if got := c.Do("GET "+page+"?user.name=yarn", "").Body; !strings.Contains(got, `id="drain"`) {
		t.Errorf("the node is still drained:\n%s", got)
	}
}
