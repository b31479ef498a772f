package agent_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/api"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

func TestOnlyTheManagersTokensStartContainers(t *testing.T) {
	t.Parallel()
	r := New(t)
	app := r.App("alice")
	for want, spoil := range map[string]func(*Container){
		"illegally generated token":          func(c *Container) { c.Key = token.NewKey(c.Key.ID) },
		"not valid for current Node manager": func(c *Container) { c.Grant.NmHostAddr = new("127.0.0.1:1") },
		"This token is expired":              func(c *Container) { c.Grant.ExpiryTimeStamp = new(time.Now().UnixMilli() - 1) },
		"allocated by a previous RM":         func(c *Container) { c.Grant.RmIdentifier = new(int64(99)) },
		"only guaranteed containers":         func(c *Container) { c.Grant.ExecutionType = yarnpb.ExecutionTypeProto_OPPORTUNISTIC.Enum() },
	} {
		c := app.Grant(Job{})
		spoil(c)
		r.Contains(fmt.Sprint(c.Start()), want)
	}
	forger := r.App("alice")
	forger.Login(token.NewKey(r.Manager.State().NodeKey.ID))
	if forger.Grant(Job{}).Start() == nil {
		t.Error("a forged node token was accepted")
	}
	anonymous := ipc.NewClient(ipc.ClientConfig{Addresses: []string{r.Agent.NodeID()}, Protocol: yarnpb.AgentProtocol, Login: ipc.Login{User: "alice"}})
	defer anonymous.Close()
	if err := anonymous.Call(t.Context(), "stopContainers", &yarnpb.StopContainersRequestProto{}, &yarnpb.StopContainersResponseProto{}); !errors.Is(err, ipc.AccessControl) {
		t.Errorf("a call without a token gave %v", err)
	}
	if _, body := r.Get("/ws/v1/node/containers"); strings.Contains(body, "container_") {
		t.Errorf("something started: %s", body)
	}
}

func TestNoCallReachesAnotherApplicationsContainer(t *testing.T) {
	t.Parallel()
	r := New(t)
	owner, stranger := r.App("alice"), r.App("alice")
	c := owner.Start(Job{Script: Idle})
	c.Grant.Version = new(int32(1))
	tokens := []*yarnpb.TokenProto{c.Token()}
	var (
		stopped    yarnpb.StopContainersResponseProto
		statuses   yarnpb.GetContainerStatusesResponseProto
		updated    yarnpb.ContainerUpdateResponseProto
		increased  yarnpb.IncreaseContainersResourceResponseProto
		localizing yarnpb.GetLocalizationStatusesResponseProto
	)
	r.Must(errors.Join(
		stranger.Call("stopContainers", &yarnpb.StopContainersRequestProto{ContainerId: c.IDs()}, &stopped),
		stranger.Call("getContainerStatuses", &yarnpb.GetContainerStatusesRequestProto{ContainerId: c.IDs()}, &statuses),
		stranger.Call("updateContainer", &yarnpb.ContainerUpdateRequestProto{UpdateContainerToken: tokens}, &updated),
		stranger.Call("increaseContainersResource", &yarnpb.IncreaseContainersResourceRequestProto{IncreaseContainers: tokens}, &increased),
		stranger.Call("getLocalizationStatuses", &yarnpb.GetLocalizationStatusesRequestProto{ContainerId: c.IDs()}, &localizing),
	))
	kill := &yarnpb.SignalContainerRequestProto{ContainerId: c.IDs()[0], Command: yarnpb.SignalContainerCommandProto_FORCEFUL_SHUTDOWN.Enum()}
	for _, err := range []error{
		Failure(stopped.FailedRequests), Failure(statuses.FailedRequests), Failure(updated.FailedRequests), Failure(increased.FailedRequests),
		Failure(localizing.FailedRequests), owner.Grant(Job{}).StartAs(stranger), stranger.Call("signalToContainer", kill, &yarnpb.SignalContainerResponseProto{}),
	} {
		r.Contains(fmt.Sprint(err), stranger.ID.Attempt(1).String())
	}

	c.Prints("ready")
	r.Must(owner.Call("getLocalizationStatuses", &yarnpb.GetLocalizationStatusesRequestProto{ContainerId: c.IDs()}, &localizing))
	r.Contains(localizing.String(), "job.sh", "L_COMPLETED")
	r.Must(owner.Call("signalToContainer", kill, &yarnpb.SignalContainerResponseProto{}))
	c.Ends(137)
}

// Every route is tried, so a new one that shows a stranger anything of an application fails here.
func TestNoRouteShowsAnApplicationToAStranger(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.acl.enable", "true", "yarn.admin.acl", " ops", "hadoop.user.group.static.mapping.overrides", "carol=ops;dave=readers;bob=")
	app := r.App("alice")
	c := app.Grant(Job{Script: Idle})
	c.Context.Application_ACLs = []*yarnpb.ApplicationACLMapProto{{AccessType: yarnpb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP.Enum(), Acl: new(" readers")}}
	r.Must(c.Start())
	c.Prints("ready")
	fill := strings.NewReplacer("{app}", app.ID.String(), "{container}", c.ID.String(), "{owner}", "bob", "{file}", "stdout", "{name...}", "yarn.io/gpu", "{$}", "")
	for _, route := range new(api.Server).Routes() {
		path := fill.Replace(route.Path)
		for _, user := range []string{"alice", "carol", "dave"} {
			if status, body := r.Get(path + "?user.name=" + user); status != http.StatusOK {
				t.Errorf("%s gave %s %d: %s", route, user, status, body)
			}
		}
		for _, query := range []string{"", "?user.name=bob", "?user.name=bob&owner=bob&follow=true"} {
			status, body := r.Get(path + query)
			named := strings.Contains(route.Path, "{app}") || strings.Contains(route.Path, "{container}")
			if named && status != http.StatusForbidden || !named && strings.Contains(body, fmt.Sprint(app.ID.ClusterTime)) {
				t.Errorf("%s%s gave a stranger %d: %s", route, query, status, body)
			}
		}
	}
	if status, _ := r.Get(c.LogPath("..%2F..%2F..%2Fstate%2Fkeys")); status != http.StatusNotFound {
		t.Errorf("a path out of the log folder gave %d", status)
	}
}

func TestHadoopsRoutesDescribeTheNode(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.nodemanager.resource.memory-mb", "4096", "yarn.nodemanager.resource-type.vcores", "3")
	app := r.App("alice")
	app.Start(Job{Script: "exit 1"}).Ends(1)
	c := app.Start(Job{Script: Idle, MemoryMB: 1024})
	c.Prints("ready")
	for path, parts := range map[string][]string{
		"/ws/v1/node/info":            {`{"nodeInfo":{`, `"totalPmemAllocatedContainersMB":4096`, `"totalVCoresAllocatedContainers":3`, `"nodeHealthy":true`},
		"/ws/v1/node/apps?user=alice": {`{"apps":{"app":[{`, c.ID.String(), `"state":"RUNNING"`},
		"/ws/v1/node/apps?user=bob":   {`{"apps":{}}`},
		"/ws/v1/node/apps?state=odd":  {"RemoteException", "Invalid application state"},
		"/ws/v1/node/containers":      {`"exitCode":1,`, `"exitCode":-1000`, `"totalMemoryNeededMB":1024`},
		"/jmx":                        {`"ContainersLaunched":2`, `"ContainersFailed":1`, `"ContainersRunning":1`, `"AvailableGB":3`},

		"/ws/v1/node/containers/" + c.ID.String() + "/logs":                {`{"containerLogsInfo":{`, `"fileName":"stdout","fileSize":"6"`, `"logAggregationType":"LOCAL"`},
		"/ws/v1/node/containers/" + c.ID.String() + "/logs/stdout?size=-3": {"LogLength:6\nLogContents:\ndy\nEnd of LogType:stdout."},
	} {
		_, body := r.Get(path)
		r.Contains(strings.ReplaceAll(body, `": `, `":`), parts...)
	}
	r.Eventually("the containers' use to be reported", func() bool {
		return r.Manager.State().Beat.GetNodeStatus().GetNodeUtilization().GetPmem() > 0 && r.Manager.State().Beat.GetNodeStatus().GetContainersUtilization() != nil
	})
}
