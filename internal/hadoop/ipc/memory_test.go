package ipc

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestStalledFramesOfOneUserLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 1 << 20
		memory, start := newFrameMemory(size), time.Now()
		stalled := lease{memory: memory}
		if err := stalled.cover(t.Context(), "ann", size); err != nil {
			t.Fatal(err)
		}
		var waiting sync.WaitGroup
		for range 8 {
			waiting.Go(func() {
				further := lease{memory: memory}
				if err := further.cover(t.Context(), "ann", size); !errors.Is(err, Retriable) {
					t.Errorf("a further frame of ann's gave %v", err)
				}
			})
		}
		synctest.Wait()
		other := lease{memory: memory}
		if err := other.cover(t.Context(), "bob", size); err != nil || time.Since(start) > 0 {
			t.Errorf("bob's frame gave %v after %v", err, time.Since(start))
		}
		waiting.Wait()
		stalled.release()
		other.release()
		if len(memory.byUser) > 0 || !memory.all.TryAcquire(4*size) {
			t.Error("not all was given back")
		}
	})
}
