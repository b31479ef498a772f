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

func TestAPanicInATurnEndsTheProcess(t *testing.T) {
	turns := map[string]func(*Loop){
		"loop": func(l *Loop) { _, _ = l.Allocate(nil) },
		"heartbeat": func(l *Loop) {
			l.state.Lock()
			l.state.manager = nil
			l.state.Unlock()
			_, _ = l.Heartbeat(&manager.Heartbeat{})
		},
	}
	if turn := turns[os.Getenv("HEDDLE_TEST_PANIC")]; turn != nil {
		l, err := Start(t.Context(), configOf(store.NewMemory()))
		must(t, err)
		eventually(t, "the first alarm has rung", func() bool {
			l.state.Lock()
			defer l.state.Unlock()
			return !l.state.alarmAt.IsZero()
		})
		defer func() { _ = recover() }() // as a connection does
		turn(l)
		return
	}
	for name := range turns {
		child := exec.Command(os.Args[0], "-test.run", t.Name(), "-test.timeout", "30s")
		child.Env = append(os.Environ(), "HEDDLE_TEST_PANIC="+name)
		if out, err := child.CombinedOutput(); err == nil || !strings.HasPrefix(string(out), "panic: runtime error") {
			t.Errorf("%s: the process ended with %v:\n%s", name, err, out)
		}
	}
}
