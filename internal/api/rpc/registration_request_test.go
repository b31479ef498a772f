package rpc

import (
	"slices"
	"testing"
	"time"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

func TestARegistrationIsReadInPlace(t *testing.T) {
	app, size := yarnid.App{ClusterTime: 5, Seq: 6}, resource.Of(2048, 3)
	first, second := app.Attempt(1).Container(2, 3), app.Attempt(1).Container(2, 4)
	encoded := wire.Marshal(&yarnpb.RegisterNodeManagerRequestProto{
		NodeId: yarnpb.NewNodeID("n1:8041"), NmVersion: new("3.4.2"), RunningApplications: []*yarnpb.ApplicationIdProto{yarnpb.NewAppID(app)},
		ContainerStatuses: []*yarnpb.NMContainerStatusProto{{
			ContainerId: yarnpb.NewContainerID(first), Resource: yarnpb.NewResource(resource.Basic(), size), Priority: yarnpb.NewPriority(7),
			CreationTime: new(int64(8)), Version: new(int32(9)), AllocationRequestId: new(int64(10)),
		}, {
			ContainerId: yarnpb.NewContainerID(second), ContainerState: yarnpb.ContainerStateProto_C_COMPLETE.Enum(), ContainerExitStatus: new(int32(-104)), Diagnostics: new("too large"),
		}},
	})
	var q registrationRequest
	running := manager.RunningContainer{ID: first, Size: size, Priority: 7, Created: time.UnixMilli(8), Version: 9, RequestID: 10}
	if err := q.read(encoded, resource.Basic()); err != nil || q.NodeId.Node() != "n1:8041" || q.GetNmVersion() != "3.4.2" || !slices.Equal(q.apps, []yarnid.App{app}) ||
		!slices.Equal(q.running, []manager.RunningContainer{running}) || !slices.Equal(q.finished, []manager.ContainerExit{{ID: second, Status: -104, Diagnostics: "too large"}}) {
		t.Errorf("it was read as %v, %+v and %+v (%v)", q.String(), q.running, q.finished, err)
	}
	if new(registrationRequest).read(encoded[:len(encoded)-1], resource.Basic()) == nil {
		t.Error("a truncated request was read")
	}
}
