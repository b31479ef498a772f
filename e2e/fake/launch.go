package fake

import (
	"fmt"
	"log/slog"
	"net"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// listen serves the calls with which a manager starts and stops masters.
func (n *Node) listen() error {
	listener, err := net.Listen("tcp", n.ID)
	if err != nil {
		return err
	}
	server := ipc.NewServer(ipc.ServerConfig{Tokens: n.password, TokenOnly: true, Log: slog.New(slog.DiscardHandler)})
	ipc.Handle(server, yarnpb.AgentProtocol, "startContainers", n.startContainers)
	ipc.Handle(server, yarnpb.AgentProtocol, "stopContainers", n.stopContainers)
	go func() { _ = server.Serve(listener) }()
	n.cluster.t.Cleanup(func() { _ = server.Close() })
	return nil
}

func (n *Node) password(identifier []byte) (ipc.TokenHolder, error) {
	var id yarnpb.NMTokenIdentifierProto
	err := proto.Unmarshal(identifier, &id)
	n.mu.Lock()
	defer n.mu.Unlock()
	return ipc.TokenHolder{Password: n.nodeKey.Password(identifier), User: id.GetAppAttemptId().Attempt().String()}, err
}

func (n *Node) startContainers(_ *ipc.Conn, req *yarnpb.StartContainersRequestProto) (*yarnpb.StartContainersResponseProto, error) {
	resp := &yarnpb.StartContainersResponseProto{}
	for _, start := range req.GetStartContainerRequest() {
		var id yarnpb.ContainerTokenIdentifierProto
		if err := proto.Unmarshal(start.GetContainerToken().GetIdentifier(), &id); err != nil {
			return nil, err
		}
		if err := n.startMaster(&id, start.GetContainerLaunchContext().GetTokens()); err != nil {
			return nil, err
		}
		resp.SucceededRequests = append(resp.SucceededRequests, id.GetContainerId())
	}
	return resp, nil
}

func (n *Node) startMaster(id *yarnpb.ContainerTokenIdentifierProto, credentials []byte) error {
	f := n.cluster
	size, err := id.GetResource().Vector(f.Types)
	if err != nil {
		return err
	}
	parsed, err := token.ParseCredentials(credentials)
	if err != nil {
		return err
	}
	c := &Container{ID: id.GetContainerId().Container(), Node: n, Size: size}
	tokens := parsed.OfKind(token.KindMaster)
	f.mu.RLock()
	m := f.masters[c.ID.Attempt.App]
	f.mu.RUnlock()
	if m == nil || len(tokens) != 1 {
		return fmt.Errorf("%v is of no fake application, or lacks its token", c.ID)
	}
	m.launch(tokens[0], c)
	return n.start(c)
}

func (n *Node) stopContainers(_ *ipc.Conn, req *yarnpb.StopContainersRequestProto) (*yarnpb.StopContainersResponseProto, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range req.GetContainerId() {
		n.end(id.Container())
	}
	return &yarnpb.StopContainersResponseProto{SucceededRequests: req.GetContainerId()}, nil
}
