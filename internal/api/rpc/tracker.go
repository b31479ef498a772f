package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/version"
)

func (d *Servers) addTrackerProtocol() {
	s, p := d.Tracker, yarnpb.TrackerProtocol
	ipc.HandleHeartbeat(s, p, "registerNodeManager", inTerm(d, (*term).registerNode))
	ipc.HandleInPlace[*yarnpb.NodeHeartbeatRequestProto, *yarnpb.NodeHeartbeatResponseProto](s, p, "nodeHeartbeat", d.inPlace((*term).heartbeat))
	ipc.HandleHeartbeat(s, p, "unRegisterNodeManager", inTerm(d, (*term).unregisterNode))
}

func (t *term) registerNode(c *ipc.Conn, r *yarnpb.RegisterNodeManagerRequestProto) (*yarnpb.RegisterNodeManagerResponseProto, error) {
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

func (t *term) nodeRegistration(c *ipc.Conn, r *yarnpb.RegisterNodeManagerRequestProto) (manager.NodeRegistration, error) {
	address, _, _ := net.SplitHostPort(c.Address.String())
	n := manager.NodeRegistration{
		Host: r.NodeId.GetHost(), Port: r.NodeId.GetPort(), HTTPPort: r.GetHttpPort(), Address: address, Version: r.GetNmVersion(),
		Partition: ownPartition(r.NodeLabels), Apps: each(r.RunningApplications, (*yarnpb.ApplicationIdProto).App),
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
	for _, status := range r.ContainerStatuses {
		id := status.ContainerId.Container()
		if status.GetContainerState() == yarnpb.ContainerStateProto_C_COMPLETE {
			n.Finished = append(n.Finished, manager.ContainerExit{ID: id, Status: status.GetContainerExitStatus(), Diagnostics: status.GetDiagnostics()})
			continue
		}
		size, err := status.Resource.Vector(t.Types)
		if err != nil && !errors.Is(err, yarnpb.ErrUnknownType) {
			return n, fmt.Errorf("the size of %s: %w", id, err)
		}
		n.Running = append(n.Running, manager.RunningContainer{
			ID: id, Size: size, Priority: status.Priority.GetPriority(), RequestID: status.GetAllocationRequestId(),
			Version: status.GetVersion(), Created: time.UnixMilli(status.GetCreationTime()),
		})
	}
	return n, nil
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
