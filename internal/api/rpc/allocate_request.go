package rpc

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"heddle/internal/api/submission"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// allocateRequest is an AllocateRequestProto, read in place. Its Asks and Release
// are used again for the next one.
type allocateRequest struct {
	manager.Allocate
	// refusedUpdates are those that are not resizes.
	refusedUpdates []*yarnpb.UpdateContainerErrorProto
	malformed      error // here, it needs no allocation
}

func (a *allocateRequest) read(encoded []byte, types resource.Types) error {
	*a = allocateRequest{Allocate: manager.Allocate{Asks: reused(a.Asks), Release: reused(a.Release)}}
	var rare []byte
	var refusal error
	for r := wire.NewReader(encoded, &a.malformed); r.Next(); {
		switch r.Number {
		case 1: // ask
			ask, err := readAsk(r.Message(), types)
			a.Asks, refusal = append(a.Asks, ask), cmp.Or(refusal, err)
		case 2: // release
			a.Release = append(a.Release, yarnpb.ReadContainerID(r.Message()))
		case 4: // response_id
			a.ResponseID = r.Int32()
		case 5: // progress
			a.Progress = r.Float()
		case yarnpb.NewGangField:
			a.NewGang = r.Bool()
		case 3, 11: // blacklist_request, which Hadoop's client sends even if it is empty, and tracking_url
			if len(r.Bytes()) > 0 {
				rare = append(rare, r.Field()...)
			}
		case 7, 10: // update_requests, scheduling_requests
			rare = append(rare, r.Field()...)
		}
	}
	if a.malformed != nil {
		return fmt.Errorf("cannot read the request of allocate: %w", a.malformed)
	}
	if len(rare) > 0 {
		return cmp.Or(a.readRare(rare, types), refusal)
	}
	return refusal
}

func (a *allocateRequest) readRare(encoded []byte, types resource.Types) error {
	var r yarnpb.AllocateRequestProto
	if err := proto.Unmarshal(encoded, &r); err != nil {
		return fmt.Errorf("cannot read the request of allocate: %w", err)
	}
	if len(r.SchedulingRequests) > 0 {
		return errConstraints
	}
	a.TrackingURL, a.BlacklistAdd, a.BlacklistRemove = r.GetTrackingUrl(), r.BlacklistRequest.GetBlacklistAdditions(), r.BlacklistRequest.GetBlacklistRemovals()
	for _, update := range r.UpdateRequests {
		size, err := submission.Size(types, update.Capability)
		if update.GetUpdateType() > yarnpb.ContainerUpdateTypeProto_DECREASE_RESOURCE {
			err = submission.ErrOpportunistic
		}
		if err != nil {
			a.refusedUpdates = append(a.refusedUpdates, &yarnpb.UpdateContainerErrorProto{Reason: new(err.Error()), UpdateRequest: update, CurrentContainerVersion: new(int32(-1))})
			continue
		}
		a.Resizes = append(a.Resizes, manager.Resize{ID: update.ContainerId.Container(), Version: update.GetContainerVersion(), Size: size})
	}
	return nil
}

// readAsk is the twin of asks, for one ResourceRequestProto.
func readAsk(r wire.Reader, types resource.Types) (ask sched.Ask, err error) {
	ask.RequestID = yarnpb.Default_ResourceRequestProto_AllocationRequestId
	opportunistic := false
	for r.Next() {
		switch r.Number {
		case 1: // priority
			ask.Priority = r.Message().Find(1).Int32()
		case 2: // resource_name
			ask.Place = string(r.Bytes())
		case 3: // capability
			ask.Size, err = yarnpb.ReadResource(r, types)
		case 4: // num_containers
			ask.Count = int(r.Int32())
		case 5: // relax_locality
			ask.Strict = !r.Bool()
		case 6: // node_label_expression
			ask.Partition, ask.Labelled = string(r.Bytes()), true
		case 7: // execution_type_request
			opportunistic = r.Message().Find(1).Int32() == int32(yarnpb.ExecutionTypeProto_OPPORTUNISTIC)
		case 8: // allocation_request_id
			ask.RequestID = r.Int()
		}
	}
	switch {
	case opportunistic:
		return ask, submission.ErrOpportunistic
	case err != nil:
		return ask, fmt.Errorf("%w: %w", manager.ErrInvalidResource, err)
	}
	return ask, nil
}
