package zookeeper

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
)

const (
	appPrefix     = "application_"
	attemptPrefix = "appattempt_"
	// secretAlias names, among an attempt's credentials, its key for client-to-master tokens.
	secretAlias = "YARN_CLIENT_TOKEN_MASTER_KEY"
	exitAborted = -100
)

// uncountedExits are the cluster's doing: aborted, disks failed, preempted and killed by the manager.
var uncountedExits = []int32{exitAborted, -101, -102, -106}

func (l *layout) apps() family {
	return family{l.root + appsNode, l.root + appsNode + "/HIERARCHIES", appPrefix, l.AppSplit}
}

// appSum tells whether Hadoop has changed an application's nodes.
func (l *layout) appSum(at string) uint32 {
	sum := crc32.ChecksumIEEE(l.tree[at].content())
	for _, name := range l.tree[at].names() {
		sum = crc32.Update(sum, crc32.IEEETable, l.tree[at+"/"+name].data)
	}
	return sum
}

// readApps returns the latest cluster time among the applications' ids.
func (l *layout) readApps(s *State, own map[string]ownRecord) (newest int64, err error) {
	for _, m := range l.apps().members(l.tree) {
		var state yarnpb.ApplicationStateDataProto
		if err := l.parse(m.at, &state); err != nil {
			return 0, err
		}
		id := state.GetApplicationSubmissionContext().GetApplicationId().App()
		if id.String() != m.name {
			return 0, unreadable(m.at, "it does not hold that application")
		}
		newest = max(newest, id.ClusterTime)
		if err := l.readApp(s, m, &state, own[m.name]); err != nil {
			return 0, err
		}
		delete(own, m.name)
	}
	// Hadoop has forgotten the rest.
	for id := range own {
		s.repairs = append(s.repairs, store.Write{Kind: record.KindApp, Key: id})
	}
	return newest, nil
}

func (l *layout) readApp(s *State, m member, state *yarnpb.ApplicationStateDataProto, own ownRecord) error {
	launch := func() { s.add(record.Raw(record.KindLaunch, m.name, wire.Marshal(state.ApplicationSubmissionContext))) }
	if own.Value != nil && own.sum == l.appSum(m.at) {
		if s.add(own.Record); state.ApplicationState == nil {
			launch()
		}
		return nil
	}
	var earlier record.App
	if own.Value != nil {
		if err := own.Decode(&earlier); err != nil {
			return unreadable(l.ownPath(own.Record), err)
		}
	}
	a, lost := l.fromHadoop(state, &earlier)
	if err := l.readAttempts(a, m.at, earlier.Attempts); err != nil {
		return err
	}
	settle(a, state)
	switch {
	case a.End != nil:
		a.Submission.Secret, a.Submission.LogContext, a.Submission.MasterAsks = nil, nil, nil
	case lost != nil:
		s.Lost[m.name] = lost.Error()
		a.End = &record.Ending{
			State: view.AppFailed, Status: view.StatusFailed, Time: time.Now(),
			Diagnostics: fmt.Sprintf("Application %s could not be taken over from Hadoop: %v", m.name, lost),
		}
	default:
		launch()
	}
	if r := record.Encode(record.KindApp, m.name, a); a.End != nil && state.ApplicationState == nil {
		s.repair(r)
	} else {
		s.add(r)
	}
	return nil
}

// fromHadoop translates an application without its attempts. It keeps what only
// heddle's earlier record has. The error is why the application cannot run here.
func (l *layout) fromHadoop(state *yarnpb.ApplicationStateDataProto, earlier *record.App) (a *record.App, lost error) {
	c := state.ApplicationSubmissionContext
	s, lost := l.ReadSubmission(l.Types, c)
	if lost != nil {
		bare := proto.CloneOf(c)
		bare.ReservationId, bare.UnmanagedAm = nil, new(true)
		bare.AmContainerSpec = &yarnpb.ContainerLaunchContextProto{Application_ACLs: c.GetAmContainerSpec().GetApplication_ACLs()}
		s, _ = l.ReadSubmission(l.Types, bare) // nothing is left to refuse
		s.Unmanaged = c.GetUnmanagedAm()
	}
	s.MaxAttempts = min(cmp.Or(max(s.MaxAttempts, 0), l.DefaultAttempts), l.MaxAttempts)
	if s.Secret = earlier.Submission.Secret; s.Secret == nil {
		s.Secret = []byte(rand.Text())
	}
	a = &record.App{
		Submission: s, User: state.GetUser(), Queue: s.Queue, Priority: c.GetPriority().GetPriority(), Types: l.Types.Names(),
		Submitted: time.UnixMilli(state.GetSubmitTime()), Launched: fromMillis(state.GetLaunchTime()),
		Waited: earlier.Waited, Nodes: earlier.Nodes, MasterPartition: earlier.MasterPartition,
	}
	if strings.HasSuffix(earlier.Queue, "."+s.Queue) {
		a.Queue = earlier.Queue
	}
	if slices.Equal(earlier.Types, a.Types) {
		a.Meter, a.Containers, a.Exits = earlier.Meter, earlier.Containers, earlier.Exits
		a.Exits.Partial = true
	}
	for _, timeout := range state.ApplicationTimeouts {
		a.Deadline = fromMillis(timeout.GetTimeout()) // lifetime is the only kind
	}
	for _, ask := range s.MasterAsks {
		if a.MasterSize = ask.Size; ask.Partition != nil {
			a.MasterPartition = *ask.Partition
		}
	}
	return a, lost
}

func (l *layout) readAttempts(a *record.App, appAt string, earlier []*record.Attempt) error {
	var used, preempted record.Seconds
	for _, name := range l.tree[appAt].names() {
		if !strings.HasPrefix(name, attemptPrefix) {
			continue
		}
		at, state := appAt+"/"+name, new(yarnpb.ApplicationAttemptStateDataProto)
		if err := l.parse(at, state); err != nil {
			return err
		}
		t, err := attemptFromHadoop(state, name, earlier)
		if err != nil {
			return unreadable(at, err)
		}
		if t.State == view.AttemptFailed && !slices.Contains(uncountedExits, state.GetAmContainerExitStatus()) {
			a.Failures = append(a.Failures, t.Finished)
		}
		// This stands only if the attempt is the last; see settle.
		a.Attempts, a.End = append(a.Attempts, t), nil
		if t.State.Final() {
			a.End = &record.Ending{State: view.AppState(t.State), Status: view.FinalStatus(t.State), Diagnostics: t.Diagnostics, Time: t.Finished}
		}
		if t.State == view.AttemptFinished {
			a.End.Status = view.FinalStatus(strings.TrimPrefix(state.GetFinalApplicationStatus().String(), "APP_"))
		}
		l.addSeconds(&used, state.ApplicationResourceUsageMap, +1)
		l.addSeconds(&preempted, state.PreemptedResourceUsageMap, +1)
	}
	for i := range used {
		a.Meter.Seconds[i], a.Meter.PreemptedSeconds[i] = max(a.Meter.Seconds[i], used[i]), max(a.Meter.PreemptedSeconds[i], preempted[i])
	}
	return nil
}

func attemptFromHadoop(state *yarnpb.ApplicationAttemptStateDataProto, name string, earlier []*record.Attempt) (*record.Attempt, error) {
	id, master := state.GetAttemptId().Attempt(), state.GetMasterContainer()
	if id.String() != name {
		return nil, errors.New("it does not hold that attempt")
	}
	t := &record.Attempt{Seq: id.Seq}
	if i := slices.IndexFunc(earlier, func(e *record.Attempt) bool {
		return e != nil && e.Master == master.GetId().Container() && e.Seq == id.Seq
	}); i >= 0 {
		t = earlier[i]
	}
	t.State, t.Started, t.Finished = view.AttemptLaunched, fromMillis(state.GetStartTime()), fromMillis(state.GetFinishTime())
	if master != nil {
		t.Master, t.Node, t.NodeHTTPAddress = master.GetId().Container(), master.GetNodeId().Node(), master.GetNodeHttpAddress()
	}
	if state.AppAttemptState != nil {
		t.State = view.AttemptState(strings.TrimPrefix(state.AppAttemptState.String(), "RMATTEMPT_"))
		t.Diagnostics, t.TrackingURL, t.Secret = state.GetDiagnostics(), state.GetFinalTrackingUrl(), nil
		if !t.State.Final() {
			return nil, fmt.Errorf("it has the state %s", t.State)
		}
		return t, nil
	}
	credentials, err := token.ParseCredentials(state.AppAttemptTokens)
	t.Secret = credentials.Secrets[secretAlias]
	return t, err
}

// settle decides whether the application has ended. a.End comes in as the outcome of its last
// attempt. Hadoop stores that before the application's, and may have stopped between the two.
func settle(a *record.App, state *yarnpb.ApplicationStateDataProto) {
	last := a.End
	if state.ApplicationState != nil {
		final := view.AppState(strings.TrimPrefix(state.ApplicationState.String(), "RMAPP_"))
		a.End = &record.Ending{State: final, Status: view.StatusFailed, Time: time.UnixMilli(state.GetFinishTime())}
		if state.Diagnostics != nil {
			a.End.Diagnostics = *state.Diagnostics
		}
		if final == view.AppKilled {
			a.End.Status = view.StatusKilled
		} else if final == view.AppFinished && last != nil {
			a.End.Status = last.Status
		}
		return
	}
	if window := a.Submission.FailureWindow; window > 0 {
		a.Failures = slices.DeleteFunc(a.Failures, func(at time.Time) bool { return time.Since(at) > window })
	}
	if last != nil && last.State == view.AppFailed && !a.Submission.Unmanaged && len(a.Failures) < a.Submission.MaxAttempts {
		next := &record.Attempt{Seq: a.Attempts[len(a.Attempts)-1].Seq + 1, State: view.AttemptScheduled, Started: last.Time}
		a.End, a.Attempts = nil, append(a.Attempts, next)
	}
}

func (l *layout) addSeconds(sum *record.Seconds, amounts []*yarnpb.StringLongMapProto, sign float64) {
	for _, amount := range amounts {
		if i, known := l.Types.Index(amount.GetKey()); known {
			sum[i] += sign * float64(amount.GetValue())
		}
	}
}

func fromMillis(ms int64) time.Time {
	if ms <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

func toMillis(t time.Time) *int64 {
	if t.IsZero() {
		return new(int64(0))
	}
	return new(t.UnixMilli())
}
