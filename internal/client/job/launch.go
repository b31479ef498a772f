package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
)

const (
	// nodePatience outlasts an agent's restart.
	nodePatience = 30 * time.Second
	// launchesAtOnce bounds the connections to agents.
	launchesAtOnce = 32
)

// launchAll starts a waiting rank in each container, and releases the rest.
func (m *master) launchAll(ctx context.Context, containers []*yarnpb.ContainerProto) {
	var (
		wg    sync.WaitGroup
		slots = make(chan struct{}, launchesAtOnce)
		errs  = make([]error, len(containers))
	)
	for i, c := range containers {
		rank, ok := m.ranks.assign(c.Id.Container())
		if !ok {
			m.release = append(m.release, c.Id)
			continue
		}
		slots <- struct{}{}
		wg.Go(func() {
			errs[i] = m.launch(ctx, c, rank)
			<-slots
		})
	}
	wg.Wait()
	for i, c := range containers {
		id := c.Id.Container()
		if errs[i] != nil {
			m.release = append(m.release, c.Id)
			m.ended(id, statusAborted, fmt.Sprintf("it could not be started on %s: %v", c.NodeId.Node(), errs[i]))
		} else if rank, ok := m.ranks.running[id]; ok {
			m.emit(Event{Rank: rank, Container: id, Node: c.GetNodeHttpAddress()})
		}
	}
}

// stopAll has agents stop containers, so that their ends are reported only once
// their processes are gone. Those whose agents do not answer are released.
func (m *master) stopAll(ctx context.Context, containers []*yarnpb.ContainerProto) {
	var (
		wg    sync.WaitGroup
		slots = make(chan struct{}, launchesAtOnce)
		errs  = make([]error, len(containers))
	)
	for i, c := range containers {
		slots <- struct{}{}
		wg.Go(func() {
			agent := m.agentOf(c)
			defer agent.Close()
			errs[i] = agent.Call(ctx, "stopContainers", &yarnpb.StopContainersRequestProto{ContainerId: []*yarnpb.ContainerIdProto{c.Id}}, &yarnpb.StopContainersResponseProto{})
			<-slots
		})
	}
	wg.Wait()
	for i, c := range containers {
		if errs[i] != nil {
			m.release = append(m.release, c.Id)
		}
	}
}

func (m *master) agentOf(c *yarnpb.ContainerProto) *ipc.Client {
	node := c.NodeId.Node()
	return ipc.NewClient(ipc.ClientConfig{
		Addresses: []string{node}, Protocol: yarnpb.AgentProtocol, Patience: nodePatience,
		Login: ipc.Login{Token: new(m.nodeTokens[node]), Protection: m.job.Protection},
	})
}

func (m *master) launch(ctx context.Context, c *yarnpb.ContainerProto, rank int) error {
	agent := m.agentOf(c)
	defer agent.Close()
	var env []*yarnpb.StringStringMapProto
	if m.gang != nil {
		env = m.gang.environment(rank, m.job.Count)
	}
	request := &yarnpb.StartContainersRequestProto{StartContainerRequest: []*yarnpb.StartContainerRequestProto{
		{ContainerLaunchContext: m.job.rankContext(rank, env...), ContainerToken: c.ContainerToken},
	}}
	reply := &yarnpb.StartContainersResponseProto{}
	if err := agent.Call(ctx, "startContainers", request, reply); err != nil {
		return err
	}
	if len(reply.FailedRequests) > 0 {
		return errors.New(reply.FailedRequests[0].GetException().GetMessage())
	}
	return nil
}
