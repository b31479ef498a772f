package masters

import (
	"context"
	"time"

	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

const stopPatience = 20 * time.Second

// Stop has a node kill a container now. It tries once, since the node's next heartbeat gets the same order.
func (m *Masters) Stop(s manager.Stop) {
	m.work.Go(func() {
		ctx, cancel := context.WithTimeout(m.ctx, stopPatience)
		defer cancel()
		err := m.stopping.call(ctx, func() error {
			agent := m.dial(s.Container.Attempt, s.User, s.Node)
			defer func() { _ = agent.Close() }()
			request := &yarnpb.StopContainersRequestProto{ContainerId: []*yarnpb.ContainerIdProto{yarnpb.NewContainerID(s.Container)}}
			return agent.Call(ctx, "stopContainers", request, &yarnpb.StopContainersResponseProto{})
		})
		if err != nil {
			m.config.Log.Debug("a kill waits for its node's next heartbeat", "container", s.Container, "node", s.Node, "cause", err)
		}
	})
}
