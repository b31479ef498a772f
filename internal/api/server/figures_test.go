package server_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heddle/internal/api/server/servertest"
	"heddle/internal/cli"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

const gib = servertest.GiB

// printed returns what a command prints.
func printed(c *servertest.Cluster, args ...string) string {
	dir := c.T.TempDir()
	site := conf.FromMap(map[string]string{"yarn.resourcemanager.webapp.address": strings.TrimPrefix(c.URL, "http://")})
	c.Must(os.WriteFile(filepath.Join(dir, "yarn-site.xml"), site.XML(), 0o600))
	var out bytes.Buffer
	if cli.Run(c.T.Context(), append(args, "--conf", dir), &out, &out) != 0 {
		c.T.Fatal(&out)
	}
	return out.String()
}

func matches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s is not in:\n%s", pattern, text)
		}
	}
}

func cells(t *testing.T, row map[string]string, want ...any) {
	t.Helper()
	for i := 0; i < len(want); i += 2 {
		if got := row[fmt.Sprint(want[i])]; got != fmt.Sprint(want[i+1]) {
			t.Errorf("%s is %q, want %v, in %v", want[i], got, want[i+1], row)
		}
	}
}

func rowsOf(c *servertest.Cluster, path string) string {
	var ids []string
	for _, match := range rowID.FindAllStringSubmatch(c.Get("/cluster/"+path), -1) {
		ids = append(ids, match[1])
	}
	return strings.Join(ids, " ")
}

func TestNoLimitIsShownWhereOnlyMemoryCounts(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100\nresource-calculator=org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator")
	c.AddNode("n", "", resource.Of(32*gib, 4))
	c.Submit("al", "default", "a").Start("").Ask(7, resource.Of(gib, 1), "")

	matches(t, printed(c, "queues", "default"), `vcores +- +- +8 +0 +0 +1 +-\n`, `al +\(default\) +memory +32 GiB +9 GiB.*\n +vcores +- +8 +0 +1 +-\n`)
	page := c.Get("/cluster/queue/default")
	cells(t, servertest.Table(page, "users-")["al"], "User limit", "32 GiB", "Used", "9 GiB, 8 vcores", "AM limit", "4 GiB")
	cells(t, servertest.Table(page, "figures-")["vCores"], "Used", 8, "Of guarantee", "", "Maximum", "not counted", "AM limit", "not counted")
	play(c,
		step{"GET /api/v1/queues", "", 200, `"limit":{"memory-mb":32768,"vcores":null}`},
		step{"GET /metrics", "", 200, `heddle_queue_am_limit{partition="",queue="root.default",resource="memory-mb"} 4096`},
		step{"GET /metrics", "", 200, `!heddle_queue_am_limit{partition="",queue="root.default",resource="vcores"}`},
		step{"GET /cluster/scheduler?resource=vcores", "", 200, "!Over its guarantee"},
	)
}

func TestAUsersLimitIsNoMoreThanTheirHardLimit(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100\nroot.user-maximum.*=[memory=8Gi]\nroot.user-maximum.al=[vcores=4]")
	c.AddNode("n", "", resource.Of(32*gib, 32))
	c.Submit("al", "default", "a").Start("")
	users := servertest.Table(c.Get("/cluster/queue/default"), "users-")
	cells(t, users["al"], "User limit", "32 GiB, 4 vcores hard limit", "AM limit", "4 GiB, 2 vcores")
	cells(t, users["A new user would get"], "User limit", "8 GiB, 32 vcores hard limit")
	play(c, step{"GET /api/v1/queues", "", 200, `"hardLimit":{"key":"yarn.scheduler.capacity.root.user-maximum.al"`})
	matches(t, printed(c, "queues", "default"), `root\.user-maximum\.al +\[vcores=4\]`)
}

func TestAWaitForAHardLimitBreaksNoGuaranteeAndShowsNoLimitOfZero(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100\nroot.user-maximum.al=[vcores=4]")
	c.AddNode("n", "", resource.Of(32*gib, 32))
	app := c.Submit("al", "default", "a").Start("")
	app.Ask(5, resource.Of(gib, 1), "")
	matches(t, printed(c, "explain", app.ID.String()), `Limit +32 GiB, 4 vcores`)
	play(c, step{"GET /cluster", "", 200, "User maximum"}, step{"GET /cluster", "", 200, "!Below its guarantee"})
}

func TestAShareOverTheWholeSaysWhy(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	c.AddNode("n1", "", resource.Of(8*gib, 8))
	c.AddNode("n2", "", resource.Of(8*gib, 8))
	c.Submit("al", "default", "a").Start("").Ask(4, resource.Of(2*gib, 1), "")
	const note = "it has containers on draining nodes, which the total leaves out"
	play(c, step{"GET /api/v1/apps", "", 200, "!shareNote"}, step{"GET /cluster", "", 200, "!Draining"})
	c.Must(c.Loop.DrainNodes(manager.Caller{User: servertest.Admin}, manager.Drain{Nodes: []string{"n2"}}))

	matches(t, printed(c, "apps"), `125\.0% .* over 100%: `+note)
	play(c,
		step{"GET /api/v1/apps", "", 200, `"shareNote":"` + note},
		step{"GET /cluster/apps", "", 200, note},
		step{"GET /cluster", "", 200, "Draining nodes hold 4 GiB, 2 vcores."},
	)
}

func TestQueuesAreLinkedAndMatchedByTheirWholeNames(t *testing.T) {
	c := servertest.New(t, "root.queues=a,ab\nroot.a.capacity=1w\nroot.ab.capacity=1w\nroot.a.auto-queue-creation-v2.enabled=true")
	c.AddNode("n", "", resource.Of(64*gib, 64))
	c.Submit("al", "ab", "beside").Start("")
	for _, name := range []string{"svc#1", "who?", "100%"} {
		app := c.Submit(name, "root.a."+name, "below").Start("")
		for _, from := range []string{"/cluster/scheduler", "/cluster/apps?state=running", "/cluster/app/" + app.ID.String()} {
			found := false
			for _, match := range regexp.MustCompile(`href="(/cluster/queue/[^"]*)`).FindAllStringSubmatch(c.Get(from), -1) {
				found = strings.Contains(c.Get(match[1]), "<title>root.a."+name+" ") || found
			}
			if !found {
				t.Errorf("%s does not lead to the queue %s", from, name)
			}
		}
	}
	play(c, step{"GET /cluster/queue/root.a", "", 200, `href="/cluster/scheduler?below=root.a"`}, step{"GET /cluster/queue/root.a", "", 200, "!beside"})
	if got := rowsOf(c, "scheduler?below=root.a"); strings.Contains(got, "root.ab") || !strings.Contains(got, "root.a.svc#1") {
		t.Errorf("below root.a are %s", got)
	}
}

func TestQueuesAreSortedAndFilteredByState(t *testing.T) {
	c := servertest.NewBusy(t, "").Cluster
	for query, want := range map[string]string{
		"sort=-of-guarantee":         "root.research.adhoc root.etl root.research.ml root.reports",
		"sort=-used&state=used":      "root.etl root.research.ml root.research.adhoc",
		"state=over":                 "root.research.adhoc",
		"state=waiting&sort=waiting": "root.research.adhoc root.research.ml",
		"state=starved":              "root.research.ml",
		"state=full&partition=gpu&resource=yarn.io/gpu": "root.research.ml",
		// It has all the GPUs that it is guaranteed.
		"state=starved&partition=gpu": "",
	} {
		if got := rowsOf(c, "scheduler?"+query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	play(c, step{"GET /cluster/scheduler?state=hungry", "", 400, "not a state of queues"})
	ml := servertest.Table(c.Get("/cluster/scheduler"), "queues")["ml"]
	cells(t, ml, "Used", 52*gib)
	matches(t, ml["Use, and why it waits"], "^Below its guarantee: Reserved node")
}

func TestNodeCountsFollowTheFilters(t *testing.T) {
	c := servertest.NewBusy(t, "").Cluster
	play(c,
		step{"GET /cluster/nodes", "", 200, ">Running 6<"},
		step{"GET /cluster/nodes?partition=gpu", "", 200, ">All 2<"},
		step{"GET /cluster/nodes?partition=gpu", "", 200, ">Running 2<"},
		step{"GET /cluster/nodes?partition=gpu", "", 200, "!Unhealthy"},
		step{"GET /cluster/nodes?q=worker5", "", 200, ">All 1<"},
	)
}

func TestAWaitLinksItsHoldersAndLeavesOutMoments(t *testing.T) {
	b := servertest.NewBusy(t, "")
	page := b.Get("/cluster/app/" + b.Train.ID.String())
	matches(t, page, `Held by <a href="/cluster/app/`+b.Train.ID.String()+`"`)
	if strings.Contains(page, "<dd>0s</dd>") {
		t.Error("a wait of 0s is listed")
	}
}

func TestAWaitIsToldOnlyToThoseWhoMayViewIt(t *testing.T) {
	const acls = "yarn.acl.enable=true\nyarn.admin.acl=yarn\nroot.acl_administer_queue= \n"
	c := servertest.NewBusy(t, acls).Cluster
	for _, path := range []string{"/cluster", "/cluster/queue/root.research.ml"} {
		play(c,
			step{"GET " + path + "?user.name=dave", "", 200, "is reserved for a container"},
			step{"GET " + path + "?user.name=eve", "", 200, "!is reserved for a container"},
			step{"GET " + path + "?user.name=eve", "", 200, "Reserved node. Only those who may view"},
		)
	}
	c = servertest.NewBusy(t, acls+"yarn.webapp.filter-entity-list-by-user=true").Cluster
	for _, path := range []string{"/cluster", "/cluster/queue/root.research.ml"} {
		play(c,
			step{"GET " + path + "?user.name=eve", "", 200, "its guarantee</span>"},
			step{"GET " + path + "?user.name=eve", "", 200, "!/cluster/app/"},
		)
	}
}
