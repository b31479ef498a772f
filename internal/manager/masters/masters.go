// Package masters does what applications' masters need done outside the loop:
// it launches them on their nodes, and keeps their delegation tokens alive.
package masters

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/tokens"
)

// Config is what Masters needs.
type Config struct {
	Settings settings.Masters
	Tokens   *tokens.Issuer
	// Login returns how to call an agent with a token.
	Login func(token.Token) ipc.Login
	// Renewers renew the tokens that applications bring, by kind. Tokens of
	// other kinds are passed on as they are.
	Renewers map[string]Renewer
	// Obtain, if set, replaces HDFS tokens that near their maximum life. With ObtainFirst,
	// it also gets one for an application that brings none.
	Obtain      Obtainer
	ObtainFirst bool
	Log         *slog.Logger
}

// Manager is the part of the loop that hears how launches went.
type Manager interface {
	ClusterID() int64
	MasterLaunched(yarnid.Attempt, error) error
	MasterLaunchDelayed(yarnid.Attempt, error) error
}

// Masters implements loop.Masters for one term of leadership.
type Masters struct {
	config Config
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup
	// Launches have slots of their own, so a silent NameNode holds up no master.
	launching, stopping, renewing slots

	manager  Manager
	attached chan struct{}

	mu           sync.Mutex
	launches     map[yarnid.Attempt]context.CancelFunc
	renewals     renewals
	replacements map[yarnid.App]*replacement
	system       atomic.Pointer[SystemTokens]
}

const maxCalls = 256

// New returns a Masters that holds back launches until Attach.
func New(config Config) *Masters {
	m := &Masters{
		config: config, launching: make(slots, maxCalls), stopping: make(slots, maxCalls), renewing: make(slots, maxCalls), attached: make(chan struct{}),
		launches: map[yarnid.Attempt]context.CancelFunc{}, renewals: newRenewals(), replacements: map[yarnid.App]*replacement{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Attach names the loop that was started with this Masters.
func (m *Masters) Attach(manager Manager) {
	m.manager = manager
	close(m.attached)
}

// Close gives up launches and renewals, and waits for them. Close the loop first.
func (m *Masters) Close() {
	m.cancel()
	m.work.Wait()
}

// Launch implements loop.Masters.
func (m *Masters) Launch(launch manager.Launch) {
	attempt := launch.Container.ID.Attempt
	ctx, cancel := context.WithCancel(m.ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.launches[attempt] = cancel
	m.work.Go(func() {
		defer m.Abandon(attempt)
		select {
		case <-m.attached:
			m.launch(ctx, launch)
		case <-ctx.Done():
		}
	})
}

// Abandon implements loop.Masters.
func (m *Masters) Abandon(attempt yarnid.Attempt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if cancel := m.launches[attempt]; cancel != nil {
		cancel()
		delete(m.launches, attempt)
	}
}

// slots bound the calls to other servers at one time.
type slots chan struct{}

// call runs f in one of the slots.
func (s slots) call(ctx context.Context, f func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pause waits for d, and reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
