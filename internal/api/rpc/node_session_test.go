package rpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

func containerID(seq int64) yarnid.Container {
	return yarnid.App{ClusterTime: 1700000000000, Seq: 1}.Attempt(1).Container(0, seq)
}

// encodeBeat writes a heartbeat whose containers are given as "1 running, 2 localizing, 3 exited".
func encodeBeat(containers string) []byte {
	status := &yarnpb.NodeStatusProto{NodeId: yarnpb.NewNodeID("n1:8041"), ResponseId: new(int32(7))}
	for text := range strings.SplitSeq(containers, ", ") {
		var seq int64
		var state string
		if _, err := fmt.Sscan(text, &seq, &state); err != nil {
			continue
		}
		c := &yarnpb.ContainerStatusProto{
			ContainerId: yarnpb.NewContainerID(containerID(seq)), State: yarnpb.ContainerStateProto_C_RUNNING.Enum(),
			Capability: yarnpb.NewResource(resource.Basic(), resource.Of(1024, 1)),
		}
		switch state {
		case "localizing":
			c.ContainerSubState = yarnpb.ContainerSubStateProto_CSS_SCHEDULED.Enum()
		case "exited":
			c.State, c.ExitStatus = yarnpb.ContainerStateProto_C_COMPLETE.Enum(), new(int32(0))
		}
		status.ContainersStatuses = append(status.ContainersStatuses, c)
	}
	return encode(&yarnpb.NodeHeartbeatRequestProto{NodeStatus: status, TokenSequenceNo: new(int64(3))})
}

func describe(beat *manager.Heartbeat) string {
	var news []string
	for _, c := range beat.Started {
		news = append(news, fmt.Sprint(c.ID.Seq(), map[bool]string{true: " localizing", false: " running"}[c.Localizing]))
	}
	for _, c := range beat.Finished {
		news = append(news, fmt.Sprint(c.ID.Seq(), " exit ", c.Status))
	}
	slices.Sort(news)
	return strings.Join(news, ", ")
}

func TestOnlyChangesAreForwarded(t *testing.T) {
	var sessions nodeSessions
	sessions.open("n1:8041", []manager.RunningContainer{{ID: containerID(1)}, {ID: containerID(9)}}, time.Now())
	var r heartbeatRequest
	for _, step := range []struct {
		listed, want string
		lost         bool // the manager does not take this beat in
	}{
		{listed: "1 running, 2 localizing", want: "2 localizing, 9 exit -100"},
		{listed: "2 localizing, 1 running", want: ""},
		{listed: "1 running, 2 running", want: "2 running", lost: true},
		{listed: "1 running, 2 running", want: "2 running"},
		{listed: "1 exited, 2 running", want: "1 exit 0"},
		{listed: "1 exited, 2 running", want: "1 exit 0"},
		{listed: "2 running", want: ""},
		{listed: "2 running", want: ""},
		{listed: "2 running, 3 running, 3 running", want: "3 running, 3 running"},
		{listed: "2 running, 3 running", want: ""},
		{listed: "2 running", want: "3 exit -100"},
		{listed: "", want: "2 exit -100"},
	} {
		if err := r.read(encodeBeat(step.listed)); err != nil {
			t.Fatal(err)
		}
		_, _ = sessions.forward(&r, func(*manager.Heartbeat) (manager.NodeOrders, error) {
			if step.lost {
				return manager.NodeOrders{}, errors.New("busy")
			}
			return manager.NodeOrders{}, nil
		})
		if got := describe(&r.news); got != step.want {
			t.Errorf("listing %q forwarded %q; want %q", step.listed, got, step.want)
		}
	}
}

func TestSessionsOfVanishedNodesAreDropped(t *testing.T) {
	var sessions nodeSessions
	now := time.Now()
	sessions.open("gone:1", nil, now)
	sessions.open("new:1", nil, now.Add(2*abandonedAfter))
	if sessions.byNode["gone:1"] != nil || sessions.byNode["new:1"] == nil {
		t.Error("only the silent node's session should have gone")
	}
}
