package zookeeper

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"heddle/internal/api/submission"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

var appID = yarnid.App{ClusterTime: 1700000000000, Seq: 12}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyLayout() (*layout, *edit) {
	l := newLayout(&Config{
		ZooKeeper: settings.ZooKeeper{StorePath: "/s", MaxBytes: 1 << 20},
		Types:     resource.Basic(), DefaultAttempts: 2, MaxAttempts: 2, ReadSubmission: submission.Read,
	})
	l.tree = tree{"/s": new(node)}
	e := &edit{tree: l.tree}
	l.prepare(e)
	return l, e
}

func onlyApp(t *testing.T, l *layout) (a record.App, s *State) {
	t.Helper()
	s, err := l.decode(nil)
	must(t, err)
	must(t, s.Records[0].Decode(&a))
	return a, s
}

func TestSplitNodesAreFoundWhereverTheyAre(t *testing.T) {
	for split, want := range []string{"/application_1700000000000_0012", "/HIERARCHIES/1/application_1700000000000_001/2", 4: "/HIERARCHIES/4/application_1700000000000_/0012"} {
		if want == "" {
			continue
		}
		l, e := emptyLayout()
		a := record.App{Submission: record.Submission{ID: appID, Unmanaged: true}, Queue: "root.a.b"}
		l.AppSplit = split
		must(t, l.encode(e, []store.Write{record.Encode(record.KindApp, appID.String(), a)}))
		l.AppSplit, a.Priority = 3, 5
		must(t, l.encode(e, []store.Write{record.Encode(record.KindApp, appID.String(), a)}))
		var state yarnpb.ApplicationStateDataProto
		must(t, l.parse(l.root+appsNode+want, &state))
		if state.GetApplicationSubmissionContext().GetPriority().GetPriority() != 5 || len(l.apps().members(l.tree)) != 1 {
			t.Errorf("split %d gives %v", split, l.apps().members(l.tree))
		}
		must(t, l.encode(e, []store.Write{{Kind: record.KindApp, Key: appID.String()}}))
		for at := range l.tree {
			if strings.Contains(at, appPrefix) {
				t.Errorf("split %d leaves %s", split, at)
			}
		}
	}
}

func TestAnOlderHadoopGetsShortQueueNames(t *testing.T) {
	l, e := emptyLayout()
	e.remove(l.root + proxyNode)
	a := record.App{Submission: record.Submission{ID: appID, Unmanaged: true}, Queue: "root.a.b"}
	must(t, l.encode(e, []store.Write{record.Encode(record.KindApp, appID.String(), a)}))
	var state yarnpb.ApplicationStateDataProto
	must(t, l.parse(l.apps().members(l.tree)[0].at, &state))
	if got, _ := onlyApp(t, l); state.ApplicationSubmissionContext.GetQueue() != "b" || got.Queue != "root.a.b" {
		t.Errorf("Hadoop reads %s, and heddle %s", state.ApplicationSubmissionContext.GetQueue(), got.Queue)
	}
}

func TestHadoopMayStopBetweenAnAttemptsEndAndTheApplications(t *testing.T) {
	type ended struct {
		state yarnpb.RMAppAttemptStateProto
		exit  int32
	}
	crashed, preempted := ended{yarnpb.RMAppAttemptStateProto_RMATTEMPT_FAILED, 1}, ended{yarnpb.RMAppAttemptStateProto_RMATTEMPT_FAILED, -102}
	for name, c := range map[string]struct {
		attempts []ended
		reserved bool
		want     view.FinalStatus // or "" for another attempt
	}{
		"one failure":   {attempts: []ended{crashed}},
		"one uncounted": {attempts: []ended{preempted, crashed}},
		"two failures":  {attempts: []ended{crashed, crashed}, want: view.StatusFailed},
		"finished":      {attempts: []ended{crashed, {state: yarnpb.RMAppAttemptStateProto_RMATTEMPT_FINISHED}}, want: view.StatusSucceeded},
		"killed":        {attempts: []ended{{state: yarnpb.RMAppAttemptStateProto_RMATTEMPT_KILLED}}, want: view.StatusKilled},
		"a reservation": {reserved: true, want: view.StatusFailed},
	} {
		l, e := emptyLayout()
		at := l.root + appsNode + "/" + appID.String()
		submitted := &yarnpb.ApplicationSubmissionContextProto{ApplicationId: yarnpb.NewAppID(appID), Resource: yarnpb.NewResource(l.Types, resource.Of(1024, 1))}
		if c.reserved {
			submitted.ReservationId = new(yarnpb.ReservationIdProto)
		}
		e.put(at, wire.Marshal(&yarnpb.ApplicationStateDataProto{ApplicationSubmissionContext: submitted}))
		for i, attempt := range c.attempts {
			id := appID.Attempt(int32(i + 1))
			e.put(at+"/"+id.String(), wire.Marshal(&yarnpb.ApplicationAttemptStateDataProto{
				AttemptId: yarnpb.NewAttemptID(id), AppAttemptState: &attempt.state, AmContainerExitStatus: &attempt.exit,
				FinishTime: new(time.Now().UnixMilli()), FinalApplicationStatus: yarnpb.FinalApplicationStatusProto_APP_SUCCEEDED.Enum(),
			}))
		}
		switch a, s := onlyApp(t, l); {
		case c.want == "" && (a.End != nil || a.Attempts[len(c.attempts)].State != view.AttemptScheduled):
			t.Errorf("%s: there is no further attempt: %+v", name, a)
		case c.want != "" && (a.End == nil || a.End.Status != c.want || len(s.repairs) != 1):
			t.Errorf("%s: it ends with %+v, and %d repairs", name, a.End, len(s.repairs))
		case c.reserved != strings.Contains(s.Lost[appID.String()], "reservation"):
			t.Errorf("%s: lost are %v", name, s.Lost)
		}
	}
}

type memoryFolder map[string][]byte

func (f memoryFolder) ReadFile(name string) ([]byte, error) {
	if data, found := f[name]; found {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (f memoryFolder) ReplaceFile(name string, data []byte) error {
	f[name] = data
	return nil
}

func TestTheLogOfLabelsIsReplayedOnce(t *testing.T) {
	var log bytes.Buffer
	must(t, binary.Write(&log, binary.BigEndian, int32(editRemove)))
	_, err := protodelim.MarshalTo(&log, &yarnpb.RemoveFromClusterNodeLabelsRequestProto{NodeLabels: []string{"ssd"}})
	must(t, err)
	both := &record.Labels{Exclusive: map[string]bool{"gpu": true, "ssd": false}, Nodes: map[string]string{"a": "gpu", "a:1": "", "b:2": "ssd"}}
	folder := memoryFolder{mirrorFile + ".old": encodeMirror(both), editsFile: append(log.Bytes(), 0, 0, 0, 0, 9)} // the last entry is cut short

	got, _, err := readLabels(folder)
	if want := (&record.Labels{Exclusive: map[string]bool{"gpu": true}, Nodes: map[string]string{"a": "gpu", "a:1": ""}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %v, %v", got, err)
	}
	must(t, writeLabels(folder, both))
	if got, _, err = readLabels(folder); err != nil || !reflect.DeepEqual(got, both) {
		t.Errorf("after a write, read %v, %v", got, err)
	}
}
