package tokens

import (
	"bytes"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

// Hadoop checks a password against its own encoding of the identifier, so ours
// must have the very bytes that generated code gives.
func TestGrantsAreWhatGeneratedCodeWrites(t *testing.T) {
	c := newCluster(t)
	c.Resolve(t.Context(), "node1:8041")
	logs := &yarnpb.LogAggregationContextProto{IncludePattern: new("stdout")}
	logContext, _ := proto.Marshal(logs)
	g := &manager.Grant{
		ID: attempt.Container(3, 2), User: "alice", Node: "node1:8041", NodeHTTPAddress: "node1:8042", Partition: "gpu", Size: resource.Of(2048, 3),
		Priority: 4, RequestID: -1, Version: 5, Master: true, Created: c.now.Add(-time.Second), LogContext: logContext,
	}
	for range 2 { // the second time, with other keys
		key := c.ContainerKeys().Current
		want := &yarnpb.ContainerProto{
			Id: yarnpb.NewContainerID(g.ID), NodeId: yarnpb.NewNodeID(g.Node), NodeHttpAddress: &g.NodeHTTPAddress,
			Resource: yarnpb.NewResource(resource.Basic(), g.Size), Priority: yarnpb.NewPriority(4),
			ExecutionType: yarnpb.ExecutionTypeProto_GUARANTEED.Enum(), AllocationRequestId: &g.RequestID, Version: &g.Version,
		}
		want.ContainerToken = key.Sign(token.KindContainer, &yarnpb.ContainerTokenIdentifierProto{
			ContainerId: want.Id, NmHostAddr: &g.Node, AppSubmitter: &g.User, Resource: want.Resource, Priority: want.Priority,
			ExpiryTimeStamp: new(c.now.UnixMilli()), CreationTime: new(g.Created.UnixMilli()), MasterKeyId: &key.ID, RmIdentifier: new(int64(77)),
			LogAggregationContext: logs, NodeLabelExpression: &g.Partition, ContainerType: yarnpb.ContainerTypeProto_APPLICATION_MASTER.Enum(),
			ExecutionType: want.ExecutionType, Version: want.Version, AllocationRequestId: want.AllocationRequestId,
		}, "127.0.0.1:8041").Proto()
		if got := c.Container(g, 77); !proto.Equal(got, want) {
			t.Errorf("wrote %v; want %v", got, want)
		}

		key = c.NodeKeys().Current
		wantNode := key.Sign(token.KindNode, &yarnpb.NMTokenIdentifierProto{
			AppAttemptId: yarnpb.NewAttemptID(attempt), NodeId: want.NodeId, AppSubmitter: &g.User, KeyId: &key.ID,
		}, "127.0.0.1:8041").Proto()
		if got := c.NodeToken(attempt, g.User, g.Node); !proto.Equal(got, &yarnpb.NMTokenProto{NodeId: want.NodeId, Token: wantNode}) {
			t.Errorf("wrote %v; want %v", got, wantNode)
		}

		c.pass(day)
		if c.pass(notice); bytes.Equal(key.Secret, c.NodeKeys().Current.Secret) {
			t.Fatal("the keys did not roll")
		}
	}
}
