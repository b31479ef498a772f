//go:build interop

package sharing

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

var (
	workloads = flag.Int("workloads", 6, "random workloads to play to heddle and to Hadoop")
	firstSeed = flag.Uint64("seed", 1, "seed of the first workload")
)

const steps = 30

// Workloads of even seeds use the second.
var calculators = []string{"DefaultResourceCalculator", "DominantResourceCalculator"}

// Once each step has settled, every queue and user holds the same on heddle as on
// Hadoop, to within one container, and the same applications are active.
func TestSharingAgreesWithHadoop(t *testing.T) {
	for parity, name := range calculators {
		t.Run(name, func(t *testing.T) {
			calculator := "org.apache.hadoop.yarn.util.resource." + name
			var pair [2]*side
			var seen coverage
			for seed := *firstSeed; seed < *firstSeed+uint64(*workloads); seed++ {
				if seed%2 == uint64(parity) {
					continue
				}
				w := newWorkload(seed, calculator)
				if pair[0] == nil {
					pair[0] = newSide(t, w, startManager)
					pair[1] = newSide(t, w, func(c *harness.Cluster) { c.ResourceManager() })
				}
				if story, err := play(w, pair, &seen); err != nil {
					t.Errorf("-seed %d -workloads 1: %v\n%d nodes of %v in each partition\n%q\n%s", seed, err, w.nodes, w.nodeSize[:2], w.policy, story)
				}
			}
			t.Logf("%+v", seen)
		})
	}
}

// coverage counts steps, to show how much the workloads put to the test.
type coverage struct{ steps, identical, askWaited, appWaited, endedByListedDifference int }

func (c *coverage) count(ours, theirs state) {
	c.steps++
	for counter, happened := range map[*int]bool{&c.identical: ours.String() == theirs.String(), &c.askWaited: ours.askWaits, &c.appWaited: ours.appWaits} {
		if happened {
			*counter++
		}
	}
}

func play(w *workload, pair [2]*side, seen *coverage) (story string, err error) {
	for _, s := range pair {
		s.reset(w)
	}
	for step := 0; step < steps && err == nil; step++ {
		var running []int
		for i := range pair[0].apps {
			if pair[0].running(i) && pair[1].running(i) {
				running = append(running, i)
			}
		}
		a := w.next(len(pair[0].apps), running)
		for _, s := range pair {
			must(s.t, a.do(s))
		}
		var ours, theirs state
		ours, theirs, err = settle(w, pair)
		if seen.count(ours, theirs); err != nil && (theirs.heldBackByIdleUser(ours) || pair[0].countedNewcomer(ours, theirs)) {
			seen.endedByListedDifference++
			return story, nil
		}
		story += fmt.Sprintf("%s\n\t%v\n", a.text, ours)
		if ours.String() != theirs.String() {
			story += fmt.Sprintf("\t%v on Hadoop\n", theirs)
		}
	}
	return story, err
}

// settle plays heartbeats until the two sides are the same, or have stopped changing.
// Hadoop decides some time after a heartbeat, so a difference gets longer to go away.
func settle(w *workload, pair [2]*side) (ours, theirs state, err error) {
	var last string
	var since time.Time
	for {
		ours, theirs = pair[0].settled(), pair[1].settled()
		err = ours.near(theirs, w.largest())
		if now := ours.String() + theirs.String(); now != last {
			last, since = now, time.Now()
			continue
		}
		still := time.Since(since)
		if ours.String() == theirs.String() || err == nil && still > 300*time.Millisecond || still > 5*time.Second {
			return ours, theirs, err
		}
	}
}

// A side is one of the two managers.
type side struct {
	*fake.Cluster
	t    *testing.T
	conf *harness.Cluster
	apps []*fake.Master // nil once killed
}

func newSide(t *testing.T, w *workload, start func(*harness.Cluster)) *side {
	c := harness.New(t)
	// What heddle does once a heartbeat interval must be over when a step has settled.
	c.Set("yarn.node-labels.enabled", "true", "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "5")
	c.SetPolicy(w.policy...)
	start(c)
	s := &side{Cluster: fake.New(t, c, resource.Basic()), t: t, conf: c}
	s.AddPartition("gpu", true)
	return s
}

func (s *side) reset(w *workload) {
	for i := range s.apps {
		must(s.t, s.kill(i))
	}
	s.apps = nil
	must(s.t, fake.Each(s.Nodes(), (*fake.Node).Remove))
	s.awaitMemory(0)
	s.conf.SetPolicy(w.policy...)
	must(s.t, s.RefreshQueues())
	s.AddAgents(w.nodes, w.nodeSize, "")
	s.AddAgents(w.nodes, w.nodeSize, "gpu")
	s.awaitMemory(2 * int64(w.nodes) * w.nodeSize[resource.Memory])
}

func (s *side) awaitMemory(want int64) {
	harness.Eventually(s.t, "the scheduler to count the nodes", func() error {
		var total int64
		for _, p := range s.root().Capacities.QueueCapacitiesByPartition {
			total += p.EffectiveMinResource.Memory
		}
		if total != want {
			return fmt.Errorf("it has %d MiB, not %d", total, want)
		}
		return nil
	})
}

func (s *side) running(i int) bool { return s.apps[i] != nil && s.apps[i].Launched() }

func (s *side) kill(i int) error {
	m := s.apps[i]
	if m == nil {
		return nil
	}
	s.apps[i] = nil
	return m.Kill()
}

// queueInfo is what the test reads of /ws/v1/cluster/scheduler.
type queueInfo struct {
	QueuePath  string
	Queues     struct{ Queue []queueInfo }
	Capacities struct {
		QueueCapacitiesByPartition []struct{ EffectiveMinResource struct{ Memory int64 } }
	}
	Users struct {
		User []struct {
			Username                                      string
			IsActive                                      bool
			NumActiveApplications, NumPendingApplications int
		}
	}
}

func (s *side) root() queueInfo {
	var reply struct {
		Scheduler struct{ SchedulerInfo queueInfo }
	}
	s.conf.REST("/scheduler", &reply)
	return reply.Scheduler.SchedulerInfo
}

// A state is what the masters hold, and what the manager says is active.
type state struct {
	held     map[string]resource.Vector // by queue, and by "queue/user"
	active   map[string]int             // applications, by "queue/user"
	launched []string
	// gated tells, for each user with an application that is not active yet, whether they count as active.
	gated map[string]bool

	askWaits, appWaits bool
}

func (s *side) settled() state {
	s.Settle()
	st := state{held: map[string]resource.Vector{}, active: map[string]int{}, gated: map[string]bool{}}
	st.countActive(s.root())
	for _, m := range s.Masters() {
		if !m.Launched() {
			st.appWaits = true
			continue
		}
		st.askWaits = st.askWaits || m.Waiting()
		st.launched = append(st.launched, m.Name)
		for _, c := range append(m.Containers(), m.Own()) {
			for _, key := range []string{m.Queue, m.Queue + "/" + m.User} {
				st.held[key] = st.held[key].Add(c.Size)
			}
		}
	}
	return st
}

func (st state) countActive(q queueInfo) {
	for _, u := range q.Users.User {
		if u.NumPendingApplications > 0 {
			st.gated[q.QueuePath+"/"+u.Username] = u.IsActive
		}
		if u.NumActiveApplications > 0 {
			st.active[q.QueuePath+"/"+u.Username] = u.NumActiveApplications
		}
	}
	for _, child := range q.Queues.Queue {
		st.countActive(child)
	}
}

// heldBackByIdleUser recognises a listed difference, after which the two sides go their
// own ways. Hadoop counts a user as active for a master that waits on an AM limit, and
// lowers the others' limits for room that this user cannot take.
func (st state) heldBackByIdleUser(heddle state) bool {
	for user, active := range st.gated {
		if ours, gated := heddle.gated[user]; active && gated && !ours {
			return true
		}
	}
	return false
}

// countedNewcomer recognises another. heddle divides the users' AM limit by a count that
// includes a user who has just come to the queue, and Hadoop by the count from before.
func (s *side) countedNewcomer(ours, theirs state) bool {
	if len(s.apps) == 0 || s.apps[len(s.apps)-1] == nil {
		return false
	}
	newest := s.apps[len(s.apps)-1]
	user := newest.Queue + "/" + newest.User
	report, err := newest.Report()
	must(s.t, err)
	return ours.active[user] == 0 && theirs.active[user] == 1 &&
		strings.Contains(report.GetDiagnostics(), "the ApplicationMasters of user "+newest.User)
}

func (st state) near(other state, container resource.Vector) error {
	if !maps.Equal(st.active, other.active) {
		return fmt.Errorf("active applications: %v, and on Hadoop %v", st.active, other.active)
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(st.held)), slices.Sorted(maps.Keys(other.held))) {
		if a, b := st.held[key], other.held[key]; !a.Max(b).Sub(a.Min(b)).Fits(container) {
			return fmt.Errorf("%s holds %v, and on Hadoop %v", key, a[:2], b[:2])
		}
	}
	return nil
}

func (st state) String() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(st.active)) {
		held := st.held[key]
		parts = append(parts, fmt.Sprintf("%s(%d) %dG %dc", strings.TrimPrefix(key, "root."), st.active[key], held[0]/1024, held[1]))
	}
	return fmt.Sprint(strings.Join(parts, ", "), " ", st.launched)
}
