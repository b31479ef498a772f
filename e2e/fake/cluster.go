// Package fake plays nodes, clients and masters against a real manager, heddle's or
// Hadoop's, over real RPC. No process is started for a container, so one test can be
// thousands of nodes, and can decide when each heartbeat happens:
//
//	f := fake.New(t, c, resource.Basic())
//	f.AddNodes(4, resource.Of(8192, 8), "")
//	m := f.Run(fake.App{User: "alice", Queue: "a"})
//	m.Ask(fake.Ask{Size: resource.Of(1024, 1), Count: 10})
//	f.Settle()
//	held := m.Containers()
//
// Masters check what they are granted: a repeated id, a missing token, a size that
// was not asked for or an overfull node is an error.
//
// The methods that return no error fail the test instead, and so belong on its goroutine.
package fake

import (
	"context"
	"fmt"
	"os/user"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// A Cluster is the fake nodes and masters of one manager, or of one HA pair.
type Cluster struct {
	Types resource.Types
	// Preempts turns off the check for overfull nodes, since a master may be granted
	// room before its last holder has heard of the loss.
	Preempts bool
	// Patience is how long a call waits for a manager that is away or on standby.
	Patience time.Duration

	t    harness.T
	conf *harness.Cluster
	port string // of the nodes that do not listen

	mu      sync.RWMutex
	nodes   []*Node
	byID    map[string]*Node
	masters map[yarnid.App]*Master
	clients map[string]*ipc.Client // by user
	opened  []*ipc.Client
}

// New returns a cluster with no nodes, for the manager of a conf folder.
func New(t harness.T, conf *harness.Cluster, types resource.Types) *Cluster {
	f := &Cluster{
		Types: types, Patience: harness.Patience,
		t: t, conf: conf, port: harness.Port(harness.FreeAddr(t)),
		byID: map[string]*Node{}, masters: map[yarnid.App]*Master{}, clients: map[string]*ipc.Client{},
	}
	t.Cleanup(f.Close)
	return f
}

// Close drops every connection.
func (f *Cluster) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, client := range f.opened {
		_ = client.Close()
	}
	f.opened = nil
}

// dial needs f.mu.
func (f *Cluster) dial(addresses []string, protocol string, login ipc.Login) *ipc.Client {
	client := ipc.NewClient(ipc.ClientConfig{Addresses: addresses, Protocol: protocol, Login: login, Patience: f.Patience})
	f.opened = append(f.opened, client)
	return client
}

// Call makes a call of the client protocol as a user.
func (f *Cluster) Call(user, method string, request, response proto.Message) error {
	f.mu.Lock()
	client := f.clients[user]
	if client == nil {
		client = f.dial(f.conf.Addrs(harness.ClientAddress), yarnpb.ClientProtocol, ipc.Login{User: user})
		f.clients[user] = client
	}
	f.mu.Unlock()
	return call(client, method, request, response)
}

// Admin makes a call of the administration protocol, as the user who runs the manager.
func (f *Cluster) Admin(method string, request, response proto.Message) error {
	f.mu.Lock()
	client := f.dial(f.conf.Addrs(harness.AdminAddress), yarnpb.AdminProtocol, ipc.Login{User: operator()})
	f.mu.Unlock()
	defer client.Close()
	return call(client, method, request, response)
}

// RefreshQueues has the manager read capacity-scheduler.xml again.
func (f *Cluster) RefreshQueues() error {
	return f.Admin("refreshQueues", &yarnpb.RefreshQueuesRequestProto{}, &yarnpb.RefreshQueuesResponseProto{})
}

// AddPartition creates a partition. Hadoop needs yarn.node-labels.enabled for it.
func (f *Cluster) AddPartition(name string, exclusive bool) {
	f.t.Helper()
	f.must(f.Admin("addToClusterNodeLabels", &yarnpb.AddToClusterNodeLabelsRequestProto{
		NodeLabels: []*yarnpb.NodeLabelProto{{Name: &name, IsExclusive: &exclusive}},
	}, &yarnpb.AddToClusterNodeLabelsResponseProto{}))
}

// Nodes returns the nodes, oldest first.
func (f *Cluster) Nodes() []*Node {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Clone(f.nodes)
}

// Masters returns the masters of the applications that have not been ended, oldest first.
func (f *Cluster) Masters() []*Master {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var masters []*Master
	for _, m := range f.masters {
		masters = append(masters, m)
	}
	slices.SortFunc(masters, func(a, b *Master) int { return a.ID.Compare(b.ID) })
	return masters
}

// Round has every node, and then every launched master, send one heartbeat.
// It reports whether any master had news.
func (f *Cluster) Round() (news bool) {
	f.t.Helper()
	for _, n := range f.Nodes() {
		f.must(n.Beat())
	}
	for _, m := range f.Masters() {
		if m.Launched() {
			first := !m.registered
			reply, err := m.Allocate()
			f.must(err)
			news = news || first || len(reply.GetAllocatedContainers())+len(reply.GetCompletedContainerStatuses()) > 0
		}
	}
	return news
}

// Settle plays rounds until a few in a row bring no news. Hadoop decides after it
// has answered a heartbeat, so a test that must not miss a late grant should also
// wait for what it expects.
func (f *Cluster) Settle() {
	f.t.Helper()
	for quiet := 0; quiet < 4; quiet++ {
		if f.Round() {
			quiet = -1
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (f *Cluster) must(err error) {
	if err != nil {
		f.t.Helper()
		f.t.Fatalf("%v", err)
	}
}

func call(client *ipc.Client, method string, request, response proto.Message) error {
	if err := client.Call(context.Background(), method, request, response); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

var operator = sync.OnceValue(func() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return "yarn"
})
