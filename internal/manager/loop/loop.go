// Package loop runs a manager: it feeds the state machine calls and the time, one
// turn at a time, and carries out its effects. One goroutine takes the turns, but
// for heartbeats that have no news and find the manager free.
//
// A Loop's methods are safe for concurrent use, and are all that the APIs
// call. A refusal wraps one of package manager's errors, or is ErrStopped. A
// change is stored before its method returns, and a read sees every change that
// was acknowledged before it began. A Loop lasts for one term of leadership.
package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/ledger"
	"heddle/internal/manager"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
)

// ErrStopped means that this manager has stopped, or is no longer the leader.
var ErrStopped = errors.New("this manager is not active")

// Masters carries out the effects that reach masters and their credentials.
// It is called within a turn, so its methods must not block or call the Loop.
type Masters interface {
	// Accepted announces an application that was stored or recovered, with its
	// opaque launch context. It comes before any Launch of that application.
	Accepted(app yarnid.App, user string, context []byte)
	// Launch starts a master. The outcome goes to Loop.MasterLaunched.
	Launch(manager.Launch)
	// Abandon says that an attempt is over, so a Launch still being tried can
	// end. The manager itself tells the node to kill the container.
	Abandon(yarnid.Attempt)
	// Finished says that an application has ended and needs its credentials no more.
	Finished(yarnid.App)
}

// Config is what a Loop needs. Store, Masters and ReadPolicy are required.
type Config struct {
	Settings settings.Manager
	// Store stays the caller's to close, after the Loop, which answers only while it is held.
	Store   store.Store
	Masters Masters
	// Stop, if set, has a resting node kill a container. It must not block.
	Stop func(manager.Stop)
	// ReadPolicy reads the policy file afresh, at the start and at each refresh.
	ReadPolicy func() (PolicyFile, error)
	// ReadHosts reads the include and exclude files afresh.
	ReadHosts func() (settings.HostList, error)
	// Groups and Rack may block: they run on the caller's goroutine.
	Groups func(ctx context.Context, user string) ([]string, error)
	Rack   func(host string) string
	// Partitions are declared at the start unless they exist.
	Partitions []manager.Partition
	// Events each get every event.
	Events []*event.Buffer
	// Ledger, if set, must Follow the Loop.
	Ledger *ledger.Ledger
	// Audit records who changed what; it defaults to Log.
	Log, Audit *slog.Logger
}

// Loop is a running manager.
type Loop struct {
	config    Config
	clusterID int64

	// Nodes and masters have a line of their own, so that clients cannot starve them.
	beats, requests chan *call
	refused         atomic.Uint64

	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done closes

	editing sync.Mutex // one change of policy is prepared at a time
	queues  queueViews

	state state
	// wanted is set while the loop's goroutine waits for a turn.
	wanted atomic.Bool
}

// The most calls that may wait in each line.
const (
	maxWaitingBeats    = 1 << 16
	maxWaitingRequests = 1 << 12
)

// Start recovers the manager from its store and runs it until Close. Masters may
// hear of recovered applications before Start returns, but of no Launch until a
// node has registered.
func Start(ctx context.Context, config Config) (*Loop, error) {
	config.fillDefaults()
	m, err := recoverManager(ctx, config)
	if err != nil {
		return nil, err
	}
	l := &Loop{
		config: config, clusterID: m.ClusterID(),
		beats: make(chan *call, maxWaitingBeats), requests: make(chan *call, maxWaitingRequests),
		done:  make(chan struct{}),
		state: state{manager: m, alarm: time.NewTimer(0), batches: make(chan []record.Record, 1)},
	}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(l.done)
		defer l.cancel()
		l.err = l.run(ctx)
	}()
	go l.followGroups(ctx)
	return l, nil
}

func (c *Config) fillDefaults() {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	if c.Audit == nil {
		c.Audit = c.Log
	}
	if c.ReadHosts == nil {
		c.ReadHosts = func() (settings.HostList, error) { return settings.HostList{}, nil }
	}
	if c.Groups == nil {
		c.Groups = func(context.Context, string) ([]string, error) { return nil, nil }
	}
	if c.Stop == nil {
		c.Stop = func(manager.Stop) {}
	}
	if c.Rack == nil {
		c.Rack = func(string) string { return settings.DefaultRack }
	}
}

// Close stops the loop and waits for it. Running containers are left running.
func (l *Loop) Close() {
	l.cancel()
	<-l.done
}

// Done is closed once the loop has stopped: by Close, or by the end of its term.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Err says, after Done, why the loop stopped by itself. It is nil after Close.
func (l *Loop) Err() error {
	<-l.done
	return l.err
}

// ClusterID is the start of this term in Unix milliseconds: Hadoop's cluster
// timestamp and rm_identifier.
func (l *Loop) ClusterID() int64 { return l.clusterID }

// Healthy returns an error if the loop has stopped, or takes no call within patience.
func (l *Loop) Healthy(patience time.Duration) error {
	answered := make(chan error, 1)
	go func() { answered <- l.do(l.beats, func(*manager.Manager) {}) }()
	select {
	case err := <-answered:
		return err
	case <-time.After(patience):
		return fmt.Errorf("the manager's loop has taken no call for %v", patience)
	}
}

// Stats describes the loop itself.
func (l *Loop) Stats() (view.Loop, error) {
	stats, err := read(l, func(*manager.Manager) view.Loop { return l.state.stats })
	stats.Refused = l.refused.Load()
	return stats, err
}
