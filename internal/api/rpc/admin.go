package rpc

import (
	"fmt"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

func (d *Servers) addAdminProtocol() {
	s, p := d.Admin, yarnpb.AdminProtocol
	ipc.Handle(s, p, "refreshQueues", inTerm(d, (*term).refreshQueues))
	ipc.Handle(s, p, "refreshClusterMaxPriority", inTerm(d, (*term).refreshMaxPriority))
	ipc.Handle(s, p, "refreshAdminAcls", inTerm(d, (*term).refreshAdminACL))
	ipc.Handle(s, p, "refreshServiceAcls", inTerm(d, (*term).refreshServiceACLs))
	ipc.Handle(s, p, "refreshSuperUserGroupsConfiguration", inTerm(d, (*term).refreshProxyUsers))
	ipc.Handle(s, p, "refreshUserToGroupsMappings", inTerm(d, (*term).refreshGroups))
	ipc.Handle(s, p, "getGroupsForUser", inTerm(d, (*term).groups))

	ipc.Handle(s, p, "refreshNodes", inTerm(d, (*term).refreshNodes))
	ipc.Handle(s, p, "checkForDecommissioningNodes", inTerm(d, (*term).decommissioningNodes))
	ipc.Handle(s, p, "updateNodeResource", inTerm(d, (*term).resizeNodes))
	ipc.Handle(s, p, "addToClusterNodeLabels", inTerm(d, (*term).addPartitions))
	ipc.Handle(s, p, "removeFromClusterNodeLabels", inTerm(d, (*term).removePartitions))
	ipc.Handle(s, p, "replaceLabelsOnNodes", inTerm(d, (*term).assignNodes))
}

func (t *term) refreshQueues(c *ipc.Conn, _ *yarnpb.RefreshQueuesRequestProto) (*yarnpb.RefreshQueuesResponseProto, error) {
	return nil, t.loop.RefreshQueues(caller(c))
}

func (t *term) refreshMaxPriority(*ipc.Conn, *yarnpb.RefreshClusterMaxPriorityRequestProto) (*yarnpb.RefreshClusterMaxPriorityResponseProto, error) {
	return nil, unsupported("refreshClusterMaxPriority", "-refreshQueues reads the maximum priority again, with the rest of the policy")
}

// reload has an administrator read one part of the configuration again.
func (t *term) reload(c *ipc.Conn, part string, read func() error) error {
	if err := t.loop.CheckAdmin(caller(c), "refresh "+part); err != nil {
		return err
	}
	if read == nil {
		return unsupported("refreshing "+part, "restart the manager, which keeps its applications")
	}
	err := read()
	t.audit(c.Caller, "refresh", part, err)
	return err
}

func (t *term) refreshAdminACL(c *ipc.Conn, _ *yarnpb.RefreshAdminAclsRequestProto) (*yarnpb.RefreshAdminAclsResponseProto, error) {
	if err := t.loop.CheckAdmin(caller(c), "refresh admin ACL"); err != nil {
		return nil, err
	}
	acl, err := t.Reload.AdminACL()
	if err != nil {
		return nil, err
	}
	return nil, t.loop.SetAdminACL(caller(c), acl)
}

func (t *term) refreshServiceACLs(c *ipc.Conn, _ *yarnpb.RefreshServiceAclsRequestProto) (*yarnpb.RefreshServiceAclsResponseProto, error) {
	return nil, t.reload(c, "service ACLs", t.Reload.ServiceACLs)
}

func (t *term) refreshProxyUsers(c *ipc.Conn, _ *yarnpb.RefreshSuperUserGroupsConfigurationRequestProto) (*yarnpb.RefreshSuperUserGroupsConfigurationResponseProto, error) {
	return nil, t.reload(c, "proxy users", t.Reload.ProxyUsers)
}

func (t *term) refreshGroups(c *ipc.Conn, _ *yarnpb.RefreshUserToGroupsMappingsRequestProto) (*yarnpb.RefreshUserToGroupsMappingsResponseProto, error) {
	return nil, t.reload(c, "groups", t.Reload.Groups)
}

func (t *term) groups(_ *ipc.Conn, r *yarnpb.GetGroupsForUserRequestProto) (*yarnpb.GetGroupsForUserResponseProto, error) {
	return &yarnpb.GetGroupsForUserResponseProto{Groups: t.Groups(r.GetUser())}, nil
}

func (t *term) refreshNodes(c *ipc.Conn, r *yarnpb.RefreshNodesRequestProto) (*yarnpb.RefreshNodesResponseProto, error) {
	how := manager.Decommission{Graceful: r.GetDecommissionType() == yarnpb.DecommissionTypeProto_DECOMMISSION_GRACEFUL}
	if r.DecommissionTimeout != nil {
		how.Timeout = new(time.Duration(r.GetDecommissionTimeout()) * time.Second)
	}
	return nil, t.loop.RefreshNodes(caller(c), how)
}

func (t *term) decommissioningNodes(c *ipc.Conn, _ *yarnpb.CheckForDecommissioningNodesRequestProto) (*yarnpb.CheckForDecommissioningNodesResponseProto, error) {
	if err := t.loop.CheckAdmin(caller(c), "list decommissioning nodes"); err != nil {
		return nil, err
	}
	nodes, err := t.loop.Nodes()
	var response yarnpb.CheckForDecommissioningNodesResponseProto
	for _, n := range nodes {
		if n.State == view.NodeDecommissioning {
			response.DecommissioningNodes = append(response.DecommissioningNodes, yarnpb.NewNodeID(n.ID))
		}
	}
	return &response, err
}

func (t *term) resizeNodes(c *ipc.Conn, r *yarnpb.UpdateNodeResourceRequestProto) (*yarnpb.UpdateNodeResourceResponseProto, error) {
	totals := map[string]resource.Vector{}
	for _, entry := range r.NodeResourceMap {
		node, option := entry.NodeId.Node(), entry.ResourceOption
		if option != nil && option.OverCommitTimeout != nil && *option.OverCommitTimeout >= 0 {
			return nil, unsupported("an overcommit timeout", "leave it out, and containers that no longer fit will run to their end")
		}
		total, err := option.GetResource().Vector(t.Types)
		if err != nil {
			return nil, fmt.Errorf("the size of %s: %w", node, err)
		}
		totals[node] = total
	}
	return nil, t.loop.ResizeNodes(caller(c), totals)
}

func (t *term) addPartitions(c *ipc.Conn, r *yarnpb.AddToClusterNodeLabelsRequestProto) (*yarnpb.AddToClusterNodeLabelsResponseProto, error) {
	partitions := each(r.NodeLabels, func(label *yarnpb.NodeLabelProto) manager.Partition {
		return manager.Partition{Name: label.GetName(), Exclusive: label.GetIsExclusive()}
	})
	if len(partitions) == 0 { // from a client older than Hadoop 2.8
		partitions = each(r.DeprecatedNodeLabels, func(name string) manager.Partition { return manager.Partition{Name: name, Exclusive: true} })
	}
	return nil, t.loop.AddPartitions(caller(c), partitions)
}

func (t *term) removePartitions(c *ipc.Conn, r *yarnpb.RemoveFromClusterNodeLabelsRequestProto) (*yarnpb.RemoveFromClusterNodeLabelsResponseProto, error) {
	return nil, t.loop.RemovePartitions(caller(c), r.NodeLabels)
}

func (t *term) assignNodes(c *ipc.Conn, r *yarnpb.ReplaceLabelsOnNodeRequestProto) (*yarnpb.ReplaceLabelsOnNodeResponseProto, error) {
	partitions := map[string]string{}
	for _, entry := range r.NodeToLabels {
		node := entry.NodeId.Node()
		if len(entry.NodeLabels) > 1 {
			return nil, fmt.Errorf("%s is given %d labels, but a node is in one partition", node, len(entry.NodeLabels))
		}
		partitions[node] = strings.Join(entry.NodeLabels, "")
	}
	return nil, t.loop.AssignNodes(caller(c), partitions, r.GetFailOnUnknownNodes())
}
