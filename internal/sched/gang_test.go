package sched

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// busyCluster plays applications that run their containers for a time and end.
// A master stays until they all have, and what is preempted is asked for again.
type busyCluster struct {
	*rand.Rand
	t      *testing.T
	s      *Scheduler
	now    time.Time
	serial int32
	ends   map[*Container]time.Time
	// victims counts what was preempted for each application.
	victims map[*App]int
}

// busyJob is the Owner of such an application.
type busyJob struct {
	rows    []Ask
	length  time.Duration
	left    int
	started bool
	// next is submitted when it ends, for a stream that never does.
	next func()
}

func newBusyCluster(t *testing.T, seed uint64, keys map[string]string) *busyCluster {
	all := map[string]string{
		"drf": "", "root.queues": "a,b", "root.a.capacity": "50", "root.b.capacity": "50", "user-limit-factor": "2", "maximum-am-resource-percent": "0.3",
		"yarn.scheduler.maximum-allocation-mb": "262144", "yarn.scheduler.maximum-allocation-vcores": "64",
	}
	maps.Copy(all, keys)
	return &busyCluster{
		Rand: rand.New(rand.NewPCG(seed, 2)), t: t, s: New(mustLoad(t, all, true), Options{NodeWait: 1000 * time.Hour}, epoch), now: epoch,
		ends: map[*Container]time.Time{}, victims: map[*App]int{},
	}
}

func (c *busyCluster) addNodes(n int, total vector) {
	for range n {
		c.serial++
		host := fmt.Sprint("n", c.serial)
		if _, err := c.s.AddNode(NodeSpec{ID: host, Host: host, Rack: fmt.Sprint("/r", c.serial%2), Total: total}); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c *busyCluster) submit(spec AppSpec, job *busyJob) *App {
	c.serial++
	spec.ID = yarnid.App{ClusterTime: 1, Seq: c.serial}
	a, err := c.s.AddApp(spec)
	if err != nil {
		c.t.Fatal(err)
	}
	for i := range job.rows {
		job.rows[i].Priority, job.left = int32(i), job.left+job.rows[i].Count
	}
	a.Owner = job
	c.s.StartAttempt(a, 1)
	if len(spec.Master) == 0 {
		c.ask(a)
	}
	return a
}

func (c *busyCluster) ask(a *App) {
	if err := c.s.SetAsks(a, a.Owner.(*busyJob).rows); err != nil {
		c.t.Fatal(err)
	}
}

func (c *busyCluster) schedule() {
	d, granted := c.s.Schedule(), map[*App]int{}
	for _, started := range d.Granted {
		a, job := started.App, started.App.Owner.(*busyJob)
		if started.Master {
			c.ask(a)
			continue
		}
		granted[a]++
		job.rows[started.Priority].Count--
		c.ends[started] = c.now.Add(job.length + time.Duration(c.Int64N(int64(job.length))))
	}
	for a, n := range granted {
		job := a.Owner.(*busyJob)
		if !job.started && n < a.Gang {
			c.t.Fatalf("%s got %d of its gang of %d", a.ID, n, a.Gang)
		}
		job.started = true
	}
	for _, p := range d.Preempted {
		c.victims[p.For]++
		c.lose(p.Victim)
	}
}

func (c *busyCluster) lose(victim *Container) {
	a, lost := victim.App, []*Container{victim}
	if victim.Master {
		lost = c.s.EndAttempt(a, false)
		c.s.StartAttempt(a, a.attempt.Seq+1)
	}
	for _, gone := range lost {
		if _, running := c.ends[gone]; running {
			delete(c.ends, gone)
			a.Owner.(*busyJob).rows[gone.Priority].Count++
		}
	}
	if len(a.Master) == 0 || a.master != nil {
		c.ask(a)
	}
}

// run plays until done, and reports whether that came within limit.
func (c *busyCluster) run(limit time.Duration, done func() bool) bool {
	for end := c.now.Add(limit); !done(); {
		c.schedule()
		next := end
		if wake, ok := c.s.NextWake(); ok {
			next = wake
		}
		ended := slices.SortedFunc(maps.Keys(c.ends), func(a, b *Container) int { return cmp.Or(c.ends[a].Compare(c.ends[b]), a.ID.Compare(b.ID)) })
		if len(ended) > 0 && c.ends[ended[0]].Before(next) {
			next = c.ends[ended[0]]
		}
		if !next.Before(end) {
			return done()
		}
		c.now = next
		c.s.Advance(next)
		if len(ended) > 0 && !c.ends[ended[0]].After(next) {
			c.end(ended[0])
		}
	}
	return true
}

func (c *busyCluster) end(ended *Container) {
	delete(c.ends, ended)
	c.s.Release(ended)
	job := ended.App.Owner.(*busyJob)
	job.left--
	if job.left == 0 {
		c.s.RemoveApp(ended.App)
		if job.next != nil {
			job.next()
		}
	}
}

func (c *busyCluster) spec(managed bool) AppSpec {
	spec := AppSpec{User: []string{"ann", "bob"}[c.IntN(2)], Queue: []string{"root.a", "root.b"}[c.IntN(2)]}
	if managed {
		spec.Master = []Ask{{Size: resource.Of(1024, 1)}}
	}
	return spec
}

// stream keeps one small job after another coming, some of them gangs.
func (c *busyCluster) stream(managed bool) {
	spec, size := c.spec(managed), resource.Of(1024<<c.IntN(2), 1, int64(c.IntN(2)))
	spec.Gang = c.IntN(4) / 3
	c.submit(spec, &busyJob{rows: []Ask{{Size: size, Count: 1 + c.IntN(2)*one(spec.Gang == 0)}}, length: time.Minute, next: func() { c.stream(managed) }})
}

// Gangs of any size that fits all start, whole, whatever else keeps coming.
func TestGangsNeitherDeadlockNorStarve(t *testing.T) {
	started := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 3))
			c := newBusyCluster(t, uint64(seed), map[string]string{
				"preemption": fmt.Sprint(r.IntN(3) == 0), "root.a.maximum-capacity": []string{"100", "100", "75"}[r.IntN(3)],
				"root.b.user-limit-factor": []string{"2", "2", "1"}[r.IntN(3)], "minimum-user-limit-percent": []string{"100", "25"}[r.IntN(2)],
			})
			for range 1 + r.IntN(2) {
				c.addNodes(1+r.IntN(3), resource.Of(8192<<r.IntN(3), 8<<r.IntN(2), 2<<r.IntN(3)))
			}
			managed := r.IntN(2) == 0
			for range 3 + r.IntN(10) {
				c.stream(managed)
			}
			c.run(5*time.Minute, func() bool { return false })
			var gangs []*App
			for range 2 + r.IntN(3) {
				spec, job := c.spec(managed), &busyJob{length: 5 * time.Minute}
				for range 1 + r.IntN(2) {
					row := Ask{Size: resource.Of(1024<<r.IntN(4), 1<<r.IntN(3), int64(r.IntN(3))), Count: 1 + r.IntN(5)}
					job.rows, spec.Gang = append(job.rows, row), spec.Gang+row.Count
				}
				gangs = append(gangs, c.submit(spec, job))
			}
			waits := func(a *App) bool {
				if a.gang != nil && a.gang.impossible {
					c.s.RemoveApp(a) // as its timeout would
				}
				return !a.removed && !a.Owner.(*busyJob).started
			}
			if !c.run(6*time.Hour, func() bool {
				gangs = slices.DeleteFunc(gangs, func(a *App) bool { started += one(a.Owner.(*busyJob).started); return !waits(a) })
				return len(gangs) == 0
			}) {
				t.Fatalf("%s in %s has not started: %+v", gangs[0].ID, gangs[0].Queue, c.s.Explain(gangs[0]))
			}
			if err := c.s.Check(); err != nil {
				t.Fatal(err)
			}
		})
	}
	if started < *seeds {
		t.Errorf("only %d gangs could start at all", started)
	}
}

// A queue fills the cluster, and another asks for its half: as one gang, or as
// many short containers. That costs at most twice the victims that make the room.
func TestVictimsAreFew(t *testing.T) {
	const nodes, memory = 4, 32 << 10
	for _, small := range []int64{1, 2, 3, 4, 5, 6, 8, 12} {
		for _, large := range []int64{2, 5, 7, 10, 12, 16, 20, 30, 32} {
			for _, gang := range []bool{false, true} {
				c := newBusyCluster(t, 1, map[string]string{"preemption": "true"})
				c.addNodes(nodes, resource.Of(memory, 1024))
				c.submit(AppSpec{User: "ann", Queue: "root.b"}, &busyJob{rows: []Ask{{Size: resource.Of(small<<10, 1), Count: 200}}, length: 100 * time.Hour})
				c.run(time.Minute, func() bool { return false })
				// No more can run at once within the guarantee.
				atOnce := int(nodes * memory / 2 / (large << 10))
				spec, job := AppSpec{User: "bob", Queue: "root.a"}, &busyJob{rows: []Ask{{Size: resource.Of(large<<10, 1), Count: 60}}, length: 30 * time.Second}
				if gang {
					atOnce = max(atOnce/2, 1)
					spec.Gang, job.rows[0].Count = atOnce, atOnce
				}
				a := c.submit(spec, job)
				finished := c.run(5*time.Hour, func() bool { return a.removed })
				perNode := int(32 / large)
				needed := (atOnce/perNode)*int((int64(perNode)*large+small-1)/small) + int((int64(atOnce%perNode)*large+small-1)/small)
				if !finished || c.victims[a] > 2*needed {
					t.Errorf("%d GiB against %d GiB, gang %v: finished %v, with %d victims where %d make the room", large, small, gang, finished, c.victims[a], needed)
				}
			}
		}
	}
}
