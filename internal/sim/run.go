package sim

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heddle/internal/policy"
	"heddle/internal/sched"
)

// Options adjust a run.
type Options struct {
	Scheduler sched.Options
	// Until, if not zero, stops the clock there.
	Until time.Duration
	// Start is the time of the week at which the workload begins, for the policy's
	// windows. The default is a Monday at midnight, in the first window's zone.
	Start time.Time
	// Groups, if set, gives a user's groups, for placement rules and ACLs.
	Groups func(user string) []string
	// Progress, if set, is called now and then with the virtual time and the
	// fraction of the containers that have started.
	Progress func(now time.Duration, done float64)
}

// origin is the virtual clock's zero.
var origin = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type simulation struct {
	Options
	workload  *Workload
	scheduler *sched.Scheduler
	tally     *tally

	now       time.Duration
	events    agenda
	scheduled int // events so far
	jobs      []*job
	live      int // jobs that have arrived and not ended
	arrived   int
	// windowChange is when a window of the policy next begins or ends, or 0.
	windowChange time.Duration
}

// Run plays a workload under a policy, which must have been loaded with the
// workload's Types.
func Run(ctx context.Context, w *Workload, p *policy.Policy, options Options) (*Report, error) {
	options.Start = cmp.Or(options.Start, time.Date(2027, time.January, 4, 0, 0, 0, 0, p.Zone()))
	s := &simulation{Options: options, workload: w, scheduler: sched.New(p.At(options.Start), options.Scheduler, origin), tally: newTally(w)}
	s.awaitWindowChange()
	s.Until = min(cmp.Or(s.Until, MaxTime), MaxTime)
	if err := s.addNodes(); err != nil {
		return nil, err
	}
	for i := range w.Apps {
		j := &job{App: &w.Apps[i], seed: uint64(i)}
		s.jobs = append(s.jobs, j)
		s.after(j, j.At, func() { s.submit(j) })
	}
	cutOff, err := s.play(ctx)
	if err != nil {
		return nil, err
	}
	for _, j := range s.jobs {
		s.abandon(j, cutOff)
	}
	return s.tally.report(s.now), nil
}

func (s *simulation) addNodes() error {
	for _, name := range s.workload.Shared {
		s.scheduler.SetPartition(name, false)
	}
	added := 0
	for _, group := range s.workload.Nodes {
		if added+group.Count > MaxNodes {
			return fmt.Errorf("more than the limit of %d nodes", MaxNodes)
		}
		for range group.Count {
			added++
			host := fmt.Sprintf("node%07d", added)
			spec := sched.NodeSpec{ID: host + ":8041", Host: host, Rack: "/default-rack", Partition: group.Partition, Total: group.Size}
			if _, err := s.scheduler.AddNode(spec); err != nil {
				return err
			}
		}
	}
	if added == 0 {
		return errors.New("the workload names no nodes; give some, as in --nodes '10x memory=64Gi,vcores=16'")
	}
	return nil
}

// play moves the clock from one happening to the next, until all work has ended,
// nothing more can happen, or the time is up.
func (s *simulation) play(ctx context.Context) (cutOff bool, err error) {
	lastEvent := s.now
	for step := 0; s.live > 0 || s.arrived < len(s.jobs); step++ {
		next, ok := s.next()
		if !ok || len(s.events) == 0 && next > lastEvent+s.patience() {
			s.now = lastEvent
			return false, nil
		}
		if next > s.Until {
			s.now = s.Until
			s.scheduler.Advance(origin.Add(s.now)) // so that the waits still open count
			return true, nil
		}
		s.now = next
		s.scheduler.Advance(origin.Add(s.now))
		if s.windowChange > 0 && s.windowChange <= s.now {
			if err := s.scheduler.SetPolicy(s.scheduler.Policy().At(s.Start.Add(s.now))); err != nil {
				return false, err
			}
			s.awaitWindowChange()
		}
		for s.hasEvent() && s.events[0].at <= s.now {
			lastEvent = s.now
			heap.Pop(&s.events).(event).happen()
		}
		s.carryOut(s.scheduler.Schedule())
		if step%1024 == 0 {
			if s.Progress != nil {
				s.Progress(s.now, min(1, float64(s.tally.tasks)/float64(max(1, s.workload.containers))))
			}
			if ctx.Err() != nil {
				return false, ctx.Err()
			}
		}
	}
	return false, nil
}

func (s *simulation) next() (next time.Duration, ok bool) {
	if wake, waking := s.scheduler.NextWake(); waking {
		next, ok = max(wake.Sub(origin), s.now), true
	}
	if s.hasEvent() && (!ok || s.events[0].at < next) {
		next, ok = s.events[0].at, true
	}
	if s.windowChange > 0 && (!ok || s.windowChange < next) {
		next, ok = s.windowChange, true
	}
	return next, ok
}

func (s *simulation) awaitWindowChange() {
	s.windowChange = 0
	if at, ok := s.scheduler.Policy().NextWindowChange(s.Start.Add(s.now)); ok {
		s.windowChange = at.Sub(s.Start)
	}
}

// patience is how long the scheduler may keep waking while nothing runs, before
// what still waits is called stuck. Every window gets its turn first.
func (s *simulation) patience() time.Duration {
	if s.windowChange > 0 {
		return 8 * 24 * time.Hour
	}
	return 24 * time.Hour
}

// hasEvent drops the events of jobs that have ended, up to the first that counts.
func (s *simulation) hasEvent() bool {
	for len(s.events) > 0 && s.events[0].job.ended {
		heap.Pop(&s.events)
	}
	return len(s.events) > 0
}

func (s *simulation) carryOut(d *sched.Decisions) {
	for _, a := range d.Activated {
		if j := a.Owner.(*job); j.Master.IsZero() {
			s.start(j)
		}
	}
	for _, c := range d.Granted {
		s.granted(c)
	}
	for _, p := range d.Preempted {
		s.preempted(p.Victim)
	}
	for _, late := range d.TimedOut {
		s.fail(late.App.Owner.(*job), Killed, late.Message)
	}
}

// after has something happen to a job later, unless it has ended by then. What is due
// at one moment happens in the order in which it was arranged.
func (s *simulation) after(j *job, delay time.Duration, happen func()) {
	s.scheduled++
	heap.Push(&s.events, event{s.now + delay, s.scheduled, j, happen})
}

type event struct {
	at     time.Duration
	order  int
	job    *job
	happen func()
}

// agenda is a heap of events.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}
func (a *agenda) Push(x any) { *a = append(*a, x.(event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = slices.Delete(*a, len(*a)-1, len(*a))
	return last
}
