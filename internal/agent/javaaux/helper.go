// Package javaaux runs a site's Java auxiliary services, such as Spark's shuffle
// service, in a helper JVM, and starts another whenever that one fails.
//
// The JVM ends with its agent, as the services would with a NodeManager, and
// they find their state again in their recovery folders.
package javaaux

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/node"
	"heddle/internal/site"
)

const (
	checkInterval = 10 * time.Second
	// A node that is unhealthy loses its containers, so one failed restart is not enough.
	failuresUntilUnhealthy = 4
	firstPause, maxPause   = 250 * time.Millisecond, 30 * time.Second
)

// Config is what a Helper is made of.
type Config struct {
	site.JavaServices
	ConfDir   string
	Dir       string            // holds the recovery folders
	Overrides map[string]string // settings in which the agent knows better than the files
	Account   *account.Account  // whom the JVM runs as
	Log       *slog.Logger
}

// Helper supervises the JVM. It is safe for concurrent use.
type Helper struct {
	Config
	runtime Runtime
	cancel  context.CancelFunc
	stopped chan struct{}
	news    chan struct{}

	mu       sync.Mutex
	metadata map[string][]byte
	running  map[subject]request // the starts that a new JVM must be told of
	queue    []event
	down     bool
	fault    error // why it has stayed down
}

// Start returns once every service runs, or with the first that does not.
func Start(config Config) (*Helper, error) {
	h := &Helper{Config: config, stopped: make(chan struct{}), news: make(chan struct{}, 1), metadata: map[string][]byte{}, running: map[subject]request{}}
	runtime, problems := Find(config.JavaServices)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	h.runtime = runtime
	if err := h.makeFolders(); err != nil {
		return nil, fmt.Errorf("yarn.nodemanager.recovery.dir cannot hold the auxiliary services' state: %w", err)
	}
	j, err := h.launch(context.Background())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.cancel = cancel
	go h.supervise(ctx, j)
	return h, nil
}

// Close stops the services.
func (h *Helper) Close() {
	h.cancel()
	<-h.stopped
}

func (h *Helper) makeFolders() error {
	class := filepath.Join(h.classDir(), "HeddleHelper.class")
	err := errors.Join(account.MakeShared(h.classDir()), account.MakeShared(h.recoveryDir("")), node.Replace(class, helperClass), os.Chmod(class, 0o644))
	for _, s := range h.Services {
		err = errors.Join(err, h.Account.MakeHome(h.recoveryDir(s.Name)))
		if s.Remote != "" {
			err = errors.Join(err, h.Account.MakeHome(h.recoveryDir(s.Name)+".jars"))
		}
	}
	return err
}

// launch starts a JVM, and the services in it.
func (h *Helper) launch(ctx context.Context) (*jvm, error) {
	j, err := h.startJVM(ctx)
	if err != nil {
		return nil, fmt.Errorf("the helper JVM for yarn.nodemanager.aux-services cannot start: %w", err)
	}
	if err := h.load(ctx, j); err != nil {
		j.stop()
		return nil, err
	}
	h.Log.Info("the Java auxiliary services are running", "pid", j.process.Pid)
	return j, nil
}

func (h *Helper) load(ctx context.Context, j *jvm) error {
	for key, value := range h.Overrides {
		if _, err := j.call(ctx, request{"set", key, value}); err != nil {
			return fmt.Errorf("the helper for yarn.nodemanager.aux-services cannot start: %w; check %s and %s", err, site.HelperClassPathKey, site.HelperOptionsKey)
		}
	}
	for _, s := range h.Services {
		metadata, err := j.call(ctx, request{"load", s.Name, s.Class.Value, s.ClassPath, s.Remote, s.SystemClasses, h.recoveryDir(s.Name)})
		if err != nil {
			return fmt.Errorf("%s: %s: the auxiliary service %s cannot start: %w; check its own settings, and that %spath has all the jars it needs",
				s.Class.Source, s.Class.Key, s.Name, err, s.Class.Key)
		}
		h.mu.Lock()
		h.metadata[s.Name] = metadata
		h.mu.Unlock()
	}
	return nil
}

// supervise keeps a JVM running until ctx ends.
func (h *Helper) supervise(ctx context.Context, j *jvm) {
	defer close(h.stopped)
	for j != nil {
		err := h.serve(ctx, j)
		h.markDown()
		if ctx.Err() == nil {
			h.Log.Warn("the helper of the Java auxiliary services has failed, and is restarted", "reason", err)
		}
		j.stop()
		j = h.relaunch(ctx)
	}
}

// relaunch returns nil only when ctx ends.
func (h *Helper) relaunch(ctx context.Context) *jvm {
	for failures, pause := 1, firstPause; ; failures, pause = failures+1, min(2*pause, maxPause) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		j, err := h.launch(ctx)
		if err == nil {
			h.markUp()
			return j
		}
		if ctx.Err() == nil {
			h.Log.Warn("the helper of the Java auxiliary services cannot be restarted", "reason", err, "tries", failures)
		}
		if failures >= failuresUntilUnhealthy {
			h.mu.Lock()
			h.fault = err
			h.mu.Unlock()
		}
	}
}

// serve passes events to a JVM until it fails.
func (h *Helper) serve(ctx context.Context, j *jvm) error {
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	for {
		if err := h.deliver(ctx, j); err != nil {
			return err
		}
		select {
		case <-h.news:
		case <-j.exited:
			return j.exit
		case <-ctx.Done():
			return ctx.Err()
		case <-checks.C:
			for _, s := range h.Services {
				if _, err := j.call(ctx, request{"check", s.Name}); err != nil {
					return fmt.Errorf("%s: %w", s.Name, err)
				}
			}
		}
	}
}
