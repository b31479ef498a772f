package fake

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// A Master is a fake application's coordinator. Use it from one goroutine at a time.
type Master struct {
	App
	ID yarnid.App
	// Granted counts every container that the master has been given.
	Granted int

	cluster    *Cluster
	launched   atomic.Pointer[launch]
	registered bool
	responseID int32
	asks       map[int32]*Ask // outstanding, by priority
	changed    map[int32]bool
	releases   []*yarnpb.ContainerIdProto
	released   map[yarnid.Container]bool // until they are reported complete
	held       map[yarnid.Container]*Container
	issued     map[int64]bool
	agents     map[string]*ipc.Client // real ones, by node id
}

type launch struct {
	client    *ipc.Client
	container *Container // nil if unmanaged
}

// An Ask is for containers of one shape, anywhere in a partition. A master has
// one Ask for each priority.
type Ask struct {
	Priority  int32
	Size      resource.Vector
	Partition string
	Count     int
}

func newMaster(f *Cluster, app App, id yarnid.App) *Master {
	return &Master{
		App: app, ID: id, cluster: f,
		asks: map[int32]*Ask{}, changed: map[int32]bool{}, held: map[yarnid.Container]*Container{}, issued: map[int64]bool{},
		released: map[yarnid.Container]bool{}, agents: map[string]*ipc.Client{},
	}
}

func (m *Master) launch(t token.Token, c *Container) {
	f := m.cluster
	f.mu.Lock()
	defer f.mu.Unlock()
	m.launched.Store(&launch{f.dial(f.conf.Addrs(harness.SchedulerAddress), yarnpb.MasterProtocol, ipc.Login{Token: &t}), c})
}

// Launched reports whether the master has its token, and so can call Allocate.
func (m *Master) Launched() bool { return m.launched.Load() != nil }

// Own returns the container of a launched, managed master, or nil.
func (m *Master) Own() *Container {
	if launch := m.launched.Load(); launch != nil {
		return launch.container
	}
	return nil
}

func (m *Master) register() error {
	req := &yarnpb.RegisterApplicationMasterRequestProto{Host: new("127.0.0.1"), RpcPort: new(int32(-1)), TrackingUrl: new("")}
	err := call(m.launched.Load().client, "registerApplicationMaster", req, &yarnpb.RegisterApplicationMasterResponseProto{})
	m.registered, m.responseID = err == nil, 0
	for priority := range m.asks {
		m.changed[priority] = true
	}
	// The last manager may have died before it told the nodes.
	m.releases = nil
	for id := range m.released {
		m.releases = append(m.releases, yarnpb.NewContainerID(id))
	}
	return err
}

// Ask replaces the ask of that priority. The next Allocate sends it.
func (m *Master) Ask(a Ask) {
	m.asks[a.Priority], m.changed[a.Priority] = &a, true
}

// Pending returns how many containers of a priority are asked for and not yet granted.
func (m *Master) Pending(priority int32) int {
	if a := m.asks[priority]; a != nil {
		return a.Count
	}
	return 0
}

// Waiting reports whether anything at all is asked for and not yet granted.
func (m *Master) Waiting() bool {
	for _, a := range m.asks {
		if a.Count > 0 {
			return true
		}
	}
	return false
}

// Release gives containers back. The next Allocate says so.
func (m *Master) Release(containers ...*Container) {
	for _, c := range containers {
		c.abandon()
		delete(m.held, c.ID)
		m.releases, m.released[c.ID] = append(m.releases, yarnpb.NewContainerID(c.ID)), true
	}
}

// Containers returns what the master holds, oldest first, without its own container.
func (m *Master) Containers() []*Container {
	return slices.SortedFunc(maps.Values(m.held), func(a, b *Container) int { return a.ID.Compare(b.ID) })
}

// Held returns how many containers Containers would.
func (m *Master) Held() int { return len(m.held) }

// Allocate sends the changed asks and the releases, and starts what is granted.
// It registers first if need be, also after the manager has restarted.
func (m *Master) Allocate() (*yarnpb.AllocateResponseProto, error) {
	if !m.registered {
		if err := m.register(); err != nil {
			return nil, err
		}
	}
	resp := &yarnpb.AllocateResponseProto{}
	err := call(m.launched.Load().client, "allocate", m.request(), resp)
	if errors.Is(err, ipc.MasterNotRegistered) {
		m.registered = false
		return m.Allocate()
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", m.ID, err)
	}
	m.responseID, m.releases = resp.GetResponseId(), nil
	clear(m.changed)
	for _, status := range resp.GetCompletedContainerStatuses() {
		id := status.GetContainerId().Container()
		delete(m.released, id)
		if c := m.held[id]; c != nil {
			c.abandon()
			delete(m.held, c.ID)
		}
	}
	for _, grant := range resp.GetAllocatedContainers() {
		if err := m.accept(grant); err != nil {
			return nil, err
		}
	}
	if m.Command != "" {
		err = m.startOnAgents(resp)
	}
	return resp, err
}

func (m *Master) request() *yarnpb.AllocateRequestProto {
	req := &yarnpb.AllocateRequestProto{ResponseId: new(m.responseID), Release: m.releases, Progress: new(float32(0.5))}
	for priority := range m.changed {
		a := m.asks[priority]
		row := &yarnpb.ResourceRequestProto{
			Priority: yarnpb.NewPriority(priority), ResourceName: new("*"), AllocationRequestId: new(int64(0)),
			Capability: yarnpb.NewResource(m.cluster.Types, a.Size), NumContainers: new(int32(a.Count)),
		}
		if a.Partition != "" {
			row.NodeLabelExpression = &a.Partition
		}
		req.Ask = append(req.Ask, row)
	}
	return req
}

func (m *Master) accept(grant *yarnpb.ContainerProto) error {
	f := m.cluster
	size, err := grant.GetResource().Vector(f.Types)
	f.mu.RLock()
	c := &Container{ID: grant.GetId().Container(), Node: f.byID[grant.GetNodeId().Node()], Size: size, Priority: grant.GetPriority().GetPriority()}
	f.mu.RUnlock()
	ask := m.asks[c.Priority]
	switch {
	case err != nil:
		return err
	case m.issued[c.ID.ID]:
		return fmt.Errorf("%v was granted twice", c.ID)
	case c.Node == nil && m.Command == "":
		return fmt.Errorf("%v is on %s, which is no fake node", c.ID, grant.GetNodeId().Node())
	case len(grant.GetContainerToken().GetPassword()) == 0:
		return fmt.Errorf("%v has no token", c.ID)
	case ask == nil || size[resource.Memory] < ask.Size[resource.Memory]:
		return fmt.Errorf("%v, of %s at priority %d, was not asked for", c.ID, f.Types.Format(size), c.Priority)
	}
	ask.Count = max(0, ask.Count-1)
	m.issued[c.ID.ID] = true
	if m.Granted++; c.Node == nil {
		return nil
	}
	m.held[c.ID] = c
	return c.Node.start(c)
}

// startOnAgents starts m.Command in the containers just granted on real agents.
func (m *Master) startOnAgents(resp *yarnpb.AllocateResponseProto) error {
	f := m.cluster
	for _, t := range resp.GetNmTokens() {
		node, login := t.GetNodeId().Node(), ipc.Login{Token: new(token.FromProto(t.GetToken()))}
		f.mu.Lock()
		if f.byID[node] == nil {
			m.agents[node] = f.dial([]string{node}, yarnpb.AgentProtocol, login)
		}
		f.mu.Unlock()
	}
	return Each(resp.GetAllocatedContainers(), func(grant *yarnpb.ContainerProto) error {
		agent := m.agents[grant.GetNodeId().Node()]
		if agent == nil {
			return nil
		}
		var started yarnpb.StartContainersResponseProto
		err := call(agent, "startContainers", &yarnpb.StartContainersRequestProto{StartContainerRequest: []*yarnpb.StartContainerRequestProto{{
			ContainerToken: grant.GetContainerToken(), ContainerLaunchContext: &yarnpb.ContainerLaunchContextProto{Command: []string{m.Command}},
		}}}, &started)
		if failed := started.GetFailedRequests(); len(failed) > 0 {
			return errors.New(failed[0].GetException().GetMessage())
		}
		return err
	})
}
