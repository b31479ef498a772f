package zookeeper

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// writeApp changes Hadoop's nodes in place, so that fields which heddle does not
// know survive. It writes in Hadoop's order, and heddle's record last, so that
// each side can recover from wherever it stops. launch is nil unless it is new.
func (l *layout) writeApp(e *edit, w store.Write, launch []byte) error {
	suffix := strings.TrimPrefix(w.Key, appPrefix)
	if w.Value == nil {
		l.apps().remove(e, suffix)
		l.writeOwn(e, w, 0)
		return nil
	}
	var a record.App
	if err := w.Decode(&a); err != nil {
		return err
	}
	at, state := l.apps().find(l.tree, suffix), new(yarnpb.ApplicationStateDataProto)
	if err := l.parse(at, state); err != nil {
		return err
	}
	if launch != nil || state.ApplicationSubmissionContext == nil {
		state.ApplicationSubmissionContext = new(yarnpb.ApplicationSubmissionContextProto)
		if err := proto.Unmarshal(launch, state.ApplicationSubmissionContext); err != nil {
			return w.Damaged(err)
		}
		l.completeContext(state.ApplicationSubmissionContext, &a)
	}
	l.toHadoop(state, &a)
	data := wire.Marshal(state)
	if l.tree[at] == nil {
		e.put(at, data)
		e.cut()
	}
	if err := l.writeAttempts(e, at, &a); err != nil {
		return err
	}
	// Hadoop may have filled the node to the limit. It shrinks when the application ends.
	if len(data) <= l.maxNode() {
		e.put(at, data)
		e.cut()
	}
	if own := pack(w.Value, l.appSum(at)); len(own) <= l.maxNode() {
		e.put(l.ownPath(w), own)
	} else {
		e.remove(l.ownPath(w))
	}
	return nil
}

// maxNode leaves room in a request for the paths and the fence.
func (l *layout) maxNode() int { return l.MaxBytes - 2*requestMargin }

// completeContext states the submission. Stores of format 1 may hold only its launch context.
func (l *layout) completeContext(c *yarnpb.ApplicationSubmissionContextProto, a *record.App) {
	s := &a.Submission
	c.ApplicationId, c.ApplicationName, c.ApplicationType, c.ApplicationTags = yarnpb.NewAppID(s.ID), &s.Name, &s.Type, s.Tags
	c.NodeLabelExpression, c.UnmanagedAm, c.MaxAppAttempts = s.Partition, &s.Unmanaged, new(int32(s.MaxAttempts))
	if c.KeepContainersAcrossApplicationAttempts = &s.KeepContainers; s.FailureWindow > 0 {
		c.AttemptFailuresValidityInterval = new(s.FailureWindow.Milliseconds())
	}
	if c.LogAggregationContext == nil && s.LogContext != nil {
		c.LogAggregationContext = new(yarnpb.LogAggregationContextProto)
		_ = proto.Unmarshal(s.LogContext, c.LogAggregationContext) // heddle encoded it
	}
	if c.AmContainerSpec == nil {
		c.AmContainerSpec = new(yarnpb.ContainerLaunchContextProto)
		for kind, acl := range []string{s.ViewACL, s.ModifyACL} {
			c.AmContainerSpec.Application_ACLs = append(c.AmContainerSpec.Application_ACLs, &yarnpb.ApplicationACLMapProto{
				AccessType: new(yarnpb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP + yarnpb.ApplicationAccessTypeProto(kind)), Acl: new(cmp.Or(acl, " ")),
			})
		}
	}
	if c.Resource != nil || len(c.AmContainerResourceRequest) > 0 || s.Unmanaged {
		return
	}
	c.Resource = l.size(a, a.MasterSize)
	for _, ask := range s.MasterAsks {
		c.AmContainerResourceRequest = append(c.AmContainerResourceRequest, &yarnpb.ResourceRequestProto{
			Priority: yarnpb.NewPriority(0), ResourceName: &ask.Location, Capability: l.size(a, ask.Size), NumContainers: new(int32(1)),
			RelaxLocality: new(!ask.Strict), NodeLabelExpression: ask.Partition,
		})
	}
}

// size translates one of a record's vectors, whose types may be those of an earlier term.
func (l *layout) size(a *record.App, v resource.Vector) *yarnpb.ResourceProto {
	var now resource.Vector
	for i, name := range a.Types[:min(len(a.Types), len(v))] {
		if place, known := l.Types.Index(name); known {
			now[place] = v[i]
		}
	}
	return yarnpb.NewResource(l.Types, now)
}

func (l *layout) toHadoop(state *yarnpb.ApplicationStateDataProto, a *record.App) {
	c := state.ApplicationSubmissionContext
	c.Queue, c.Priority = new(a.Queue), yarnpb.NewPriority(a.Priority)
	if l.tree[l.root+proxyNode] == nil {
		c.Queue = new(a.Queue[strings.LastIndexByte(a.Queue, '.')+1:])
	}
	state.User, state.SubmitTime, state.LaunchTime = &a.User, toMillis(a.Submitted), toMillis(a.Launched)
	state.StartTime = cmp.Or(state.StartTime, state.SubmitTime)
	state.ApplicationTimeouts, state.ApplicationState = nil, nil
	if !a.Deadline.IsZero() {
		state.ApplicationTimeouts = []*yarnpb.ApplicationTimeoutMapProto{{
			ApplicationTimeoutType: yarnpb.ApplicationTimeoutTypeProto_APP_TIMEOUT_LIFETIME.Enum(), Timeout: toMillis(a.Deadline),
		}}
	}
	if a.End != nil {
		state.ApplicationState = new(yarnpb.RMAppStateProto(yarnpb.RMAppStateProto_value["RMAPP_"+string(a.End.State)]))
		state.Diagnostics, state.FinishTime = &a.End.Diagnostics, toMillis(a.End.Time)
		c.AmContainerSpec = &yarnpb.ContainerLaunchContextProto{Application_ACLs: c.GetAmContainerSpec().GetApplication_ACLs()}
	}
}

func (l *layout) writeAttempts(e *edit, appAt string, a *record.App) error {
	var kept []string
	used, preempted := a.Meter.Seconds, a.Meter.PreemptedSeconds
	// Hadoop would wait for the master of any attempt that is stored.
	attempts := slices.DeleteFunc(slices.Clone(a.Attempts), func(t *record.Attempt) bool { return t.State == view.AttemptScheduled })
	for i, t := range attempts {
		name, state := a.Submission.ID.Attempt(t.Seq).String(), new(yarnpb.ApplicationAttemptStateDataProto)
		at := appAt + "/" + name
		if err := l.parse(at, state); err != nil {
			return err
		}
		if state.AppAttemptState == nil || !t.State.Final() {
			l.attemptToHadoop(state, a, t)
		}
		// heddle counts use by application, so the last attempt gets what the others lack.
		if i < len(attempts)-1 {
			l.addSeconds(&used, state.ApplicationResourceUsageMap, -1)
			l.addSeconds(&preempted, state.PreemptedResourceUsageMap, -1)
		} else {
			state.ApplicationResourceUsageMap, state.PreemptedResourceUsageMap = secondsToHadoop(a, used), secondsToHadoop(a, preempted)
			state.MemorySeconds, state.VcoreSeconds = new(int64(max(used[resource.Memory], 0))), new(int64(max(used[resource.VCores], 0)))
		}
		e.put(at, wire.Marshal(state))
		e.cut()
		kept = append(kept, name)
	}
	for _, name := range l.tree[appAt].names() {
		if strings.HasPrefix(name, attemptPrefix) && !slices.Contains(kept, name) {
			e.remove(appAt + "/" + name)
		}
	}
	e.cut()
	return nil
}

func (l *layout) attemptToHadoop(state *yarnpb.ApplicationAttemptStateDataProto, a *record.App, t *record.Attempt) {
	state.AttemptId, state.StartTime = yarnpb.NewAttemptID(a.Submission.ID.Attempt(t.Seq)), toMillis(t.Started)
	if t.Node != "" && state.GetMasterContainer().GetId().Container() != t.Master {
		state.MasterContainer = &yarnpb.ContainerProto{
			Id: yarnpb.NewContainerID(t.Master), NodeId: yarnpb.NewNodeID(t.Node), NodeHttpAddress: &t.NodeHTTPAddress,
			Resource: l.size(a, a.MasterSize), Priority: yarnpb.NewPriority(0),
		}
	}
	final, finished, diagnostics := string(t.State), t.Finished, t.Diagnostics
	if !t.State.Final() {
		if a.End == nil {
			var credentials token.Credentials
			credentials.AddSecret(secretAlias, a.AttemptSecret(t))
			state.AppAttemptTokens, state.AppAttemptState = credentials.Marshal(), nil
			return
		}
		final, finished, diagnostics = string(a.End.State), a.End.Time, a.End.Diagnostics
	}
	state.AppAttemptState = new(yarnpb.RMAppAttemptStateProto(yarnpb.RMAppAttemptStateProto_value["RMATTEMPT_"+final]))
	state.AppAttemptTokens, state.FinishTime, state.Diagnostics, state.FinalTrackingUrl = nil, toMillis(finished), &diagnostics, &t.TrackingURL
	if final == string(view.AttemptFinished) && a.End != nil {
		state.FinalApplicationStatus = new(yarnpb.FinalApplicationStatusProto(yarnpb.FinalApplicationStatusProto_value["APP_"+string(a.End.Status)]))
	}
	if t.State == view.AttemptFailed && !slices.ContainsFunc(a.Failures, t.Finished.Equal) {
		state.AmContainerExitStatus = new(int32(exitAborted)) // so that Hadoop does not count it either
	}
}

func secondsToHadoop(a *record.App, seconds record.Seconds) (amounts []*yarnpb.StringLongMapProto) {
	for i, name := range a.Types[:min(len(a.Types), len(seconds))] {
		amounts = append(amounts, &yarnpb.StringLongMapProto{Key: &name, Value: new(int64(max(seconds[i], 0)))})
	}
	return amounts
}
