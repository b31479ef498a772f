package fake

import (
	"errors"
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
	releases   []yarnid.Container
	released   map[yarnid.Container]bool // until they are reported complete
	held       []*Container              // in order of id
	issued     []int64                   // in order
	agents     map[string]*ipc.Client    // real ones, by node id
}

type launch struct {
	client    *ipc.Client
	container *Container // nil if unmanaged
}

// An Ask is for containers of one shape, in a partition. A master has
// one Ask for each priority.
type Ask struct {
	Priority  int32
	Size      resource.Vector
	Partition string
	Count     int
	// Places are the hosts and racks that it prefers, each with how many it wants there.
	Places map[string]int
}

func newMaster(f *Cluster, app App, id yarnid.App) *Master {
	return &Master{
		App: app, ID: id, cluster: f,
		asks: map[int32]*Ask{}, changed: map[int32]bool{},
		released: map[yarnid.Container]bool{}, agents: map[string]*ipc.Client{},
	}
}

func (m *Master) launch(t token.Token, c *Container) {
	f := m.cluster
	f.mu.Lock()
	defer f.mu.Unlock()
	m.launched.Store(&launch{f.dial(f.conf.Addrs(harness.SchedulerAddress), yarnpb.MasterProtocol, ipc.Login{Token: &t}), c})
}

// HangUp closes the master's connection. Its next call logs in on a new one.
func (m *Master) HangUp() { m.launched.Load().client.HangUp() }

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
		m.releases = append(m.releases, id)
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
		m.drop(c.ID)
		m.releases, m.released[c.ID] = append(m.releases, c.ID), true
	}
}

// ReleaseOldest gives back at most count containers.
func (m *Master) ReleaseOldest(count int) {
	for range min(count, len(m.held)) {
		m.Release(m.held[0])
	}
}

func (m *Master) find(id yarnid.Container) (at int, held bool) {
	return slices.BinarySearchFunc(m.held, id, func(c *Container, id yarnid.Container) int { return c.ID.Compare(id) })
}

func (m *Master) drop(id yarnid.Container) {
	if at, held := m.find(id); held {
		m.held[at].abandon()
		m.held = slices.Delete(m.held, at, at+1)
	}
}

// Containers returns what the master holds, oldest first, without its own container.
func (m *Master) Containers() []*Container { return slices.Clone(m.held) }

// Held returns how many containers Containers would.
func (m *Master) Held() int { return len(m.held) }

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
