//go:build interop

// Package ledger checks the ledger and drains with real processes.
package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

const preemption = "yarn.resourcemanager.monitor.capacity.preemption."

// scene is a pair of managers and one node of 8 GiB. It notes when each container began and ended.
type scene struct {
	*harness.Cluster
	t               *testing.T
	leader, standby *harness.Process
	containers      map[yarnid.Container]view.EndedContainer
}

func newScene(t *testing.T, c *harness.Cluster) *scene {
	c.Set("heddle.ha.etcd.lease", "5s", "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "100",
		"yarn.resourcemanager.max-completed-applications", "1", "yarn.resourcemanager.scheduler.monitor.enable", "true",
		preemption+"monitoring_interval", "200", preemption+"max_wait_before_kill", "1000")
	c.SetPolicy("root.queues", "a,b,c", "root.a.capacity", "25", "root.a.user-limit-factor", "4", "root.b.capacity", "50", "root.c.capacity", "25")
	endpoint, _ := c.Etcd()
	rm1, rm2 := c.HA(endpoint)
	s := &scene{Cluster: c, t: t, leader: rm1.Manager("--data", c.Dir), containers: map[yarnid.Container]view.EndedContainer{}}
	s.leader.Await("a leader", rm1.InState("ACTIVE"))
	s.standby = rm2.Manager("--data", c.Dir)
	c.Agent()
	return s
}

func (s *scene) read(into any, args ...string) error {
	result := s.Heddle(append(args, "--json")...).Run()
	if result.Status != 0 {
		return errors.New(result.Stderr)
	}
	return json.Unmarshal([]byte(result.Stdout), into)
}

// await waits until an application has so many containers running.
func (s *scene) await(app string, running int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint(app, " to run ", running, " containers"), func() error {
		var got struct{ Containers view.Containers }
		if err := s.read(&got, "apps", app); err != nil {
			return err
		}
		for _, c := range got.Containers.Ended {
			s.containers[c.ID] = c
		}
		if live := got.Containers.Live; len(live) != running || slices.ContainsFunc(live, func(c view.Container) bool { return c.State != view.ContainerRunning }) {
			return fmt.Errorf("it has %v", live)
		}
		return nil
	})
}

func (s *scene) run(queue string, ranks int) string {
	app := strings.TrimSpace(s.Heddle("run", "--detach", "--queue", queue, "-n", fmt.Sprint(ranks), "--", "sleep", "600").OK())
	s.await(app, ranks+1)
	return app
}

func (s *scene) report() (r usage.Report) {
	harness.Eventually(s.t, "a report", func() error { return s.read(&r, "usage", "--since", "1d") })
	return r
}

// play runs the workload. away and back surround the times when a database may be stopped.
func (s *scene) play(away, back func()) {
	first := s.run("a", 7)
	away()
	second := s.run("b", 1) // for which two containers of the first are preempted
	s.await(first, 6)
	beforeMove := time.Now()
	s.Heddle("move", second, "c").OK()
	moved := [2]time.Time{beforeMove, time.Now()}
	back()
	s.report() // What ends after the last write is lost with its manager.

	s.leader.Restart() // after kill -9
	s.await(first, 6)
	s.await(second, 2)
	if s.leader.Cluster.InState("ACTIVE")() != nil {
		s.leader, s.standby = s.standby, s.leader
	}
	s.report()
	away()
	s.leader.Kill()
	s.standby.Await("the failover", s.standby.Cluster.InState("ACTIVE"))
	s.await(first, 6)
	s.await(second, 2)
	s.Heddle("kill", first).OK()
	s.await(first, 0)
	s.Heddle("kill", second).OK()
	s.await(second, 0)
	back()
	s.compare(second, moved)

	// The manager has forgotten the first, and Hadoop's own client finds it in the ledger.
	if out := s.Yarn("application", "-status", first).OK(); !strings.Contains(out, "State : KILLED") {
		s.t.Errorf("yarn says: %s", out)
	}
	var found []view.App
	if err := s.read(&found, "apps", "--since", "1h", "--name", "SLEEP", "--queue", "a", "--state", "killed"); len(found) != 1 {
		s.t.Errorf("a search finds %v (%v)", found, err)
	}
}

// compare works out the seconds of 1 GiB that each queue had, from the containers' own times.
func (s *scene) compare(movedApp string, moved [2]time.Time) {
	least, most, preempted := map[string]float64{}, map[string]float64{}, 0.0
	for c := range maps.Values(s.containers) {
		if ran := c.Finished.Sub(c.Created).Seconds(); c.ID.Attempt.App.String() != movedApp {
			least["root.a"], most["root.a"] = least["root.a"]+ran, most["root.a"]+ran
			if c.ExitStatus == -102 {
				preempted += ran
			}
			continue
		}
		least["root.b"], most["root.b"] = least["root.b"]+moved[0].Sub(c.Created).Seconds(), most["root.b"]+moved[1].Sub(c.Created).Seconds()
		least["root.c"], most["root.c"] = least["root.c"]+c.Finished.Sub(moved[1]).Seconds(), most["root.c"]+c.Finished.Sub(moved[0]).Seconds()
	}
	const slack = 0.1 // for times that are kept in milliseconds
	r := s.report()
	if len(r.Rows) != 3 || len(r.Gaps) < 2 || len(s.containers) != 10 {
		s.t.Fatalf("want 3 queues, 2 gaps and 10 containers, and got %+v and %d", r, len(s.containers))
	}
	for _, row := range r.Rows {
		got := row.Allocated["memory-mb"] / 1024
		s.t.Logf("%s: %.3f GiB-seconds; worked out: %.3f to %.3f", row.Queue, got, least[row.Queue], most[row.Queue])
		if got < least[row.Queue]-slack || got > most[row.Queue]+slack || (row.Applications == 1) == (row.Queue == "root.b") {
			s.t.Errorf("wrong: %+v", row)
		}
	}
	a, b := r.Rows[0], r.Rows[1]
	if got := a.Preempted["memory-mb"] / 1024; preempted == 0 || math.Abs(got-preempted) > slack {
		s.t.Errorf("%v GiB-seconds were lost to preemption, and the ledger says %v", preempted, got)
	}
	if b.Waited["reserved"]+b.Waited["no-room"] < 2 {
		s.t.Errorf("root.b waited out two notices of a second, and the ledger says %v", b.Waited)
	}
}

// The managers have one data folder, and so one file.
func TestLedgerOnSQLite(t *testing.T) {
	t.Parallel()
	newScene(t, harness.New(t)).play(func() {}, func() {})
}

func TestLedgerOnPostgreSQLThatIsStopped(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	url, postgres := c.Postgres()
	c.Set("heddle.ledger.url", url)
	newScene(t, c).play(func() {
		postgres.Signal(syscall.SIGINT)
		postgres.Wait()
		harness.Eventually(t, "reports to say that the ledger is down", func() error {
			if result := c.Heddle("usage").Run(); result.Status != 1 || !strings.Contains(result.Stderr, "ledger is not available") {
				return fmt.Errorf("%+v", result)
			}
			return nil
		})
		if out := c.Heddle("status").OK(); !strings.Contains(out, "cannot be written") {
			t.Errorf("the status is:\n%s", out)
		}
	}, postgres.Restart)
}

func TestAFailingLedgerShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Set("heddle.ledger.url", "postgres://heddle@"+c.Get("yarn.nodemanager.webapp.address")+"/heddle") // no agent listens there
	c.Manager().Await("the metric to rise", func() error {
		if out := c.Command("curl", "-sf", "http://"+c.Get("yarn.resourcemanager.webapp.address")+"/metrics").OK(); !strings.Contains(out, "\nheddle_ledger_failing 1\n") {
			return errors.New("it has not")
		}
		return nil
	})
}

func TestChartsOutlastARestart(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	manager, agent := c.Manager(), c.Agent()
	c.Heddle("run", "--detach", "--", "sleep", "600").OK()
	agent.Await("the job to run", func() error {
		if out := c.Heddle("nodes").OK(); !strings.Contains(out, "2 GiB, 2 vcores") {
			return errors.New(out)
		}
		return nil
	})
	manager.Stop()
	agent.Kill() // so that only the ledger knows that there was a node
	manager.Restart()
	manager.Await("the chart to reach the lost node's size", func() error {
		if page := c.Command("curl", "-sf", "http://"+c.Get("yarn.resourcemanager.webapp.address")+"/cluster").OK(); !strings.Contains(page, "0 to 8 GiB") {
			return errors.New("it does not")
		}
		return nil
	})
}
