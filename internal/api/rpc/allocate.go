package rpc

import (
	"slices"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

func (t *term) allocate(c *ipc.Conn, r *yarnpb.AllocateRequestProto) (*yarnpb.AllocateResponseProto, error) {
	holder := master(c)
	request, refusedUpdates, err := t.allocateRequest(holder.Attempt, r)
	if err != nil {
		return nil, err
	}
	a, err := t.loop.Allocate(request)
	if err != nil {
		return nil, err
	}
	response := &yarnpb.AllocateResponseProto{
		ResponseId: &a.ResponseID, Limit: t.resource(a.Headroom), ApplicationPriority: yarnpb.NewPriority(a.Priority),
		AllocatedContainers: t.granted(a.Granted), ContainersFromPreviousAttempts: t.granted(a.Kept),
		NmTokens: t.nodeTokens(holder.Attempt, a.User, a.NodeTokens), CompletedContainerStatuses: each(a.Completed, completedStatus),
		NumClusterNodes: new(int32(a.ClusterNodes)), UpdatedNodes: each(a.UpdatedNodes, t.nodeUpdate), Preempt: preemptionNotice(a.Preempt),
		UpdateErrors: append(refusedUpdates, each(a.ResizeErrors, t.resizeError)...),
		UpdatedContainers: slices.Concat(
			t.resized(a.Increased, yarnpb.ContainerUpdateTypeProto_INCREASE_RESOURCE),
			t.resized(a.Decreased, yarnpb.ContainerUpdateTypeProto_DECREASE_RESOURCE)),
	}
	if t.tokens.Outdated(holder) {
		response.AmRmToken = t.tokens.MasterToken(holder.Attempt).Proto()
	}
	return response, nil
}

// allocateRequest also returns the refusals of updates that are not resizes.
func (t *term) allocateRequest(attempt yarnid.Attempt, r *yarnpb.AllocateRequestProto) (*manager.Allocate, []*yarnpb.UpdateContainerErrorProto, error) {
	if len(r.SchedulingRequests) > 0 {
		return nil, nil, errConstraints
	}
	request := &manager.Allocate{
		Attempt: attempt, ResponseID: r.GetResponseId(), Progress: r.GetProgress(), TrackingURL: r.GetTrackingUrl(),
		Release: each(r.Release, (*yarnpb.ContainerIdProto).Container), NodeKey: t.tokens.NodeKeys().Current.ID,
		BlacklistAdd: r.BlacklistRequest.GetBlacklistAdditions(), BlacklistRemove: r.BlacklistRequest.GetBlacklistRemovals(),
	}
	var refused []*yarnpb.UpdateContainerErrorProto
	for _, update := range r.UpdateRequests {
		size, err := askedSize(t.Types, update.Capability)
		if update.GetUpdateType() > yarnpb.ContainerUpdateTypeProto_DECREASE_RESOURCE {
			err = errOpportunistic
		}
		if err != nil {
			refused = append(refused, &yarnpb.UpdateContainerErrorProto{Reason: new(err.Error()), UpdateRequest: update, CurrentContainerVersion: new(int32(-1))})
			continue
		}
		request.Resizes = append(request.Resizes, manager.Resize{ID: update.ContainerId.Container(), Version: update.GetContainerVersion(), Size: size})
	}
	var err error
	request.Asks, err = asks(t.Types, r.Ask)
	return request, refused, err
}

func completedStatus(exit manager.ContainerExit) *yarnpb.ContainerStatusProto {
	return &yarnpb.ContainerStatusProto{
		ContainerId: yarnpb.NewContainerID(exit.ID), State: yarnpb.ContainerStateProto_C_COMPLETE.Enum(),
		ExitStatus: &exit.Status, Diagnostics: &exit.Diagnostics,
	}
}

func (t *term) nodeUpdate(n *view.Node) *yarnpb.NodeReportProto {
	report := t.nodeReport(n)
	switch n.State {
	case view.NodeRunning:
		report.NodeUpdateType = yarnpb.NodeUpdateTypeProto_NODE_USABLE.Enum()
	case view.NodeDecommissioning:
		report.NodeUpdateType = yarnpb.NodeUpdateTypeProto_NODE_DECOMMISSIONING.Enum()
	default:
		report.NodeUpdateType = yarnpb.NodeUpdateTypeProto_NODE_UNUSABLE.Enum()
	}
	return report
}

// preemptionNotice is strict, not negotiable: each victim was chosen for the room it leaves on its node.
func preemptionNotice(victims []yarnid.Container) *yarnpb.PreemptionMessageProto {
	if len(victims) == 0 {
		return nil
	}
	return &yarnpb.PreemptionMessageProto{
		StrictContract: &yarnpb.StrictPreemptionContractProto{Container: each(victims, func(id yarnid.Container) *yarnpb.PreemptionContainerProto {
			return &yarnpb.PreemptionContainerProto{Id: yarnpb.NewContainerID(id)}
		})},
		Contract: &yarnpb.PreemptionContractProto{}, // MapReduce's preemption policies read it unchecked
	}
}

func (t *term) resized(grants []manager.Grant, how yarnpb.ContainerUpdateTypeProto) []*yarnpb.UpdatedContainerProto {
	return each(t.granted(grants), func(c *yarnpb.ContainerProto) *yarnpb.UpdatedContainerProto {
		return &yarnpb.UpdatedContainerProto{UpdateType: how.Enum(), Container: c}
	})
}

func (t *term) resizeError(e manager.ResizeError) *yarnpb.UpdateContainerErrorProto {
	return &yarnpb.UpdateContainerErrorProto{
		Reason: &e.Reason, CurrentContainerVersion: &e.Version,
		UpdateRequest: &yarnpb.UpdateContainerRequestProto{
			ContainerId: yarnpb.NewContainerID(e.Resize.ID), ContainerVersion: &e.Resize.Version,
			Capability: t.resource(e.Resize.Size), UpdateType: yarnpb.ContainerUpdateTypeProto_INCREASE_RESOURCE.Enum(),
		},
	}
}
