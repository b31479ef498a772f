// Package agenttest runs a real agent between a stand-in for the manager and a
// stand-in for masters, which reach it only through its protocols.
package agenttest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/agent"
	"heddle/internal/agent/account"
	"heddle/internal/agent/procs"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/site"
)

// Rig is one agent, with its folders and its manager.
type Rig struct {
	T        testing.TB
	Dir      string // scratch space, which every user may enter
	Manager  *Manager
	Agent    *agent.Agent
	Settings site.Agent

	log     lockedBuffer
	keys    map[string]string
	cancel  context.CancelFunc
	stopped chan error
	apps    []*App
}

// New starts an agent whose yarn-site.xml has the given keys and values, and waits until it has registered.
func New(t testing.TB, pairs ...string) *Rig {
	r := Prepare(t, pairs...)
	r.Start()
	return r
}

// Prepare is New without starting the agent. In values, DIR stands for Dir.
func Prepare(t testing.TB, pairs ...string) *Rig {
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		t.Fatal(err)
	}
	r := &Rig{T: t, Dir: dir, Manager: NewManager(t), keys: map[string]string{}}
	r.Must(os.Chmod(dir, 0o755))
	t.Cleanup(func() {
		if r.cancel != nil {
			r.Manager.Order(&yarnpb.NodeHeartbeatResponseProto{NodeAction: yarnpb.NodeActionProto_SHUTDOWN.Enum()})
			r.Must(r.Wait())
		}
		r.Must(account.RemoveAll(dir))
	})
	r.Set("yarn.resourcemanager.resource-tracker.address", r.Manager.Address, "yarn.nodemanager.webapp.address", "127.0.0.1:0", site.ShufflePortKey, "0",
		"yarn.nodemanager.container-monitor.interval-ms", "100", "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100")
	r.Set(pairs...)
	return r
}

// Must fails the test at an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Set sets keys for the next start.
func (r *Rig) Set(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		r.keys[pairs[i]] = strings.ReplaceAll(pairs[i+1], "DIR", r.Dir)
	}
}

// Write creates an executable file below Dir, and returns its path.
func (r *Rig) Write(name, content string) string {
	path := filepath.Join(r.Dir, name)
	r.Must(account.MakeShared(filepath.Dir(path)))
	r.Must(os.WriteFile(path, []byte(content), 0o755))
	r.Must(os.Chmod(path, 0o755))
	return path
}

// Open makes an agent from the settings, without running it.
func (r *Rig) Open() (*agent.Agent, error) {
	r.Write("conf/yarn-site.xml", string(conf.FromMap(r.keys).XML()))
	s, err := site.Load(site.Options{ConfDir: filepath.Join(r.Dir, "conf"), DataDir: filepath.Join(r.Dir, "data")})
	if err != nil {
		return nil, err
	}
	settings, problems := s.Agent()
	if r.Settings = settings; problems.Err() != nil {
		return nil, problems.Err()
	}
	return agent.New(settings, agent.Options{Security: security.Simple("yarn"), Log: slog.New(slog.NewTextHandler(io.MultiWriter(r.T.Output(), &r.log), nil))})
}

// Logged returns what the rig's agents have logged.
func (r *Rig) Logged() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.text.String()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Begin runs an agent, without waiting for it to register.
func (r *Rig) Begin() {
	r.T.Helper()
	a, err := r.Open()
	r.Must(err)
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	r.Agent, r.stopped = a, stopped
	go func() { stopped <- a.Run(ctx) }()
}

// Start runs an agent, and waits until it has registered.
func (r *Rig) Start() {
	r.T.Helper()
	r.Begin()
	select {
	case <-r.Agent.Registered():
	case err := <-r.stopped:
		r.cancel = nil
		r.T.Fatalf("the agent stopped before it registered: %v", err)
	}
}

// Stop stops the agent as SIGTERM would.
func (r *Rig) Stop() {
	r.cancel()
	r.Must(r.Wait())
}

// Wait returns the result of the agent's run.
func (r *Rig) Wait() error {
	cancel := r.cancel
	r.cancel = nil
	defer time.AfterFunc(time.Minute, cancel).Stop()
	return <-r.stopped
}

// Eventually looks at its condition every Poll, for as long as Patience.
var Poll, Patience = 5 * time.Millisecond, time.Minute

// Eventually waits until a condition holds.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(Poll) {
		if time.Now().After(deadline) {
			r.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Health waits until a heartbeat says that the node is healthy, or is not, and returns its report.
func (r *Rig) Health(healthy bool) (report string) {
	r.T.Helper()
	r.Eventually("the node's health to change", func() bool {
		status := r.Manager.State().Beat.GetNodeStatus().GetNodeHealthStatus()
		report = status.GetHealthReport()
		return status != nil && status.GetIsNodeHealthy() == healthy
	})
	return report
}

// Get returns the status and body of a path on the agent's web server.
func (r *Rig) Get(path string) (int, string) {
	r.T.Helper()
	response, err := http.Get("http://" + r.Agent.HTTPAddress() + path)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	return response.StatusCode, string(body)
}

// Contains fails the test unless text holds each of the parts.
func (r *Rig) Contains(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// FinishAll finishes every application, and waits until no process, cgroup or
// folder of their containers is left.
func (r *Rig) FinishAll() {
	r.T.Helper()
	var cgroups []string
	for _, app := range r.apps {
		app.Finish()
		for _, pattern := range []string{"*/heddle-*/container_", "*/*/*/heddle-*/container_"} {
			cgroups = append(cgroups, "/sys/fs/cgroup/"+pattern+strings.TrimPrefix(app.ID.String(), "application_")+"*")
		}
	}
	var left string
	defer func() {
		if left != "" {
			r.T.Logf("left behind: %s", left)
		}
	}()
	r.Eventually("everything to be cleared up", func() bool {
		left = cmp.Or(firstMatch(cgroups...), firstMatch(r.Dir+"/data/agent/local/usercache/*/appcache/*", r.Dir+"/data/agent/state/containers/*"), r.firstProcess())
		return left == ""
	})
}

func firstMatch(patterns ...string) string {
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

func (r *Rig) firstProcess() string {
	for _, app := range r.apps {
		for _, c := range app.containers {
			if len(procs.WithVariable("CONTAINER_ID="+c.ID.String())) > 0 {
				return "a process of " + c.ID.String()
			}
		}
	}
	return ""
}

// Exists reports whether there is a file at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
