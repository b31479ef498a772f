package ipc

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// frameMemory is the room for large frames. One user may hold a quarter, so
// that senders who stall cannot keep everybody else's requests out.
type frameMemory struct {
	all     *semaphore.Weighted
	largest int64

	mu     sync.Mutex
	byUser map[string]*userMemory
}

type userMemory struct {
	*semaphore.Weighted
	user   string
	leases int // that hold room, or wait for it
}

func newFrameMemory(largestFrame int) *frameMemory {
	largest := int64(largestFrame)
	return &frameMemory{all: semaphore.NewWeighted(4 * largest), largest: largest, byUser: map[string]*userMemory{}}
}

func (m *frameMemory) join(user string) *userMemory {
	m.mu.Lock()
	defer m.mu.Unlock()
	share := m.byUser[user]
	if share == nil {
		share = &userMemory{Weighted: semaphore.NewWeighted(m.largest), user: user}
		m.byUser[user] = share
	}
	share.leases++
	return share
}

func (m *frameMemory) leave(share *userMemory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if share.leases--; share.leases == 0 {
		delete(m.byUser, share.user)
	}
}

// A lease is what one frame holds of the memory.
type lease struct {
	memory *frameMemory
	share  *userMemory
	held   int64
}

// cover gives back what is held, and waits for room for a frame, if it is large.
func (l *lease) cover(ctx context.Context, user string, size int64) error {
	if l.release(); size <= largeFrame {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	share := l.memory.join(user)
	if share.Acquire(ctx, size) == nil {
		if l.memory.all.Acquire(ctx, size) == nil {
			l.share, l.held = share, size
			return nil
		}
		share.Release(size)
	}
	l.memory.leave(share)
	return Retriable.Errorf("the server is busy with other large requests")
}

func (l *lease) release() {
	if l.held > 0 {
		l.memory.all.Release(l.held)
		l.share.Release(l.held)
		l.memory.leave(l.share)
		l.held = 0
	}
}
