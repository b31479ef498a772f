package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"heddle/internal/api/server/servertest"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

var wildcard = regexp.MustCompile(`\{[a-z.]+\}`)

func TestEveryRouteIsGuarded(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	for _, route := range c.Server.Routes() {
		if route.Probe {
			continue
		}
		request := wildcard.ReplaceAllString(strings.TrimSuffix(route.String(), "{$}"), "x")
		if got := c.Do(request, "", "Host", "other.test"); got.Status != 403 || !strings.Contains(got.Body, "heddle.http.allowed-hosts") {
			t.Errorf("%s with a foreign Host: %s", route, got)
		}
		if route.Method == http.MethodGet || route.Method == http.MethodOptions {
			continue
		}
		if got := c.Do(request, "", "Origin", "http://other.test"); got.Status != 403 || !strings.Contains(got.Body, "another origin") {
			t.Errorf("%s from a foreign Origin: %s", route, got)
		}
	}
}

func TestACLs(t *testing.T) {
	b := servertest.NewBusy(t, "yarn.acl.enable=true\nyarn.admin.acl=yarn\nroot.acl_administer_queue= ")
	id := b.Train.ID.String()
	master := b.Train.ID.Attempt(1).Container(0, 1).String()
	for _, request := range []string{
		"GET /cluster/app/" + id, "GET /cluster/app/" + id + "/logs/" + master, "GET /proxy/" + id + "/",
		"GET /api/v1/apps/" + id + "/explain", "GET /api/v1/apps/" + id + "/containers", "GET /api/v1/apps/" + id + "/logs/" + master + "/stdout",
		"GET " + ws + "/apps/" + id + "/appattempts", "POST /cluster/app/" + id + "/kill",
		"GET /api/v1/policy", "GET /api/v1/policy/history", "GET /api/v1/mappings", "GET /api/v1/trace", "POST /api/v1/policy/rollback?version=1",
		"GET /api/v1/mappings/test?user=dave", "GET /cluster/policy", "GET /cluster/policy/history", "GET /cluster/policy/edit",
		"GET " + ws + "/scheduler-conf", "GET " + ws + "/scheduler-conf/format", "GET " + ws + "/queues/ml/access?user=dave",
		"DELETE /api/v1/partitions/gpu",
	} {
		play(b.Cluster, step{request, "", 403, "dr.who"})
	}
	play(b.Cluster,
		step{"GET " + ws + "/apps/" + id, "", 200, "!amContainerLogs"},
		step{"GET " + ws + "/apps/" + id + "?user.name=dave", "", 200, "amContainerLogs"},
		step{"GET /api/v1/apps?states=KILLED", "", 200, "!Wrong date range"},
		step{"GET /api/v1/apps?states=KILLED&user.name=bob", "", 200, "Wrong date range"},
		step{"GET " + ws + "/queues/ml/access?user=dave&queue-acl-type=ADMINISTER_QUEUE&user.name=yarn", "", 200, `"allowed":"false"`},
		step{"GET " + ws + "/queues/ml/access?user=dave&user.name=yarn", "", 200, `"allowed":"true"`},
		step{"POST /cluster/app/" + id + "/kill?user.name=dave", "", 303, ""},
	)
}

func TestRestrictions(t *testing.T) {
	b := servertest.NewBusy(t, `yarn.acl.enable=true
		yarn.admin.acl=yarn
		root.acl_administer_queue= 
		yarn.webapp.enable-rest-app-submissions=false
		yarn.resourcemanager.webapp.ui-actions.enabled=false
		yarn.webapp.filter-entity-list-by-user=true`)
	page := "/cluster/app/" + b.Train.ID.String()
	play(b.Cluster,
		step{"POST " + ws + "/apps/new-application", "", 403, "enable-rest-app-submissions"},
		step{"POST " + ws + "/apps", "{}", 403, "enable-rest-app-submissions"},
		step{"GET " + page + "?user.name=dave", "", 200, "!/kill"},
		step{"POST " + page + "/kill?user.name=dave", "", 403, "ui-actions"},
		step{"POST /cluster/policy/edit?user.name=yarn", "", 403, "ui-actions"},
		step{"GET " + ws + "/apps?user.name=dave", "", 200, "train-ranker"},
		step{"GET " + ws + "/apps?user.name=dave", "", 200, "!nightly-load"},
		step{"GET /cluster/apps?user.name=dave", "", 200, "!nightly-load"},
	)
}

func TestRestrictionsUnderVendorsKeys(t *testing.T) {
	b := servertest.NewBusy(t, `yarn.acl.enable=true
		yarn.admin.acl=yarn
		root.acl_administer_queue= 
		yarn.resourcemanager.webapp.methods-allowed=get, HEAD
		yarn.resourcemanager.display.per-user-apps=true`)
	play(b.Cluster,
		step{"POST " + ws + "/apps/new-application", "", 403, "methods-allowed"},
		step{"PUT " + ws + "/apps/" + b.Train.ID.String() + "/state?user.name=yarn", `{"state":"KILLED"}`, 403, "methods-allowed"},
		step{"GET " + ws + "/apps?user.name=dave", "", 200, "train-ranker"},
		step{"GET " + ws + "/apps?user.name=dave", "", 200, "!nightly-load"},
	)
}

func TestStandby(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	play(c, step{"OPTIONS " + ws + "/scheduler-conf", "", 200, ""}, step{"GET /readyz", "", 200, "ok"}, step{"GET /isActive", "", 200, "I am Active!"})
	c.Leader.Store(new(""))
	play(c, step{"GET /cluster", "", 503, "This is standby RM"})
	c.Leader.Store(new("http://rm2:8088"))
	play(c,
		step{"PUT " + ws + "/scheduler-conf?user.name=al", "", 307, "This is standby RM. The redirect url is: http://rm2:8088" + ws + "/scheduler-conf?user.name=al"},
		step{"GET " + ws + "/info", "", 200, `"haState":"STANDBY"`},
		step{"GET /metrics", "", 200, "\nheddle_active 0\n"},
		step{"GET /jmx", "", 200, `"State":"STANDBY"`},
		step{"GET /healthz", "", 200, "standby"},
		step{"GET /readyz", "", 503, "standby"},
		step{"GET /isActive", "", 405, "standby"},
	)
	c.Leader.Store(nil)
	c.Loop.Close()
	play(c, step{"GET /healthz", "", 503, "not active"}, step{"GET /api/v1/queues", "", 503, "not active"})
}

func TestConfHidesSecrets(t *testing.T) {
	c := servertest.New(t, `root.queues=default
		root.default.capacity=100
		yarn.a.password=hush
		yarn.b.url=https://me:hush@host/
		yarn.nodemanager.admin-env=KEY=hush
		yarn.resourcemanager.zk-auth=digest:me:hush
		yarn.log-aggregation-enable=true`)
	play(c,
		step{"GET /conf", "", 200, "!hush"},
		step{"GET /conf?name=yarn.log-aggregation-enable", "", 200, `{"property":{"key":"yarn.log-aggregation-enable","value":"true"}}`},
		step{"GET /conf?name=other", "", 404, "not set"},
	)
	if got := c.Get("/conf"); !strings.Contains(got, "<property><name>yarn.a.password</name><value>******</value></property>") {
		t.Error(got)
	}
}

// onLoopback is a cluster whose one node is this machine, with its agent's HTTP server played by agent.
func onLoopback(t *testing.T, agent http.Handler) *servertest.Cluster {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100\nroot.default.maximum-am-resource-percent=1")
	server := httptest.NewServer(agent)
	t.Cleanup(server.Close)
	address, _ := server.Listener.Addr().(*net.TCPAddr)
	c.Register(manager.NodeRegistration{Host: "127.0.0.1", Port: 1, HTTPPort: int32(address.Port), Total: resource.Of(65536, 16, 2)})
	return c
}

func TestProxy(t *testing.T) {
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		w.Header().Set("Set-Cookie", "hadoop.auth=theirs")
		w.Header().Set("Content-Type", "text/html")
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "<html><HEAD></HEAD>%s %s [%s] [%s] %s", r.Method, r.RequestURI, r.Header.Get("Cookie"), r.Header.Get("Authorization"), body)
	}))
	defer master.Close()
	c := onLoopback(t, http.NotFoundHandler())
	app := c.Submit("al", "default", "a").Start(master.Listener.Addr().String())
	base := "/proxy/" + app.ID.String()

	got := c.Do("GET "+base+"/jobs/a%2Fb/?x=1&user.name=bo", "", "Cookie", "session=mine", "Authorization", "Basic mine")
	if !strings.HasSuffix(got.Body, "<HEAD></HEAD>GET /jobs/a%2Fb/?x=1&user.name=bo [proxy-user=bo] [] ") {
		t.Errorf("the master saw %s", got)
	}
	policy := got.Header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "sandbox ") || strings.Contains(policy, "same-origin") || strings.Contains(fmt.Sprint(got.Header), "theirs") {
		t.Errorf("the page is not confined: %v", got.Header)
	}
	for request, want := range map[string]string{
		base:                                  base + "/",
		base + "/?to=/jobs/":                  base + "/jobs/",
		base + "/?to=" + master.URL + "/x":    base + "/x",
		"/proxy/redirect" + base[6:] + "/x?y": base + "/x?y",
	} {
		if got := c.Do("GET "+request, "").Header.Get("Location"); got != want {
			t.Errorf("%s leads to %q, want %q", request, got, want)
		}
	}
	silent := c.Submit("al", "default", "no pages").Start("")
	circular := c.Submit("al", "default", "circular").Start(c.URL + ws + "/scheduler-conf/format")
	play(c,
		step{"GET " + base + "/?delegation=mine", "", 400, "X-Hadoop-Delegation-Token"},
		step{"PUT " + base + "/state", "data", 200, "PUT /state [proxy-user=dr.who] [] data"},
		step{"GET " + base + "/?to=" + c.URL + "/cluster", "", 502, "which it did not register"},
		step{"GET /proxy/" + silent.ID.String() + "/", "", 302, "/cluster/app/"},
		step{"GET /proxy/" + circular.ID.String() + "/", "", 403, "leads back to the manager"},
	)
	master.Close()
	play(c, step{"GET " + base + "/", "", 502, "connection refused"})
	c.Must(c.Loop.Kill(manager.Caller{User: "al"}, app.ID, ""))
	play(c, step{"GET " + base + "/", "", 302, "/cluster/app/"})
}

func TestProxyReachesOnlyNodes(t *testing.T) {
	master := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the proxy left the cluster") }))
	defer master.Close()
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	// The node is only ever a name here: nothing is sent to it.
	c.AddNode("192.0.2.1", "", resource.Of(8192, 8))
	app := c.Submit("al", "default", "a").Start(master.URL)
	play(c, step{"GET /proxy/" + app.ID.String() + "/", "", 403, "not on a node of this cluster"})
}

func TestSlowReaderHoldsUpNobody(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	// The answer must be more than the system's buffers hold.
	for range 400 {
		c.Submit("al", "default", strings.Repeat("\x01", 1000))
	}
	stalled, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	c.Must(err)
	defer stalled.Close()
	_, err = io.WriteString(stalled, strings.Repeat("GET "+ws+"/apps HTTP/1.1\r\nHost: localhost\r\n\r\n", 20))
	c.Must(err)
	_, err = stalled.Read(make([]byte, 1))
	c.Must(err)

	c.AddNode("n", "", resource.Of(8192, 8))
	play(c, step{"GET /healthz", "", 200, "ok"}, step{"GET " + ws + "/metrics", "", 200, `"allocatedMB":2048`})
}
