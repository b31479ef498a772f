//go:build interop

package web

import (
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/api/server/servertest"
	"heddle/internal/resource"
)

// volatile are the fields that differ from run to run, so only their kinds are compared.
var volatile = regexp.MustCompile(`(Time|startedOn|clusterInfo\.id|clusterId|Seconds|lastHealthUpdate|SecondsMap\.entry\[[^]]*\]\.value)$`)

var port = regexp.MustCompile(`(127\.[0-9.]+):[0-9]+`)

func TestRESTMatchesHadoop(t *testing.T) {
	theirs := restOf(t, func(c *harness.Cluster) *harness.Process { return c.ResourceManager() })
	ours := restOf(t, func(c *harness.Cluster) *harness.Process { return c.Manager() })
	same, used := 0, map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		if alike(path, theirs[path], ours[path]) {
			same++
			continue
		}
		i := slices.IndexFunc(differences, func(d *regexp.Regexp) bool { return d.MatchString(path) })
		if i < 0 {
			t.Errorf("%s: Hadoop has %.100s, and heddle %.100s", path, theirs[path], ours[path])
			continue
		}
		used[differences[i].FindStringSubmatch(path)[1]] = true
	}
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "compatibility.md"))
	if err != nil {
		t.Error(err)
	}
	for _, field := range slices.Sorted(maps.Keys(used)) {
		if !strings.Contains(string(page), "`"+field+"`") {
			t.Errorf("docs/compatibility.md does not list `%s`", field)
		}
	}
	t.Logf("%d of Hadoop's %d values are the same", same, len(theirs))
	if same < len(theirs)*2/3 || same < 2000 {
		t.Error("too little was compared")
	}
}

func alike(path, theirs, ours string) bool {
	if ours != "" && volatile.MatchString(path) {
		return strings.HasPrefix(theirs, `"`) == strings.HasPrefix(ours, `"`)
	}
	x, errX := strconv.ParseFloat(theirs, 64)
	y, errY := strconv.ParseFloat(ours, 64)
	if errX == nil && errY == nil && strings.Contains(theirs, ".") {
		return strings.Contains(ours, ".") && math.Abs(x-y) <= 1e-3
	}
	return theirs == ours
}

// restOf brings a manager to one state, and returns every value that its REST API shows.
func restOf(t *testing.T, start func(*harness.Cluster) *harness.Process) map[string]string {
	c := harness.New(t)
	c.Set("yarn.node-labels.enabled", "true", "yarn.resource-types", resource.GPUName,
		"yarn.resource-types.yarn.io/gpu.maximum-allocation", "4", "yarn.scheduler.configuration.store.class", "memory")
	c.SetPolicy("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"root.queues", "p,a,auto", "root.a.capacity", "50", "root.a.maximum-capacity", "75", "root.a.maximum-am-resource-percent", "0.25",
		"root.p.capacity", "25", "root.p.queues", "b", "root.p.b.capacity", "100", "root.p.b.user-limit-factor", "2",
		"root.auto.capacity", "25", "root.auto.auto-create-child-queue.enabled", "true", "root.auto.leaf-queue-template.capacity", "50",
		"root.accessible-node-labels.gpu.capacity", "100", "root.a.accessible-node-labels", "gpu",
		"root.a.accessible-node-labels.gpu.capacity", "100", "root.a.acl_submit_applications", "alice,bob team")
	manager := start(c)
	defer manager.Kill()
	f := fake.New(t, c, servertest.Types)
	f.AddPartition("gpu", true)
	node := f.AddAgents(1, resource.Of(32768, 32), "")[0]
	gpuNode := f.AddAgents(1, resource.Of(32768, 32, 4), "gpu")[0]

	killed := f.Run(fake.App{User: "bob", Queue: "b", Name: "killed", Master: resource.Of(1024, 1)})
	if err := killed.Kill(); err != nil {
		t.Fatal(err)
	}
	running := f.Run(fake.App{User: "alice", Queue: "a", Name: "running", Master: resource.Of(2048, 1)})
	// Each ask gets two containers, and the last one wants a third.
	for i, ask := range []fake.Ask{
		{Priority: 1, Size: resource.Of(4096, 2), Count: 2}, {Priority: 2, Size: resource.Of(4096, 2, 2), Count: 3, Partition: "gpu"},
	} {
		running.Ask(ask)
		harness.Eventually(t, "the containers", func() error {
			f.Settle()
			return expect(fmt.Sprint("holds ", running.Held()), fmt.Sprint("holds ", 2*i+2))
		})
	}
	f.Settle()

	app, attempt := "/apps/"+running.ID.String(), "/appattempts/"+running.ID.Attempt(1).String()
	general := func(text string) string {
		return port.ReplaceAllString(strings.NewReplacer(fmt.Sprint(running.ID.ClusterTime), "1000", "localhost", "127.0.0.1").Replace(text), "$1:PORT")
	}
	values := map[string]string{}
	for _, route := range []string{
		"/info", "/metrics", "/scheduler", "/scheduler-overview", "/userinfo", "/appstatistics", "/apps", "/apps?user=nobody", "/nodes",
		app, app + "/state", app + "/queue", app + "/priority", app + "/timeouts", app + "/timeouts/LIFETIME", app + "/appattempts",
		app + attempt, app + attempt + "/containers", "/apps/application_1_1", "/apps?states=none", "/nodes/" + node.ID,
		"/get-node-labels", "/get-rm-node-labels", "/get-node-to-labels", "/label-mappings", "/nodes/" + gpuNode.ID + "/get-labels",
		"/scheduler-conf", "/scheduler-conf/version", "/queues/a/access?user=alice",
	} {
		status, body := get(t, c.URL("/ws/v1/cluster"+route))
		name := general(route)
		values[name+" status"] = strconv.Itoa(status)
		if err := flatten(values, name+" ", general(body)); err != nil {
			t.Fatalf("%s: %v in %.300s", route, err, body)
		}
	}
	return values
}

func get(t *testing.T, url string) (int, string) {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}
