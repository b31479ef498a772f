package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"heddle/internal/resource"
	"heddle/internal/sched"
)

// A row is one of a job's asks, with the tasks that wait for its grants, oldest
// first. Its place in job.rows is its request id.
type row struct {
	sched.Ask
	waiting []*batch
}

// A batch is tasks that were asked for together.
type batch struct {
	*Tasks
	left    int
	asked   time.Duration
	lengths rand.PCG // seeded by the place in the workload, so that every policy meets the same
}

func newBatch(tasks *Tasks, seed uint64, now time.Duration) *batch {
	return &batch{Tasks: tasks, left: tasks.Count, asked: now, lengths: *rand.NewPCG(seed, seed)}
}

// take removes a task, and returns how long it runs. Lengths vary by whole
// milliseconds, which is as finely as a real cluster tells them apart.
func (b *batch) take() time.Duration {
	b.left--
	spread := uint64((b.Longest - b.Shortest).Milliseconds())
	return b.Shortest + time.Duration(b.lengths.Uint64()%(spread+1))*time.Millisecond
}

// A holding is a container while it runs.
type holding struct {
	partition string
	size      resource.Vector
	tasks     *Tasks // nil for a master
	length    time.Duration
}

func (s *simulation) ask(j *job, b *batch) {
	i := slices.IndexFunc(j.rows, func(r *row) bool {
		return r.Priority == b.Priority && r.Size == b.Size && r.Partition == b.Partition
	})
	if i < 0 {
		i = len(j.rows)
		j.rows = append(j.rows, &row{Ask: sched.Ask{Priority: b.Priority, RequestID: int64(i), Size: b.Size, Partition: b.Partition}})
	}
	r := j.rows[i]
	r.waiting = append(r.waiting, b)
	r.Count += b.left
	s.restate(j, r)
}

func (s *simulation) restate(j *job, r *row) {
	if !j.steered || j.ended {
		return
	}
	if err := s.scheduler.SetAsks(j.app, []sched.Ask{r.Ask}); err != nil {
		s.fail(j, Refused, err.Error())
	}
}

func (s *simulation) granted(c *sched.Container) {
	j := c.App.Owner.(*job)
	h := &holding{partition: c.Node.Partition, size: c.Size}
	c.Owner = h
	j.account.hold(h.partition, h.size, s.now)
	if c.Master {
		s.start(j)
		return
	}
	r := j.rows[c.RequestID]
	b := r.waiting[0]
	h.tasks, h.length = b.Tasks, b.take()
	if r.Count--; b.left == 0 {
		r.waiting = r.waiting[1:]
	}
	j.account.granted(s.now - b.asked)
	s.tally.tasks++
	s.after(j, h.length, func() { s.exited(j, c) })
}

func (s *simulation) exited(j *job, c *sched.Container) {
	if s.ended(c) == nil {
		return // it was preempted
	}
	s.scheduler.Release(c)
	if j.left--; j.left == 0 {
		s.nextStage(j)
	}
}

// ended closes a container's account, and returns nil if that was done before.
func (s *simulation) ended(c *sched.Container) *holding {
	h, running := c.Owner.(*holding)
	if running {
		c.Owner = nil
		c.App.Owner.(*job).account.hold(h.partition, h.size.Times(-1), s.now)
	}
	return h
}

// preempted has a task run again from its beginning. A master takes the
// application's other containers with it, and a new attempt begins.
func (s *simulation) preempted(c *sched.Container) {
	j := c.App.Owner.(*job)
	j.account.preempted()
	s.retry(j, c)
	if c.Master {
		j.steered = false
		s.after(j, 0, func() {
			for _, lost := range s.scheduler.EndAttempt(j.app, false) {
				s.retry(j, lost)
			}
			j.attempt++
			s.scheduler.StartAttempt(j.app, j.attempt)
		})
	}
}

func (s *simulation) retry(j *job, c *sched.Container) {
	if h := s.ended(c); h != nil && h.tasks != nil {
		again := *h.tasks
		again.Count, again.Shortest, again.Longest = 1, h.length, h.length
		s.after(j, 0, func() { s.ask(j, newBatch(&again, 0, s.now)) })
	}
}
