package rpc

import (
	"slices"
	"sync"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

var allocateRequests = sync.Pool{New: func() any { return new(allocateRequest) }}

// allocate codes in place the fields that every call has, or that come once for each container.
func (t *term) allocate(c *ipc.Conn, encoded []byte, w *wire.Writer) error {
	holder := master(c)
	r, _ := allocateRequests.Get().(*allocateRequest)
	if err := r.read(encoded, t.Types); err != nil {
		return err
	}
	r.Attempt, r.NodeKey = holder.Attempt, t.tokens.NodeKeys().Current.ID
	a, err := t.loop.Allocate(&r.Allocate)
	if err != nil {
		return err // a loop that is stopping may still be reading r, so r is not used again
	}
	defer allocateRequests.Put(r)
	t.writeAllocation(w, holder.Attempt, a)
	if len(r.refusedUpdates)+len(a.Kept)+len(a.UpdatedNodes)+len(a.Preempt)+len(a.ResizeErrors)+len(a.Increased)+len(a.Decreased) > 0 {
		w.Merge(&yarnpb.AllocateResponseProto{
			ContainersFromPreviousAttempts: t.granted(a.Kept), UpdatedNodes: each(a.UpdatedNodes, t.nodeUpdate), Preempt: preemptionNotice(a.Preempt),
			UpdateErrors: append(r.refusedUpdates, each(a.ResizeErrors, t.resizeError)...),
			UpdatedContainers: slices.Concat(
				t.resized(a.Increased, yarnpb.ContainerUpdateTypeProto_INCREASE_RESOURCE),
				t.resized(a.Decreased, yarnpb.ContainerUpdateTypeProto_DECREASE_RESOURCE)),
		})
	}
	if t.tokens.Outdated(holder) {
		w.Merge(&yarnpb.AllocateResponseProto{AmRmToken: t.tokens.MasterToken(holder.Attempt).Proto()})
	}
	return nil
}

// writeAllocation writes the usual fields of an AllocateResponseProto.
func (t *term) writeAllocation(w *wire.Writer, attempt yarnid.Attempt, a *manager.Allocation) {
	w.Int(2, int64(a.ResponseID))
	for i := range a.Granted {
		container := w.Begin(3)
		t.tokens.WriteContainer(w, &a.Granted[i], t.loop.ClusterID())
		w.End(container)
	}
	for _, exit := range a.Completed {
		status := w.Begin(4)
		yarnpb.WriteContainerID(w, 1, exit.ID)
		w.Int(2, int64(yarnpb.ContainerStateProto_C_COMPLETE))
		w.Text(3, exit.Diagnostics)
		w.Int(4, int64(exit.Status))
		w.End(status)
	}
	yarnpb.WriteResource(w, 5, t.Types, a.Headroom)
	w.Int(7, int64(a.ClusterNodes))
	for _, node := range a.NodeTokens {
		token := w.Begin(9)
		t.tokens.WriteNodeToken(w, attempt, a.User, node)
		w.End(token)
	}
	yarnpb.WritePriority(w, 13, a.Priority)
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
