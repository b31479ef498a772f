package sched

import (
	"fmt"
	"math"
	"slices"

	"heddle/internal/policy"
)

// queue is one queue of the policy, and what is counted across partitions.
type queue struct {
	*policy.Settings
	s          *Scheduler
	parent     *queue
	children   int
	removed    bool
	index      int // in policy.Queues, while Scheduler.queueOrder is set
	partitions []*queuePartition
	users      map[string]*user
	hardLimits map[policy.HardLimitScope]*hardLimit // those that hold somebody now
	// leafApps are a leaf's applications, and busySince the serial at which it last had none.
	leafApps  []*App
	busySince int64

	// The counts cover the applications at or below the queue.
	apps, runnable, active int
	expiry                 slot[queue]
}

// below reports whether the queue is the one at path, or lies under it.
func (q *queue) below(path string) bool { return q != nil && (q.Path == path || q.parent.below(path)) }

// Policy returns the policy in force, with the queues auto-created so far.
func (s *Scheduler) Policy() *policy.Policy { return s.policy }

// CheckPolicy returns the error that SetPolicy would, and changes nothing.
func (s *Scheduler) CheckPolicy(p *policy.Policy) error {
	_, err := s.successor(p)
	return err
}

// SetPolicy replaces the policy, whole or not at all. It carries the
// auto-created queues over, and refuses to drop a queue that has applications.
func (s *Scheduler) SetPolicy(p *policy.Policy) error {
	next, err := s.successor(p)
	if err != nil {
		return err
	}
	s.install(next)
	s.admitNonRunnable()
	return nil
}

func (s *Scheduler) successor(p *policy.Policy) (*policy.Policy, error) {
	if old := s.types(); len(p.Types) < len(old) || !slices.Equal(p.Types[:len(old)], old) {
		return nil, fmt.Errorf("the resource types would change from %v to %v; that needs a restart", old.Names(), p.Types.Names())
	}
	next, problems := p.Succeed(s.policy, func(path string) bool { return s.queues[path].apps > 0 })
	return next, problems.Err()
}

// busySince ranks the auto-created leaves that compete for their parent's guarantee.
func (s *Scheduler) busySince(from *policy.Queue) int64 {
	if q := s.queues[from.Path]; q != nil && q.apps > 0 {
		return q.busySince
	}
	return math.MaxInt64
}

// busyChanged follows a leaf's first application coming, or its last one going.
func (q *queue) busyChanged() {
	q.busySince = q.s.nextSerial()
	q.reviewExpiry()
	for _, p := range q.s.partitions {
		if q.Auto == policy.CreationV1 && p.rationed {
			p.outdate()
		}
	}
}

func (s *Scheduler) install(p *policy.Policy) {
	s.withAsksDetached(func() {
		s.preemptor.withdrawAll()
		s.policy, s.queueOrder, s.dims = p, nil, 1
		s.width = len(p.Types)
		if p.Dominant.Value {
			s.dims = s.width
		}
		for path, q := range s.queues {
			if next := p.Queue(path); next == nil || next.Leaf != q.Leaf {
				s.removeQueue(q)
			}
		}
		for _, next := range p.Queues {
			q := s.ensureQueue(next)
			q.Settings = next.Settings
			q.reviewExpiry()
			for _, u := range q.users {
				u.weight = weightOf(q, u.name)
			}
		}
		for _, part := range s.partitions {
			part.queues = slices.DeleteFunc(part.queues, (*queuePartition).orphaned)
			part.reset()
		}
		s.renewHardLimits()
	})
}

// ensureQueue returns the queue for one of the policy's, and creates it if need be.
func (s *Scheduler) ensureQueue(from *policy.Queue) *queue {
	q := s.queues[from.Path]
	if q == nil {
		q = &queue{Settings: from.Settings, s: s}
		q.expiry.item = q
		s.queues[q.Path] = q
		if from.Parent != nil {
			q.parent = s.ensureQueue(from.Parent)
			q.parent.children++
			q.parent.reviewExpiry()
		}
	}
	return q
}

// removeQueue forgets a queue that has no applications. The caller drops its shares.
func (s *Scheduler) removeQueue(q *queue) {
	delete(s.queues, q.Path)
	q.removed = true
	s.expiries.remove(&q.expiry)
	q.parent.children--
}

func (qp *queuePartition) orphaned() bool { return qp.queue.removed }

// orderQueues lines the queues up with the policy's.
func (s *Scheduler) orderQueues() {
	if s.queueOrder != nil {
		return
	}
	s.queueOrder = make([]*queue, len(s.policy.Queues))
	for i, from := range s.policy.Queues {
		q := s.queues[from.Path]
		s.queueOrder[i], q.index, q.Settings = q, i, from.Settings
	}
}
