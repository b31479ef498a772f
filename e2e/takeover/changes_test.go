//go:build interop

package takeover

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

var changes = flag.Int("changes", 4, "how often TestChangesOfLeaderLoseNothing changes the leader")

// ledger holds what the managers have acknowledged.
type ledger struct {
	sync.Mutex
	t      *testing.T
	issued map[yarnid.App]bool
	names  map[yarnid.App]string
	// killed is false for a kill that was sent and not acknowledged.
	killed map[yarnid.App]bool
	acks   map[*side]int
	// deposed is set while another is known to lead.
	deposed map[*side]bool
}

// work submits to one manager, whether or not it leads, and kills every third application.
func (l *ledger) work(s *side, stop <-chan struct{}) {
	for n := 0; ; n++ {
		select {
		case <-stop:
			return
		case <-time.After(100 * time.Millisecond):
		}
		l.Lock()
		deposed := l.deposed[s]
		l.Unlock()
		app, err := s.newApp(fmt.Sprint(s.conf.Get("yarn.resourcemanager.ha.id"), "-", n))
		if err != nil {
			continue
		}
		id := app.ApplicationId.App()
		l.note(func() {
			if l.issued[id] {
				l.t.Errorf("%s was issued twice", id)
			}
			l.issued[id] = true
		})
		if n%2 == 0 {
			managed(app)
		}
		if s.send(app) != nil {
			continue
		}
		l.note(func() {
			if l.names[id], l.acks[s] = app.GetApplicationName(), l.acks[s]+1; deposed && l.deposed[s] {
				l.t.Errorf("%s was acknowledged while the other manager led", app.GetApplicationName())
			}
		})
		if n%3 == 0 {
			l.note(func() { l.killed[id] = false })
			err := s.kill(id)
			l.note(func() { l.killed[id] = err == nil })
		}
	}
}

func (l *ledger) note(change func()) {
	l.Lock()
	defer l.Unlock()
	change()
}

// serves waits until a manager has acknowledged a few more submissions.
func (l *ledger) serves(s *side) {
	var before int
	l.note(func() { before = l.acks[s] })
	s.Await("submissions", func() (err error) {
		l.note(func() {
			if l.acks[s] < before+5 {
				err = fmt.Errorf("%d are acknowledged", l.acks[s]-before)
			}
		})
		return err
	})
}

func (l *ledger) check(leader *side) {
	l.Lock()
	defer l.Unlock()
	var listed yarnpb.GetApplicationsResponseProto
	harness.Eventually(l.t, "the list", func() error { return leader.call("getApplications", &yarnpb.GetApplicationsRequestProto{}, &listed) })
	reports := map[yarnid.App]*yarnpb.ApplicationReportProto{}
	for _, r := range listed.Applications {
		reports[r.ApplicationId.App()] = r
	}
	for id, name := range l.names {
		r := reports[id]
		acknowledged, sent := l.killed[id]
		switch state := r.GetYarnApplicationState().String(); {
		case r.GetName() != name:
			l.t.Fatalf("%s, named %s, is lost", id, name)
		case acknowledged && state != "KILLED", !sent && state != "ACCEPTED" && state != "SUBMITTED":
			l.t.Fatalf("%s is %s (kill sent: %t, acknowledged: %t): %s", id, state, sent, acknowledged, r.GetDiagnostics())
		}
	}
}

// Each side in turn is paused past its session, killed, and stopped. A member of
// ZooKeeper is down during every change, and dies while the leader is writing.
func TestChangesOfLeaderLoseNothing(t *testing.T) {
	c := newCluster(t)
	c.Set("yarn.resourcemanager.max-completed-applications", "1000000", "yarn.am.liveness-monitor.expiry-interval-ms", "7200000")
	c.SetScheduler("maximum-applications", "1000000")
	members := c.ZooKeeper(3, nil)
	hadoop, heddle := newPair(t, c)
	hadoop.start("ACTIVE")
	heddle.start("STANDBY")

	l := &ledger{
		t: t, issued: map[yarnid.App]bool{}, names: map[yarnid.App]string{}, killed: map[yarnid.App]bool{}, acks: map[*side]int{}, deposed: map[*side]bool{},
	}
	var clients sync.WaitGroup
	stop := make(chan struct{})
	defer clients.Wait()
	defer close(stop)
	for _, s := range []*side{hadoop, heddle} {
		clients.Go(func() { l.work(s, stop) })
	}
	for change := range *changes {
		down := rand.IntN(len(members))
		members[down].Kill()
		leader, standby := settled(t, hadoop, heddle)
		l.serves(leader)

		fault := []string{"pause", "kill", "stop"}[change/2%3]
		leader.Signal(map[string]syscall.Signal{"pause": syscall.SIGSTOP, "kill": syscall.SIGKILL, "stop": syscall.SIGTERM}[fault])
		standby.await("ACTIVE")
		l.note(func() { l.deposed[leader] = true })
		l.serves(standby)
		if fault == "pause" {
			leader.Signal(syscall.SIGCONT)
			if leader == heddle && leader.state() == "ACTIVE" {
				t.Error("heddle wakes up and says that it is active")
			}
			leader.await("STANDBY")
		} else {
			leader.Wait()
			leader.start("STANDBY")
		}
		l.note(func() { l.deposed[leader] = false })
		l.check(standby)
		members[down].Restart()
		members[down].Await("the quorum", harness.ZooKeeperServing(strings.Split(c.Get("hadoop.zk.address"), ",")[down]))
		l.note(func() {
			t.Logf("change %d: %s of %s; %d submissions and %d kills so far", change+1, fault, leader.conf.Get("yarn.resourcemanager.ha.id"), len(l.names), len(l.killed))
		})
	}
}

// settled returns the leader first. The loss of a member of ZooKeeper may itself have moved the lead.
func settled(t *testing.T, a, b *side) (leader, standby *side) {
	harness.Eventually(t, "one leader", func() error {
		if leader, standby = a, b; b.state() == "ACTIVE" {
			leader, standby = b, a
		}
		app, err := leader.newApp("probe")
		if err != nil {
			return err
		}
		return leader.send(app)
	})
	return leader, standby
}
