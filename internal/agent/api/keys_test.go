package api

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"heddle/internal/hadoop/ipc"
)

func TestRegisteringAgainWaitsForContainersBeingStarted(t *testing.T) {
	keys, err := LoadKeys(filepath.Join(t.TempDir(), "keys"))
	if err != nil {
		t.Fatal(err)
	}
	keys.Register(1)
	release, err := keys.holdRegistration(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var started atomic.Bool
	var tracker sync.WaitGroup
	tracker.Go(func() {
		if keys.Unregister(); !started.Load() {
			t.Error("the registration would have left a container out")
		}
	})
	for keys.Registered() {
		runtime.Gosched()
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := keys.holdRegistration(impatient); !errors.Is(err, ipc.AgentNotReady) {
		t.Errorf("a further start got %v", err)
	}
	started.Store(true)
	release()
	tracker.Wait()
}
