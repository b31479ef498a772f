//go:build interop

package recovery

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// Clients submit and kill applications and change the policy, a master churns through
// containers, and a real command runs on a real agent. Meanwhile the manager is
// killed a hundred times, and the agent now and then.
func TestHundredKillsUnderLoadLoseNothing(t *testing.T) {
	c := harness.New(t)
	c.Set(recoveryWait, "0", "yarn.resourcemanager.max-completed-applications", "1000000")
	c.SetScheduler("root.accessible-node-labels.fake.capacity", "100", "root.default.accessible-node-labels.fake.capacity", "100", "maximum-applications", "1000000")
	manager, agent := c.Manager(), c.Agent()
	starts, release := filepath.Join(c.Dir, "starts"), filepath.Join(c.Dir, "release")
	command := strings.TrimSpace(c.Heddle("run", "--detach", "--", "sh", "-c",
		`echo started >>"$0"; until [ -e "$1" ]; do sleep 0.2; done`, starts, release).OK())
	harness.Eventually(t, "the real command", harness.Exists(starts))

	l := newLoad(t, c)
	stop := fake.Every(2*time.Millisecond, []func() error{l.beat, l.churn, l.submit, l.changePolicy}, func(step func() error, _ time.Time) error {
		err := step()
		if err != nil {
			l.failed.Store(true)
		}
		return err
	})
	for kill := 0; kill < 100 && !l.failed.Load(); kill++ {
		l.awaitProgress()
		time.Sleep(rand.N(20 * time.Millisecond)) // so that kills land anywhere in a call
		if manager.Restart(); kill%20 == 10 {
			agent.Restart()
		}
	}
	must(t, stop())
	t.Logf("%d applications, %d changes of policy, %d grants", len(l.apps), len(l.rules), l.churner.Granted)

	l.checkAcknowledged()
	harness.Eventually(t, "the manager's totals to match the nodes'", l.totalsMatch)
	if held := l.holder.Held(); held != heldThroughout {
		t.Errorf("%d of %d long-running containers are left", held, heldThroughout)
	}
	must(t, os.WriteFile(release, nil, 0o644))
	harness.Eventually(t, "the real command's end", func() error {
		var reply struct{ App appInfo }
		if c.REST("/apps/"+command, &reply); reply.App.FinalStatus == "UNDEFINED" {
			return fmt.Errorf("it is %s", reply.App.State)
		}
		if log, _ := os.ReadFile(starts); reply.App.FinalStatus != "SUCCEEDED" || string(log) != "started\n" {
			t.Errorf("the real command %s, and logged %q", reply.App.FinalStatus, log)
		}
		return nil
	})
}

const heldThroughout = 8

var small = resource.Of(1024, 1)

type load struct {
	t               *testing.T
	c               *harness.Cluster
	f               *fake.Cluster
	holder, churner *fake.Master

	// What the manager has acknowledged.
	apps  map[string]bool // whether it was killed, by id
	rules []string

	submitted, churned atomic.Int64
	failed             atomic.Bool
}

func newLoad(t *testing.T, c *harness.Cluster) *load {
	l := &load{t: t, c: c, f: fake.New(t, c, resource.Basic()), apps: map[string]bool{}}
	// A grant can reach its node after that has registered with the next manager,
	// which then has it killed; till then the node is overfull.
	l.f.Preempts = true
	l.f.AddPartition("fake", true)
	l.f.AddNodes(4, resource.Of(8192, 8), "fake")
	l.holder, l.churner = l.f.Run(fake.App{}), l.f.Run(fake.App{})
	l.holder.Ask(fake.Ask{Size: small, Partition: "fake", Count: heldThroughout})
	l.f.Settle()
	return l
}

func (l *load) beat() error { return fake.Each(l.f.Nodes(), (*fake.Node).Beat) }

// churn fails if any container id is granted twice.
func (l *load) churn() error {
	for i, c := range l.churner.Containers() {
		// One that was released and ran on would be adopted by the next manager, as on Hadoop.
		if c.Exit(); i%2 == 1 {
			l.churner.Release(c)
		}
	}
	l.churner.Ask(fake.Ask{Size: small, Partition: "fake", Count: 4})
	_, err := l.churner.Allocate()
	l.churned.Store(int64(l.churner.Granted))
	return err
}

func (l *load) submit() error {
	m, err := l.f.Submit(fake.App{User: "alice"})
	if err != nil {
		return err
	}
	if _, repeated := l.apps[m.ID.String()]; repeated {
		return fmt.Errorf("%v was issued twice", m.ID)
	}
	kill := l.submitted.Add(1)%8 != 0
	l.apps[m.ID.String()] = kill
	if kill {
		return m.Kill()
	}
	return nil
}

// changePolicy may be cut off by a kill, and then nothing was promised.
func (l *load) changePolicy() error {
	ctx, cancel := context.WithTimeout(l.t.Context(), harness.Patience)
	defer cancel()
	rule := fmt.Sprintf("u:user%d:root.default", rand.Int64())
	if exec.CommandContext(ctx, harness.Binary(l.t), "mappings", "add", rule, "--conf", l.c.Conf).Run() == nil {
		l.rules = append(l.rules, rule)
	}
	return nil
}

func (l *load) awaitProgress() {
	submitted, churned := l.submitted.Load(), l.churned.Load()
	harness.Eventually(l.t, "the load to go on", func() error {
		if !l.failed.Load() && (l.submitted.Load() == submitted || l.churned.Load() == churned) {
			return fmt.Errorf("%d more submissions and %d more grants", l.submitted.Load()-submitted, l.churned.Load()-churned)
		}
		return nil
	})
}

func (l *load) checkAcknowledged() {
	states := map[string]string{}
	for _, app := range listApps(l.c) {
		states[app.ID] = app.State
	}
	for id, killed := range l.apps {
		if want := map[bool]string{true: "KILLED", false: "ACCEPTED"}[killed]; states[id] != want {
			l.t.Errorf("%s is %q, want %s", id, states[id], want)
		}
	}
	policy := l.c.Heddle("export").OK()
	for _, rule := range l.rules {
		if !strings.Contains(policy, rule) {
			l.t.Errorf("the rule %s is lost", rule)
		}
	}
	if len(l.rules) == 0 {
		l.t.Error("no change of policy was acknowledged")
	}
}

func (l *load) totalsMatch() error {
	must(l.t, l.beat())
	for _, m := range []*fake.Master{l.holder, l.churner} {
		_, err := m.Allocate()
		must(l.t, err)
	}
	for _, n := range l.f.Nodes() {
		var reply struct {
			Node struct{ NumContainers, UsedMemoryMB int64 }
		}
		l.c.REST("/nodes/"+n.ID, &reply)
		if count, total := n.Running(); reply.Node.NumContainers != int64(count) || reply.Node.UsedMemoryMB != total[resource.Memory] {
			return fmt.Errorf("%s runs %d containers, and the manager says %+v", n.ID, count, reply.Node)
		}
	}
	return nil
}
