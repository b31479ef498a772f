package rpc

import (
	"errors"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/loop"
)

// healthPatience is how long a leader's loop may take to answer a health check.
const healthPatience = 10 * time.Second

// The HA protocol is served by standbys too.
func (d *Servers) addHAProtocol() {
	s, p := d.Admin, yarnpb.HAProtocol
	ipc.Handle(s, p, "getServiceStatus", d.serviceStatus)
	ipc.Handle(s, p, "monitorHealth", d.health)
	ipc.Handle(s, p, "transitionToActive", d.toActive)
	ipc.Handle(s, p, "transitionToStandby", d.toStandby)
}

func (d *Servers) serviceStatus(*ipc.Conn, *yarnpb.GetServiceStatusRequestProto) (*yarnpb.GetServiceStatusResponseProto, error) {
	state := yarnpb.HAServiceStateProto_STANDBY
	// The loop refuses calls from the moment its lease may have run out, which can be before StandBy.
	if t := d.term.Load(); t != nil && !errors.Is(t.loop.Healthy(healthPatience), loop.ErrStopped) {
		state = yarnpb.HAServiceStateProto_ACTIVE
	}
	return &yarnpb.GetServiceStatusResponseProto{State: &state, ReadyToBecomeActive: new(true)}, nil
}

func (d *Servers) health(*ipc.Conn, *yarnpb.MonitorHealthRequestProto) (*yarnpb.MonitorHealthResponseProto, error) {
	if t := d.term.Load(); t != nil {
		if err := t.loop.Healthy(healthPatience); err != nil {
			return nil, ipc.Class("org.apache.hadoop.ha.HealthCheckFailedException").Errorf("%v", err)
		}
	}
	return nil, nil
}

func (d *Servers) toActive(c *ipc.Conn, r *yarnpb.TransitionToActiveRequestProto) (*yarnpb.TransitionToActiveResponseProto, error) {
	if d.term.Load() != nil {
		return nil, nil
	}
	if d.config.Promote == nil || !d.mayTransition(r.ReqInfo) {
		return nil, ipc.AccessControl.Errorf("managers elect their leader; to move the lead, run -transitionToStandby --forcemanual on the leader, or stop it")
	}
	if err := d.config.Promote(c.Caller); err != nil {
		return nil, err
	}
	if t := d.term.Load(); t != nil {
		t.audit(c.Caller, "take the lead", "manager", nil)
	}
	return nil, nil
}

// mayTransition is Hadoop's rule: only --forcemanual overrides an election.
func (d *Servers) mayTransition(request *yarnpb.HAStateChangeRequestInfoProto) bool {
	source := request.GetReqSource()
	return source == yarnpb.HARequestSource_REQUEST_BY_USER_FORCED || source == yarnpb.HARequestSource_REQUEST_BY_USER && d.config.ManualFailover
}

func (d *Servers) toStandby(c *ipc.Conn, r *yarnpb.TransitionToStandbyRequestProto) (*yarnpb.TransitionToStandbyResponseProto, error) {
	t := d.term.Load()
	if t == nil {
		return nil, nil
	}
	if err := t.loop.CheckAdmin(caller(c), "step down"); err != nil {
		return nil, exception(err)
	}
	if !d.mayTransition(r.ReqInfo) {
		return nil, ipc.AccessControl.Errorf("managers elect their leader; add --forcemanual to make this one step down")
	}
	t.audit(c.Caller, "step down", "manager", nil)
	t.StepDown()
	return nil, nil
}
