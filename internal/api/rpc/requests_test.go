package rpc

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"heddle/internal/api/submission"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

func encode(m proto.Message) []byte {
	encoded, _ := proto.Marshal(m)
	return encoded
}

func TestHeartbeatIsReadAsGeneratedCodeWroteIt(t *testing.T) {
	whole := &yarnpb.NodeHeartbeatRequestProto{
		NodeStatus: &yarnpb.NodeStatusProto{
			NodeId: yarnpb.NewNodeID("n1:8041"), ResponseId: new(int32(7)),
			NodeHealthStatus:      &yarnpb.NodeHealthStatusProto{IsNodeHealthy: new(false), HealthReport: new("disk"), LastHealthReportTime: new(int64(5000))},
			ContainersUtilization: &yarnpb.ResourceUtilizationProto{Pmem: new(int32(1)), Vmem: new(int32(2)), Cpu: new(float32(0.5))},
			NodeUtilization:       &yarnpb.ResourceUtilizationProto{Pmem: new(int32(3)), Cpu: new(float32(math.NaN()))},
		},
		LastKnownContainerTokenMasterKey: &yarnpb.MasterKeyProto{KeyId: new(int32(-8)), Bytes: []byte("secret")},
		LastKnownNmTokenMasterKey:        &yarnpb.MasterKeyProto{KeyId: new(int32(9))},
		NodeLabels:                       &yarnpb.NodeLabelsProto{NodeLabels: []*yarnpb.NodeLabelProto{{Name: new("gpu")}}},
	}
	var got heartbeatRequest
	for _, step := range []struct {
		message *yarnpb.NodeHeartbeatRequestProto
		want    heartbeatRequest
	}{
		{whole, heartbeatRequest{node: []byte("n1:8041"), known: knownSecrets{containerKey: knownKey{-8, true}, nodeKey: knownKey{9, true}}, news: manager.Heartbeat{
			ResponseID: 7, Unhealthy: true, HealthReport: "disk", HealthTime: time.UnixMilli(5000), Partition: new("gpu"),
			Utilization: view.Utilization{Containers: view.Load{PhysicalMemoryMB: 1, VirtualMemoryMB: 2, VCores: 0.5}, Node: view.Load{PhysicalMemoryMB: 3}},
		}}},
		// Nothing of one heartbeat is left in the next.
		{
			&yarnpb.NodeHeartbeatRequestProto{NodeStatus: &yarnpb.NodeStatusProto{NodeId: yarnpb.NewNodeID("n:1")}},
			heartbeatRequest{node: []byte("n:1"), news: manager.Heartbeat{HealthTime: time.UnixMilli(0)}},
		},
	} {
		if err := got.read(encode(step.message)); err != nil || !reflect.DeepEqual(got, step.want) {
			t.Errorf("read %+v, %v; want %+v", got, err, step.want)
		}
	}
}

func TestAsksAreReadAsGeneratedCodeReadsThem(t *testing.T) {
	types, _ := resource.NewTypes(resource.Type{Name: resource.GPUName})
	maybe := func(g *rapid.Generator[string]) *rapid.Generator[*string] { return rapid.Ptr(g, true) }
	row := rapid.Custom(func(t *rapid.T) *yarnpb.ResourceRequestProto {
		size := resource.Of(rapid.SliceOfN(rapid.Int64Range(-1, 40), 3, 3).Draw(t, "size")...)
		return &yarnpb.ResourceRequestProto{
			Priority: &yarnpb.PriorityProto{Priority: rapid.Ptr(rapid.Int32(), true).Draw(t, "priority")}, Capability: yarnpb.NewResource(types, size),
			ResourceName: maybe(rapid.String()).Draw(t, "place"), NodeLabelExpression: maybe(rapid.String()).Draw(t, "partition"),
			NumContainers: rapid.Ptr(rapid.Int32(), true).Draw(t, "count"), RelaxLocality: rapid.Ptr(rapid.Bool(), true).Draw(t, "relax"),
			AllocationRequestId: rapid.Ptr(rapid.Int64(), true).Draw(t, "id"),
			ExecutionTypeRequest: &yarnpb.ExecutionTypeRequestProto{ExecutionType: rapid.SampledFrom([]*yarnpb.ExecutionTypeProto{
				nil, nil, yarnpb.ExecutionTypeProto_GUARANTEED.Enum(), yarnpb.ExecutionTypeProto_OPPORTUNISTIC.Enum(),
			}).Draw(t, "type")},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(row, 1, 3).Draw(t, "asks")
		want, wantErr := submission.Asks(types, rows)
		var got allocateRequest
		err := got.read(encode(&yarnpb.AllocateRequestProto{Ask: rows}), types)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got.Asks, manager.Rows(want)) {
			t.Errorf("read %+v, %v; want %+v, %v", got.Asks, err, want, wantErr)
		}
	})
}

func TestAllocateIsReadAsGeneratedCodeWroteIt(t *testing.T) {
	update := func(how yarnpb.ContainerUpdateTypeProto) *yarnpb.UpdateContainerRequestProto {
		return &yarnpb.UpdateContainerRequestProto{
			ContainerId: yarnpb.NewContainerID(containerID(3)), ContainerVersion: new(int32(2)), UpdateType: &how,
			Capability: yarnpb.NewResource(resource.Basic(), resource.Of(2048, 1)),
		}
	}
	var got allocateRequest
	err := got.read(encode(&yarnpb.AllocateRequestProto{
		ResponseId: new(int32(7)), Progress: new(float32(0.25)), TrackingUrl: new("http://am"),
		Release:          []*yarnpb.ContainerIdProto{yarnpb.NewContainerID(containerID(1)), yarnpb.NewContainerID(containerID(2))},
		BlacklistRequest: &yarnpb.ResourceBlacklistRequestProto{BlacklistAdditions: []string{"n1"}, BlacklistRemovals: []string{"n2"}},
		UpdateRequests: []*yarnpb.UpdateContainerRequestProto{
			update(yarnpb.ContainerUpdateTypeProto_INCREASE_RESOURCE), update(yarnpb.ContainerUpdateTypeProto_PROMOTE_EXECUTION_TYPE),
		},
	}), resource.Basic())
	want := manager.Allocate{
		ResponseID: 7, Progress: 0.25, TrackingURL: "http://am", Release: []yarnid.Container{containerID(1), containerID(2)},
		BlacklistAdd: []string{"n1"}, BlacklistRemove: []string{"n2"}, Resizes: []manager.Resize{{ID: containerID(3), Version: 2, Size: resource.Of(2048, 1)}},
	}
	if err != nil || !reflect.DeepEqual(got.Allocate, want) || len(got.refusedUpdates) != 1 {
		t.Errorf("read %+v, %v; want %+v and one refusal", got, err, want)
	}
	err = got.read(nil, resource.Basic())
	if empty := (allocateRequest{Allocate: manager.Allocate{Release: []yarnid.Container{}}}); err != nil || !reflect.DeepEqual(got, empty) {
		t.Errorf("the next request had %+v, %v", got, err)
	}
	constrained := &yarnpb.AllocateRequestProto{SchedulingRequests: []*yarnpb.SchedulingRequestProto{{}}}
	if err := got.read(encode(constrained), resource.Basic()); !errors.Is(err, errConstraints) {
		t.Errorf("placement constraints gave %v", err)
	}
}

// The limit on a request's parts counts only messages, so numbers in their place must not pile up.
func TestNumbersInPlaceOfMessagesAreRefusedAtOnce(t *testing.T) {
	var a allocateRequest
	if err := a.read([]byte(strings.Repeat("\x08\x00", 1000)), resource.Basic()); !errors.Is(err, wire.ErrMalformed) || len(a.Asks) > 1 {
		t.Errorf("read %d asks, and %v", len(a.Asks), err)
	}
}

func TestARequestKeepsNothingOfALongerOne(t *testing.T) {
	var a allocateRequest
	for _, rows := range []int{2000, 3, 1} {
		request := &yarnpb.AllocateRequestProto{Ask: slices.Repeat([]*yarnpb.ResourceRequestProto{{ResourceName: new("host")}}, rows)}
		if err := a.read(encode(request), resource.Basic()); err != nil {
			t.Fatal(err)
		}
	}
	if spare := a.Asks[1:cap(a.Asks)]; len(spare) > 100 || slices.ContainsFunc(spare, func(a sched.Ask) bool { return a.Place != "" }) {
		t.Errorf("it keeps %d more asks, such as %+v", len(spare), spare[0])
	}
}

// See loop/beats.go for why this matters.
func TestUsualRequestsAreReadWithoutAllocating(t *testing.T) {
	beat := encodeBeat("1 running, 2 running")
	call := encode(&yarnpb.AllocateRequestProto{
		Ask:     []*yarnpb.ResourceRequestProto{{ResourceName: new("*"), Capability: yarnpb.NewResource(resource.Basic(), resource.Of(1024, 1))}},
		Release: []*yarnpb.ContainerIdProto{yarnpb.NewContainerID(containerID(1))}, BlacklistRequest: &yarnpb.ResourceBlacklistRequestProto{},
	})
	var h heartbeatRequest
	var a allocateRequest
	types := resource.Basic()
	allocations := testing.AllocsPerRun(10, func() {
		if err := errors.Join(h.read(beat), a.read(call, types)); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("they took %v allocations", allocations)
	}
}

// No request makes its reader panic, or hold more parts than it has bytes for.
func FuzzRequests(f *testing.F) {
	f.Add(encodeBeat("1 running, 2 exited"))
	f.Add(encodeBeat("1 running")[:20])
	f.Add(encode(&yarnpb.AllocateRequestProto{Ask: []*yarnpb.ResourceRequestProto{{Capability: yarnpb.NewResource(resource.Basic(), resource.Of(1, 1))}}}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var h heartbeatRequest
		var a allocateRequest
		if h.read(encoded) == nil {
			new(comparison).run(nil, &h)
		}
		_ = a.read(encoded, resource.Basic())
		if parts := max(len(h.news.Started)+len(h.news.Finished), len(a.Asks)+len(a.Release)); parts > len(encoded)/2 {
			t.Errorf("%d bytes gave %d parts", len(encoded), parts)
		}
	})
}
