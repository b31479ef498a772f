package api

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"heddle/internal/agent/node"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// RPC returns the server of the container-management protocol. Every call needs
// a node token, with or without Kerberos.
func (d *Server) RPC() *ipc.Server {
	s := ipc.NewServer(ipc.ServerConfig{Guard: d.Security.Guard(), Limits: d.Security.Limits(), Tokens: d.nodeToken, TokenOnly: true, Log: d.Log})
	ipc.Handle(s, yarnpb.AgentProtocol, "startContainers", d.startContainers)
	ipc.Handle(s, yarnpb.AgentProtocol, "stopContainers", d.stopContainers)
	ipc.Handle(s, yarnpb.AgentProtocol, "getContainerStatuses", d.getContainerStatuses)
	ipc.Handle(s, yarnpb.AgentProtocol, "updateContainer", d.updateContainer)
	ipc.Handle(s, yarnpb.AgentProtocol, "increaseContainersResource", d.increaseContainersResource)
	ipc.Handle(s, yarnpb.AgentProtocol, "signalToContainer", d.signalToContainer)
	ipc.Handle(s, yarnpb.AgentProtocol, "getLocalizationStatuses", d.getLocalizationStatuses)
	return s
}

// outcomes collects the results of a call that names several containers.
type outcomes struct {
	succeeded []*yarnpb.ContainerIdProto
	failed    []*yarnpb.ContainerExceptionMapProto
}

func (o *outcomes) add(id *yarnpb.ContainerIdProto, err error) {
	if err == nil {
		o.succeeded = append(o.succeeded, id)
		return
	}
	class := ipc.YarnException
	if known, ok := errors.AsType[*ipc.Error](err); ok {
		class = known.Class
	} else if errors.Is(err, node.ErrUnknownService) {
		class = ipc.InvalidAuxService
	}
	exception := &yarnpb.SerializedExceptionProto{ClassName: new(string(class)), Message: new(err.Error()), Trace: new("")}
	o.failed = append(o.failed, &yarnpb.ContainerExceptionMapProto{ContainerId: id, Exception: exception})
}

func (d *Server) startContainers(c *ipc.Conn, request *yarnpb.StartContainersRequestProto) (*yarnpb.StartContainersResponseProto, error) {
	release, err := d.Keys.holdRegistration(c.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	var tokens []*yarnpb.TokenProto
	for _, start := range request.GetStartContainerRequest() {
		tokens = append(tokens, start.GetContainerToken())
	}
	identifiers, err := d.containerTokens(tokens)
	if err != nil {
		return nil, err
	}
	var results outcomes
	for i, id := range identifiers {
		err := d.start(holderOf(c), id, request.StartContainerRequest[i].GetContainerLaunchContext())
		if errors.Is(err, node.ErrClosing) && i == 0 { // the caller will try again, and reach the next agent
			return nil, ipc.AgentNotReady.Errorf("%v", err)
		}
		results.add(id.GetContainerId(), err)
	}
	response := &yarnpb.StartContainersResponseProto{SucceededRequests: results.succeeded, FailedRequests: results.failed}
	for _, name := range slices.Sorted(maps.Keys(d.Node.Services)) {
		response.ServicesMetaData = append(response.ServicesMetaData, &yarnpb.StringBytesMapProto{Key: &name, Value: d.Node.Services[name].Metadata()})
	}
	return response, nil
}

// containerTokens checks all of a call's tokens first, since one forgery fails the whole call.
func (d *Server) containerTokens(tokens []*yarnpb.TokenProto) ([]*yarnpb.ContainerTokenIdentifierProto, error) {
	identifiers := make([]*yarnpb.ContainerTokenIdentifierProto, len(tokens))
	for i, t := range tokens {
		var err error
		if identifiers[i], err = d.containerToken(t); err != nil {
			return nil, err
		}
	}
	return identifiers, nil
}

func (d *Server) start(caller holder, id *yarnpb.ContainerTokenIdentifierProto, context *yarnpb.ContainerLaunchContextProto) error {
	keys, _ := d.Keys.current()
	if _, fresh := keys.Node.find(caller.key.ID); !fresh {
		return fmt.Errorf("Unauthorized request to start container. NMToken for application attempt : %s is too old to start containers with", caller.attempt)
	}
	grant, err := d.grant(caller, id)
	if err != nil {
		return err
	}
	request, err := newRequest(grant, context, id.GetLogAggregationContext())
	if err != nil {
		return fmt.Errorf("the launch context of %s: %w", grant.ID, err)
	}
	request.Key = caller.key
	d.warnOfAggregation(grant.ID.Attempt.App, id.GetLogAggregationContext())
	return d.Node.Start(request)
}

// warnOfAggregation names, at an application's first container, the wishes for its logs that the agent does not meet.
func (d *Server) warnOfAggregation(app yarnid.App, wishes *yarnpb.LogAggregationContextProto) {
	if _, known := d.Node.App(app); known || d.Archive == nil {
		return
	}
	if rolled := wishes.GetRolledLogsIncludePattern(); rolled != "" && d.Node.Settings.Logs.RollEvery == 0 {
		d.Log.Warn("rolled log patterns have no effect until yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds is set", "app", app, "rolledLogsIncludePattern", rolled)
	}
	if policy := wishes.GetLogAggregationPolicyClassName(); policy != "" {
		d.Log.Warn("aggregation policies have no effect: every container's logs are aggregated", "app", app, "policy", policy)
	}
}

// each does work for the containers that the caller owns.
func each(c *ipc.Conn, ids []*yarnpb.ContainerIdProto, action string, work func(yarnid.Container) error) (results outcomes) {
	for _, id := range ids {
		err := holderOf(c).owns(id.Container(), action)
		if err == nil {
			err = work(id.Container())
		}
		results.add(id, err)
	}
	return results
}

func (d *Server) stopContainers(c *ipc.Conn, request *yarnpb.StopContainersRequestProto) (*yarnpb.StopContainersResponseProto, error) {
	results := each(c, request.GetContainerId(), "stop", func(id yarnid.Container) error {
		return d.Node.Stop(id, node.End{Status: node.KilledByMaster, Diagnostics: "Container killed by the ApplicationMaster."})
	})
	return &yarnpb.StopContainersResponseProto{SucceededRequests: results.succeeded, FailedRequests: results.failed}, nil
}

func (d *Server) getContainerStatuses(c *ipc.Conn, request *yarnpb.GetContainerStatusesRequestProto) (*yarnpb.GetContainerStatusesResponseProto, error) {
	response := &yarnpb.GetContainerStatusesResponseProto{}
	response.FailedRequests = each(c, request.GetContainerId(), "get status for", func(id yarnid.Container) error {
		status, err := d.Node.Status(id)
		if err == nil {
			response.Status = append(response.Status, NewStatus(d.Node.Types(), status))
		}
		return err
	}).failed
	return response, nil
}

func (d *Server) updateContainer(c *ipc.Conn, request *yarnpb.ContainerUpdateRequestProto) (*yarnpb.ContainerUpdateResponseProto, error) {
	results, err := d.resize(c, request.GetUpdateContainerToken())
	return &yarnpb.ContainerUpdateResponseProto{SucceededRequests: results.succeeded, FailedRequests: results.failed}, err
}

func (d *Server) increaseContainersResource(c *ipc.Conn, request *yarnpb.IncreaseContainersResourceRequestProto) (*yarnpb.IncreaseContainersResourceResponseProto, error) {
	results, err := d.resize(c, request.GetIncreaseContainers())
	return &yarnpb.IncreaseContainersResourceResponseProto{SucceededRequests: results.succeeded, FailedRequests: results.failed}, err
}

func (d *Server) resize(c *ipc.Conn, tokens []*yarnpb.TokenProto) (results outcomes, err error) {
	if err := d.Keys.awaitRegistration(c.Context()); err != nil {
		return outcomes{}, err
	}
	identifiers, err := d.containerTokens(tokens)
	for _, id := range identifiers {
		grant, err := d.grant(holderOf(c), id)
		if err == nil {
			err = d.Node.Resize(c.Context(), grant)
		}
		results.add(id.GetContainerId(), err)
	}
	return results, err
}

// Signals holds the signal that each of Hadoop's commands stands for.
var Signals = map[yarnpb.SignalContainerCommandProto]syscall.Signal{
	yarnpb.SignalContainerCommandProto_OUTPUT_THREAD_DUMP: syscall.SIGQUIT,
	yarnpb.SignalContainerCommandProto_GRACEFUL_SHUTDOWN:  syscall.SIGTERM,
	yarnpb.SignalContainerCommandProto_FORCEFUL_SHUTDOWN:  syscall.SIGKILL,
}

func (d *Server) signalToContainer(c *ipc.Conn, request *yarnpb.SignalContainerRequestProto) (*yarnpb.SignalContainerResponseProto, error) {
	id := request.GetContainerId().Container()
	if err := holderOf(c).owns(id, "signal"); err != nil {
		return nil, err
	}
	if err := d.Node.Signal(id, Signals[request.GetCommand()]); !errors.Is(err, node.ErrForgotten) {
		return nil, err
	}
	return nil, nil
}

func (d *Server) getLocalizationStatuses(c *ipc.Conn, request *yarnpb.GetLocalizationStatusesRequestProto) (*yarnpb.GetLocalizationStatusesResponseProto, error) {
	response := &yarnpb.GetLocalizationStatusesResponseProto{}
	response.FailedRequests = each(c, request.GetContainerId(), "get status for", func(id yarnid.Container) error {
		downloads, err := d.Node.Downloads(id)
		if err == nil {
			response.CntnLocalizationStatuses = append(response.CntnLocalizationStatuses, newDownloads(id, downloads))
		}
		return err
	}).failed
	return response, nil
}
