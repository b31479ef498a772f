package yarnpb

import (
	"fmt"
	"strconv"
	"strings"

	"heddle/internal/hadoop/yarnid"
)

// NewAppID returns the message for an application id.
func NewAppID(id yarnid.App) *ApplicationIdProto {
	return &ApplicationIdProto{Id: &id.Seq, ClusterTimestamp: &id.ClusterTime}
}

// App returns the id, which is zero if the message is absent.
func (x *ApplicationIdProto) App() yarnid.App {
	return yarnid.App{ClusterTime: x.GetClusterTimestamp(), Seq: x.GetId()}
}

// NewAttemptID returns the message for an attempt id.
func NewAttemptID(id yarnid.Attempt) *ApplicationAttemptIdProto {
	return &ApplicationAttemptIdProto{ApplicationId: NewAppID(id.App), AttemptId: &id.Seq}
}

// Attempt returns the id, which is zero if the message is absent.
func (x *ApplicationAttemptIdProto) Attempt() yarnid.Attempt {
	return x.GetApplicationId().App().Attempt(x.GetAttemptId())
}

// NewContainerID returns the message for a container id.
func NewContainerID(id yarnid.Container) *ContainerIdProto {
	// Every grant and status holds one, so its parts share an allocation.
	parts := &struct {
		id        yarnid.Container
		app       ApplicationIdProto
		attempt   ApplicationAttemptIdProto
		container ContainerIdProto
	}{id: id}
	parts.app.Id, parts.app.ClusterTimestamp = &parts.id.Attempt.App.Seq, &parts.id.Attempt.App.ClusterTime
	parts.attempt.ApplicationId, parts.attempt.AttemptId = &parts.app, &parts.id.Attempt.Seq
	parts.container.AppAttemptId, parts.container.Id = &parts.attempt, &parts.id.ID
	return &parts.container
}

// Container returns the id, which is zero if the message is absent.
func (x *ContainerIdProto) Container() yarnid.Container {
	return yarnid.Container{Attempt: x.GetAppAttemptId().Attempt(), ID: x.GetId()}
}

// cutNodeID takes text that is not host:port as a host, with port 0.
func cutNodeID(id string) (host string, port int32, ok bool) {
	colon := strings.LastIndexByte(id, ':')
	number, err := strconv.ParseUint(id[colon+1:], 10, 16)
	if colon <= 0 || err != nil {
		return id, 0, false
	}
	return id[:colon], int32(number), true
}

// ParseNodeID returns the message for a node id written as host:port.
func ParseNodeID(id string) (*NodeIdProto, error) {
	host, port, ok := cutNodeID(id)
	if !ok {
		return nil, fmt.Errorf("%q is not a node id, which looks like host.example.com:8041", id)
	}
	return &NodeIdProto{Host: &host, Port: &port}, nil
}

// NewNodeID is ParseNodeID for ids that came from Node. Any other text is
// taken as a host, with port 0, which in Hadoop means every node of that host.
func NewNodeID(id string) *NodeIdProto {
	host, port, _ := cutNodeID(id)
	return &NodeIdProto{Host: &host, Port: &port}
}

// Node returns the id as Hadoop writes it: host:port.
func (x *NodeIdProto) Node() string {
	return x.GetHost() + ":" + strconv.Itoa(int(x.GetPort()))
}

// NewPriority returns the message for a priority.
func NewPriority(priority int32) *PriorityProto {
	return &PriorityProto{Priority: &priority}
}
