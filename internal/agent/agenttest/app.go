package agenttest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// App is an application whose master holds a token for the rig's node.
type App struct {
	ID         yarnid.App
	User       string
	rig        *Rig
	client     *ipc.Client
	containers []*Container
}

// App returns a new application. Its id differs from those of tests that run at the same time.
func (r *Rig) App(user string) *App {
	a := &App{ID: yarnid.App{ClusterTime: 1e12 + rand.Int64N(1e12), Seq: 1}, User: user, rig: r}
	a.Login(r.Manager.State().NodeKey)
	r.apps = append(r.apps, a)
	return a
}

// Login gives the master a node token signed with key.
func (a *App) Login(key token.Key) {
	node := a.rig.Agent.NodeID()
	signed := key.Sign(token.KindNode, &yarnpb.NMTokenIdentifierProto{
		AppAttemptId: yarnpb.NewAttemptID(a.ID.Attempt(1)), NodeId: yarnpb.NewNodeID(node), AppSubmitter: &a.User, KeyId: &key.ID,
	}, node)
	client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{node}, Protocol: yarnpb.AgentProtocol, Login: ipc.Login{Token: &signed}, Patience: 10 * time.Second})
	a.rig.T.Cleanup(func() { client.Close() })
	a.client = client
}

// Call makes any call of the container-management protocol.
func (a *App) Call(method string, request, response proto.Message) error {
	return a.client.Call(a.rig.T.Context(), method, request, response)
}

// Finish has the manager tell the node that the application has finished.
func (a *App) Finish() {
	a.rig.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{ApplicationsToCleanup: []*yarnpb.ApplicationIdProto{yarnpb.NewAppID(a.ID)}})
}

// Job is what to run in a container.
type Job struct {
	Script   string // for bash, with its output in the logs stdout and stderr
	MemoryMB int64  // 256 by default
	GPUs     int64
	Env      map[string]string
	Files    map[string]*yarnpb.LocalResourceProto
}

// Container is a container that has been granted. Its token's content and its
// launch context may be changed before it starts.
type Container struct {
	ID      yarnid.Container
	Grant   *yarnpb.ContainerTokenIdentifierProto
	Context *yarnpb.ContainerLaunchContextProto
	Key     token.Key
	app     *App
}

// Grant returns a container that has not started yet.
func (a *App) Grant(job Job) *Container {
	r, manager := a.rig, a.rig.Manager.State()
	c := &Container{ID: a.ID.Attempt(1).Container(0, int64(len(a.containers)+1)), Key: manager.ContainerKey, app: a}
	a.containers = append(a.containers, c)
	c.Grant = &yarnpb.ContainerTokenIdentifierProto{
		ContainerId: yarnpb.NewContainerID(c.ID), NmHostAddr: new(r.Agent.NodeID()), AppSubmitter: &a.User, Resource: r.Size(cmp.Or(job.MemoryMB, 256), job.GPUs),
		ExpiryTimeStamp: new(time.Now().Add(time.Hour).UnixMilli()), MasterKeyId: &manager.ContainerKey.ID, RmIdentifier: &manager.Identifier, Priority: yarnpb.NewPriority(7),
	}
	c.Context = &yarnpb.ContainerLaunchContextProto{Command: []string{"exec", "bash", "job.sh", "1>><LOG_DIR>/stdout", "2>><LOG_DIR>/stderr"}}
	script := r.File(r.Write("scripts/"+c.ID.String(), job.Script), yarnpb.LocalResourceTypeProto_FILE, yarnpb.LocalResourceVisibilityProto_APPLICATION)
	c.Context.LocalResources = []*yarnpb.StringLocalResourceMapProto{{Key: new("job.sh"), Value: script}}
	for name, file := range job.Files {
		c.Context.LocalResources = append(c.Context.LocalResources, &yarnpb.StringLocalResourceMapProto{Key: &name, Value: file})
	}
	for name, value := range job.Env {
		c.Context.Environment = append(c.Context.Environment, &yarnpb.StringStringMapProto{Key: &name, Value: &value})
	}
	return c
}

// Start grants a container and starts it.
func (a *App) Start(job Job) *Container {
	a.rig.T.Helper()
	c := a.Grant(job)
	a.rig.Must(c.Start())
	return c
}

// Size returns the message for a container of one vcore.
func (r *Rig) Size(memoryMB, gpus int64) *yarnpb.ResourceProto {
	size, types := resource.Of(memoryMB, 1), r.Settings.Site.Types
	if i, known := types.Index(resource.GPUName); known {
		size[i] = gpus
	}
	return yarnpb.NewResource(types, size)
}

// File describes a file of this machine as a resource.
func (r *Rig) File(path string, kind yarnpb.LocalResourceTypeProto, visibility yarnpb.LocalResourceVisibilityProto) *yarnpb.LocalResourceProto {
	info, err := os.Stat(path)
	r.Must(err)
	return &yarnpb.LocalResourceProto{
		Resource: &yarnpb.URLProto{Scheme: new("file"), Port: new(int32(-1)), File: &path}, Timestamp: new(info.ModTime().UnixMilli()), Type: &kind, Visibility: &visibility,
	}
}

// Token signs the container's Grant with its Key.
func (c *Container) Token() *yarnpb.TokenProto {
	return c.Key.Sign(token.KindContainer, c.Grant, c.Grant.GetNmHostAddr()).Proto()
}

// Start asks the agent to start the container.
func (c *Container) Start() error { return c.StartAs(c.app) }

// StartAs is Start by the master of any application.
func (c *Container) StartAs(master *App) error {
	var response yarnpb.StartContainersResponseProto
	err := master.Call("startContainers", &yarnpb.StartContainersRequestProto{
		StartContainerRequest: []*yarnpb.StartContainerRequestProto{{ContainerLaunchContext: c.Context, ContainerToken: c.Token()}},
	}, &response)
	return errors.Join(err, Failure(response.FailedRequests))
}

// Failure returns the first of a reply's failures as an error.
func Failure(failed []*yarnpb.ContainerExceptionMapProto) error {
	if len(failed) == 0 {
		return nil
	}
	return &ipc.Error{Class: ipc.Class(failed[0].GetException().GetClassName()), Message: failed[0].GetException().GetMessage()}
}

// IDs returns the container's id as a list of one.
func (c *Container) IDs() []*yarnpb.ContainerIdProto {
	return []*yarnpb.ContainerIdProto{yarnpb.NewContainerID(c.ID)}
}

// Stop asks the agent to stop the container.
func (c *Container) Stop() {
	c.app.rig.T.Helper()
	var response yarnpb.StopContainersResponseProto
	err := c.app.Call("stopContainers", &yarnpb.StopContainersRequestProto{ContainerId: c.IDs()}, &response)
	c.app.rig.Must(errors.Join(err, Failure(response.FailedRequests)))
}

// Signal asks the agent to signal the container.
func (c *Container) Signal(command yarnpb.SignalContainerCommandProto) {
	c.app.rig.Must(c.app.Call("signalToContainer", &yarnpb.SignalContainerRequestProto{ContainerId: c.IDs()[0], Command: &command}, &yarnpb.SignalContainerResponseProto{}))
}

func (c *Container) ended() (status *yarnpb.ContainerStatusProto) {
	c.app.rig.Manager.With(func(s *State) { status = s.Ended[c.ID] })
	return status
}

// Ends waits until the manager hears of the container's end, checks its exit status, and returns its diagnostics.
func (c *Container) Ends(want int32) string {
	r := c.app.rig
	r.T.Helper()
	r.Eventually("the end of "+c.ID.String(), func() bool { return c.ended() != nil })
	if end := c.ended(); end.GetExitStatus() != want {
		r.T.Fatalf("%s ended with %d, want %d: %s", c.ID, end.GetExitStatus(), want, end.GetDiagnostics())
	}
	return c.ended().GetDiagnostics()
}

// LogPath is the route to one of the container's logs, for its owner.
func (c *Container) LogPath(name string) string {
	return fmt.Sprintf("/api/v1/containers/%s/logs/%s?user.name=%s", c.ID, name, c.app.User)
}

// Stdout returns what the container has printed so far.
func (c *Container) Stdout() string {
	if status, body := c.app.rig.Get(c.LogPath("stdout")); status == http.StatusOK {
		return body
	}
	return ""
}

// Prints waits until the container has printed text.
func (c *Container) Prints(text string) {
	r := c.app.rig
	r.T.Helper()
	r.Eventually(fmt.Sprintf("%s to print %q", c.ID, text), func() bool {
		end := c.ended()
		printed := strings.Contains(c.Stdout(), text)
		if end != nil && !printed {
			r.T.Fatalf("%s ended with %d before it printed %q: %s", c.ID, end.GetExitStatus(), text, end.GetDiagnostics())
		}
		return printed
	})
}
