// Package submission translates Hadoop's submissions and asks for the manager,
// whichever API they came by.
package submission

import (
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/masters"
	"heddle/internal/resource"
)

// Read translates a submission context.
func Read(types resource.Types, c *yarnpb.ApplicationSubmissionContextProto) (manager.Submission, error) {
	switch {
	case c.GetApplicationId() == nil:
		return manager.Submission{}, errors.New("the submission has no application id; ask for a new application first")
	case c.ReservationId != nil:
		return manager.Submission{}, errors.New("heddle does not support the reservation system; submit to a queue, without a reservation id")
	}
	s := manager.Submission{
		ID: c.ApplicationId.App(), Name: c.GetApplicationName(), Type: c.GetApplicationType(), Tags: c.ApplicationTags,
		Queue: c.GetQueue(), Partition: c.NodeLabelExpression, Unmanaged: c.GetUnmanagedAm(),
		MaxAttempts: int(c.GetMaxAppAttempts()), KeepContainers: c.GetKeepContainersAcrossApplicationAttempts(),
		FailureWindow: duration(c.GetAttemptFailuresValidityInterval(), time.Millisecond),
	}
	if c.Priority != nil {
		s.Priority = new(c.Priority.GetPriority())
	}
	for _, timeout := range c.ApplicationTimeouts {
		s.Lifetime = duration(timeout.GetTimeout(), time.Second) // lifetime is the only kind
	}
	for _, acl := range c.GetAmContainerSpec().GetApplication_ACLs() {
		if acl.GetAccessType() == yarnpb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP {
			s.ViewACL = acl.GetAcl()
		} else {
			s.ModifyACL = acl.GetAcl()
		}
	}
	var err error
	if s.MasterAsks, err = masterAsks(types, c); err != nil {
		return s, err
	}
	if c.LogAggregationContext != nil {
		if s.LogContext, err = proto.Marshal(c.LogAggregationContext); err != nil {
			return s, err
		}
	}
	s.Launch, err = masters.EncodeContext(c)
	return s, err
}

// duration reads a count in which 0 or less means none. One too large to hold means none too.
func duration(count int64, unit time.Duration) time.Duration {
	if count <= 0 || count > math.MaxInt64/int64(unit) {
		return 0
	}
	return time.Duration(count) * unit
}

func masterAsks(types resource.Types, c *yarnpb.ApplicationSubmissionContextProto) ([]manager.Ask, error) {
	switch {
	case c.GetUnmanagedAm():
		return nil, nil
	case len(c.AmContainerResourceRequest) > 0:
		return Asks(types, c.AmContainerResourceRequest)
	case c.Resource == nil:
		return nil, fmt.Errorf("%w: the submission does not say how large its ApplicationMaster's container is", manager.ErrInvalidResource)
	}
	return Asks(types, []*yarnpb.ResourceRequestProto{{ResourceName: new(manager.AnyLocation), Capability: c.Resource}})
}

// Asks translates resource requests.
func Asks(types resource.Types, requests []*yarnpb.ResourceRequestProto) ([]manager.Ask, error) {
	asks := make([]manager.Ask, len(requests))
	for i, r := range requests {
		if r.GetExecutionTypeRequest().GetExecutionType() == yarnpb.ExecutionTypeProto_OPPORTUNISTIC {
			return nil, ErrOpportunistic
		}
		size, err := Size(types, r.Capability)
		if err != nil {
			return nil, err
		}
		asks[i] = manager.Ask{
			Priority: r.GetPriority().GetPriority(), RequestID: r.GetAllocationRequestId(), Location: r.GetResourceName(),
			Size: size, Count: r.GetNumContainers(), Strict: !r.GetRelaxLocality(), Partition: r.NodeLabelExpression,
		}
	}
	return asks, nil
}

// ErrOpportunistic refuses an ask for an opportunistic container.
var ErrOpportunistic = errors.New("heddle does not support opportunistic containers; ask for the GUARANTEED execution type")

// Size translates the size of an ask.
func Size(types resource.Types, r *yarnpb.ResourceProto) (resource.Vector, error) {
	size, err := r.Vector(types)
	if err != nil {
		return size, fmt.Errorf("%w: %w", manager.ErrInvalidResource, err)
	}
	return size, nil
}
