package server_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/api/server/servertest"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

const ws = "/ws/v1/cluster"

// A step is a request, with the status and a part of the body that must answer it.
// A part after "!" must be absent.
type step struct {
	request, body string
	status        int
	want          string
}

func play(c *servertest.Cluster, steps ...step) {
	c.T.Helper()
	for _, s := range steps {
		media := "application/json"
		if strings.HasPrefix(s.body, "<") {
			media = "application/xml"
		}
		got := c.Do(s.request, s.body, "Content-Type", media, "Accept", media)
		part, absent := strings.CutPrefix(s.want, "!")
		if got.Status != s.status || strings.Contains(got.Body, part) == absent {
			c.T.Errorf("%s %.200s\n got %s\nwant %d %s", s.request, s.body, got, s.status, s.want)
		}
	}
}

func decode[T any](c *servertest.Cluster, text string) (v T) {
	c.T.Helper()
	c.Must(json.Unmarshal([]byte(text), &v))
	return v
}

func TestAppFilters(t *testing.T) {
	b := servertest.NewBusy(t, "")
	for query, want := range map[string]string{
		"limit=2":                          "embedding-index train-ranker",
		"states=accepted,KILLED":           "cohort-query orders-dry-run",
		"state=NEW":                        "",
		"finalStatus=KILLED":               "orders-dry-run",
		"user=bob&states=RUNNING":          "orders-backfill",
		"queue=adhoc":                      "cohort-query notebook",
		"queue=root.research&user=dave":    "embedding-index train-ranker",
		"queue=root.res":                   "",
		"applicationTags=NIGHTLY,other":    "nightly-load",
		"applicationTypes=spark&limit=1":   "embedding-index",
		"applicationTypes=MAPREDUCE":       "",
		"name=notebook":                    "notebook",
		"finishedTimeBegin=1":              "orders-dry-run",
		"startedTimeEnd=1&finalStatus=&x=": "",
	} {
		var names []string
		for _, app := range decode[struct {
			Apps struct{ App []struct{ Name string } }
		}](b.Cluster, b.Get(ws+"/apps?"+query)).Apps.App {
			names = append(names, app.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	play(b.Cluster,
		step{"GET " + ws + "/apps?user=nobody", "", 200, `{"apps":{}}`},
		step{"GET " + ws + "/apps?deSelects=timeouts", "", 200, `!"timeouts"`},
		step{"GET " + ws + "/apps?states=DONE", "", 400, `is not one of NEW,`},
		step{"GET " + ws + "/apps?limit=0", "", 400, `"exception":"BadRequestException"`},
		step{"GET " + ws + "/apps?startedTimeBegin=9&startedTimeEnd=3", "", 400, "must not be before"},
		step{"GET " + ws + "/apps/x", "", 400, "not an application id"},
		step{"GET " + ws + "/apps/application_1_1", "", 404, `"exception":"NotFoundException"`},
		step{"GET " + ws + "/appstatistics?states=running&applicationTypes=Spark", "", 200, `[{"count":6,"state":"RUNNING","type":"spark"}]`},
		step{"GET " + ws + "/nodes?states=unhealthy", "", 200, `"healthReport":"1/1 local-dirs are full`},
		step{"GET " + ws + "/nodes?states=lost", "", 200, `{"nodes":{}}`},
		step{"GET " + ws + "/scheduler/activities", "", 501, "explain"},
		step{"GET " + ws + "/reservation/list", "", 501, "reservation system"},
	)
}

func TestXMLIsWellFormed(t *testing.T) {
	b := servertest.NewBusy(t, "")
	b.Submit("eve", "reports", "a <b> & \x00 \xff")
	for path, root := range map[string]string{
		"/info": "clusterInfo", "/metrics": "clusterMetrics", "/scheduler": "scheduler", "/apps": "apps", "/nodes": "nodes",
		"/label-mappings": "labelsToNodesInfo", "/scheduler-conf": "configuration",
	} {
		var document struct{ XMLName xml.Name }
		err := xml.Unmarshal([]byte(b.Do("GET "+ws+path, "", "Accept", "application/xml").Body), &document)
		if err != nil || document.XMLName.Local != root {
			t.Errorf("%s: root %q, %v", path, document.XMLName.Local, err)
		}
	}
}

func TestChangingAnApp(t *testing.T) {
	b := servertest.NewBusy(t, "yarn.cluster.max-application-priority=10")
	app := ws + "/apps/" + b.Held.ID.String()
	expiry := time.Now().Add(time.Hour).UTC().Format("2006-01-02T15:04:05.000-0700")
	attempt := fmt.Sprintf("%s/apps/%s/appattempts/%s", ws, b.Train.ID, b.Train.ID.Attempt(1))
	master := b.Train.ID.Attempt(1).Container(0, 1).String()
	play(b.Cluster,
		step{"PUT " + app + "/priority", `{"priority":"7"}`, 200, `{"priority":7}`},
		step{"PUT " + app + "/priority", `{"priority":"high"}`, 400, "not a whole number"},
		step{"PUT " + app + "/priority", `{}`, 400, `no \"priority\"`},
		step{"PUT " + app + "/queue", `<appqueue><queue>reports</queue></appqueue>`, 200, "<queue>root.reports</queue>"},
		step{"PUT " + app + "/timeout", `{"timeout":{"type":"LIFETIME","expiryTime":"` + expiry + `"}}`, 200, `"remainingTimeInSeconds":35`},
		step{"PUT " + app + "/timeout", `{"type":"LIFETIME","expiryTime":"soon"}`, 400, "is not a time"},
		step{"PUT " + app + "/state", `{"state":"FINISHED"}`, 400, "only KILLED"},
		step{"PUT " + app + "/state", `{"state":`, 400, "reading the body as JSON"},
		step{"PUT " + app + "/state", `{"state":"KILLED","diagnostics":"enough"}`, 200, `{"state":"KILLED"}`},
		step{"GET " + app, "", 200, "enough"},
		step{"GET " + attempt, "", 200, `"amContainerId":"` + master},
		step{"GET " + attempt + "/containers", "", 200, `{"key":"yarn.io/gpu","value":"1"}`},
		step{"GET " + attempt + "/containers/" + master, "", 200, `"allocatedMB":"2048"`},
		step{"POST " + ws + "/containers/" + master + "/signal/output_thread_dump", "", 200, ""},
		step{"POST " + ws + "/containers/" + master + "/signal/stop", "", 400, "GRACEFUL_SHUTDOWN"},
	)
}

func TestSubmission(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	c.AddNode("n", "", resource.Of(8192, 8, 1))
	id := decode[struct {
		ID yarnid.App `json:"application-id"`
	}](c, c.Do("POST "+ws+"/apps/new-application", "").Body).ID
	body := func(spec, rest string) string {
		return `{"application-id":"` + id.String() + `","am-container-spec":{` + spec + `}` + rest + `}`
	}
	const size = `,"resource":{"memory":1024,"vCores":1,"resourceInformations":{"resourceInformation":[{"name":"yarn.io/gpu","value":1}]}}`
	play(c,
		step{"POST " + ws + "/apps", body(`"environment":{"A":"b"}`, size), 400, `unknown field \"A\"`},
		step{"POST " + ws + "/apps", body(`"local-resources":{"entry":{"key":"a","value":{"type":"DIR"}}}`, size), 400, `\"DIR\" is not a known type`},
		step{"POST " + ws + "/apps", body("", `,"resource":{"memory":999999,"vCores":1}`), 400, "maximum"},
		step{"POST " + ws + "/apps", body("", size+`,"reservation-id":"r"`), 400, "reservation system"},
		step{"GET " + ws + "/apps", "", 200, `{"apps":{}}`},
	)
	answer := c.Do("POST "+ws+"/apps?user.name=al", body(`"commands":{"command":"run it"},
		"environment":{"entry":[{"key":"A","value":" b"}]},"credentials":{"secrets":{"entry":{"key":"s","value":"aGk="}}},
		"local-resources":{"entry":[{"key":"a.jar","value":{"resource":"hdfs://nn:9000/a%20b.jar","type":"FILE","visibility":"APPLICATION","size":5}}]}`,
		size+`,"colour":"red"`))
	if answer.Status != 202 || answer.Header.Get("Location") != c.URL+ws+"/apps/"+id.String() || !strings.Contains(answer.Header.Get("Warning"), "colour") {
		t.Fatal(answer, answer.Header)
	}
	launch := c.Launched(id)
	var stored yarnpb.ApplicationSubmissionContextProto
	c.Must(proto.Unmarshal(launch.Context, &stored))
	spec := stored.AmContainerSpec
	credentials, err := token.ParseCredentials(spec.Tokens)
	c.Must(err)
	file := spec.LocalResources[0].Value.Resource
	got := fmt.Sprint(launch.Container.User, launch.Container.Size[:3], spec.Command, spec.Environment[0].GetValue(),
		"|", string(credentials.Secrets["s"]), "|", file.GetHost(), file.GetPort(), file.GetFile())
	if want := "al[1024 1 1] [run it] b|hi|nn9000/a b.jar"; got != want {
		t.Errorf("launched %q, want %q", got, want)
	}
}

func TestLabels(t *testing.T) {
	c := servertest.New(t, "root.queues=default\nroot.default.capacity=100")
	c.AddNode("n1", "", resource.Of(8192, 8))
	play(c,
		step{"GET " + ws + "/get-node-labels", "", 200, "null"},
		step{"POST " + ws + "/add-node-labels", `{"nodeLabelInfo":[{"name":"x"},{"name":"y","exclusivity":"false"}]}`, 200, ""},
		step{"GET " + ws + "/get-node-labels", "", 200, `"exclusivity":"false","name":"y"`},
		step{"POST " + ws + "/replace-node-to-labels", `{"nodeToLabels":[{"nodeId":"n2:0","labels":["x"]}]}`, 200, ""},
		step{"POST " + ws + "/nodes/n1:8041/replace-labels?labels=x&labels=y", "", 400, "only one"},
		step{"POST " + ws + "/nodes/n1:8041/replace-labels?labels=y", "", 200, ""},
		step{"GET " + ws + "/nodes/n1:8041/get-labels", "", 200, `{"nodeLabelInfo":{"exclusivity":"false","name":"y"}}`},
		step{"GET " + ws + "/nodes/n2:1/get-labels", "", 200, `"name":"x"`},
		step{"GET " + ws + "/get-node-to-labels", "", 200, `{"key":"n2:0",`},
		step{"GET " + ws + "/label-mappings?labels=y", "", 200, `"nodes":"n1:8041"`},
		step{"GET " + ws + "/nodes/n1:8041", "", 200, `"nodeLabels":["y"]`},
		step{"POST " + ws + "/nodes/n1:8041/resource", `{"resource":{"memory":4096}}`, 200, `"vCores":8`},
		step{"GET /api/v1/nodes/n1:8041", "", 200, `"total":{"memory-mb":4096,"vcores":8,`},
		step{"POST " + ws + "/remove-node-labels?labels=y", "", 200, ""},
		step{"POST /api/v1/partitions", `[{"name":"z","exclusive":true}]`, 200, `"name":"z"`},
		step{"POST /api/v1/partitions", `[{"nam":"z"}]`, 400, `unknown field`},
		step{"POST /api/v1/partitions/assignments", `{"n1:8041":"z"}`, 200, `"n1:8041":"z"`},
		step{"DELETE /api/v1/partitions/z", "", 200, `!"z"`},
	)
}

func TestSchedulerConf(t *testing.T) {
	c := servertest.New(t, "root.queues=a,b\nroot.a.capacity=50\nroot.b.capacity=50")
	const put, version = "PUT " + ws + "/scheduler-conf", "GET " + ws + "/scheduler-conf/version"
	const addC = `{"add-queue":{"queue-name":"root.c","params":{"entry":{"key":"capacity","value":"20"}}},
		"update-queue":{"queue-name":"root.a","params":{"entry":{"key":"capacity","value":"30"}}},
		"mappings":{"op":"add","rules":"u:al:root.c"},"global":null,"global-updates":null}`
	play(c,
		step{"POST " + ws + "/scheduler-conf/validate", addC, 200, `"value":"a,b,c"`},
		step{put, `{"update-queue":{"queue-name":"root.a","params":{"entry":{"key":"capacity","value":"30"}}}}`, 400, "100"},
		step{put, `{"update-queues":{"queue-name":"root.a"}}`, 400, `unknown field "update-queues"`},
		step{put, `{"update-queue":{"queue-name":"root.a","params":{"capacity":"30"}}}`, 400, `unknown field "capacity"`},
		step{version, "", 200, `{"versionID":"1"}`},
		step{put, addC, 200, "Configuration change successfully applied."},
		step{"GET /api/v1/mappings/test?user=al", "", 200, `"queue":"root.c"`},
		step{put, `<sched-conf><global-updates><entry><key>yarn.scheduler.capacity.maximum-applications</key>
			<value>77</value></entry></global-updates></sched-conf>`, 200, "applied"},
		step{"GET " + ws + "/scheduler-conf", "", 200, `"value":"77"`},
		step{put, `{"global":{"entry":{"key":"yarn.scheduler.capacity.maximum-applications"}}}`, 200, "applied"},
		step{"GET " + ws + "/scheduler-conf", "", 200, `!maximum-applications`},
		step{version, "", 200, `{"versionID":"4"}`},
	)
	if got := c.Do("GET "+ws+"/scheduler-conf/format", "", "User-Agent", "Mozilla/5.0"); got.Status != 403 {
		t.Errorf("a browser formatted the store: %s", got)
	}
	play(c,
		step{"GET /api/v1/queues/c", "", 200, `"path":"root.c"`},
		step{"GET " + ws + "/scheduler-conf/format", "", 200, "formatted"},
		step{"GET /api/v1/queues/c", "", 404, `{"error":`},
	)
}

func TestPolicyRoutes(t *testing.T) {
	c := servertest.New(t, "root.queues=a,b\nroot.a.capacity=40\nroot.b.capacity=60")
	c.AddNode("n", "", resource.Of(102400, 10))
	next := strings.NewReplacer(">40<", ">25<", ">60<", ">75<").Replace(c.Get("/api/v1/policy"))
	play(c,
		step{"POST /api/v1/policy/plan", next, 200, `"after":{"guaranteed":{"memory-mb":25600`},
		step{"POST /api/v1/policy/apply?file=new.xml", "<configuration>\n<property>", 400, "new.xml:2"},
		step{"POST /api/v1/policy/apply?dryRun=perhaps", next, 400, "dryRun"},
		step{"POST /api/v1/policy/apply?base=1&comment=more+for+b&user.name=al", next, 200, `"version":2`},
		step{"POST /api/v1/policy/rollback?version=1&base=1", "", 409, "version"},
		step{"POST /api/v1/policy/rollback?version=1&dryRun=true", "", 200, `"after":"40"`},
		step{"GET /api/v1/policy/history", "", 200, `"author":"al","route":"apply","comment":"more for b"`},
		step{"GET /api/v1/policy?version=1", "", 200, ">40<"},
		step{"GET /api/v1/policy", "", 200, ">25<"},
		step{"POST /api/v1/policy/rollback?version=1", "", 200, `"version":3`},
		step{"GET /api/v1/mappings", "", 200, "[]"},
		step{"POST /api/v1/policy/edit", `{"mappings":[{"op":"add","rules":["u:al:root.b"]}]}`, 200, `"version":4`},
		step{"GET /api/v1/mappings", "", 200, "u:al:root.b"},
		step{"GET /api/v1/trace", "", 200, "102400"},
	)
}
