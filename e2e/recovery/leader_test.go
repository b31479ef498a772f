//go:build interop

package recovery

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

func TestLeaderPausedPastItsLeaseDoesNoHarm(t *testing.T) {
	deposedLeaderDoesNoHarm(t, func(m *member) (heal func()) {
		m.Signal(syscall.SIGSTOP)
		return func() { m.Signal(syscall.SIGCONT) }
	})
}

func TestLeaderCutOffFromEtcdDoesNoHarm(t *testing.T) {
	deposedLeaderDoesNoHarm(t, func(m *member) (heal func()) {
		m.link.Lock()
		return m.link.Unlock
	})
}

func deposedLeaderDoesNoHarm(t *testing.T, fault func(*member) (heal func())) {
	c := harness.New(t)
	old, successor := startPair(t, c)

	// These nodes and masters never hear of the other manager, and their connections
	// to the old leader are open when it fails.
	loyal := fake.New(t, old.Cluster, resource.Basic())
	loyal.Patience = 0
	loyal.AddNodes(1, resource.Of(8192, 8), "")
	master := loyal.Run(fake.App{User: "alice", Name: "before"})
	var id yarnpb.GetNewApplicationResponseProto
	must(t, loyal.Call("alice", "getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, &id))

	heal := sync.OnceFunc(fault(old))
	defer heal()
	successor.await("ACTIVE")

	var stale sync.WaitGroup
	stale.Go(func() {
		master.Ask(fake.Ask{Size: resource.Of(1024, 1), Count: 1})
		if _, _ = master.Allocate(); master.Granted > 0 {
			t.Error("the deposed leader granted a container")
		}
	})
	stale.Go(func() {
		submission := &yarnpb.SubmitApplicationRequestProto{ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContextProto{
			ApplicationId: id.GetApplicationId(), ApplicationName: new("stale"), UnmanagedAm: new(true), AmContainerSpec: &yarnpb.ContainerLaunchContextProto{},
		}}
		if loyal.Call("alice", "submitApplication", submission, &yarnpb.SubmitApplicationResponseProto{}) == nil {
			t.Error("the deposed leader acknowledged a submission")
		}
	})
	fake.New(t, successor.Cluster, resource.Basic()).Run(fake.App{Name: "during"})
	c.Heddle("mappings", "add", "u:during:root.default").OK()
	heal()
	stale.Wait()

	// It stands by, and when it leads again it has its successor's state, not its own.
	old.await("STANDBY")
	must(t, successor.Cluster.InState("ACTIVE")())
	successor.Stop()
	old.await("ACTIVE")
	if names := appNames(old.Cluster); len(names) != 2 || !names["before"] || !names["during"] {
		t.Errorf("the applications are %v, want before and during", names)
	}
	if rules := old.Cluster.Heddle("mappings", "list").OK(); !strings.Contains(rules, "u:during:root.default") {
		t.Errorf("the successor's change of policy is lost:\n%s", rules)
	}
}

// A member is one manager of an HA pair.
type member struct {
	*harness.Process
	link *link
}

func startPair(t *testing.T, c *harness.Cluster) (leader, standby *member) {
	c.Set("heddle.ha.etcd.lease", "5s")
	endpoint, _ := c.Etcd()
	rm1, rm2 := c.HA(endpoint)
	start := func(conf *harness.Cluster, state string) *member {
		m := &member{link: &link{}}
		conf.Set("heddle.ha.etcd.endpoints", m.link.open(t, endpoint))
		m.Process = conf.Manager()
		m.await(state)
		return m
	}
	return start(rm1, "ACTIVE"), start(rm2, "STANDBY")
}

func (m *member) await(state string) {
	m.Await("a manager to be "+state, m.Cluster.InState(state))
}

// A link carries one manager's connections to etcd. While it is locked nothing gets
// through and nothing is refused, as when a cable is pulled.
type link struct{ sync.RWMutex }

func (l *link) open(t *testing.T, to string) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if far, err := net.Dial("tcp", to); err == nil {
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	return listener.Addr().String()
}

func (l *link) carry(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(gated{to, l}, from)
}

type gated struct {
	to   io.Writer
	link *link
}

func (g gated) Write(p []byte) (int, error) {
	g.link.RLock()
	defer g.link.RUnlock()
	return g.to.Write(p)
}

func appNames(c *harness.Cluster) map[string]bool {
	names := map[string]bool{}
	for _, app := range listApps(c) {
		names[app.Name] = true
	}
	return names
}

type appInfo struct{ ID, Name, State, FinalStatus string }

func listApps(c *harness.Cluster) []appInfo {
	var reply struct{ Apps struct{ App []appInfo } }
	c.REST("/apps", &reply)
	return reply.Apps.App
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
