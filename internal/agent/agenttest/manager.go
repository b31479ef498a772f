package agenttest

import (
	"net"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// Manager plays the manager's side of the resource-tracker protocol for one node.
type Manager struct {
	Address string
	server  *ipc.Server

	mu    sync.Mutex
	state State
	next  *yarnpb.NodeHeartbeatResponseProto // orders that have yet to be sent
}

// State is what a Manager has heard, and what it would sign with.
type State struct {
	Identifier            int64
	ContainerKey, NodeKey token.Key
	Standby               bool
	Refusal               string // if set, registrations are refused with it

	Registration *yarnpb.RegisterNodeManagerRequestProto // nil while the node is not registered
	Beat         *yarnpb.NodeHeartbeatRequestProto
	Ended        map[yarnid.Container]*yarnpb.ContainerStatusProto
	Increased    []*yarnpb.ContainerProto
	Aggregations []*yarnpb.LogAggregationReportProto
	Left         bool
}

// NewManager starts a manager on a free port.
func NewManager(t testing.TB) *Manager {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := &Manager{Address: listener.Addr().String(), server: ipc.NewServer(ipc.ServerConfig{})}
	m.Restart()
	ipc.Handle(m.server, yarnpb.TrackerProtocol, "registerNodeManager", m.register)
	ipc.Handle(m.server, yarnpb.TrackerProtocol, "nodeHeartbeat", m.heartbeat)
	ipc.Handle(m.server, yarnpb.TrackerProtocol, "unRegisterNodeManager", m.unregister)
	go m.server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	t.Cleanup(func() { m.server.Close() })
	return m
}

// With reads or changes the manager's state.
func (m *Manager) With(use func(*State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	use(&m.state)
}

// State returns a copy of the state, without its Ended.
func (m *Manager) State() (s State) {
	m.With(func(now *State) { s = *now })
	s.Ended = nil
	return s
}

// Restart makes the manager forget the node, and take a new identifier and new keys.
func (m *Manager) Restart() {
	m.With(func(s *State) {
		id := s.Identifier + 1
		*s = State{
			Identifier: id, ContainerKey: token.NewKey(int32(-id)), NodeKey: token.NewKey(int32(100 + id)),
			Ended: map[yarnid.Container]*yarnpb.ContainerStatusProto{},
		}
		m.next = &yarnpb.NodeHeartbeatResponseProto{}
	})
}

// Order adds to the reply to the next heartbeat.
func (m *Manager) Order(orders *yarnpb.NodeHeartbeatResponseProto) {
	m.With(func(*State) { proto.Merge(m.next, orders) })
}

func (m *Manager) register(_ *ipc.Conn, request *yarnpb.RegisterNodeManagerRequestProto) (*yarnpb.RegisterNodeManagerResponseProto, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.state
	if s.Standby {
		return nil, ipc.Standby.Errorf("on standby")
	}
	if s.Refusal != "" {
		return &yarnpb.RegisterNodeManagerResponseProto{NodeAction: yarnpb.NodeActionProto_SHUTDOWN.Enum(), DiagnosticsMessage: new(s.Refusal)}, nil
	}
	s.Registration, s.Beat, s.Left = request, nil, false
	return &yarnpb.RegisterNodeManagerResponseProto{
		ContainerTokenMasterKey: s.ContainerKey.Proto(), NmTokenMasterKey: s.NodeKey.Proto(), RmIdentifier: new(s.Identifier), AreNodeLabelsAcceptedByRM: new(true),
	}, nil
}

func (m *Manager) heartbeat(_ *ipc.Conn, request *yarnpb.NodeHeartbeatRequestProto) (*yarnpb.NodeHeartbeatResponseProto, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, status := &m.state, request.GetNodeStatus()
	if s.Standby {
		return nil, ipc.Standby.Errorf("on standby")
	}
	if s.Registration == nil {
		return &yarnpb.NodeHeartbeatResponseProto{NodeAction: yarnpb.NodeActionProto_RESYNC.Enum()}, nil
	}
	s.Beat = request
	s.Increased = slices.Concat(s.Increased, status.GetIncreasedContainers())
	s.Aggregations = slices.Concat(s.Aggregations, request.GetLogAggregationReportsForApps())
	for _, container := range status.GetContainersStatuses() {
		if container.GetState() == yarnpb.ContainerStateProto_C_COMPLETE {
			s.Ended[container.GetContainerId().Container()] = container
		}
	}
	reply := m.next
	m.next = &yarnpb.NodeHeartbeatResponseProto{}
	reply.ResponseId, reply.AreNodeLabelsAcceptedByRM = new(status.GetResponseId()+1), new(true)
	if reply.NextHeartBeatInterval == nil {
		reply.NextHeartBeatInterval = new(int64(20))
	}
	return reply, nil
}

func (m *Manager) unregister(*ipc.Conn, *yarnpb.UnRegisterNodeManagerRequestProto) (*yarnpb.UnRegisterNodeManagerResponseProto, error) {
	m.With(func(s *State) { s.Left = true })
	return nil, nil
}
