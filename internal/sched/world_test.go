package sched

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const preemptionKeys = "yarn.resourcemanager.monitor.capacity.preemption."

// loadPolicy reads keys that are short for the Capacity Scheduler's, unless they start with "yarn.".
func loadPolicy(keys map[string]string, gpus bool) (*policy.Policy, error) {
	full := map[string]string{}
	for key, value := range keys {
		switch short, preemption := strings.CutPrefix(key, "preemption."); {
		case key == "drf":
			full[policy.Prefix+"resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
		case key == "preemption":
			full["yarn.resourcemanager.scheduler.monitor.enable"] = value
		case preemption:
			full[preemptionKeys+short] = value
		default:
			full[pick(strings.HasPrefix(key, "yarn."), "", policy.Prefix)+key] = value
		}
	}
	var site policy.Site
	if gpus {
		site.Types, _ = resource.NewTypes(resource.Type{Name: resource.GPUName})
	}
	p, problems := policy.Load(conf.FromMap(full), site)
	return p, problems.Err()
}

func mustLoad(t testing.TB, keys map[string]string, gpus bool) *policy.Policy {
	t.Helper()
	p, err := loadPolicy(keys, gpus)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// world makes random policies and events from a seed.
type world struct {
	*rand.Rand
	t   *testing.T
	s   *Scheduler
	now time.Time
	log []string

	drf, gpus, preemption, gangs, hardLimits bool
	nodes                                    []*Node
	apps                                     []*App
	serial                                   int32
}

var (
	worldLeaves     = []string{"root.a", "root.b", "root.p.c", "root.p.d", "root.p.q.e", "root.p.q.f", "root.auto.x", "root.auto.y"}
	worldPartitions = []string{"", "", "", "gpu"}
	worldUsers      = []string{"ann", "bob", "cy", "di"}
)

func oneOf[T any](w *world, options ...T) T { return options[w.IntN(len(options))] }

func (w *world) chance(percent int) bool { return w.IntN(100) < percent }

func (w *world) logf(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), strings.Join(w.log[max(len(w.log)-40, 0):], "\n"))
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, now: epoch}
	w.drf, w.preemption, w.gangs = w.chance(60), w.chance(50), w.chance(50)
	w.gpus, w.hardLimits = w.drf && w.chance(60), w.chance(35)
	w.s = New(w.policy(), Options{Pack: w.chance(30), NodeWait: time.Hour}, w.now)
	w.s.SetPartition("gpu", w.chance(50))
	for range 2 + w.IntN(8) {
		w.addNode()
	}
	return w
}

func (w *world) policy() *policy.Policy {
	keys := map[string]string{
		"legacy-queue-mode.enabled":                    "false",
		"root.auto.auto-queue-creation-v2.enabled":     "true",
		"auto-queue-creation-v2.queue-expiration-time": "5",
		"global-queue-max-application":                 "100",
		"yarn.scheduler.maximum-allocation-mb":         "16384",
		"yarn.scheduler.maximum-allocation-vcores":     "16",
		"reservations-continue-look-all-nodes":         fmt.Sprint(w.chance(85)),
		"rack-locality-additional-delay":               oneOf(w, "-1", "1"),
		"node-locality-delay":                          oneOf(w, "40", "1"),
		"user.max-parallel-apps":                       oneOf(w, "3", "100", "100"),
		"preemption":                                   fmt.Sprint(w.preemption),
		"preemption.max_wait_before_kill":              "2000",
		"preemption.monitoring_interval":               "1000",
		"preemption.max_ignored_over_capacity":         "0",
		"preemption.natural_termination_factor":        oneOf(w, "0.2", "1"),
		"preemption.total_preemption_per_round":        oneOf(w, "0.1", "1"),
		"preemption.intra-queue-preemption.enabled":    fmt.Sprint(w.chance(50)),

		"preemption.preemption-to-balance-queue-after-satisfied.enabled":                            fmt.Sprint(w.chance(30)),
		"preemption.preemption-to-balance-queue-after-satisfied.max-wait-before-kill":               "4000",
		"ordering-policy.priority-utilization.underutilized-preemption.enabled":                     fmt.Sprint(w.chance(30)),
		"ordering-policy.priority-utilization.underutilized-preemption.reserved-container-delay-ms": "1000",
		"preemption.intra-queue-preemption.preemption-order-policy":                                 oneOf(w, "userlimit_first", "priority_first"),
	}
	if w.drf {
		keys["drf"] = ""
	}
	for parent, children := range map[string]string{"root": "a,b,p,auto", "root.p": "c,d,q", "root.p.q": "e,f"} {
		keys[parent+".queues"] = children
	}
	for _, path := range []string{"root", "root.p", "root.p.q"} {
		keys[path+".ordering-policy"] = oneOf(w, "utilization", "utilization", "priority-utilization")
	}
	for _, path := range append([]string{"root.p", "root.p.q", "root.auto"}, worldLeaves[:6]...) {
		keys[path+".priority"] = oneOf(w, "0", "0", "1")
		keys[path+".max-parallel-apps"] = oneOf(w, "2", "100", "100", "100")
		for _, prefix := range []string{path + ".", path + ".accessible-node-labels.gpu."} {
			keys[prefix+"capacity"] = oneOf(w, "0w", "1w", "1w", "2w", "3w", "7w")
			keys[prefix+"maximum-capacity"] = oneOf(w, "100", "100", "100", "70", "40")
			if w.gpus && w.chance(25) {
				keys[prefix+"maximum-capacity"] = "[yarn.io/gpu=2]"
			}
		}
	}
	for _, path := range worldLeaves[:6] {
		w.leafKeys(keys, path)
	}
	if w.hardLimits {
		w.hardLimitKeys(keys)
	}
	return mustLoad(w.t, keys, w.gpus)
}

func (w *world) leafKeys(keys map[string]string, path string) {
	keys[path+".ordering-policy"] = oneOf(w, "fifo", "fifo", "fair")
	keys[path+".ordering-policy.fair.enable-size-based-weight"] = fmt.Sprint(w.chance(30))
	weighted := w.chance(30)
	if weighted {
		keys[path+".user-settings.ann.weight"] = oneOf(w, "0.5", "1.5", "2")
	}
	for _, prefix := range []string{path + ".", path + ".accessible-node-labels.gpu."} {
		keys[prefix+"minimum-user-limit-percent"] = oneOf(w, pick(weighted, "50", "100"), "50", "25", "10")
		keys[prefix+"user-limit-factor"] = oneOf(w, "1", "0.7", "2", "10", "-1", "-1")
		keys[prefix+"maximum-am-resource-percent"] = oneOf(w, "0.1", "0.3", "1", "1")
	}
}

func (w *world) nodeSpec(id int32) NodeSpec {
	spec := NodeSpec{
		ID: fmt.Sprintf("h%d:1", id), Host: fmt.Sprintf("h%d", id), Rack: fmt.Sprintf("/r%d", id%3),
		Partition: oneOf(w, worldPartitions...), Unusable: w.chance(5),
		Total: resource.Of(oneOf[int64](w, 4096, 8192, 8192, 12800, 16384), oneOf[int64](w, 4, 8, 16)),
	}
	if w.gpus {
		spec.Total[2] = oneOf[int64](w, 0, 2, 4)
	}
	return spec
}

func (w *world) size() vector {
	size := resource.Of(oneOf[int64](w, 1024, 1024, 1024, 2048, 2048, 3000, 4096, 8192, 16384), oneOf[int64](w, 1, 1, 1, 2, 4))
	if w.gpus && w.chance(25) {
		size[2] = oneOf[int64](w, 1, 1, 2)
	}
	return size
}

// events are the things that may happen, each with how often.
var events = []struct {
	weight int
	happen func(*world)
}{
	{2, (*world).addNode}, {1, (*world).removeNode}, {2, (*world).updateNode},
	{10, (*world).submit}, {3, (*world).finish}, {2, (*world).retry}, {2, (*world).move}, {2, (*world).prioritise},
	{25, (*world).ask}, {3, (*world).blacklist}, {25, (*world).release}, {4, (*world).resize},
	{1, (*world).refresh}, {1, (*world).lend}, {1, (*world).adopt}, {1, (*world).regroup}, {15, (*world).wait},
}

func (w *world) event() {
	for {
		if e := oneOf(w, events...); w.IntN(25) < e.weight {
			e.happen(w)
			return
		}
	}
}

func (w *world) addNode() {
	w.serial++
	n, err := w.s.AddNode(w.nodeSpec(w.serial))
	if err != nil {
		w.fatalf("%v", err)
	}
	w.logf("add node %v", n.NodeSpec)
	w.nodes = append(w.nodes, n)
}

func (w *world) removeNode() {
	if n := oneOf(w, w.nodes...); len(w.nodes) > 1 {
		w.logf("remove node %s", n.ID)
		w.s.RemoveNode(n)
		w.nodes = without(w.nodes, n)
	}
}

func (w *world) updateNode() {
	n := oneOf(w, w.nodes...)
	spec := w.nodeSpec(int32(w.IntN(3)))
	spec.Host = n.Host
	w.logf("update node %s to %v", n.ID, spec)
	w.s.UpdateNode(n, spec)
}

func (w *world) submit() {
	w.serial++
	spec := AppSpec{
		ID: yarnid.App{ClusterTime: 1, Seq: w.serial}, User: oneOf(w, worldUsers...), Groups: w.groups(),
		Queue: oneOf(w, worldLeaves...), Priority: oneOf[int32](w, 0, 0, 1), Recovered: w.chance(5),
	}
	if w.gangs && w.chance(40) {
		spec.Gang = oneOf(w, 1, 2, 2, 3, 5)
	}
	if w.chance(60) {
		spec.Master = []Ask{{Size: resource.Of(oneOf[int64](w, 1024, 1024, 2048), 1), Partition: oneOf(w, worldPartitions...)}}
	}
	a, err := w.s.AddApp(spec)
	w.logf("submit %v: %v", spec, err)
	if err == nil {
		w.apps = append(w.apps, a)
		w.s.StartAttempt(a, 1)
		if w.gangs && w.chance(50) {
			w.s.SetDeadline(a, w.now.Add(oneOf(w, time.Minute, time.Hour)))
		}
	}
}

// withApp runs an event on some application, if there is one.
func (w *world) withApp(what string, event func(*App)) {
	if len(w.apps) > 0 {
		a := oneOf(w, w.apps...)
		w.logf("%s %s in %s", what, a.ID, a.Queue)
		event(a)
	}
}

func (w *world) finish() {
	w.withApp("finish", func(a *App) {
		w.s.RemoveApp(a)
		w.apps = without(w.apps, a)
	})
}

func (w *world) retry() {
	w.withApp("retry", func(a *App) {
		w.s.EndAttempt(a, w.chance(50))
		if w.chance(80) {
			w.s.StartAttempt(a, a.attempt.Seq+1)
		}
	})
}

func (w *world) move() {
	w.withApp("move", func(a *App) { w.logf("  %v", w.s.MoveApp(a, oneOf(w, worldLeaves...))) })
}

func (w *world) prioritise() {
	w.withApp("prioritise", func(a *App) { w.s.SetPriority(a, int32(w.IntN(3))) })
}

func (w *world) ask() {
	w.withApp("ask", func(a *App) {
		demand := Ask{Priority: int32(w.IntN(3)), Size: w.size(), Count: oneOf(w, 0, 1, 1, 2, 5, 12), Partition: oneOf(w, worldPartitions...)}
		var rows []Ask
		if w.chance(25) {
			n := oneOf(w, w.nodes...)
			demand.Strict = w.chance(40)
			rows = []Ask{
				{Priority: demand.Priority, Place: n.Host, Count: w.IntN(4)},
				{Priority: demand.Priority, Place: n.Rack, Count: w.IntN(6), Strict: demand.Strict && w.chance(50)},
			}
		}
		rows = append(rows, demand)
		w.logf("  %v: %v", rows, w.s.SetAsks(a, rows))
	})
}

func (w *world) blacklist() {
	w.withApp("blacklist", func(a *App) {
		n := oneOf(w, w.nodes...)
		add, remove := []string{oneOf(w, n.Host, n.Rack)}, []string(nil)
		if a.blacklist != nil && w.chance(60) {
			add, remove = nil, a.blacklist.sorted()
		}
		w.logf("  +%v -%v: %v", add, remove, w.s.Blacklist(a, add, remove))
	})
}

func (w *world) withContainer(what string, event func(*Container)) {
	if containers := oneOf(w, w.nodes...).Containers(); len(containers) > 0 {
		c := oneOf(w, containers...)
		w.logf("%s %s on %s", what, c.ID, c.Node.ID)
		event(c)
	}
}

func (w *world) release() {
	w.withContainer("release", func(c *Container) {
		if !c.Master {
			w.s.Release(c)
		}
	})
}

func (w *world) resize() {
	w.withContainer("resize", func(c *Container) {
		done, err := w.s.Resize(c, w.size())
		w.logf("  %v, %v", done, err)
	})
}

func (w *world) adopt() {
	w.withApp("adopt for", func(a *App) {
		w.serial++
		w.s.Adopt(Container{ID: a.ID.Attempt(1).Container(7, int64(w.serial)), App: a, Node: oneOf(w, w.nodes...), Size: resource.Of(1024, 1)})
	})
}

func (w *world) refresh() {
	if !w.gpus && w.chance(30) {
		w.drf = !w.drf
	}
	w.logf("refresh")
	if err := w.s.SetPolicy(w.policy()); err != nil {
		w.fatalf("%v", err)
	}
}

func (w *world) lend() {
	w.logf("change exclusivity")
	w.s.SetPartition("gpu", w.chance(50))
}

func (w *world) wait() {
	w.advance(w.now.Add(oneOf(w, 100*time.Millisecond, time.Second, 3*time.Second, 3*time.Second, 40*time.Second)))
}

func (w *world) advance(to time.Time) {
	w.now = to
	w.logf("at %s", to.Sub(epoch))
	w.s.Advance(to)
}
