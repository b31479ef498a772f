package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/version"
)

func (d *Servers) addTrackerProtocol() {
	s, p := d.Tracker, yarnpb.TrackerProtocol
	ipc.HandleInPlace[*yarnpb.RegisterNodeManagerRequestProto, *yarnpb.RegisterNodeManagerResponseProto](s, p, "registerNodeManager", d.inPlace((*term).registerNode))
	ipc.HandleInPlace[*yarnpb.NodeHeartbeatRequestProto, *yarnpb.NodeHeartbeatResponseProto](s, p, "nodeHeartbeat", d.inPlace((*term).heartbeat))
	ipc.HandleHeartbeat(s, p, "unRegisterNodeManager", inTerm(d, (*term).unregisterNode))
}

func (t *term) registerNode(c *ipc.Conn, encoded []byte, w *wire.Writer) error {
	var r registrationRequest
	if err := r.read(encoded, t.Types); err != nil {
		return fmt.Errorf("the registration cannot be read: %w", err)
	}
	response, err := t.admitNode(c, &r)
	if err == nil {
		w.Merge(response)
	}
	return err
}

func (t *term) admitNode(c *ipc.Conn, r *registrationRequest) (*yarnpb.RegisterNodeManagerResponseProto, error) {
	registration, err := t.nodeRegistration(c, r)
	if err != nil {
		return &yarnpb.RegisterNodeManagerResponseProto{NodeAction: yarnpb.NodeActionProto_SHUTDOWN.Enum(), DiagnosticsMessage: new(err.Error())}, nil
	}
	node := r.NodeId.Node()
	t.tokens.Resolve(c.Context(), node)
	orders, err := t.loop.RegisterNode(registration)
	if err != nil {
		return nil, err
	}
	response := &yarnpb.RegisterNodeManagerResponseProto{NodeAction: nodeAction(orders), DiagnosticsMessage: ordersMessage(orders)}
	if orders.Action != manager.NodeNormal {
		return response, nil
	}
	t.nodes.open(node, registration.Running, time.Now())
	response.RmIdentifier, response.RmVersion = new(t.loop.ClusterID()), new(version.Hadoop)
	response.ContainerTokenMasterKey, response.NmTokenMasterKey = t.tokens.ContainerKeys().Current.Proto(), t.tokens.NodeKeys().Current.Proto()
	response.AreNodeLabelsAcceptedByRM = new(orders.PartitionError == "")
	if orders.Total != nil {
		response.Resource = t.resource(*orders.Total)
	}
	return response, nil
}

func (t *term) nodeRegistration(c *ipc.Conn, r *registrationRequest) (manager.NodeRegistration, error) {
	address, _, _ := net.SplitHostPort(c.Address.String())
	n := manager.NodeRegistration{
		Host: r.NodeId.GetHost(), Port: r.NodeId.GetPort(), HTTPPort: r.GetHttpPort(), Address: address, Version: r.GetNmVersion(),
		Partition: ownPartition(r.NodeLabels), Apps: r.apps, Running: r.running, Finished: r.finished,
		Machine: view.Machine{MemoryMB: r.PhysicalResource.GetMemory(), Cores: int64(r.PhysicalResource.GetVirtualCores())},
	}
	if _, err := yarnpb.ParseNodeID(r.NodeId.Node()); err != nil {
		return n, err
	}
	var err error
	if n.Total, err = r.Resource.Vector(t.Types); errors.Is(err, yarnpb.ErrUnknownType) {
		t.Log.Warn("a node offers a resource that will go unused", "node", r.NodeId.Node(), "cause", err)
	} else if err != nil {
		return n, fmt.Errorf("the node's size: %w", err)
	}
	return n, r.badSize
}

// ownPartition returns the partition in an agent's configuration. Several
// labels are joined, into a name that the manager then refuses.
func ownPartition(labels *yarnpb.NodeLabelsProto) *string {
	if labels == nil {
		return nil
	}
	return new(strings.Join(each(labels.NodeLabels, (*yarnpb.NodeLabelProto).GetName), ","))
}

func nodeAction(orders manager.NodeOrders) *yarnpb.NodeActionProto {
	return yarnpb.NodeActionProto(orders.Action).Enum() // the values are Hadoop's
}

func ordersMessage(orders manager.NodeOrders) *string {
	if message := cmp.Or(orders.Message, orders.PartitionError); message != "" {
		return new(message)
	}
	return nil
}

func (t *term) unregisterNode(_ *ipc.Conn, r *yarnpb.UnRegisterNodeManagerRequestProto) (*yarnpb.UnRegisterNodeManagerResponseProto, error) {
	t.nodes.close(r.NodeId.Node())
	return nil, t.loop.UnregisterNode(r.NodeId.Node())
}
