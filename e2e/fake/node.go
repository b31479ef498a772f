package fake

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// A Node is a fake agent. Each has a loopback address of its own as its host.
type Node struct {
	ID        string
	Total     resource.Vector
	Partition string

	cluster *Cluster
	client  *ipc.Client

	beating    sync.Mutex // held over a call to the manager
	responseID int32
	keys       *yarnpb.RegisterNodeManagerResponseProto

	mu       sync.Mutex
	nodeKey  token.Key
	used     resource.Vector // by the containers that masters think they hold
	running  map[yarnid.Container]*Container
	ended    []*Container // not reported yet
	statuses []byte       // of running, encoded; nil when out of date
}

// A Container is a grant that a master holds. It runs on its node at once.
type Container struct {
	ID       yarnid.Container
	Node     *Node
	Size     resource.Vector
	Priority int32

	// Guarded by Node.mu.
	freed   bool
	encoded []byte // its status while it runs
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

func (f *Cluster) addNodes(count int, size resource.Vector, partition string, listen bool) []*Node {
	f.t.Helper()
	nodes := make([]*Node, count)
	labels := &yarnpb.ReplaceLabelsOnNodeRequestProto{}
	f.mu.Lock()
	for i := range nodes {
		number := len(f.byID)
		n := &Node{
			ID: fmt.Sprintf("127.1.%d.%d:%s", number/250, number%250+1, f.port), Total: size, Partition: partition,
			cluster: f, running: map[yarnid.Container]*Container{},
		}
		if i%f.NodesPerConnection == 0 {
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

func (n *Node) register() error {
	req := &yarnpb.RegisterNodeManagerRequestProto{
		NodeId: yarnpb.NewNodeID(n.ID), HttpPort: yarnpb.NewNodeID(n.ID).Port,
		Resource: yarnpb.NewResource(n.cluster.Types, n.Total), NmVersion: new("3.4.2"), NodeStatus: n.status(),
	}
	n.mu.Lock()
	apps := map[yarnid.App]bool{}
	for _, c := range n.running {
		req.ContainerStatuses = append(req.ContainerStatuses, &yarnpb.NMContainerStatusProto{
			ContainerId: yarnpb.NewContainerID(c.ID), ContainerState: yarnpb.ContainerStateProto_C_RUNNING.Enum(),
			Resource: yarnpb.NewResource(n.cluster.Types, c.Size), Priority: yarnpb.NewPriority(c.Priority),
			NodeLabelExpression: &n.Partition, AllocationRequestId: new(int64(0)),
		})
		if app := c.ID.Attempt.App; !apps[app] {
			apps[app] = true
			req.RunningApplications = append(req.RunningApplications, yarnpb.NewAppID(app))
		}
	}
	n.mu.Unlock()

	resp := &yarnpb.RegisterNodeManagerResponseProto{}
	if err := call(n.client, "registerNodeManager", req, resp); err != nil {
		return err
	}
	if resp.GetNodeAction() != yarnpb.NodeActionProto_NORMAL {
		return fmt.Errorf("node %s was refused: %s", n.ID, resp.GetDiagnosticsMessage())
	}
	n.responseID, n.keys = 0, resp
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nodeKey = token.KeyFromProto(resp.GetNmTokenMasterKey())
	return nil
}

func (n *Node) status() *yarnpb.NodeStatusProto {
	return &yarnpb.NodeStatusProto{
		NodeId: yarnpb.NewNodeID(n.ID), ResponseId: new(n.responseID),
		NodeHealthStatus: &yarnpb.NodeHealthStatusProto{IsNodeHealthy: new(true), HealthReport: new(""), LastHealthReportTime: new(int64(1))},
		// Hadoop's REST API fails on a node that reports none.
		NodeUtilization: &yarnpb.ResourceUtilizationProto{}, ContainersUtilization: &yarnpb.ResourceUtilizationProto{},
	}
}

// Beat sends one heartbeat, which lists every running container, and obeys the
// answer. If the manager has restarted, the node registers again.
func (n *Node) Beat() error {
	n.beating.Lock()
	defer n.beating.Unlock()
	status := n.status()
	reported := n.report(status)
	resp := &yarnpb.NodeHeartbeatResponseProto{}
	err := call(n.client, "nodeHeartbeat", &yarnpb.NodeHeartbeatRequestProto{
		NodeStatus:                       status,
		LastKnownContainerTokenMasterKey: n.keys.GetContainerTokenMasterKey(),
		LastKnownNmTokenMasterKey:        n.keys.GetNmTokenMasterKey(),
	}, resp)
	switch {
	case err != nil:
		return err
	case resp.GetNodeAction() == yarnpb.NodeActionProto_RESYNC:
		return n.register()
	case resp.GetNodeAction() == yarnpb.NodeActionProto_SHUTDOWN:
		return fmt.Errorf("node %s was shut down: %s", n.ID, resp.GetDiagnosticsMessage())
	}
	n.responseID = resp.GetResponseId()
	n.obey(resp, reported)
	return nil
}

// report puts the containers in status, and returns how many of them have ended.
func (n *Node) report(status *yarnpb.NodeStatusProto) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	// Encoding the same statuses for every beat would cost the load generator
	// more than the manager, with which it shares the machine.
	if n.statuses == nil {
		field := status.ProtoReflect().Descriptor().Fields().ByName("containersStatuses").Number()
		n.statuses = make([]byte, 0, 64*len(n.running))
		for _, c := range n.running {
			if c.encoded == nil {
				c.encoded, _ = proto.Marshal(c.status(yarnpb.ContainerStateProto_C_RUNNING, -1000)) // no field is required
			}
			n.statuses = protowire.AppendBytes(protowire.AppendTag(n.statuses, field, protowire.BytesType), c.encoded)
		}
	}
	status.ProtoReflect().SetUnknown(n.statuses)
	for _, c := range n.ended {
		status.ContainersStatuses = append(status.ContainersStatuses, c.status(yarnpb.ContainerStateProto_C_COMPLETE, 0))
	}
	return len(n.ended)
}

func (c *Container) status(state yarnpb.ContainerStateProto, exit int32) *yarnpb.ContainerStatusProto {
	return &yarnpb.ContainerStatusProto{
		ContainerId: yarnpb.NewContainerID(c.ID), State: &state, Diagnostics: new(""), ExitStatus: &exit,
		Capability: &yarnpb.ResourceProto{Memory: new(c.Size[resource.Memory]), VirtualCores: new(int32(c.Size[resource.VCores]))},
	}
}

func (n *Node) obey(resp *yarnpb.NodeHeartbeatResponseProto, reported int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ended = n.ended[reported:]
	for _, id := range resp.GetContainersToCleanup() {
		if c := n.running[id.Container()]; c != nil {
			n.end(c)
		}
	}
	for _, app := range resp.GetApplicationsToCleanup() {
		for id, c := range n.running {
			if id.Attempt.App == app.App() {
				n.end(c)
			}
		}
	}
}

// Remove unregisters the node, as an agent does when it stops. Its containers are lost.
func (n *Node) Remove() error {
	f := n.cluster
	f.mu.Lock()
	f.nodes = slices.DeleteFunc(f.nodes, func(other *Node) bool { return other == n })
	f.mu.Unlock()
	return call(n.client, "unRegisterNodeManager",
		&yarnpb.UnRegisterNodeManagerRequestProto{NodeId: yarnpb.NewNodeID(n.ID)}, &yarnpb.UnRegisterNodeManagerResponseProto{})
}

// Running returns the number and the total size of the node's containers.
func (n *Node) Running() (count int, total resource.Vector) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.running {
		total = total.Add(c.Size)
	}
	return len(n.running), total
}

func (n *Node) start(c *Container) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.running[c.ID], n.statuses, n.used = c, nil, n.used.Add(c.Size)
	// The memory-only calculator may overcommit vcores.
	limit := n.Total
	limit[resource.VCores] = resource.Unlimited
	if !n.cluster.Preempts && !n.used.Fits(limit) {
		return fmt.Errorf("%v overfills node %s: %s", c.ID, n.ID, n.cluster.Types.Format(n.used))
	}
	return nil
}

// end needs n.mu.
func (n *Node) end(c *Container) {
	n.free(c)
	if n.running[c.ID] != nil {
		delete(n.running, c.ID)
		n.ended, n.statuses = append(n.ended, c), nil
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
	c.Node.end(c)
}

// abandon stops counting the container against its node, where it runs on until
// the manager has it cleaned up.
func (c *Container) abandon() {
	c.Node.mu.Lock()
	defer c.Node.mu.Unlock()
	c.Node.free(c)
}
