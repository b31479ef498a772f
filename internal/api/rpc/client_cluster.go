package rpc

import (
	"maps"
	"slices"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/view"
)

func (t *term) clusterMetrics(*ipc.Conn, *yarnpb.GetClusterMetricsRequestProto) (*yarnpb.GetClusterMetricsResponseProto, error) {
	cluster, err := t.loop.Cluster()
	if err != nil {
		return nil, err
	}
	count := func(states ...view.NodeState) *int32 {
		var n int32
		for _, state := range states {
			n += int32(cluster.Nodes[state])
		}
		return &n
	}
	return &yarnpb.GetClusterMetricsResponseProto{ClusterMetrics: &yarnpb.YarnClusterMetricsProto{
		NumNodeManagers: count(view.NodeRunning, view.NodeUnhealthy, view.NodeDecommissioning),
		NumActiveNms:    count(view.NodeRunning), NumUnhealthyNms: count(view.NodeUnhealthy), NumLostNms: count(view.NodeLost),
		NumDecommissioningNms: count(view.NodeDecommissioning), NumDecommissionedNms: count(view.NodeDecommissioned),
		NumShutdownNms: count(view.NodeShutdown), NumRebootedNms: count(),
	}}, nil
}

func (t *term) clusterNodes(_ *ipc.Conn, r *yarnpb.GetClusterNodesRequestProto) (*yarnpb.GetClusterNodesResponseProto, error) {
	nodes, err := t.loop.Nodes()
	states := newChoices(each(r.NodeStates, yarnpb.NodeStateProto.String))
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool { return !states.admit("NS_" + string(n.State)) })
	return &yarnpb.GetClusterNodesResponseProto{NodeReports: each(nodes, t.nodeReport)}, err
}

func (t *term) resourceTypes(*ipc.Conn, *yarnpb.GetAllResourceTypeInfoRequestProto) (*yarnpb.GetAllResourceTypeInfoResponseProto, error) {
	return &yarnpb.GetAllResourceTypeInfoResponseProto{ResourceTypeInfo: yarnpb.NewResourceTypes(t.Types)}, nil
}

func (t *term) partitions(*ipc.Conn, *yarnpb.GetClusterNodeLabelsRequestProto) (*yarnpb.GetClusterNodeLabelsResponseProto, error) {
	labels, err := t.loop.Labels()
	if err != nil {
		return nil, err
	}
	var response yarnpb.GetClusterNodeLabelsResponseProto
	for _, p := range labels.Partitions {
		if p.Name != "" {
			response.DeprecatedNodeLabels = append(response.DeprecatedNodeLabels, p.Name)
			response.NodeLabels = append(response.NodeLabels, &yarnpb.NodeLabelProto{Name: new(p.Name), IsExclusive: new(p.Exclusive)})
		}
	}
	return &response, nil
}

func (t *term) nodePartitions(*ipc.Conn, *yarnpb.GetNodesToLabelsRequestProto) (*yarnpb.GetNodesToLabelsResponseProto, error) {
	labels, err := t.loop.Labels()
	if err != nil {
		return nil, err
	}
	return &yarnpb.GetNodesToLabelsResponseProto{
		NodeToLabels: each(slices.Sorted(maps.Keys(labels.Nodes)), func(node string) *yarnpb.NodeIdToLabelsProto {
			return &yarnpb.NodeIdToLabelsProto{NodeId: yarnpb.NewNodeID(node), NodeLabels: []string{labels.Nodes[node]}}
		}),
	}, nil
}

func (t *term) partitionNodes(_ *ipc.Conn, r *yarnpb.GetLabelsToNodesRequestProto) (*yarnpb.GetLabelsToNodesResponseProto, error) {
	labels, err := t.loop.Labels()
	if err != nil {
		return nil, err
	}
	wanted, members := newChoices(r.NodeLabels), map[string][]*yarnpb.NodeIdProto{}
	for _, node := range slices.Sorted(maps.Keys(labels.Nodes)) {
		if partition := labels.Nodes[node]; wanted.admit(partition) {
			members[partition] = append(members[partition], yarnpb.NewNodeID(node))
		}
	}
	return &yarnpb.GetLabelsToNodesResponseProto{
		LabelsToNodes: each(slices.Sorted(maps.Keys(members)), func(partition string) *yarnpb.LabelsToNodeIdsProto {
			return &yarnpb.LabelsToNodeIdsProto{NodeLabels: &partition, NodeId: members[partition]}
		}),
	}, nil
}
