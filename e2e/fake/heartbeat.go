package fake

import (
	"context"
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// Heartbeats are coded in place. With generated code, they would cost the load
// generator more than the manager with which it shares the machine.

// healthChecked never changes, so that a heartbeat is no news.
var healthChecked = time.Now().UnixMilli()

// orders are what a node obeys of a NodeHeartbeatResponseProto.
type orders struct {
	responseID int32
	action     yarnpb.NodeActionProto
	message    string
	// interval is the pause before the next heartbeat, whose answer may be held for hold.
	interval, hold time.Duration
	kill           []yarnid.Container
	cleanUp        []yarnid.App
}

// Beat sends one heartbeat, which lists every running container, and obeys the
// answer. If the manager has restarted, the node registers again.
func (n *Node) Beat() error {
	n.beating.Lock()
	defer n.beating.Unlock()
	w := wire.NewWriter()
	defer w.Free()
	n.writeHeartbeat(w, 1.5)
	var o orders
	if err := n.client.CallInPlace(context.Background(), "nodeHeartbeat", w.Encoded(), o.read); err != nil {
		return fmt.Errorf("nodeHeartbeat: %w", err)
	}
	return n.obey(&o)
}

// writeHeartbeat writes a NodeHeartbeatRequestProto. It needs n.beating.
func (n *Node) writeHeartbeat(w *wire.Writer, busyCores float32) {
	n.mu.Lock()
	defer n.mu.Unlock()
	status := w.Begin(1)
	yarnpb.WriteNodeID(w, 1, n.ID)
	w.Int(2, int64(n.responseID))
	w.Fields(n.statuses)
	for _, c := range n.ended {
		c.writeStatus(w, yarnpb.ContainerStateProto_C_COMPLETE, 0)
	}
	health := w.Begin(4)
	w.Bool(1, n.Unhealthy == "")
	w.Text(2, n.Unhealthy)
	w.Int(3, healthChecked)
	w.End(health)
	for _, field := range []wire.Number{6, 7} { // the containers' utilisation, and the node's
		load := w.Begin(field)
		w.Int(1, n.used[resource.Memory]/2+100*int64(field))
		w.Int(2, n.used[resource.Memory])
		w.Float(3, busyCores)
		w.End(load)
	}
	w.End(status)
	w.Fields(n.keys)
	n.reported = len(n.ended)
}

// writeStatus adds the container to a NodeStatusProto, with the fields that a NodeManager sends.
func (c *Container) writeStatus(w *wire.Writer, state yarnpb.ContainerStateProto, exit int32) {
	status := w.Begin(3)
	yarnpb.WriteContainerID(w, 1, c.ID)
	w.Int(2, int64(state))
	w.Text(3, "")
	w.Int(4, int64(exit))
	yarnpb.WriteResource(w, 5, c.Node.cluster.Types, c.Size)
	w.Int(6, int64(yarnpb.ExecutionTypeProto_GUARANTEED))
	for _, pair := range [][2]string{{"IP", "192.0.2.100"}, {"HOST", "worker-00000.cluster.example.com"}} {
		attribute := w.Begin(7)
		w.Text(1, pair[0])
		w.Text(2, pair[1])
		w.End(attribute)
	}
	if state == yarnpb.ContainerStateProto_C_COMPLETE {
		w.Int(8, int64(yarnpb.ContainerSubStateProto_CSS_DONE))
	} else {
		w.Int(8, int64(yarnpb.ContainerSubStateProto_CSS_RUNNING))
	}
	w.End(status)
}

func (o *orders) read(answer []byte) (err error) {
	*o = orders{kill: o.kill[:0]}
	for r := wire.NewReader(answer, &err); r.Next(); {
		switch r.Number {
		case 1:
			o.responseID = r.Int32()
		case 4:
			o.action = yarnpb.NodeActionProto(r.Int32())
		case 5:
			o.kill = append(o.kill, yarnpb.ReadContainerID(r.Message()))
		case 6:
			o.cleanUp = append(o.cleanUp, yarnpb.ReadAppID(r.Message()))
		case 7:
			o.interval = time.Duration(r.Int()) * time.Millisecond
		case yarnpb.HoldField:
			o.hold = time.Duration(r.Int()) * time.Millisecond
		case 8:
			o.message = string(r.Bytes())
		}
	}
	return err
}

// obey needs n.beating.
func (n *Node) obey(o *orders) error {
	switch o.action {
	case yarnpb.NodeActionProto_RESYNC:
		return n.register()
	case yarnpb.NodeActionProto_SHUTDOWN:
		return fmt.Errorf("node %s was shut down: %s", n.ID, o.message)
	}
	n.responseID = o.responseID
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ended = slices.Delete(n.ended, 0, n.reported)
	for _, app := range o.cleanUp {
		for _, r := range n.running {
			if r.id.Attempt.App == app {
				o.kill = append(o.kill, r.id)
			}
		}
	}
	for _, id := range o.kill {
		n.end(id)
	}
	return nil
}
