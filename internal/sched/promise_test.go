package sched

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// TestPromisesComeTrue does, in random worlds, what the figures and the sentences of waits speak of.
func TestPromisesComeTrue(t *testing.T) {
	kept := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+5**seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			p := &promises{&run{world: newWorld(t, uint64(seed)), seen: map[string]int{}}, kept}
			for range 4 {
				for range 60 {
					p.event()
					p.s.Schedule()
					p.endEvicted()
				}
				p.rest()
				p.bringNewUser()
				p.followAdvice()
			}
		})
	}
	for _, what := range []string{
		"new user beside others", "new user alone", "end masters", "end containers", "add nodes", "started",
		"maximum-am-resource-percent", "user-limit-factor", "maximum-capacity", "max-parallel-apps", "capacity", "hard limit",
	} {
		if kept[what] == 0 && *seeds >= 40 {
			t.Errorf("no world came to %q, so it went untested", what)
		}
	}
	t.Log(kept)
}

type promises struct {
	*run
	kept map[string]int
}

// rest lets the reviews come that follow a change within a heartbeat.
func (p *promises) rest() {
	for range 3 {
		p.s.Schedule()
		p.endEvicted()
		p.advance(p.now.Add(2 * time.Second))
	}
	p.s.Schedule()
	p.endEvicted()
}

func (p *promises) figures(leaf, partition string) ShareInfo {
	q := p.s.Queues()[p.s.policy.Queue(leaf).Index]
	return q.Partitions[slices.IndexFunc(q.Partitions, func(sh ShareInfo) bool { return sh.Partition == partition })]
}

// bringNewUser checks "a new user would get" against the limit that then holds.
func (p *promises) bringNewUser() {
	leaf, partition := oneOf(p.world, worldLeaves[:6]...), oneOf(p.world, worldPartitions...)
	before := p.figures(leaf, partition)
	p.serial++
	a, err := p.s.AddApp(AppSpec{
		ID: yarnid.App{ClusterTime: 1, Seq: p.serial}, User: "newcomer", Queue: leaf, Recovered: true,
		Master: []Ask{{Size: resource.Of(1024, 1), Partition: partition}},
	})
	if err != nil {
		return
	}
	defer p.s.RemoveApp(a)
	p.logf("a new user comes to %s in %q, who was promised %v", leaf, partition, before.NewUser)
	p.s.StartAttempt(a, 1)
	up := a.user.in(a.masterPartition)
	qp, calc := up.leaf, &up.leaf.partition.calc
	if !a.runnable || len(up.hardLimits) > 0 {
		return // other limits come first
	}
	queueLimit := qp.amLimit()
	if got := calc.Shown(qp.userAMLimit(&queueLimit, unitWeight, qp.contenders)); got != before.NewUser.AMLimit {
		p.fatalf("their AM limit is %v", got)
	}
	// It is let in, but not scheduled, so that nothing else has changed.
	a.leavePending()
	a.setActive(true)
	if !slices.ContainsFunc(before.Users, func(u UserInfo) bool { return u.Active }) {
		p.growAlone(a, before.NewUser.Limit)
		return
	}
	if got := calc.Shown(newNaive(p.s, qp.partition).userLimit(p.s.policy.Queue(leaf), a.User, false)); got != before.NewUser.Limit {
		p.fatalf("their limit is %v", got)
	}
	p.kept["new user beside others"]++
}

// growAlone checks that the user limit does not stop the only user who asks short of what was promised.
func (p *promises) growAlone(a *App, promised vector) {
	if p.s.SetAsks(a, []Ask{{Priority: 1, Size: resource.Of(1024, 1), Count: 200, Partition: a.masterPartition.name}}) != nil {
		return
	}
	p.s.Schedule()
	p.endEvicted()
	up := a.user.in(a.masterPartition)
	alone := up.waitingFor(own).waitQueue.activeWeight == unitWeight
	if waits := p.s.Explain(a); alone && len(waits) > 0 && waits[0].Reason == UserLimit {
		if up.leaf.partition.calc.Compare(&up.used, &promised) < 0 {
			p.fatalf("they stop at %v: %s", up.used, waits[0].Message)
		}
		p.kept["new user alone"]++
	}
}

// followAdvice does what an application is told, for as long as it is told anything.
// Each step must end that wait, though another limit may lie behind it.
func (p *promises) followAdvice() {
	waiting := slices.DeleteFunc(slices.Clone(p.apps), func(a *App) bool { return a.gang != nil || len(p.s.Explain(a)) == 0 })
	if len(waiting) == 0 {
		return
	}
	a := oneOf(p.world, waiting...)
	w := p.s.Explain(a)[0]
	for done := map[string]bool{}; ; {
		step := p.stepFor(a, w)
		if step == nil {
			return
		}
		if done[step.id] {
			p.fatalf("%s was done, and %s is still told: %s", step.id, a.ID, w.Message)
		}
		p.logf("%s is told: %s\n  so: %s", a.ID, w.Message, step.id)
		was, newest := a.active, a.lastContainer
		step.do()
		done[step.id] = true
		p.rest()
		p.kept[step.kind]++
		waits := p.s.Explain(a)
		i := slices.IndexFunc(waits, func(next Wait) bool { return next.Size == w.Size && next.Partition == w.Partition })
		if i < 0 || a.active != was || a.lastContainer != newest {
			p.kept["started"]++
			return
		}
		w = waits[i]
	}
}

// A step is one piece of advice. Its id tells it from others of its kind.
type step struct {
	kind, id string
	do       func()
}

func (p *promises) stepFor(a *App, w Wait) *step {
	raise := strings.Contains(w.Message, "To allow more, raise ") || strings.Contains(w.Message, "a guarantee with ")
	switch {
	case strings.Contains(w.Message, "no other ApplicationMaster") && p.chance(30):
		return &step{"end masters", "end the queue's masters", func() { p.end(a, func(b *App) bool { return b.queue == a.queue }) }}
	case strings.Contains(w.Message, "It starts when enough of them end") && p.chance(30):
		return &step{"end masters", "end the masters under the " + w.Reason.String() + w.Source.Key, func() {
			p.end(a, func(b *App) bool {
				return under(b.Queue, p.s.policy.Queue(w.Queue)) && (b.User == a.User || w.Reason == AMLimit || w.Reason == GroupMaximum)
			})
		}}
	case raise:
		kind := w.Source.Key[strings.LastIndexByte(w.Source.Key, '.')+1:]
		if strings.Contains(w.Source.Key, "-maximum.") {
			kind = "hard limit"
		}
		return &step{kind, "raise " + w.Source.Key, func() { p.raise(w.Source.Key, kind) }}
	case w.Reason == Reserved:
		return &step{"end containers", "end containers", func() {
			p.end(a, func(*App) bool { return true })
			for _, c := range slices.DeleteFunc(a.Containers(), func(c *Container) bool { return c.Master }) {
				p.s.Release(c)
			}
		}}
	case strings.Contains(w.Message, "or nodes are added") || strings.Contains(w.Message, "To allow more, add nodes"):
		return &step{"add nodes", "add nodes", func() {
			p.serial++
			spec := p.nodeSpec(p.serial)
			spec.Partition, spec.Unusable, spec.Total = w.Partition, false, resource.Of(1<<24, 1<<14, pick[int64](p.gpus, 1<<10, 0))
			n, _ := p.s.AddNode(spec)
			p.nodes = append(p.nodes, n)
		}}
	}
	return nil
}

// end ends some applications, but never the one that waits.
func (p *promises) end(waits *App, ends func(*App) bool) {
	for _, a := range slices.Clone(p.apps) {
		if a != waits && ends(a) {
			p.s.RemoveApp(a)
			p.apps = without(p.apps, a)
		}
	}
}

// raise sets a key as high as the policy allows.
func (p *promises) raise(key, kind string) {
	highest := map[string][]string{
		"maximum-am-resource-percent": {"1"}, "user-limit-factor": {"1000"}, "minimum-user-limit-percent": {"100", "66", "50"},
		"maximum-capacity": {"100"}, "max-parallel-apps": {"1000"}, "weight": {"1"}, "capacity": {"1w"}, "hard limit": {"[memory=1000Ti]"},
	}[kind]
	for _, value := range highest {
		document := p.s.policy.Document().Clone()
		if queue, rest, _ := strings.Cut(strings.TrimPrefix(key, policy.Prefix), ".accessible-node-labels."); kind == "capacity" {
			partition, _, _ := strings.Cut(rest, ".")
			for _, sibling := range p.s.policy.Queue(strings.TrimSuffix(queue, ".capacity")).Parent.Children {
				document.Set(sibling.Key(partition, kind), "0w")
			}
		}
		document.Set(key, value)
		if next, problems := policy.Load(document, policy.Site{Types: p.s.types()}); problems.Err() == nil && p.s.SetPolicy(next) == nil {
			return
		}
	}
	p.fatalf("%s cannot be raised", key)
}
