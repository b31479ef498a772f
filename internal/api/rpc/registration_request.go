package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

// registrationRequest is a RegisterNodeManagerRequestProto. Its containers and applications
// are read in place, since a restart brings those of the whole cluster at once.
type registrationRequest struct {
	yarnpb.RegisterNodeManagerRequestProto
	running  []manager.RunningContainer
	finished []manager.ContainerExit
	apps     []yarnid.App
	// badSize is why a container's size cannot be used.
	badSize error
}

func (q *registrationRequest) read(encoded []byte, types resource.Types) (err error) {
	const containerField, appField = 6, 7
	others, containers := wire.NewWriter(), 0
	defer others.Free()
	for r := wire.NewReader(encoded, &err); r.Next(); {
		switch r.Number {
		case containerField:
			containers++
		case appField:
			q.apps = append(q.apps, yarnpb.ReadAppID(r.Message()))
		default:
			others.Fields(r.Span(r))
		}
	}
	q.running = make([]manager.RunningContainer, 0, containers)
	for r := wire.NewReader(encoded, &err); r.Next(); {
		if r.Number == containerField {
			q.readContainer(r.Message(), types)
		}
	}
	return cmp.Or(err, proto.Unmarshal(others.Encoded(), &q.RegisterNodeManagerRequestProto))
}

// readContainer reads an NMContainerStatusProto.
func (q *registrationRequest) readContainer(r wire.Reader, types resource.Types) {
	c := manager.RunningContainer{RequestID: yarnpb.Default_NMContainerStatusProto_AllocationRequestId, Created: time.UnixMilli(0)}
	complete, exit, diagnostics := false, int32(0), []byte(yarnpb.Default_NMContainerStatusProto_Diagnostics)
	var badSize error
	for r.Next() {
		switch r.Number {
		case 1: // container_id
			c.ID = yarnpb.ReadContainerID(r.Message())
		case 2: // container_state
			complete = r.Int32() == int32(yarnpb.ContainerStateProto_C_COMPLETE)
		case 3: // resource
			c.Size, badSize = yarnpb.ReadResource(r, types)
		case 4: // priority
			c.Priority = r.Message().Find(1).Int32()
		case 5: // diagnostics
			diagnostics = r.Bytes()
		case 6: // container_exit_status
			exit = r.Int32()
		case 7: // creation_time
			c.Created = time.UnixMilli(r.Int())
		case 9: // version
			c.Version = r.Int32()
		case 11: // allocation_request_id
			c.RequestID = r.Int()
		}
	}
	switch {
	case complete:
		q.finished = append(q.finished, manager.ContainerExit{ID: c.ID, Status: exit, Diagnostics: string(diagnostics)})
	case badSize != nil && !errors.Is(badSize, yarnpb.ErrUnknownType):
		q.badSize = fmt.Errorf("the size of %s: %w", c.ID, badSize)
	default:
		q.running = append(q.running, c)
	}
}
