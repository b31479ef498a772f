package masters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

// launch starts a master, and tells the manager how that went.
func (m *Masters) launch(ctx context.Context, launch manager.Launch) {
	err := m.keepTrying(ctx, launch)
	for ctx.Err() == nil && errors.Is(m.manager.MasterLaunched(launch.Container.ID.Attempt, err), manager.ErrBusy) {
		pause(ctx, time.Second)
	}
}

func (m *Masters) keepTrying(ctx context.Context, launch manager.Launch) error {
	spec, err := m.masterSpec(launch)
	if err != nil {
		return err
	}
	grant := &launch.Container
	for started, again := time.Now(), false; ; again = true {
		err := m.launching.call(ctx, func() error { return m.start(ctx, grant, spec, again) })
		if err == nil || !ipc.Transient(err) {
			return err
		}
		if time.Since(started)+m.config.Settings.RetryEvery > m.config.Settings.RetryFor {
			return fmt.Errorf("the agent at %s could not be reached for %v: %w", grant.Node, m.config.Settings.RetryFor, err)
		}
		_ = m.manager.MasterLaunchDelayed(grant.ID.Attempt, err) // only for explain
		if !pause(ctx, m.config.Settings.RetryEvery) {
			return ctx.Err()
		}
	}
}

// masterSpec adds the manager's part to the submitted launch context.
func (m *Masters) masterSpec(launch manager.Launch) (*yarnpb.ContainerLaunchContextProto, error) {
	submitted, err := decodeContext(launch.Context)
	if err != nil {
		return nil, err
	}
	attempt, spec := launch.Container.ID.Attempt, submitted.spec
	// Hadoop's client replaces a rolled token under the empty alias, so any other would keep the stale one.
	submitted.credentials.Add("", m.config.Tokens.MasterToken(attempt))
	spec.Tokens = submitted.credentials.Marshal()
	setEnv(spec, "APPLICATION_WEB_PROXY_BASE", "/proxy/"+attempt.App.String())
	setEnv(spec, "APP_SUBMIT_TIME_ENV", strconv.FormatInt(launch.Submitted.UnixMilli(), 10))
	return spec, nil
}

func setEnv(spec *yarnpb.ContainerLaunchContextProto, name, value string) {
	others := slices.DeleteFunc(spec.Environment, func(e *yarnpb.StringStringMapProto) bool { return e.GetKey() == name })
	spec.Environment = append(others, &yarnpb.StringStringMapProto{Key: &name, Value: &value})
}

// dial returns a client that calls a node as an attempt's master would.
func (m *Masters) dial(attempt yarnid.Attempt, user, node string) *ipc.Client {
	login := m.config.Login(token.FromProto(m.config.Tokens.NodeToken(attempt, user, node).Token))
	return ipc.NewClient(ipc.ClientConfig{Addresses: []string{node}, Protocol: yarnpb.AgentProtocol, Login: login})
}

// start asks the agent once. If again is set, an earlier try may have got through.
func (m *Masters) start(ctx context.Context, grant *manager.Grant, spec *yarnpb.ContainerLaunchContextProto, again bool) error {
	agent := m.dial(grant.ID.Attempt, grant.User, grant.Node)
	defer func() { _ = agent.Close() }()
	container := m.config.Tokens.Container(grant, m.manager.ClusterID())
	var started yarnpb.StartContainersResponseProto
	err := agent.Call(ctx, "startContainers", &yarnpb.StartContainersRequestProto{
		StartContainerRequest: []*yarnpb.StartContainerRequestProto{{ContainerLaunchContext: spec, ContainerToken: container.ContainerToken}},
	}, &started)
	if err != nil || len(started.FailedRequests) == 0 {
		return err
	}
	if again {
		var known yarnpb.GetContainerStatusesResponseProto
		request := &yarnpb.GetContainerStatusesRequestProto{ContainerId: []*yarnpb.ContainerIdProto{container.Id}}
		if agent.Call(ctx, "getContainerStatuses", request, &known) == nil && len(known.Status) > 0 {
			return nil
		}
	}
	return fmt.Errorf("the agent at %s refused it: %s", grant.Node, started.FailedRequests[0].GetException().GetMessage())
}
