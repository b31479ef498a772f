package fake

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// A Node is a fake agent. Each has a loopback address of its own as its host.
type Node struct {
	ID        string
	Total     resource.Vector
	Partition string
	// Unhealthy, if set between heartbeats, is the report of a node that is.
	Unhealthy string

	cluster *Cluster
	client  *ipc.Client

	beating    sync.Mutex // held over a call to the manager
	responseID int32
	reported   int    // how many of ended were in the last heartbeat
	keys       []byte // the fields of a heartbeat that name them

	mu       sync.Mutex
	nodeKey  token.Key
	used     resource.Vector // by the containers that masters think they hold
	running  []running
	statuses []byte       // of running, encoded and in the same order
	ended    []*Container // not reported yet
}

// running repeats what a search of a node's containers needs.
type running struct {
	id         yarnid.Container
	statusSize int
	container  *Container
}

// A Container is a grant that a master holds. It runs on its node at once.
type Container struct {
	ID       yarnid.Container
	Node     *Node
	Size     resource.Vector
	Priority int32

	freed   bool  // guarded by Node.mu
	created int64 // in Unix milliseconds
}

// AddNodes registers nodes that cannot launch a master, which is enough for
// unmanaged applications. A partition other than "" must have been added.
func (f *Cluster) AddNodes(count int, size resource.Vector, partition string) []*Node {
	f.t.Helper()
	return f.addNodes(count, size, partition, false)
}

// AddAgents registers nodes that also listen, and start the masters that the manager sends.
func (f *Cluster) AddAgents(count int, size resource.Vector, partition string) []*Node {
	f.t.Helper()
	return f.addNodes(count, size, partition, true)
}

// Host is the host of the node that is added as the ith of its cluster.
func Host(i int) string { return fmt.Sprintf("127.%d.%d.%d", 1+i/62500, i/250%250, i%250+1) }

// nodesPerClient saves file descriptors. Under load, nodes have connections of their own; see KeepBeating.
const nodesPerClient = 100

func (f *Cluster) addNodes(count int, size resource.Vector, partition string, listen bool) []*Node {
	f.t.Helper()
	nodes := make([]*Node, count)
	labels := &yarnpb.ReplaceLabelsOnNodeRequestProto{}
	f.mu.Lock()
	for i := range nodes {
		number := len(f.byID)
		n := &Node{
			ID: Host(number) + ":" + f.port, Total: size, Partition: partition,
			cluster: f,
		}
		if i%nodesPerClient == 0 {
			n.client = f.dial(f.conf.Addrs(harness.TrackerAddress), yarnpb.TrackerProtocol, ipc.Login{User: operator()})
		} else {
			n.client = nodes[i-1].client
		}
		nodes[i], f.nodes, f.byID[n.ID] = n, append(f.nodes, n), n
		labels.NodeToLabels = append(labels.NodeToLabels, &yarnpb.NodeIdToLabelsProto{NodeId: yarnpb.NewNodeID(n.ID), NodeLabels: []string{partition}})
	}
	f.mu.Unlock()
	if partition != "" {
		f.must(f.Admin("replaceLabelsOnNodes", labels, &yarnpb.ReplaceLabelsOnNodeResponseProto{}))
	}
	if listen {
		for _, n := range nodes {
			f.must(n.listen())
		}
	}
	f.must(Each(nodes, (*Node).register))
	return nodes
}

// A node's machine differs from what it offers, so that tests tell the two apart.
const machineCores = 4

func (n *Node) register() error {
	w, resp := wire.NewWriter(), &yarnpb.RegisterNodeManagerResponseProto{}
	defer w.Free()
	n.writeRegistration(w)
	err := n.client.CallInPlace(context.Background(), "registerNodeManager", w.Encoded(), func(answer []byte) error { return proto.Unmarshal(answer, resp) })
	if err != nil {
		return fmt.Errorf("registerNodeManager: %w", err)
	}
	return n.registered(resp)
}

// writeRegistration writes a RegisterNodeManagerRequestProto, with its containers coded in place.
func (n *Node) writeRegistration(w *wire.Writer) {
	req := &yarnpb.RegisterNodeManagerRequestProto{
		NodeId: yarnpb.NewNodeID(n.ID), HttpPort: yarnpb.NewNodeID(n.ID).Port,
		Resource: yarnpb.NewResource(n.cluster.Types, n.Total), NmVersion: new("3.4.2"),
		PhysicalResource: yarnpb.NewResource(resource.Basic(), resource.Of(2*n.Total[resource.Memory], machineCores)),
		NodeStatus: &yarnpb.NodeStatusProto{
			NodeId: yarnpb.NewNodeID(n.ID), ResponseId: new(n.responseID),
			NodeHealthStatus: &yarnpb.NodeHealthStatusProto{IsNodeHealthy: new(true), HealthReport: new(""), LastHealthReportTime: new(int64(1))},
			// Hadoop's REST API fails on a node that reports none.
			NodeUtilization: &yarnpb.ResourceUtilizationProto{}, ContainersUtilization: &yarnpb.ResourceUtilizationProto{},
		},
	}
	w.Merge(req)
	n.mu.Lock()
	defer n.mu.Unlock()
	apps := make([]yarnid.App, 0, 64)
	for _, r := range n.running {
		c, status := r.container, w.Begin(6)
		yarnpb.WriteContainerID(w, 1, c.ID)
		w.Int(2, int64(yarnpb.ContainerStateProto_C_RUNNING))
		yarnpb.WriteResource(w, 3, n.cluster.Types, c.Size)
		yarnpb.WritePriority(w, 4, c.Priority)
		w.Text(5, "")
		w.Int(6, -1000)
		w.Int(7, c.created)
		w.Text(8, n.Partition)
		w.Int(9, 0)
		w.Int(10, int64(yarnpb.ExecutionTypeProto_GUARANTEED))
		w.Int(11, 0)
		w.End(status)
		if app := c.ID.Attempt.App; !slices.Contains(apps, app) {
			apps = append(apps, app)
			id := w.Begin(7)
			w.Int(1, int64(app.Seq))
			w.Int(2, app.ClusterTime)
			w.End(id)
		}
	}
}

func (n *Node) registered(resp *yarnpb.RegisterNodeManagerResponseProto) error {
	if resp.GetNodeAction() != yarnpb.NodeActionProto_NORMAL {
		return fmt.Errorf("node %s was refused: %s", n.ID, resp.GetDiagnosticsMessage())
	}
	n.responseID = 0
	n.keys = wire.Marshal(&yarnpb.NodeHeartbeatRequestProto{
		LastKnownContainerTokenMasterKey: resp.GetContainerTokenMasterKey(), LastKnownNmTokenMasterKey: resp.GetNmTokenMasterKey(),
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nodeKey = token.KeyFromProto(resp.GetNmTokenMasterKey())
	return nil
}

// Silence leaves a node out of later rounds, as if its machine had hung.
func (f *Cluster) Silence(n *Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = slices.DeleteFunc(f.nodes, func(other *Node) bool { return other == n })
}

// Remove unregisters the node, as an agent does when it stops. Its containers are lost.
func (n *Node) Remove() error {
	n.cluster.Silence(n)
	return call(n.client, "unRegisterNodeManager",
		&yarnpb.UnRegisterNodeManagerRequestProto{NodeId: yarnpb.NewNodeID(n.ID)}, &yarnpb.UnRegisterNodeManagerResponseProto{})
}

// Running returns the number and the total size of the node's containers.
func (n *Node) Running() (count int, total resource.Vector) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.running {
		total = total.Add(r.container.Size)
	}
	return len(n.running), total
}

func (n *Node) start(c *Container) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	c.created = time.Now().UnixMilli()
	status := wire.NewWriter()
	defer status.Free()
	c.writeStatus(status, yarnpb.ContainerStateProto_C_RUNNING, -1000)
	n.running, n.statuses = append(n.running, running{c.ID, len(status.Encoded()), c}), append(n.statuses, status.Encoded()...)
	n.used = n.used.Add(c.Size)
	// The memory-only calculator may overcommit vcores.
	limit := n.Total
	limit[resource.VCores] = resource.Unlimited
	if !n.cluster.Preempts && !n.used.Fits(limit) {
		return fmt.Errorf("%v overfills node %s: %s", c.ID, n.ID, n.cluster.Types.Format(n.used))
	}
	return nil
}

// end ends a container, if it is running. It needs n.mu.
func (n *Node) end(id yarnid.Container) {
	offset := 0
	for i, r := range n.running {
		if r.id == id {
			n.free(r.container)
			n.running, n.statuses = slices.Delete(n.running, i, i+1), slices.Delete(n.statuses, offset, offset+r.statusSize)
			n.ended = append(n.ended, r.container)
			return
		}
		offset += r.statusSize
	}
}

// free needs n.mu.
func (n *Node) free(c *Container) {
	if !c.freed {
		c.freed, n.used = true, n.used.Sub(c.Size)
	}
}

// Exit ends the container with status 0. The manager hears at the node's next beat.
func (c *Container) Exit() {
	c.Node.mu.Lock()
	defer c.Node.mu.Unlock()
	c.Node.end(c.ID)
}

// abandon stops counting the container against its node, where it runs on until
// the manager has it cleaned up.
func (c *Container) abandon() {
	c.Node.mu.Lock()
	defer c.Node.mu.Unlock()
	c.Node.free(c)
}
