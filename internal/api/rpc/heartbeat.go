package rpc

import (
	"fmt"
	"sync"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/tokens"
)

var heartbeatRequests = sync.Pool{New: func() any { return new(heartbeatRequest) }}

// heartbeat allocates nothing for a node whose containers are as they were.
func (t *term) heartbeat(c *ipc.Conn, encoded []byte, w *wire.Writer) error {
	r, _ := heartbeatRequests.Get().(*heartbeatRequest)
	if err := r.read(encoded); err != nil {
		return fmt.Errorf("the heartbeat cannot be read: %w", err)
	}
	var held *heldHeartbeat
	if r.waits {
		held, _ = heldHeartbeats.Get().(*heldHeartbeat)
		held.term, held.call, held.known, r.news.Holder = t, c.Later(), r.known, held
	}
	orders, err := t.nodes.forward(r, t.loop.Heartbeat)
	if err != nil {
		return err // a loop that is stopping may still be reading r, so r is not used again
	}
	defer heartbeatRequests.Put(r)
	if orders.Held {
		return ipc.ErrLater
	}
	if held != nil {
		heldHeartbeats.Put(held)
	}
	t.writeHeartbeatAnswer(w, &orders, r.known)
	return nil
}

// A heldHeartbeat is a manager.Holder.
type heldHeartbeat struct {
	term   *term
	call   ipc.Later
	known  knownSecrets
	orders manager.NodeOrders
}

var heldHeartbeats = sync.Pool{New: func() any { return new(heldHeartbeat) }}

func (h *heldHeartbeat) Answer(orders manager.NodeOrders) {
	h.orders = orders
	go h.send()
}

func (h *heldHeartbeat) send() {
	w := wire.NewWriter()
	defer w.Free()
	h.term.writeHeartbeatAnswer(w, &h.orders, h.known)
	h.call.Answer(w.Encoded())
	*h = heldHeartbeat{}
	heldHeartbeats.Put(h)
}

func (t *term) writeHeartbeatAnswer(w *wire.Writer, orders *manager.NodeOrders, known knownSecrets) {
	if orders.Action != manager.NodeNormal {
		w.Merge(&yarnpb.NodeHeartbeatResponseProto{NodeAction: nodeAction(*orders), DiagnosticsMessage: ordersMessage(*orders)})
		return
	}
	writeOrders(w, orders)
	containerKey, nodeKey := missingKey(t.tokens.ContainerKeys(), known.containerKey), missingKey(t.tokens.NodeKeys(), known.nodeKey)
	if containerKey != nil || nodeKey != nil {
		w.Merge(&yarnpb.NodeHeartbeatResponseProto{ContainerTokenMasterKey: containerKey, NmTokenMasterKey: nodeKey})
	}
	if system := t.masters.SystemTokens(); system != nil {
		if w.Int(19, system.Sequence); system.Sequence != known.tokenSequence {
			w.Merge(&yarnpb.NodeHeartbeatResponseProto{SystemCredentialsForApps: system.Apps})
		}
	}
	if orders.Total != nil || len(orders.Message)+len(orders.PartitionError)+len(orders.CleanUpApps)+len(orders.Resize)+len(orders.Signals) > 0 {
		w.Merge(t.rareOrders(orders))
	}
}

// writeOrders writes the usual fields of a NodeHeartbeatResponseProto.
func writeOrders(w *wire.Writer, orders *manager.NodeOrders) {
	w.Int(1, int64(orders.ResponseID))
	w.Int(4, int64(yarnpb.NodeActionProto_NORMAL))
	for _, id := range orders.Kill {
		yarnpb.WriteContainerID(w, 5, id)
	}
	w.Int(7, orders.Interval.Milliseconds())
	for _, id := range orders.Forget {
		yarnpb.WriteContainerID(w, 9, id)
	}
	w.Bool(11, orders.PartitionError == "") // areNodeLabelsAcceptedByRM
	if orders.Hold > 0 {
		w.Int(yarnpb.HoldField, orders.Hold.Milliseconds())
	}
}

func (t *term) rareOrders(orders *manager.NodeOrders) *yarnpb.NodeHeartbeatResponseProto {
	response := &yarnpb.NodeHeartbeatResponseProto{
		DiagnosticsMessage:    ordersMessage(*orders),
		ApplicationsToCleanup: each(orders.CleanUpApps, yarnpb.NewAppID),
		ContainersToUpdate:    t.granted(orders.Resize),
		ContainersToSignal: each(orders.Signals, func(s manager.Signal) *yarnpb.SignalContainerRequestProto {
			command := enum[yarnpb.SignalContainerCommandProto](yarnpb.SignalContainerCommandProto_value, string(s.Command))
			return &yarnpb.SignalContainerRequestProto{ContainerId: yarnpb.NewContainerID(s.Container), Command: command}
		}),
	}
	if orders.Total != nil {
		response.Resource = t.resource(*orders.Total)
	}
	return response
}

// missingKey returns the newest key, unless the agent has it.
func missingKey(keys tokens.AgentKeys, known knownKey) *yarnpb.MasterKeyProto {
	newest := keys.Current
	if keys.Next != nil {
		newest = *keys.Next
	}
	if !known.given || known.id == newest.ID {
		return nil
	}
	return newest.Proto()
}
