package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

// A heartbeat lists every live container, and nearly all are as they were a
// second ago. Decoding them would cost a large cluster whole cores, so a status
// is recognised by the hash of its bytes, and decoded only if it is new.

// Field numbers of NodeHeartbeatRequestProto.node_status and NodeStatusProto.containersStatuses.
const (
	nodeStatusField      = 1
	containerStatusField = 3
)

// splitHeartbeat decodes a heartbeat but for its container statuses.
func splitHeartbeat(encoded []byte) (*yarnpb.NodeHeartbeatRequestProto, [][]byte, error) {
	r := &yarnpb.NodeHeartbeatRequestProto{NodeStatus: new(yarnpb.NodeStatusProto)}
	nodeStatus, err := decodeExcept(encoded, r, nodeStatusField)
	if err != nil || len(nodeStatus) != 1 {
		return nil, nil, cmp.Or(err, errors.New("it must hold one node status"))
	}
	statuses, err := decodeExcept(nodeStatus[0], r.NodeStatus, containerStatusField)
	return r, statuses, err
}

// decodeExcept merges all but one field into message, and returns that field's values undecoded.
func decodeExcept(encoded []byte, message proto.Message, field protowire.Number) ([][]byte, error) {
	values, rest := make([][]byte, 0, len(encoded)/64+1), make([]byte, 0, 256)
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if number == field && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(encoded)
			value, _ := protowire.ConsumeBytes(encoded[tagSize:])
			values = append(values, value)
		} else {
			rest = append(rest, encoded[:size]...)
		}
		encoded = encoded[size:]
	}
	return values, proto.UnmarshalOptions{Merge: true}.Unmarshal(rest, message)
}

// nodeSession remembers the live containers of a node's last heartbeat.
type nodeSession struct {
	mu   sync.Mutex
	live map[uint64]yarnid.Container // by the hash of the status
	// heard is when, in Unix seconds.
	heard atomic.Int64
}

var statusSeed = maphash.MakeSeed()

// forward adds to beat what has changed among the containers, and sends it.
// The session moves on only once the manager has taken that in.
func (s *nodeSession) forward(beat *manager.Heartbeat, statuses [][]byte, send func(*manager.Heartbeat) (manager.NodeOrders, error)) (manager.NodeOrders, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard.Store(time.Now().Unix())
	if s.unchanged(statuses) {
		return send(beat)
	}
	live, err := s.compare(beat, statuses)
	if err != nil {
		return manager.NodeOrders{}, err
	}
	orders, err := send(beat)
	if err == nil && orders.Action == manager.NodeNormal {
		s.live = live
	}
	return orders, err
}

func (s *nodeSession) unchanged(statuses [][]byte) bool {
	if len(statuses) != len(s.live) {
		return false
	}
	for _, status := range statuses {
		if _, known := s.live[maphash.Bytes(statusSeed, status)]; !known {
			return false
		}
	}
	return true
}

// compare fills in beat's Started and Finished, and returns the containers now live.
func (s *nodeSession) compare(beat *manager.Heartbeat, statuses [][]byte) (map[uint64]yarnid.Container, error) {
	live, changed := make(map[uint64]yarnid.Container, len(statuses)), map[yarnid.Container]bool{}
	for _, encoded := range statuses {
		hash := maphash.Bytes(statusSeed, encoded)
		if id, known := s.live[hash]; known {
			live[hash] = id
			continue
		}
		var status yarnpb.ContainerStatusProto
		if err := proto.Unmarshal(encoded, &status); err != nil {
			return nil, fmt.Errorf("a container's status cannot be read: %w", err)
		}
		id := status.ContainerId.Container()
		changed[id] = true
		if status.GetState() == yarnpb.ContainerStateProto_C_COMPLETE {
			beat.Finished = append(beat.Finished, manager.ContainerExit{ID: id, Status: status.GetExitStatus(), Diagnostics: status.GetDiagnostics()})
			continue
		}
		live[hash] = id
		localizing := status.ContainerSubState != nil && *status.ContainerSubState == yarnpb.ContainerSubStateProto_CSS_SCHEDULED
		beat.Started = append(beat.Started, manager.StartedContainer{ID: id, Localizing: localizing})
	}
	for hash, id := range s.live {
		if _, listed := live[hash]; !listed && !changed[id] {
			beat.Finished = append(beat.Finished, manager.ContainerExit{
				ID: id, Status: manager.ExitAborted, Diagnostics: "The container was running, but its node " + beat.Node + " no longer reports it",
			})
		}
	}
	return live, nil
}

// nodeSessions holds a session for each registered node.
type nodeSessions struct {
	byNode sync.Map // "host:port" -> *nodeSession
	swept  atomic.Int64
}

// abandonedAfter is the silence after which a session is dropped. Should its
// node still be there, it is only asked to register again.
const abandonedAfter = time.Hour

func (n *nodeSessions) open(node string, running []manager.RunningContainer, now time.Time) {
	s := &nodeSession{live: make(map[uint64]yarnid.Container, len(running))}
	for _, c := range running {
		s.live[maphash.Comparable(statusSeed, c.ID)] = c.ID // no status has this hash, so the first is decoded
	}
	s.heard.Store(now.Unix())
	n.byNode.Store(node, s)

	if longAgo := now.Add(-abandonedAfter).Unix(); n.swept.Load() < longAgo {
		n.swept.Store(now.Unix())
		for node := range n.byNode.Range {
			if s := n.find(node); s != nil && s.heard.Load() < longAgo {
				n.byNode.CompareAndDelete(node, s)
			}
		}
	}
}

func (n *nodeSessions) find(node any) *nodeSession {
	found, _ := n.byNode.Load(node)
	s, _ := found.(*nodeSession)
	return s
}

func (n *nodeSessions) close(node string) { n.byNode.Delete(node) }
