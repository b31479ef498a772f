//go:build interop

package secure

import (
	"os"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/agent/api"
	"heddle/internal/api/httpx"
	"heddle/internal/api/rpc"
	"heddle/internal/api/server"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
)

// A row of testdata/access.txt.
type row struct{ who, query, body string }

func readRows(t *testing.T) map[string]row {
	text, err := os.ReadFile("testdata/access.txt")
	must(t, err)
	rows := map[string]row{}
	for line := range strings.Lines(string(text)) {
		line, request, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			r := row{who: fields[0], body: request}
			if strings.HasPrefix(request, "?") {
				r.query, r.body, _ = strings.Cut(request, " ")
			}
			rows[strings.Join(fields[1:], " ")] = r
		}
	}
	return rows
}

// APIs asks the daemons' own code what they serve, by port.
func apis() (map[string]*ipc.Server, map[string][]httpx.Route) {
	manager, agent := rpc.New(rpc.Config{StepDown: func() {}}), &api.Server{Security: security.Simple("")}
	return map[string]*ipc.Server{
			"client": manager.Client, "scheduler": manager.Scheduler, "tracker": manager.Tracker, "admin": manager.Admin, "node": agent.RPC(),
		}, map[string][]httpx.Route{
			"web": server.New(server.Config{Security: security.Simple("")}).Routes(), "nodeweb": agent.Routes(),
		}
}

// TestEveryAPI runs a manager and an agent under Kerberos and TLS, with an
// application of alice's, and tries everything they serve as everybody else.
func TestEveryAPI(t *testing.T) {
	s, rows := newScene(t), readRows(t)
	try := func(name string, knock func(*testing.T, row)) {
		r, listed := rows[name]
		if delete(rows, name); !listed {
			t.Errorf("testdata/access.txt has no row for: %s", name)
			return
		}
		t.Run(name, func(t *testing.T) { knock(t, r) })
	}
	servers, routes := apis()
	for port, server := range servers {
		for _, method := range server.Methods() {
			try(port+" "+method.Name, func(t *testing.T, r row) { s.knockRPC(t, port, method, r) })
		}
	}
	for port, routes := range routes {
		for _, route := range routes {
			try(port+" "+route.String(), func(t *testing.T, r row) { s.knockHTTP(t, port, route, r) })
		}
	}
	for name := range rows {
		t.Errorf("testdata/access.txt has a row for %s, which is not served", name)
	}

	// After all that, alice has her application, and curl shows it to her.
	curl := func(port, path string) string {
		return s.as("alice", s.Command("curl", "--silent", "--fail", "--negotiate", "-u", ":", "--cacert", s.certificate, s.url(s.ports[port], path))).OK()
	}
	contains(t, "alice's application", curl("web", "/ws/v1/cluster/apps/"+s.container.Attempt.App.String()+"/state"), "RUNNING")
	contains(t, "alice's log", curl("nodeweb", "/api/v1/containers/"+s.container.String()+"/logs/stdout"), secretOutput)
	for _, daemon := range []*harness.Process{s.manager, s.agent} {
		s.checkNoSecret(t, "a daemon's log", daemon.Stderr())
	}
}
