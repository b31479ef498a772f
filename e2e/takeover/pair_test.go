//go:build interop

// Package takeover has Hadoop's ResourceManager and heddle follow each other on one ZooKeeper.
package takeover

import (
	"context"
	"fmt"
	"maps"
	"os/user"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/hadoop/zk"
	"heddle/internal/resource"
)

const hadoopRoot = "/rmstore/ZKRMStateRoot"

// A side is one manager of the pair: rm1 is Hadoop's, and rm2 heddle's.
type side struct {
	*harness.Process
	t     *testing.T
	conf  *harness.Cluster
	login ipc.Login
}

func newCluster(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	c.JVM = append(c.JVM, "-Xmx512m")
	c.Set("hadoop.zk.timeout-ms", "5000", "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "1000",
		"yarn.client.failover-sleep-base-ms", "200", "yarn.client.failover-sleep-max-ms", "500", "yarn.client.failover-max-attempts", "1000")
	return c
}

func newPair(t *testing.T, c *harness.Cluster) (hadoop, heddle *side) {
	rm1, rm2 := c.HA("")
	self, err := user.Current()
	must(t, err)
	login := ipc.Login{User: self.Username}
	return &side{t: t, conf: rm1, login: login}, &side{t: t, conf: rm2, login: login}
}

// start starts the manager, or starts it again, and waits until it is in a state.
func (s *side) start(state string) {
	s.t.Helper()
	ready := harness.Listening(s.conf.Addr(harness.AdminAddress))
	switch {
	case s.Process != nil:
		s.Restart()
	case s.conf.Get("yarn.resourcemanager.ha.id") == "rm1":
		s.Process = s.conf.PrepareResourceManager().Serve(ready)
	default:
		s.Process = s.conf.Heddle("manager").Serve(ready)
	}
	s.await(state)
}

func (s *side) await(state string) {
	s.t.Helper()
	s.Await("a manager to be "+state, func() error {
		if now := s.state(); now != state {
			return fmt.Errorf("it is %s", now)
		}
		return nil
	})
}

func (s *side) state() string {
	var status yarnpb.GetServiceStatusResponseProto
	if err := s.callOn(harness.AdminAddress, yarnpb.HAProtocol, "getServiceStatus", &yarnpb.GetServiceStatusRequestProto{}, &status); err != nil {
		return err.Error()
	}
	return status.GetState().String()
}

// callOn tries this manager once.
func (s *side) callOn(address, protocol, method string, request, response proto.Message) error {
	client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{s.conf.Addr(address)}, Protocol: protocol, Login: s.login})
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return client.Call(ctx, method, request, response)
}

func (s *side) call(method string, request, response proto.Message) error {
	return s.callOn(harness.ClientAddress, yarnpb.ClientProtocol, method, request, response)
}

// newApp returns the submission of an unmanaged application, which needs no node.
func (s *side) newApp(name string) (*yarnpb.ApplicationSubmissionContextProto, error) {
	var fresh yarnpb.GetNewApplicationResponseProto
	err := s.call("getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, &fresh)
	return &yarnpb.ApplicationSubmissionContextProto{
		ApplicationId: fresh.ApplicationId, ApplicationName: &name, UnmanagedAm: new(true), AmContainerSpec: &yarnpb.ContainerLaunchContextProto{},
	}, err
}

// send returns once the submission is acknowledged. Hadoop replies before it stores
// one, so like Hadoop's client this waits for a state that follows the write.
func (s *side) send(app *yarnpb.ApplicationSubmissionContextProto) error {
	err := s.call("submitApplication", &yarnpb.SubmitApplicationRequestProto{ApplicationSubmissionContext: app}, &yarnpb.SubmitApplicationResponseProto{})
	for deadline := time.Now().Add(20 * time.Second); err == nil; time.Sleep(10 * time.Millisecond) {
		var report *yarnpb.ApplicationReportProto
		if report, err = s.report(app.ApplicationId.App()); err == nil && !strings.HasPrefix(report.GetYarnApplicationState().String(), "NEW") {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("%s is not stored", app.ApplicationId.App())
		}
	}
	return err
}

func (s *side) submit(name string, changes ...func(*yarnpb.ApplicationSubmissionContextProto)) yarnid.App {
	s.t.Helper()
	app, err := s.newApp(name)
	must(s.t, err)
	for _, change := range changes {
		change(app)
	}
	must(s.t, s.send(app))
	return app.ApplicationId.App()
}

func managed(app *yarnpb.ApplicationSubmissionContextProto) {
	app.UnmanagedAm, app.Resource = nil, yarnpb.NewResource(resource.Basic(), resource.Of(1024, 1))
}

func inQueue(queue string) func(*yarnpb.ApplicationSubmissionContextProto) {
	return func(app *yarnpb.ApplicationSubmissionContextProto) { app.Queue = &queue }
}

func (s *side) kill(id yarnid.App) error {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var response yarnpb.KillApplicationResponseProto
		if err := s.call("forceKillApplication", &yarnpb.KillApplicationRequestProto{ApplicationId: yarnpb.NewAppID(id)}, &response); err != nil {
			return err
		}
		// For an unmanaged application Hadoop says that it is done before it is.
		if report, err := s.report(id); err != nil || report.GetYarnApplicationState() == yarnpb.YarnApplicationStateProto_KILLED {
			return err
		}
	}
	return fmt.Errorf("%s is not killed", id)
}

func (s *side) report(id yarnid.App) (*yarnpb.ApplicationReportProto, error) {
	var response yarnpb.GetApplicationReportResponseProto
	err := s.call("getApplicationReport", &yarnpb.GetApplicationReportRequestProto{ApplicationId: yarnpb.NewAppID(id)}, &response)
	return response.ApplicationReport, err
}

// knows waits until the manager reports "name queue state status" of an application.
func (s *side) knows(id yarnid.App, want string) {
	s.t.Helper()
	s.Await(id.String()+" to be "+want, func() error {
		r, err := s.report(id)
		if got := fmt.Sprint(r.GetName(), " ", r.GetQueue(), " ", r.GetYarnApplicationState(), " ", r.GetFinalApplicationStatus()); err == nil && got != want {
			return fmt.Errorf("it is %s: %s", got, r.GetDiagnostics())
		}
		return err
	})
}

// dial opens a session of the test's own, which has no credentials.
func dial(t *testing.T, c *harness.Cluster) *zk.Session {
	s, err := zk.Dial(t.Context(), zk.Config{Servers: strings.Split(c.Get("hadoop.zk.address"), ","), Timeout: time.Minute})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// unchanged returns a check that no node has been written since the call.
func unchanged(t *testing.T, s *zk.Session) func() {
	var walk func(at string, into map[string]zk.Stat) map[string]zk.Stat
	walk = func(at string, into map[string]zk.Stat) map[string]zk.Stat {
		_, stat, err := s.Get(t.Context(), at, false)
		must(t, err)
		into[at] = stat
		names, err := s.Children(t.Context(), at, false)
		must(t, err)
		for _, name := range names {
			walk(strings.TrimSuffix(at, "/")+"/"+name, into)
		}
		return into
	}
	before := walk("/", map[string]zk.Stat{})
	return func() {
		t.Helper()
		if after := walk("/", map[string]zk.Stat{}); !maps.Equal(before, after) {
			t.Errorf("ZooKeeper has changed from\n%v\nto\n%v", before, after)
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
