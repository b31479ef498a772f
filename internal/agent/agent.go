// Package agent is the daemon that runs containers on one node, in the place of
// Hadoop's NodeManager.
//
// This package wires the parts together and talks to the manager. Package node
// holds the containers, and package api the APIs through which others reach them.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"heddle/internal/agent/api"
	"heddle/internal/agent/health"
	"heddle/internal/agent/javaaux"
	"heddle/internal/agent/node"
	"heddle/internal/auth"
	"heddle/internal/auth/security"
	"heddle/internal/site"
)

// drainPatience bounds the time that a stopping agent spends on killing
// containers and saving their logs.
const drainPatience = time.Minute

// Options are what a process adds to an agent's settings.
type Options struct {
	Security *security.Provider
	Log      *slog.Logger
	// StopContainers kills the containers when the agent stops, whatever the
	// settings say: there will be no successor to take them up.
	StopContainers bool
}

// Agent is one node's daemon. A process may hold several.
type Agent struct {
	options Options
	ports   ports
	node    *node.Node
	server  *api.Server
	shuffle http.Handler
	helper  *javaaux.Helper // nil without Java services
	tracker *tracker
	release func() // unlocks its folders
}

// New opens the agent's ports, and takes up the containers that an earlier agent
// left in the same folders. Run must follow.
func New(settings site.Agent, options Options) (_ *Agent, err error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	a := &Agent{options: options}
	if a.release, err = claimFolders(settings); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			a.stopServices()
			a.ports.close()
			a.release()
		}
	}()
	if err := a.ports.open(settings); err != nil {
		return nil, err
	}
	keys, err := api.LoadKeys(filepath.Join(settings.StateDir, "keys"))
	if err != nil {
		return nil, err
	}
	files, err := newFiles(settings, options)
	if err != nil {
		return nil, err
	}
	config, err := a.nodeConfig(settings, files)
	if err != nil {
		return nil, err
	}
	if a.node, err = node.New(config); err != nil {
		return nil, err
	}
	a.server = &api.Server{
		Node: a.node, Keys: keys, Archive: files.archive, Security: options.Security,
		Groups: auth.NewGroups(settings.Viewers.Groups), Started: time.Now(), Log: config.Log,
	}
	a.tracker = newTracker(a.node, keys, options.Security)
	return a, nil
}

func (a *Agent) nodeConfig(settings site.Agent, files *files) (node.Config, error) {
	config := node.Config{
		Settings: settings, Host: advertisedHost(settings), Port: port(a.ports.rpc), HTTPPort: port(a.ports.web),
		Open: files.open, Services: map[string]node.Service{},
	}
	config.Log = a.options.Log.With("node", net.JoinHostPort(config.Host, strconv.Itoa(config.Port)))
	config.Health = health.New(settings, config.Log)
	if files.archive != nil {
		config.Aggregate = files.aggregate
	}
	if err := measureMachine(&config); err != nil {
		return config, err
	}
	if err := findGPUs(&config); err != nil {
		return config, err
	}
	return config, a.startServices(&config)
}

// NodeID returns the host:port under which the agent registers.
func (a *Agent) NodeID() string { return a.node.ID() }

// HTTPAddress returns the host:port of the agent's web server.
func (a *Agent) HTTPAddress() string {
	return net.JoinHostPort(a.node.Host, strconv.Itoa(a.node.HTTPPort))
}

// Registered is closed once a manager has first accepted the agent.
func (a *Agent) Registered() <-chan struct{} { return a.tracker.accepted }

// Run serves until ctx ends, or the manager refuses or dismisses the node. It
// waits for a manager for as long as it takes.
func (a *Agent) Run(ctx context.Context) error {
	defer a.release()
	defer a.stopServices()
	defer a.node.Close()
	defer a.serve()()
	defer a.tracker.client.Close()

	err := a.tracker.run(ctx)
	dismissed, isDismissal := errors.AsType[dismissal](err)
	if !isDismissal && a.node.Settings.Supervised && !a.options.StopContainers && a.node.Busy() {
		a.node.Log.Info("leaving the node's applications for the next agent")
		return err
	}
	drain, cancel := context.WithTimeout(context.Background(), drainPatience)
	defer cancel()
	a.node.Drain(drain, "Container killed because its node's agent stopped")
	if !isDismissal {
		a.tracker.leave()
		return err
	}
	if !dismissed.atRegistration {
		a.node.Log.Warn(err.Error())
		return nil
	}
	return err
}

// serve starts the servers and the health checks, and returns what stops them.
func (a *Agent) serve() (stop func()) {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	running.Go(func() { a.node.Health.Run(ctx) })

	// A server that fails leaves the node half deaf, so the manager must stop using it.
	watch := func(name string, serve func() error) {
		running.Go(func() {
			if err := serve(); ctx.Err() == nil {
				a.node.Health.Fail(name, fmt.Sprintf("the agent's %s server has stopped: %v", name, err))
			}
		})
	}
	rpc, web, mapOutput := a.server.RPC(), a.httpServer(a.server.HTTP()), a.httpServer(a.shuffle)
	watch("RPC", func() error { return rpc.Serve(a.ports.rpc) })
	if web.TLSConfig = a.options.Security.TLS(); web.TLSConfig != nil {
		watch("web", func() error { return web.ServeTLS(a.ports.web, "", "") })
	} else {
		watch("web", func() error { return web.Serve(a.ports.web) })
	}
	if a.shuffle != nil {
		watch("shuffle", func() error { return mapOutput.Serve(a.ports.shuffle) })
	}
	return func() {
		cancel()
		_ = errors.Join(rpc.Close(), web.Close(), mapOutput.Close())
		a.ports.close()
		running.Wait()
	}
}

func (a *Agent) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(a.node.Log.Handler(), slog.LevelDebug),
	}
}
