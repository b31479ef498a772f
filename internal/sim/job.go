package sim

import (
	"fmt"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/sched"
)

// A job is an App on its way through a simulation.
type job struct {
	*App
	seed    uint64
	app     *sched.App // nil before it is admitted and after it ends
	account *account

	attempt int32
	begun   bool // its first stage has
	steered bool // its master is running
	ended   bool
	stage   int // the next one
	left    int // tasks of the present stage that have not ended
	rows    []*row
}

func (s *simulation) submit(j *job) {
	s.arrived++
	spec, lifetime, err := s.place(j)
	if err == nil {
		j.app, err = s.scheduler.AddApp(spec)
	}
	if err != nil {
		s.tally.unfinished(j.App, Refused, err.Error())
		return
	}
	s.live++
	j.app.Owner, j.account, j.attempt = j, s.tally.admit(spec.Queue, j.User), 1
	s.scheduler.StartAttempt(j.app, j.attempt)
	if lifetime > 0 {
		s.scheduler.SetDeadline(j.app, origin.Add(s.now+min(lifetime, MaxTime)))
		s.after(j, min(lifetime, MaxTime), func() { s.fail(j, Killed, fmt.Sprintf("it outlived its lifetime of %v", lifetime)) })
	}
}

// place does what a manager does between a submission and the scheduler.
func (s *simulation) place(j *job) (spec sched.AppSpec, lifetime time.Duration, err error) {
	p, user := s.scheduler.Policy(), policy.User{Name: j.User}
	if s.Groups != nil && p.NeedsGroups() {
		user.Groups = s.Groups(j.User)
	}
	placed, err := p.Place(policy.Submission{User: user, Name: j.Name, Queue: j.Queue})
	if err != nil {
		return spec, 0, err
	}
	queue, err := p.QueueOrNew(placed.Queue)
	if err != nil {
		return spec, 0, err
	}
	if !p.MaySubmit(queue, user) {
		return spec, 0, fmt.Errorf("user %s may not submit to %s", j.User, queue.Path)
	}
	spec = sched.AppSpec{ID: yarnid.App{ClusterTime: origin.UnixMilli(), Seq: int32(s.arrived)}, User: j.User, Groups: user.Groups, Queue: queue.Path, Partition: j.Partition, Gang: j.Gang, GangTimeout: j.GangTimeout}
	if !j.Master.IsZero() {
		spec.Master = []sched.Ask{{Count: 1, Size: j.Master}}
	}
	spec.Priority, err = p.Priority(queue, user, j.Priority, nil)
	return spec, queue.Lifetime(j.Lifetime), err
}

// start is the moment at which a master runs. One that follows a preempted master
// goes on from where that one was.
func (s *simulation) start(j *job) {
	j.steered = true
	if !j.begun {
		j.begun = true
		j.account.started(s.now - j.At)
		s.after(j, 0, func() { s.nextStage(j) })
	}
	for _, r := range j.rows {
		s.after(j, 0, func() { s.restate(j, r) })
	}
}

func (s *simulation) nextStage(j *job) {
	if j.stage == len(j.Stages) {
		s.after(j, j.Linger, func() { s.finish(j) })
		return
	}
	for i := range j.Stages[j.stage] {
		tasks := &j.Stages[j.stage][i]
		j.left += tasks.Count
		seed := j.seed<<32 ^ uint64(j.stage)<<20 ^ uint64(i)
		s.after(j, tasks.After, func() { s.ask(j, newBatch(tasks, seed, s.now)) })
	}
	j.stage++
}

func (s *simulation) finish(j *job) {
	j.account.finished(s.now - j.At)
	s.remove(j)
}

func (s *simulation) fail(j *job, outcome Outcome, why string) {
	s.tally.unfinished(j.App, outcome, why)
	s.remove(j)
}

// abandon reports a job that is still there when the simulation ends.
func (s *simulation) abandon(j *job, cutOff bool) {
	if j.app == nil {
		return
	}
	outcome, why := Stuck, "it was running"
	if cutOff {
		outcome = CutOff
	}
	if waits := s.scheduler.Explain(j.app); len(waits) > 0 {
		why = waits[0].Message
	}
	// It stays in the scheduler, so that the others' reasons stay true.
	s.tally.unfinished(j.App, outcome, why)
	s.tally.waited(s.scheduler.Waited(j.app))
}

func (s *simulation) remove(j *job) {
	for _, c := range s.scheduler.RemoveApp(j.app) {
		s.ended(c)
	}
	s.tally.waited(s.scheduler.Waited(j.app))
	j.app, j.rows, j.ended = nil, nil, true
	s.live--
}
