package agent_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
)

const (
	file    = yarnpb.LocalResourceTypeProto_FILE
	private = yarnpb.LocalResourceVisibilityProto_PRIVATE
)

// gate returns a script that waits, and what lets it go on.
func gate(r *Rig, name string) (wait string, open func()) {
	return fmt.Sprintf("until [ -e %s/%s ]; do sleep 0.02; done; ", r.Dir, name), func() { r.Write(name, "") }
}

func TestCommandsAreEvaluatedAsSparkExpects(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.nodemanager.admin-env", "EXTRA=admin,ONLY=operator")
	c := r.App("alice").Grant(Job{Env: map[string]string{
		"CLASSPATH": "{{PWD}}<CPS>{{LIBS}}/*", "LIBS": "$ZONE/libs", "ZONE": "z", "EXTRA": "own", "USER": "root", "LOGS": "<LOG_DIR>",
	}})
	c.Context.Command = []string{"printf", `'[%s]'`, "-XX:OnOutOfMemoryError='kill %p'", "'{{CLASSPATH}}'", `'it'\''s'`, `\"\$EXTRA $ONLY\"`, "$USER",
		"$(test $LOGS = $LOG_DIRS -a -x $HEDDLE_EXECUTABLE -a $JVM_PID = $$ && echo same)", "1>", "<LOG_DIR>/stdout"}
	r.Must(c.Start())
	c.Ends(0)
	r.Contains(c.Stdout(), "[-XX:OnOutOfMemoryError=kill %p]["+r.Dir, c.ID.String()+":z/libs/*][it's][own:admin operator][alice][same]")
}

func TestContainersGetTheAgentsPathAndTheOperatorsVariables(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/opt/tools")
	t.Setenv("SITE", "east")
	t.Setenv("MALLOC_ARENA_MAX", "")
	r := New(t, "yarn.nodemanager.admin-env.WHERE", "$SITE/$USER/$RACK")
	c := r.App("alice").Start(Job{Script: `echo "[$PATH][$WHERE][$MALLOC_ARENA_MAX][$SITE]"`, Env: map[string]string{"RACK": "r1"}})
	c.Ends(0)
	r.Contains(c.Stdout(), "["+os.Getenv("PATH")+"][east/alice/r1][4][]")
}

func TestAnEndIsReportedWithoutWaitingForTheNextHeartbeat(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{NextHeartBeatInterval: new(int64(3_600_000))})
	r.Start()
	r.Health(true)
	r.App("alice").Start(Job{Script: "exit 5"}).Ends(5)
}

func TestAFailureNamesItsCauseAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	r := New(t)
	app := r.App("alice")
	bystander := app.Start(Job{Script: Idle})
	resource := func(change func(*yarnpb.LocalResourceProto)) Job {
		described := r.File(r.Write("data.txt", "data"), file, private)
		change(described)
		return Job{Files: map[string]*yarnpb.LocalResourceProto{"data": described}}
	}

	gone := resource(func(p *yarnpb.LocalResourceProto) { p.Resource.File = new(r.Dir + "/gone.jar") })
	r.Contains(app.Start(gone).Ends(node.NotLaunched), "file://"+r.Dir+"/gone.jar", "no such file")
	changed := resource(func(p *yarnpb.LocalResourceProto) { p.Timestamp = new(int64(1)) })
	r.Contains(app.Start(changed).Ends(node.NotLaunched), "changed on src filesystem")
	docker := Job{Env: map[string]string{"YARN_CONTAINER_RUNTIME_TYPE": "docker"}}
	r.Contains(app.Start(docker).Ends(node.NotLaunched), "yarn.nodemanager.runtime.linux.allowed-runtimes")

	java := app.Grant(Job{Env: map[string]string{"JAVA_HOME": "/no/jdk"}})
	java.Context.Command = []string{"{{JAVA_HOME}}/bin/java", "2>", "<LOG_DIR>/stderr"}
	r.Must(java.Start())
	r.Contains(java.Ends(127), `JAVA_HOME, which is "/no/jdk"`, "/no/jdk/bin/java: No such file")

	escaping := app.Grant(Job{Files: map[string]*yarnpb.LocalResourceProto{"../outside": gone.Files["data"]}})
	r.Contains(fmt.Sprint(escaping.Start()), `"../outside" must be a relative path inside`)
	service := app.Grant(Job{})
	service.Context.ServiceData = []*yarnpb.StringBytesMapProto{{Key: new("spark_shuffle")}}
	if err := service.Start(); !errors.Is(err, ipc.InvalidAuxService) {
		t.Errorf("an unknown service gave %v", err)
	}
	r.Contains(fmt.Sprint(r.App("../bob").Grant(Job{}).Start()), `"../bob" cannot name a folder`)

	bystander.Prints("ready")
	r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{ContainersToCleanup: bystander.IDs()})
	bystander.Ends(node.KilledByManager)
	r.FinishAll()
}

func TestFinishingAnApplicationKillsItsContainersAndExpiresItsLogs(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.nodemanager.log.retain-seconds", "1")
	app := r.App("alice")
	c := app.Start(Job{Script: "mkdir -p $LOCAL_DIRS/locked/in && chmod 500 $LOCAL_DIRS/locked; " + Idle})
	c.Prints("ready")
	r.FinishAll()
	c.Ends(node.KilledAfterApp)
	r.Eventually("the logs and the cached script to go", func() bool {
		cached, _ := filepath.Glob(r.Dir + "/data/agent/local/usercache/alice/filecache/*")
		return len(cached) == 0 && !Exists(filepath.Join(r.Settings.LogDirs[0], app.ID.String()))
	})
}

func TestAForgottenContainerCannotBeStartedAgain(t *testing.T) {
	t.Parallel()
	r := New(t)
	app := r.App("alice")
	c := app.Start(Job{})
	c.Ends(0)
	r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{ContainersToBeRemovedFromNm: c.IDs()})
	r.Eventually("it to be forgotten", func() bool {
		var response yarnpb.GetContainerStatusesResponseProto
		r.Must(app.Call("getContainerStatuses", &yarnpb.GetContainerStatusesRequestProto{ContainerId: c.IDs()}, &response))
		return Failure(response.FailedRequests) != nil
	})
	c.Stop()
	r.Contains(fmt.Sprint(c.Start()), "Attempt to relaunch the same container")
}

func TestAFailedCommandIsRunAgainAsOftenAsAsked(t *testing.T) {
	t.Parallel()
	r := New(t)
	c := r.App("alice").Grant(Job{Script: "echo >> runs; wc -l < runs; exit 4"})
	c.Context.ContainerRetryContext = &yarnpb.ContainerRetryContextProto{
		RetryPolicy: yarnpb.ContainerRetryPolicyProto_RETRY_ON_SPECIFIC_ERROR_CODES.Enum(), ErrorCodes: []int32{4}, MaxRetries: new(int32(2)),
	}
	r.Must(c.Start())
	c.Ends(4)
	if got := c.Stdout(); got != "1\n2\n3\n" {
		t.Errorf("the runs printed %q", got)
	}
}

func TestResizingMovesTheMemoryLimit(t *testing.T) {
	t.Parallel()
	r := New(t)
	app := r.App("alice")
	wait, open := gate(r, "grown")
	c := app.Start(Job{Script: "echo ready; " + wait + "{ head -c 200000000 /dev/zero; echo taken >&3; sleep 100; } 3>&1 > >(tail -n 1)", MemoryMB: 64})
	c.Prints("ready")
	update := func(version int32, memoryMB int64) error {
		c.Grant.Version, c.Grant.Resource = &version, r.Size(memoryMB, 0)
		var response yarnpb.ContainerUpdateResponseProto
		r.Must(app.Call("updateContainer", &yarnpb.ContainerUpdateRequestProto{UpdateContainerToken: []*yarnpb.TokenProto{c.Token()}}, &response))
		return Failure(response.FailedRequests)
	}
	r.Must(update(2, 512))
	r.Contains(fmt.Sprint(update(1, 128)), "stale")
	r.Eventually("the manager to hear of the increase", func() bool {
		increased := r.Manager.State().Increased
		return len(increased) == 1 && increased[0].GetResource().GetMemory() == 512 && increased[0].GetVersion() == 2
	})
	open()
	c.Prints("taken")

	r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{ContainersToUpdate: []*yarnpb.ContainerProto{{Id: c.IDs()[0], Resource: r.Size(100, 0), Version: new(int32(3))}}})
	r.Contains(c.Ends(node.OverPhysical), "of 100 MB physical memory used")
}

func TestALogCanBeFollowedFromBeforeItExistsToItsEnd(t *testing.T) {
	t.Parallel()
	r := New(t)
	wait, open := gate(r, "more")
	c := r.App("alice").Start(Job{Script: "echo one; " + wait + "printf two"})
	response, err := http.Get("http://" + r.Agent.HTTPAddress() + c.LogPath("stdout") + "&follow=true")
	r.Must(err)
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	first, err := body.ReadString('\n')
	r.Must(err)
	open()
	rest, err := io.ReadAll(body)
	r.Must(err)
	if first != "one\n" || string(rest) != "two" {
		t.Errorf("followed %q, then %q", first, rest)
	}
	for query, want := range map[string]string{"&offset=4": "two", "&offset=-2": "wo", "&offset=1&limit=2": "ne", "&offset=99": "", "&offset=-99": "one\ntwo"} {
		if _, got := r.Get(c.LogPath("stdout") + query); got != want {
			t.Errorf("%s gave %q, want %q", query, got, want)
		}
	}
}

func TestLogsAreServedFromTheArchiveAfterAggregation(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "DIR/remote", "yarn.acl.enable", "true", "yarn.admin.acl", "root")
	app := r.App("alice")
	c := app.Grant(Job{Script: "echo '<b>kept</b>'; echo secret > $LOG_DIRS/core.dump"})
	c.Grant.LogAggregationContext = &yarnpb.LogAggregationContextProto{ExcludePattern: new(`\.dump$`)}
	r.Must(c.Start())
	c.Ends(0)
	r.FinishAll()
	r.Eventually("the local logs to go", func() bool { return !Exists(filepath.Join(r.Settings.LogDirs[0], app.ID.String())) })
	r.Eventually("the manager to hear", func() bool {
		reports := r.Manager.State().Aggregations
		return len(reports) == 1 && reports[0].GetLogAggregationStatus() == yarnpb.LogAggregationStatusProto_LOG_SUCCEEDED
	})

	other := New(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", r.Dir+"/remote", "yarn.acl.enable", "true", "yarn.admin.acl", "root")
	for _, rig := range []*Rig{r, other} {
		_, listing := rig.Get("/api/v1/apps/" + app.ID.String() + "/logs?aggregated=true&user.name=alice")
		r.Contains(listing, `"nodeId":"`+r.Agent.NodeID()+`"`, `"aggregated":true`, `{"name":"stdout","size":12,`)
		_, page := rig.Get("/node/containerlogs/" + c.ID.String() + "/alice/stdout?start=-9&user.name=root")
		r.Contains(page, "<pre>kept&lt;/b&gt;\n</pre>")
		if status, _ := rig.Get(c.LogPath("core.dump")); status != http.StatusNotFound {
			t.Errorf("an excluded file gave %d", status)
		}
		if status, _ := rig.Get("/node/containerlogs/" + c.ID.String() + "/alice/stdout?user.name=bob"); status != http.StatusForbidden {
			t.Errorf("a stranger got %d", status)
		}
	}
}

func TestLogsStayOnTheNodeIfAggregationFails(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "DIR/file/remote")
	r.Must(os.WriteFile(r.Dir+"/file", nil, 0o600))
	c := r.App("alice").Start(Job{Script: "echo kept"})
	c.Ends(0)
	r.FinishAll()
	r.Eventually("the manager to hear", func() bool { return len(r.Manager.State().Aggregations) == 1 })
	r.Contains(r.Manager.State().Aggregations[0].GetDiagnostics(), "not a directory")
	r.Contains(c.Stdout(), "kept")
}

func TestAStoppingAgentFinishesTheUploadsUnderWay(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	var first sync.Once
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		first.Do(func() {
			close(asked)
			time.Sleep(500 * time.Millisecond)
		})
		http.Error(w, "answered at last", http.StatusForbidden)
	}))
	defer slow.Close()
	r := New(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "webhdfs://"+slow.Listener.Addr().String()+"/logs")
	app := r.App("alice")
	app.Start(Job{}).Ends(0)
	app.Finish()
	<-asked
	r.Stop()
	if reports := r.Manager.State().Aggregations; len(reports) != 1 || !strings.Contains(reports[0].GetDiagnostics(), "403") {
		t.Errorf("the upload was abandoned: the manager heard %v", reports)
	}
}
