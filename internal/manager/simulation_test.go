package manager

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var (
	seedCount = flag.Int("seeds", 1000, "how many schedules TestFaults plays")
	onlySeed  = flag.Int("seed", 0, "the one schedule that TestFaults plays")
)

// TestFaults runs the manager through seeded schedules of crashes, lost and
// repeated replies, store errors and lost nodes, among modelled clients, masters
// and nodes. Then the faults stop, and everything must come right.
func TestFaults(t *testing.T) {
	reached := map[string]int{}
	for seed := 1; seed <= max(*seedCount, *onlySeed); seed++ {
		if *onlySeed != 0 && seed != *onlySeed {
			continue
		}
		if err := newSimulation(seed, reached).run(); err != nil {
			t.Fatalf("seed %d: %v\nreplay it with: go test ./internal/manager -run 'TestFaults$' -seed %d", seed, err, seed)
		}
	}
	t.Log(reached)
	for _, event := range []string{"crash", "store error", "adopted", "master registered again", "repeated answer", "node lost", "kept", "policy change"} {
		if reached[event] == 0 && *onlySeed == 0 {
			t.Errorf("no schedule reached %q", event)
		}
	}
}

// TestFaultsCatchEarlyReplies shows that the simulation can fail.
func TestFaultsCatchEarlyReplies(t *testing.T) {
	for seed := 1; seed <= 200; seed++ {
		s := newSimulation(seed, map[string]int{})
		s.replyEarly = true
		if err := s.run(); err != nil && strings.Contains(err.Error(), "was acknowledged") {
			t.Logf("seed %d: %v", seed, err)
			return
		}
	}
	t.Error("replies preceded their store writes, and no schedule lost anything")
}

type simulation struct {
	*world
	rng     *rand.Rand
	reached map[string]int
	// faults is the chance of each kind of mishap.
	faults float64
	// replyEarly reports each commit as done while it is still in unsynced.
	replyEarly bool
	unsynced   []record.Record

	agents   []*simNode
	masters  []*simMaster
	launches []Launch

	// What the manager has promised.
	accepted []yarnid.App
	outcomes map[yarnid.App]view.AppState
	mappings []string
	issued   map[yarnid.Container]bool
	failure  error
	told     eventLog
}

func newSimulation(seed int, reached map[string]int) *simulation {
	s := &simulation{
		world: newWorld("maximum-am-resource-percent=0.5", "root.queues=a,b,users", "root.a.capacity=1w", "root.b.capacity=1w", "root.users.capacity=1w",
			"root.a.user-limit-factor=9", "root.b.user-limit-factor=9", "root.users.auto-queue-creation-v2.enabled=true",
			"root.users.auto-queue-creation-v2.leaf-template.maximum-am-resource-percent=0.3"),
		rng: rand.New(rand.NewPCG(uint64(seed), 0)), reached: reached,
		outcomes: map[yarnid.App]view.AppState{}, issued: map[yarnid.Container]bool{},
	}
	s.start.Events, s.start.Usage = true, true
	s.faults = []float64{0.02, 0.1, 0.3}[s.rng.IntN(3)]
	set := &s.start.Settings
	set.NodeExpiry, set.MasterExpiry, set.GrantExpiry, set.RecoveryWait = 20*time.Second, 45*time.Second, 30*time.Second, 2*time.Second
	if s.rng.IntN(2) == 0 {
		s.start.File.Site.Config.Set("yarn.resourcemanager.scheduler.monitor.enable", "true")
	}
	for i := range 2 + s.rng.IntN(3) {
		s.agents = append(s.agents, newSimNode(fmt.Sprint("n", i)))
	}
	return s
}

func (s *simulation) mishap() bool { return s.rng.Float64() < s.faults }

func (s *simulation) fail(format string, args ...any) {
	if s.failure == nil {
		s.failure = fmt.Errorf(format, args...)
	}
}

func pick[T any](s *simulation, items []T) T { return items[s.rng.IntN(len(items))] }

func (s *simulation) run() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if err := s.restart(); err != nil {
		return err
	}
	for step := 0; step < 400 && s.failure == nil; step++ {
		if s.randomEvent(); step%32 == 0 {
			s.TakeUsage() // which stores applications at any point of their lives
		}
		if s.endStep(); step%8 == 0 {
			if err := s.audit(); err != nil {
				s.fail("step %d: %w", step, err)
			}
		}
	}
	if s.failure == nil {
		s.converge()
	}
	return s.failure
}

func (s *simulation) endStep() {
	s.turn()
	for s.replyEarly && s.commit != nil {
		s.unsynced, s.commit = append(s.unsynced, s.commit...), nil
		s.Committed(nil)
		s.turn()
	}
	for _, effects := range s.effects {
		for _, launch := range effects.Launches {
			s.issue(launch.Container.ID)
			s.launches = append(s.launches, launch)
		}
	}
	if err := s.readEvents(); err != nil {
		s.fail("%w", err)
	}
	s.effects = nil
}

func (s *simulation) issue(id yarnid.Container) {
	if s.issued[id] {
		s.fail("%s was issued twice", id)
	}
	s.issued[id] = true
}

func (s *simulation) randomEvent() {
	switch n := s.rng.IntN(100); {
	case n < 27:
		pick(s, s.agents).beat(s)
	case n < 55 && len(s.masters) > 0:
		pick(s, s.masters).step(s)
	case n < 70:
		s.storeTurn()
	case n < 77:
		s.launchOne()
	case n < 80:
		s.submit()
	case n < 81 && len(s.accepted) > 0:
		s.kill(pick(s, s.accepted))
	case n < 82:
		s.addMapping()
	case n < 88:
		pick(s, s.agents).exitOne(s)
	case n < 94:
		s.pass(time.Duration(s.rng.IntN(8000))*time.Millisecond, s.endStep)
	case !s.mishap():
	case n < 98:
		s.crash()
	default:
		pick(s, s.agents).breakDown(s)
	}
}

func (s *simulation) storeTurn() {
	s.write(s.unsynced)
	s.unsynced = nil
	switch {
	case s.commit == nil:
	case s.mishap():
		s.reached["store error"]++
		s.finishCommit(errDiskFull)
	default:
		s.finishCommit(nil)
	}
}

func (s *simulation) crash() {
	s.reached["crash"]++
	if s.rng.IntN(2) == 0 {
		s.write(s.commit) // it was stored, though the manager never heard
	}
	s.unsynced, s.launches, s.told = nil, nil, nil
	if err := s.restart(); err != nil {
		s.fail("restart: %w", err)
		return
	}
	s.checkPromises()
}

func (s *simulation) submit() {
	id, _ := s.NewApplication()
	sub := Submission{
		ID: id, Queue: pick(s, []string{"a", "b", "root.users.x", "root.users.y", "a", "b", "nowhere"}), KeepContainers: s.rng.IntN(3) == 0,
		MasterAsks: []Ask{{Location: AnyLocation, Size: resource.Of(1024, 1)}}, Launch: []byte(id.String()),
	}
	for range 1 + s.rng.IntN(2) { // a client that has not heard sends it again
		s.Submit(Caller{User: "alice"}, sub, func(err error) {
			if err == nil {
				s.accepted = append(s.accepted, id)
			}
		})
	}
}

func (s *simulation) kill(id yarnid.App) {
	s.Kill(admin, id, "", func(err error) {
		if err == nil {
			s.outcomes[id] = s.apps[id].End.State
		}
	})
}

func (s *simulation) addMapping() {
	rule := fmt.Sprintf("u:user%d:root.a", s.rng.Uint32())
	p, err := s.Policies().Propose(s.Access(admin), PolicyChange{Edit: &policy.Change{Mappings: []policy.MappingChange{{Op: "add", Rules: []string{rule}}}}}, nil)
	if err != nil {
		s.fail("%w", err)
		return
	}
	s.ApplyPolicy(admin, p, func(err error) {
		if err == nil {
			s.reached["policy change"]++
			s.mappings = append(s.mappings, rule)
		}
	})
}

func (s *simulation) launchOne() {
	if len(s.launches) == 0 {
		return
	}
	launch := s.launches[0]
	s.launches = s.launches[1:]
	id := launch.Container.ID
	if string(launch.Context) != id.Attempt.App.String() {
		s.fail("%s is launched with the context %q", id, launch.Context)
	}
	if !s.startContainer(launch.Container, s.clusterID) {
		s.MasterLaunched(id.Attempt, fmt.Errorf("%s refused", launch.Container.Node))
		return
	}
	s.masters = append(s.masters, &simMaster{own: launch.Container, work: 1 + s.rng.IntN(6), held: map[yarnid.Container]bool{}})
	s.MasterLaunched(id.Attempt, nil)
}

func (s *simulation) checkPromises() {
	for _, id := range s.accepted {
		a, err := s.App(id)
		if err != nil {
			s.fail("%s was acknowledged, and is lost", id)
		} else if want, ended := s.outcomes[id]; ended && a.State != want {
			s.fail("%s was acknowledged as %s, and is %s", id, want, a.State)
		}
	}
	for _, rule := range s.mappings {
		if !slices.ContainsFunc(s.sched.Policy().Rules(), func(r policy.Rule) bool { return r.Text == rule }) {
			s.fail("the mapping %s was acknowledged, and is lost", rule)
		}
	}
}

// round gives everybody a turn.
func (s *simulation) round(masters bool) {
	for _, n := range s.agents {
		n.beat(s)
		s.endStep()
	}
	for _, m := range slices.Clone(s.masters) {
		if masters {
			m.step(s)
			s.endStep()
		}
	}
	for s.storeTurn(); s.commit != nil || len(s.launches) > 0; s.endStep() {
		s.storeTurn()
		s.launchOne()
	}
	s.pass(5*time.Second, s.endStep)
}

// converge stops the faults. The manager and the nodes must first agree on
// what runs; then all work must end, and leave nothing behind.
func (s *simulation) converge() {
	s.faults = 0
	for _, n := range s.agents {
		n.silentUntil, n.unhealthy = time.Time{}, false
	}
	for i := 0; s.disagreement() != nil; i++ {
		if s.round(i%4 == 0); i == 60 {
			s.fail("after the faults stopped, %w", s.disagreement())
			return
		}
	}
	for i := 0; s.leftover() != nil; i++ {
		for _, n := range s.agents {
			n.exitOne(s)
		}
		if s.round(true); i == 400 {
			s.fail("after the faults stopped, %w", s.leftover())
			return
		}
	}
	s.checkPromises()
	if err := s.audit(); err != nil {
		s.fail("at the end: %w", err)
	}
}

func (s *simulation) disagreement() error {
	for _, n := range s.agents {
		v, err := s.Node(n.id())
		if err != nil || v.State != view.NodeRunning {
			return fmt.Errorf("%s is not back", n.host)
		}
		containers, _ := s.NodeContainers(n.id())
		believed, total := map[yarnid.Container]resource.Vector{}, resource.Vector{}
		for _, c := range containers {
			if total.Grow(&c.Resources.Vector); c.State == view.ContainerRunning {
				believed[c.ID] = c.Resources.Vector
			}
		}
		if !maps.Equal(believed, n.running) || total != v.Allocated.Vector {
			return fmt.Errorf("%s runs %v, and the manager counts %v in %v", n.host, n.running, v.Allocated, believed)
		}
	}
	return nil
}

func (s *simulation) leftover() error {
	for _, a := range s.apps {
		if a.open() || !a.endStored {
			e, _ := s.Explain(a.id)
			return fmt.Errorf("%s has not ended: %+v", a.id, e)
		}
	}
	for _, n := range s.agents {
		if len(n.running)+len(n.finished)+len(n.apps)+len(s.nodes[n.id()].unacked)+s.nodes[n.id()].apps > 0 {
			return fmt.Errorf("%s still has %v, %v and the files of %v", n.host, n.running, n.finished, n.apps)
		}
	}
	for name := range s.disk {
		if name[0] == record.KindLaunch {
			return fmt.Errorf("the store still has the launch context of %s", name[1])
		}
	}
	return nil
}
