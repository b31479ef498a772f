package job

import (
	"reflect"
	"strings"
	"testing"

	"heddle/internal/hadoop/yarnid"
)

func TestArgumentsTravelByteForByte(t *testing.T) {
	sent := &Job{Args: []string{"a", "", "\xff$x\n"}, Count: 1}
	launch, err := sent.MasterContext()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(launch.Environment[0].GetKey(), launch.Environment[0].GetValue())
	if got, err := FromEnvironment(); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	sent.Args = []string{strings.Repeat("x", maxEncodedBytes)}
	if _, err := sent.MasterContext(); err == nil {
		t.Error("a command line that no kernel would pass on was accepted")
	}
}

// play ends one container after another, and returns the outcome.
func play(t *testing.T, count int, statuses ...int32) string {
	t.Helper()
	r := newRanks(count)
	for i, status := range statuses {
		container := yarnid.Container{ID: int64(i)}
		if _, ok := r.assign(container); !ok {
			t.Fatalf("no rank waits for container %d", i)
		}
		r.ended(container, status, "why")
		r.ended(container, 1, "a master may hear of an end twice")
	}
	if r.unfinished() != 0 {
		t.Fatalf("%d ranks are unfinished", r.unfinished())
	}
	return r.outcome()
}

func TestRanksRunAgainOnlyWhenTheClusterTookThem(t *testing.T) {
	if got := play(t, 1, statusPreempted, statusPreempted, statusPreempted, statusAborted, 0); got != "" {
		t.Errorf("got %q", got)
	}
	for _, statuses := range [][]int32{{statusAborted, statusAborted, statusAborted}, {-104}} {
		got := play(t, 1, statuses...)
		if _, exited := ExitStatus(got); exited || !strings.Contains(got, "why") {
			t.Errorf("%v: got %q", statuses, got)
		}
	}
	// Rank 0 is preempted, so it fails last, and still gives the status.
	if status, _ := ExitStatus(play(t, 2, statusPreempted, 5, 4)); status != 4 {
		t.Errorf("got status %d", status)
	}
}
