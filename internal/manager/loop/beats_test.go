package loop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"heddle/internal/manager"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

// Some of these heartbeats find the manager free, and some wait for the loop.
func TestHeartbeatsShareTheManagerWithTheLoop(t *testing.T) {
	const nodes, beats = 8, 200
	l := start(t, configOf(store.NewMemory()))
	var callers sync.WaitGroup
	for i := range nodes {
		host := fmt.Sprint("n", i)
		addNode(t, l, host, resource.Of(8192, 8))
		callers.Go(func() {
			for id := range int32(beats) {
				if orders, err := l.Heartbeat(&manager.Heartbeat{Node: host + ":1", ResponseID: id}); err != nil || orders.ResponseID != id+1 {
					t.Errorf("heartbeat %d of %s got %+v, %v", id, host, orders, err)
				}
			}
		})
		callers.Go(func() {
			if _, err := submit(l, alice, "", nil); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if stats, err := l.Stats(); err != nil || stats.Lag.Count < nodes*beats {
		t.Errorf("%d calls were counted, %v", stats.Lag.Count, err)
	}
}

func TestNoHeartbeatIsAnsweredAfterTheTerm(t *testing.T) {
	s := &term{Memory: store.NewMemory()}
	l := start(t, configOf(s))
	addNode(t, l, "n1", resource.Of(8192, 8))
	for _, end := range []func(){
		func() { s.lapsed.Store(true) },
		func() { s.lapsed.Store(false); l.Close() },
	} {
		end()
		for range 100 { // so that some find the manager free
			if _, err := l.Heartbeat(&manager.Heartbeat{Node: "n1:1"}); !errors.Is(err, ErrStopped) {
				t.Fatalf("Heartbeat = %v", err)
			}
		}
	}
}

func TestAConnectionCannotRecoverTheManagersPanic(t *testing.T) {
	if os.Getenv("HEDDLE_TEST_PANIC") != "" {
		defer func() { _ = recover() }()
		defer crashOnPanic()
		panic("the totals disagree")
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "HEDDLE_TEST_PANIC=1")
	if out, err := child.CombinedOutput(); err == nil || !strings.Contains(string(out), "panic: the totals disagree") {
		t.Errorf("the process ended with %v:\n%s", err, out)
	}
}
