package rpc

import (
	"time"

	"heddle/internal/api/submission"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

func (d *Servers) addClientProtocol() {
	s, p := d.Client, yarnpb.ClientProtocol
	ipc.Handle(s, p, "getNewApplication", inTerm(d, (*term).newApplication))
	ipc.Handle(s, p, "submitApplication", inTerm(d, (*term).submit))
	ipc.Handle(s, p, "forceKillApplication", inTerm(d, (*term).kill))
	ipc.Handle(s, p, "failApplicationAttempt", inTerm(d, (*term).failAttempt))
	ipc.Handle(s, p, "moveApplicationAcrossQueues", inTerm(d, (*term).move))
	ipc.Handle(s, p, "updateApplicationPriority", inTerm(d, (*term).setPriority))
	ipc.Handle(s, p, "updateApplicationTimeouts", inTerm(d, (*term).setDeadline))
	ipc.Handle(s, p, "signalToContainer", inTerm(d, (*term).signal))

	ipc.Handle(s, p, "getApplicationReport", inTerm(d, (*term).application))
	ipc.Handle(s, p, "getApplications", inTerm(d, (*term).applications))
	ipc.Handle(s, p, "getApplicationAttemptReport", inTerm(d, (*term).attempt))
	ipc.Handle(s, p, "getApplicationAttempts", inTerm(d, (*term).attempts))
	ipc.Handle(s, p, "getContainerReport", inTerm(d, (*term).container))
	ipc.Handle(s, p, "getContainers", inTerm(d, (*term).containers))

	ipc.Handle(s, p, "getClusterMetrics", inTerm(d, (*term).clusterMetrics))
	ipc.Handle(s, p, "getClusterNodes", inTerm(d, (*term).clusterNodes))
	ipc.Handle(s, p, "getResourceTypeInfo", inTerm(d, (*term).resourceTypes))
	ipc.Handle(s, p, "getClusterNodeLabels", inTerm(d, (*term).partitions))
	ipc.Handle(s, p, "getNodeToLabels", inTerm(d, (*term).nodePartitions))
	ipc.Handle(s, p, "getLabelsToNodes", inTerm(d, (*term).partitionNodes))
	ipc.Handle(s, p, "getQueueInfo", inTerm(d, (*term).queue))
	ipc.Handle(s, p, "getQueueUserAcls", inTerm(d, (*term).queueACLs))

	ipc.Handle(s, p, "getDelegationToken", d.issueDelegation)
	ipc.Handle(s, p, "renewDelegationToken", d.renewDelegation)
	ipc.Handle(s, p, "cancelDelegationToken", d.cancelDelegation)
}

func (t *term) newApplication(*ipc.Conn, *yarnpb.GetNewApplicationRequestProto) (*yarnpb.GetNewApplicationResponseProto, error) {
	id, largest, err := t.loop.NewApplication()
	return &yarnpb.GetNewApplicationResponseProto{ApplicationId: yarnpb.NewAppID(id), MaximumCapability: t.resource(largest)}, err
}

func (t *term) submit(c *ipc.Conn, r *yarnpb.SubmitApplicationRequestProto) (*yarnpb.SubmitApplicationResponseProto, error) {
	s, err := submission.Read(t.Types, r.ApplicationSubmissionContext)
	if err != nil {
		return nil, err
	}
	return nil, t.loop.Submit(caller(c), s)
}

func (t *term) kill(c *ipc.Conn, r *yarnpb.KillApplicationRequestProto) (*yarnpb.KillApplicationResponseProto, error) {
	err := t.loop.Kill(caller(c), r.ApplicationId.App(), r.GetDiagnostics())
	return &yarnpb.KillApplicationResponseProto{IsKillCompleted: new(true)}, err
}

func (t *term) failAttempt(c *ipc.Conn, r *yarnpb.FailApplicationAttemptRequestProto) (*yarnpb.FailApplicationAttemptResponseProto, error) {
	return nil, t.loop.FailAttempt(caller(c), r.ApplicationAttemptId.Attempt())
}

func (t *term) move(c *ipc.Conn, r *yarnpb.MoveApplicationAcrossQueuesRequestProto) (*yarnpb.MoveApplicationAcrossQueuesResponseProto, error) {
	return nil, t.loop.Move(caller(c), r.ApplicationId.App(), r.GetTargetQueue())
}

func (t *term) setPriority(c *ipc.Conn, r *yarnpb.UpdateApplicationPriorityRequestProto) (*yarnpb.UpdateApplicationPriorityResponseProto, error) {
	id := r.ApplicationId.App()
	if err := t.loop.SetPriority(caller(c), id, r.ApplicationPriority.GetPriority()); err != nil {
		return nil, err
	}
	app, err := t.loop.App(id)
	if err != nil {
		return nil, err
	}
	return &yarnpb.UpdateApplicationPriorityResponseProto{ApplicationPriority: yarnpb.NewPriority(app.Priority)}, nil
}

// expiryLayout is Hadoop's spelling of ISO 8601.
const expiryLayout = "2006-01-02T15:04:05.000-0700"

func (t *term) setDeadline(c *ipc.Conn, r *yarnpb.UpdateApplicationTimeoutsRequestProto) (*yarnpb.UpdateApplicationTimeoutsResponseProto, error) {
	if len(r.ApplicationTimeouts) != 1 {
		return nil, ipc.YarnException.Errorf("give one timeout, of type LIFETIME")
	}
	id, timeout := r.ApplicationId.App(), r.ApplicationTimeouts[0]
	deadline, err := time.Parse(expiryLayout, timeout.GetExpireTime())
	if err != nil {
		return nil, ipc.YarnException.Errorf("%q is not an expiry time, which looks like 2030-01-31T23:59:00.000+0000", timeout.GetExpireTime())
	}
	if err := t.loop.SetDeadline(caller(c), id, deadline); err != nil {
		return nil, err
	}
	app, err := t.loop.App(id)
	if err != nil {
		return nil, err
	}
	// Hadoop's command compares the two texts to learn whether the time was capped.
	timeout.ExpireTime = new(app.Deadline.In(deadline.Location()).Format(expiryLayout))
	return &yarnpb.UpdateApplicationTimeoutsResponseProto{ApplicationTimeouts: r.ApplicationTimeouts}, nil
}

func (t *term) signal(c *ipc.Conn, r *yarnpb.SignalContainerRequestProto) (*yarnpb.SignalContainerResponseProto, error) {
	return nil, t.loop.Signal(caller(c), manager.Signal{
		Container: r.ContainerId.Container(), Command: manager.SignalCommand(r.GetCommand().String()),
	})
}
