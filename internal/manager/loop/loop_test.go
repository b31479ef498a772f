package loop

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var mappingCount = flag.Int("mappings", 500, "the length of the list that TestConcurrentEditsAllSurvive edits")

var alice = manager.Caller{User: "alice", Address: "127.0.0.1"}

// launches is a Masters that hands on what it is told to launch.
type launches chan manager.Launch

func (launches) Accepted(yarnid.App, string, []byte) {}
func (launches) Abandon(yarnid.Attempt)              {}
func (launches) Finished(yarnid.App)                 {}
func (l launches) Launch(launch manager.Launch)      { l <- launch }

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// configOf takes the policy's keys without their prefix, as "root.a.capacity=50".
func configOf(s store.Store, keys ...string) Config {
	document := conf.New()
	for _, text := range append([]string{"root.queues=default", "root.default.capacity=100"}, keys...) {
		key, value, _ := strings.Cut(text, "=")
		document.Set(policy.Prefix+key, value)
	}
	return Config{
		Settings: settings.Default(), Store: s, Masters: make(launches, 1<<15),
		ReadPolicy: func() (PolicyFile, error) { return PolicyFile{Document: document}, nil },
	}
}

func start(t testing.TB, config Config) *Loop {
	l, err := Start(t.Context(), config)
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func submit(l *Loop, caller manager.Caller, queue string, launch []byte) (yarnid.App, error) {
	id, _, err := l.NewApplication()
	if err != nil {
		return id, err
	}
	return id, l.Submit(caller, manager.Submission{
		ID: id, Queue: queue, Launch: launch, MasterAsks: []manager.Ask{{Location: manager.AnyLocation, Size: resource.Of(1024, 1)}},
	})
}

func addNode(t testing.TB, l *Loop, host string, total resource.Vector) {
	orders, err := l.RegisterNode(manager.NodeRegistration{Host: host, Port: 1, Total: total})
	if err != nil || orders.Action != manager.NodeNormal {
		t.Fatal(err, orders)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func TestTimersFireWithoutAnyCall(t *testing.T) {
	config := configOf(store.NewMemory())
	config.Settings.MasterExpiry = 10 * time.Millisecond
	l := start(t, config)
	addNode(t, l, "n1", resource.Of(8192, 8))
	id, err := submit(l, alice, "", []byte("context"))
	must(t, err)
	masters, _ := config.Masters.(launches)
	must(t, l.MasterLaunched((<-masters).Container.ID.Attempt, nil))
	if second := <-masters; second.Container.ID.Attempt != id.Attempt(2) || string(second.Context) != "context" {
		t.Errorf("after the first master's silence came %+v", second)
	}
}

func TestReadsSeeEveryAcknowledgedChange(t *testing.T) {
	l := start(t, configOf(store.NewMemory(), "maximum-am-resource-percent=1"))
	addNode(t, l, "n1", resource.Of(8192, 8))
	for n := 1; n <= 3; n++ {
		_, err := submit(l, alice, "", nil)
		must(t, err)
		queues, _ := l.Queues()
		totals, _ := l.QueueTotals()
		apps, _ := l.Apps()
		nodes, _ := l.Nodes()
		leaf, total := queues[1].In(""), totals[1].In("")
		if len(apps) != n || queues[1].AppsPending != n || leaf.AllocatedContainers != n || total.AllocatedContainers != n || nodes[0].Containers != n {
			t.Errorf("after %d submissions: %d applications, the leaf %+v and %+v, the node %+v", n, len(apps), leaf.Usage, total.Usage, nodes[0])
		}
		if len(leaf.Users) != 1 || len(total.Users) != 0 {
			t.Errorf("Queues has %d users, and QueueTotals %d", len(leaf.Users), len(total.Users))
		}
	}
}

func TestChangesAreAudited(t *testing.T) {
	var audit bytes.Buffer
	config := configOf(store.NewMemory())
	config.Audit, config.Settings.AdminACL = slog.New(slog.NewTextHandler(&audit, nil)), "root"
	l := start(t, config)
	id, err := submit(l, manager.Caller{User: "alice", RealUser: "oozie", Address: "127.0.0.1"}, "", []byte("a secret"))
	must(t, err)
	must(t, l.Kill(alice, id, ""))
	if err := l.RefreshQueues(alice); !errors.Is(err, manager.ErrDenied) {
		t.Errorf("RefreshQueues = %v", err)
	}
	for _, want := range []string{
		fmt.Sprintf("user=alice from=127.0.0.1 action=submit target=%s via=oozie result=done", id),
		fmt.Sprintf("action=kill target=%s result=done", id), "action=refresh target=policy result=refused",
	} {
		if !strings.Contains(audit.String(), want) || strings.Contains(audit.String(), "secret") {
			t.Errorf("the audit log lacks %q, or has a secret:\n%s", want, &audit)
		}
	}
}

func TestAuditLinesAreBounded(t *testing.T) {
	var audit bytes.Buffer
	config := configOf(store.NewMemory())
	config.Audit = slog.New(slog.NewTextHandler(&audit, nil))
	if err := start(t, config).Move(alice, yarnid.App{}, strings.Repeat("q", 1<<20)); err == nil || audit.Len() == 0 || audit.Len() > 16<<10 {
		t.Errorf("Move = %v, and logged %d bytes", err, audit.Len())
	}
}

func TestAnIDMustHaveBeenIssued(t *testing.T) {
	l := start(t, configOf(store.NewMemory()))
	early := manager.Submission{ID: yarnid.App{ClusterTime: l.ClusterID(), Seq: 1}, Unmanaged: true}
	if err := l.Submit(alice, early); !errors.Is(err, manager.ErrInvalid) {
		t.Errorf("Submit = %v", err)
	}
}

func TestRestoreKeepsContainersGrantedSinceTheBackup(t *testing.T) {
	config := configOf(store.NewMemory())
	l := start(t, config)
	id, _, err := l.NewApplication()
	must(t, err)
	must(t, l.Submit(alice, manager.Submission{ID: id, Unmanaged: true}))
	eventually(t, "the attempt is stored", func() bool { a, _ := l.App(id); return a.Current().State == view.AttemptLaunched })
	l.Close()
	backup, err := config.Store.Load(t.Context())
	must(t, err)
	start(t, config).Close()

	// The second time, the container is from the term that the first restore began.
	for _, epoch := range []int64{1, 1002} {
		must(t, Restore(t.Context(), config.Store, backup, true))
		l = start(t, config)
		running := manager.RunningContainer{ID: id.Attempt(1).Container(epoch, 1), Size: resource.Of(1024, 1)}
		_, err = l.RegisterNode(manager.NodeRegistration{Host: "n1", Total: resource.Of(8192, 8), Running: []manager.RunningContainer{running}})
		must(t, err)
		_, err = l.Container(running.ID)
		must(t, err)
		l.Close()
	}
}

func TestFailedGroupLookupRefusesOnlyWhereGroupsMatter(t *testing.T) {
	for mappings, want := range map[string]error{"": nil, "g:ops:default": manager.ErrBusy} {
		config := configOf(store.NewMemory(), "queue-mappings="+mappings)
		config.Groups = func(context.Context, string) ([]string, error) { return nil, errors.New("LDAP is down") }
		if _, err := submit(start(t, config), alice, "", nil); !errors.Is(err, want) {
			t.Errorf("with %s, Submit = %v; want %v", mappings, err, want)
		}
	}
}

func TestStoreFailureShowsAndClears(t *testing.T) {
	s := store.NewMemory()
	l := start(t, configOf(s))
	s.Fail(errors.New("no space left on device"))
	if _, err := submit(l, alice, "", nil); !errors.Is(err, manager.ErrStore) {
		t.Fatalf("Submit = %v", err)
	}
	if c, _ := l.Cluster(); c.StoreError == "" || c.AppsSubmitted != 0 {
		t.Errorf("the cluster shows %q and %+v", c.StoreError, c.Counts)
	}
	s.Fail(nil)
	eventually(t, "the failure clears by itself", func() bool { c, _ := l.Cluster(); return c.StoreError == "" })
}

// term is a store whose lease a test can end.
type term struct {
	*store.Memory
	lapsed atomic.Bool
}

func (t *term) Held() bool { return !t.lapsed.Load() }

func TestDeposedLeaderAnswersNobody(t *testing.T) {
	s := &term{Memory: store.NewMemory()}
	l := start(t, configOf(s))
	id, err := submit(l, alice, "", nil)
	must(t, err)
	s.lapsed.Store(true)
	if _, err := l.Allocate(&manager.Allocate{Attempt: id.Attempt(1)}); !errors.Is(err, ErrStopped) {
		t.Errorf("Allocate = %v", err)
	}
	s.Fail(store.ErrDeposed)
	if err := l.Kill(alice, id, ""); !errors.Is(err, ErrStopped) || !errors.Is(l.Err(), store.ErrDeposed) {
		t.Errorf("Kill = %v, and the loop ended with %v", err, l.Err())
	}
}

func TestFloodOfClientsIsRefusedAndHeartbeatsAreNot(t *testing.T) {
	l := start(t, configOf(store.NewMemory()))
	addNode(t, l, "n1", resource.Of(8192, 8))
	var waiting sync.WaitGroup
	stalled, resume := make(chan struct{}), make(chan struct{})
	waiting.Go(func() { _ = l.do(l.requests, func(*manager.Manager) { close(stalled); <-resume }) })
	<-stalled
	var served atomic.Int64
	for range maxWaitingRequests {
		waiting.Go(func() { _ = l.do(l.requests, func(*manager.Manager) { served.Add(1) }) })
	}
	eventually(t, "the line is full", func() bool { return len(l.requests) == maxWaitingRequests })
	if _, err := l.Cluster(); !errors.Is(err, manager.ErrBusy) {
		t.Errorf("Cluster = %v", err)
	}
	if err := l.Healthy(time.Millisecond); err == nil {
		t.Error("a stalled loop counts as healthy")
	}

	var ahead int64
	waiting.Go(func() { _ = l.do(l.beats, func(*manager.Manager) { ahead = served.Load() }) })
	eventually(t, "the heartbeat waits", func() bool { return len(l.beats) == 2 })
	close(resume)
	if waiting.Wait(); ahead > 100 {
		t.Errorf("a heartbeat waited behind %d clients", ahead)
	}
}

func mappings(n int) string {
	rules := make([]string, n)
	for i := range rules {
		rules[i] = fmt.Sprintf("u:user%d:root.default", i)
	}
	return "queue-mappings=" + strings.Join(rules, ",")
}

func addMapping(l *Loop, user string) (*view.Plan, error) {
	change := policy.MappingChange{Op: "add", Rules: []string{"u:" + user + ":root.default"}}
	return l.ApplyPolicy(alice, PolicyChange{Edit: &policy.Change{Mappings: []policy.MappingChange{change}}})
}

func TestConcurrentEditsAllSurvive(t *testing.T) {
	const clients, each = 20, 50
	config := configOf(store.NewMemory(), mappings(*mappingCount))
	l := start(t, config)
	var editing sync.WaitGroup
	for client := range clients {
		editing.Go(func() {
			for i := range each {
				if _, err := addMapping(l, fmt.Sprintf("client%d-%d", client, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	editing.Wait()
	l.Close()

	p, version, err := start(t, config).Policy()
	must(t, err)
	distinct := map[string]bool{}
	for _, rule := range p.Rules() {
		distinct[rule.Text] = true
	}
	if len(distinct) != *mappingCount+clients*each || version != 1+clients*each {
		t.Errorf("after a restart there are %d mappings, at version %d", len(distinct), version)
	}
}
