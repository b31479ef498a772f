package tokens

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

// MasterToken returns the token with which an attempt's master calls the manager.
func (i *Issuer) MasterToken(attempt yarnid.Attempt) token.Token {
	key := i.master.Load().newest()
	return key.Sign(token.KindMaster, &yarnpb.AMRMTokenIdentifierProto{AppAttemptId: yarnpb.NewAttemptID(attempt), KeyId: &key.ID}, "")
}

// Master is the holder of a master's token.
type Master struct {
	Attempt yarnid.Attempt
	keyID   int32
}

// IdentifyMaster returns whom an identifier names, and the password that would prove it.
func (i *Issuer) IdentifyMaster(identifier []byte) (Master, []byte, error) {
	var id yarnpb.AMRMTokenIdentifierProto
	if err := proto.Unmarshal(identifier, &id); err != nil || id.AppAttemptId == nil {
		return Master{}, nil, errors.New("this is not the token of an application's master")
	}
	key, known := i.master.Load().find(id.GetKeyId())
	if !known {
		return Master{}, nil, errors.New("the master's token was signed with a key that has expired, or by another cluster")
	}
	return Master{id.AppAttemptId.Attempt(), key.ID}, key.Password(identifier), nil
}

// Outdated reports whether the master must be sent a new token.
func (i *Issuer) Outdated(m Master) bool { return m.keyID != i.master.Load().newest().ID }

// ClientToken returns the token with which a user calls an attempt's master.
func ClientToken(attempt yarnid.Attempt, secret []byte, user string) token.Token {
	id := &yarnpb.ClientToAMTokenIdentifierProto{AppAttemptId: yarnpb.NewAttemptID(attempt), ClientName: &user}
	return token.Key{Secret: secret}.Sign(token.KindClient, id, "")
}

// AgentKeys are the keys with which an agent checks one kind of token. It
// keeps the last two that it was sent.
type AgentKeys struct {
	Current token.Key
	Next    *token.Key
}

// NodeKeys returns the keys of the tokens with which masters call agents.
func (i *Issuer) NodeKeys() AgentKeys { return agentKeys(i.node.Load()) }

// ContainerKeys returns the keys of container tokens.
func (i *Issuer) ContainerKeys() AgentKeys { return agentKeys(i.container.Load()) }

func agentKeys(r *ring) AgentKeys { return AgentKeys{r.Current, r.Next} }

// NodeToken returns the token with which an attempt calls the agent of a node.
func (i *Issuer) NodeToken(attempt yarnid.Attempt, user, node string) token.Token {
	key := i.node.Load().Current
	return key.Sign(token.KindNode, &yarnpb.NMTokenIdentifierProto{
		AppAttemptId: yarnpb.NewAttemptID(attempt), NodeId: yarnpb.NewNodeID(node), AppSubmitter: &user, KeyId: &key.ID,
	}, i.service(node))
}

// Container returns a grant as Hadoop's message, with the token that starts it.
// Agents accept it only from the manager whose clusterID they registered with.
func (i *Issuer) Container(g *manager.Grant, clusterID int64) *yarnpb.ContainerProto {
	c := &yarnpb.ContainerProto{
		Id: yarnpb.NewContainerID(g.ID), NodeId: yarnpb.NewNodeID(g.Node), NodeHttpAddress: &g.NodeHTTPAddress,
		Resource: yarnpb.NewResource(i.config.Types, g.Size), Priority: &yarnpb.PriorityProto{Priority: &g.Priority},
		ExecutionType: &guaranteed, AllocationRequestId: &g.RequestID, Version: &g.Version,
	}
	key := i.container.Load().Current
	id := &yarnpb.ContainerTokenIdentifierProto{
		ContainerId: c.Id, NmHostAddr: &g.Node, AppSubmitter: &g.User, Resource: c.Resource,
		ExpiryTimeStamp: new(i.config.Now().Add(i.config.GrantExpiry).UnixMilli()), CreationTime: new(g.Created.UnixMilli()),
		MasterKeyId: &key.ID, RmIdentifier: &clusterID, Priority: c.Priority, NodeLabelExpression: &g.Partition,
		ContainerType: &taskContainer, ExecutionType: c.ExecutionType, Version: c.Version, AllocationRequestId: c.AllocationRequestId,
	}
	if g.Master {
		id.ContainerType = yarnpb.ContainerTypeProto_APPLICATION_MASTER.Enum()
	}
	if len(g.LogContext) > 0 {
		id.LogAggregationContext = new(yarnpb.LogAggregationContextProto)
		_ = proto.Unmarshal(g.LogContext, id.LogAggregationContext) // the door encoded it
	}
	c.ContainerToken = key.Sign(token.KindContainer, id, i.service(g.Node)).Proto()
	return c
}

// Shared by every message, and never changed.
var (
	guaranteed    = yarnpb.ExecutionTypeProto_GUARANTEED
	taskContainer = yarnpb.ContainerTypeProto_TASK
)

const resolveTimeout = 5 * time.Second

// Resolve looks up a registering node's address, so that no grant waits for DNS.
func (i *Issuer) Resolve(ctx context.Context, node string) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	service, err := i.config.Service(ctx, node)
	if err != nil {
		i.config.Log.Warn("a node's name does not resolve here, so masters may fail to reach it", "node", node, "cause", err)
		return
	}
	host, _ := cutPort(node)
	serviceHost, _ := cutPort(service)
	i.serviceHosts.Store(host, serviceHost)
}

func (i *Issuer) service(node string) string {
	host, port := cutPort(node)
	known, _ := i.serviceHosts.Load(host)
	if serviceHost, ok := known.(string); ok && serviceHost != host {
		return serviceHost + port
	}
	return node
}

// cutPort cuts an address before its last colon.
func cutPort(address string) (host, colonPort string) {
	colon := max(strings.LastIndexByte(address, ':'), 0)
	return address[:colon], address[colon:]
}
