// Package node runs the containers of one node, from the request to start one
// until nothing of it is left, and takes them up again after a restart.
//
// Each container has a goroutine, which localizes its resources, launches it
// under a shim, waits, and clears up. One mutex guards what they share.
// Heartbeats need it too, so nothing touches a disk or calls a service under it.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"heddle/internal/agent/account"
	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/health"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/localize"
	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// Config is what a Node is made of.
type Config struct {
	Settings site.Agent // with its Size filled in
	Host     string
	Port     int
	HTTPPort int
	CPUs     float64 // how many of the machine's the containers may use

	Health   *health.Monitor
	GPUs     []gpu.Device
	Open     localize.Opener
	Services map[string]Service
	// ServiceAccount, if set, is a user other than the agent's whose group must read applications' files.
	ServiceAccount *account.Account
	// Aggregate, if set, copies an application's logs off the node.
	Aggregate func(context.Context, logs.Local, logs.Upload) error
	Log       *slog.Logger
}

// Node holds the containers and applications of one node. It is safe for concurrent use.
type Node struct {
	Config
	Logs logs.Local
	Pool *gpu.Pool

	cache     *localize.Cache
	cgroups   cgroup.Group // the parent of the containers'
	users     account.Rules
	engine    launch.Engine
	inherited []launch.Variable
	binary    string

	ctx    context.Context // ends when the node lets go of its containers
	cancel context.CancelFunc
	work   sync.WaitGroup
	news   chan struct{}

	mu         sync.Mutex
	size       resource.Vector
	closing    bool
	apps       map[yarnid.App]*app
	containers map[yarnid.Container]*container
	starting   map[yarnid.Container]bool // being recorded, and not yet among containers
	renewed    map[yarnid.App][]byte     // the manager's latest tokens
	aggregated []App                     // of which the manager has yet to hear
	counts     Counts
	use        Use
}

// Counts are totals since the agent started.
type Counts struct{ Launched, Completed, Failed, Killed int64 }

// New prepares the machine and takes up the containers that an earlier agent left.
func New(config Config) (*Node, error) {
	n := &Node{
		Config: config, Pool: gpu.NewPool(config.GPUs), size: config.Settings.Size, news: make(chan struct{}, 1),
		apps: map[yarnid.App]*app{}, containers: map[yarnid.Container]*container{}, starting: map[yarnid.Container]bool{},
	}
	n.Logs = logs.Local{Dirs: config.Settings.LogDirs, Node: n.ID()}
	if err := n.prepareMachine(); err != nil {
		return nil, err
	}
	n.cache = localize.NewCache(localize.Config{
		Dirs: n.Settings.LocalDirs, PickDir: n.Health.Local.Pick, Open: n.Open, Log: n.Log,
		TargetBytes: n.Settings.Cache.TargetBytes, MaxResourceBytes: n.Settings.Cache.MaxResourceBytes, Downloads: n.Settings.Cache.Downloads,
	})
	for name, service := range n.Services {
		n.Health.Watch("service "+name, service.Health)
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.recover(); err != nil {
		n.Close()
		return nil, err
	}
	n.work.Go(func() { health.Every(n.ctx, n.Settings.Limits.Interval, n.measure) })
	if n.Aggregate != nil && n.Settings.Logs.RollEvery > 0 {
		n.work.Go(n.rollLogs)
	}
	return n, nil
}

// ID returns the node's id: host:port.
func (n *Node) ID() string { return fmt.Sprintf("%s:%d", n.Host, n.Port) }

// Types returns the cluster's resource types.
func (n *Node) Types() resource.Types { return n.Settings.Site.Types }

// Size returns what the node offers.
func (n *Node) Size() resource.Vector {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.size
}

// SetSize records a size that an operator has given the node through the manager.
func (n *Node) SetSize(size resource.Vector) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.size = size
}

// Counts returns how many containers have come and gone.
func (n *Node) Counts() Counts {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.counts
}

// CachedBytes returns the size of the localized resources.
func (n *Node) CachedBytes() int64 { return n.cache.Bytes() }

// News has something to receive when the manager should be told of a change at once.
func (n *Node) News() <-chan struct{} { return n.news }

func (n *Node) announce() {
	select {
	case n.news <- struct{}{}:
	default:
	}
}

// Busy reports whether some application that has not finished has containers or files here.
func (n *Node) Busy() bool {
	return slices.ContainsFunc(n.Apps(), func(a App) bool { return a.Finished == 0 })
}

// Drain kills every container, refuses new ones, and saves every application's
// logs, since no later agent may come to do it.
func (n *Node) Drain(ctx context.Context, reason string) {
	n.mu.Lock()
	n.closing = true
	var pending []chan struct{}
	var unfinished []*app
	for _, c := range n.containers {
		n.stop(c, End{Aborted, reason})
		pending = append(pending, c.done)
	}
	for _, a := range n.apps {
		if a.Finished != 0 {
			pending = append(pending, a.cleared)
		} else {
			unfinished = append(unfinished, a)
		}
	}
	n.mu.Unlock()
	for _, done := range pending {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	for _, a := range unfinished {
		n.removeAppDirs(n.describe(a))
		n.aggregate(ctx, a)
	}
}

// Close lets go of the containers that still run, for the next agent to take up.
func (n *Node) Close() {
	n.mu.Lock()
	n.closing = true
	n.cancel()
	n.mu.Unlock()
	n.work.Wait()
	n.cache.Close()
	if n.Settings.Limits.Hierarchy == "" {
		n.cgroups.RemoveIfEmpty()
	}
}

// warn logs a failure of something that nobody waits for, such as clearing up.
func (n *Node) warn(err error, doing string, what fmt.Stringer) {
	if err != nil {
		n.Log.Warn("cannot "+doing, "of", what.String(), "error", err)
	}
}
