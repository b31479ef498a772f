package sched

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/policy"
)

// A leaf that comes or goes changes the guarantee of each weighted sibling, and a
// refresh walks every queue. Among hundreds of equal leaves that change is tiny. So
// a new one starts with the figures of the others, and one refresh serves all that
// have come and gone by the time they are a hundredth of them, or after a minute.
const (
	equalsPerChange = 100
	longestDrift    = time.Minute
)

// equalLeaves are the auto-created leaves of one parent that have the same weight and maximum in a partition.
type equalLeaves struct {
	limits *policy.Limits
	share  *policy.Share
	// count is as of the last refresh, and changes counts those that have come or gone since.
	count, changes int
}

func (e *equalLeaves) include(leaf *policy.Settings, limits *policy.Limits) bool {
	return leaf.Leaf && leaf.Auto == policy.CreationV2 && limits.Capacity.Value.Kind == policy.Weight &&
		(e.limits == nil || limits.Capacity.Value.Text == e.limits.Capacity.Value.Text && limits.Maximum.Value.Text == e.limits.Maximum.Value.Text)
}

// countAmongEquals is part of a refresh, in which parents come first.
func (qp *queuePartition) countAmongEquals() {
	qp.equals = equalLeaves{}
	if qp.parent == nil || !qp.parent.equals.include(qp.queue.Settings, qp.limits) {
		return
	}
	e := &qp.parent.equals
	if e.count == 0 {
		e.limits, e.share = qp.limits, &qp.partition.capacities[qp.queue.index]
	}
	e.count++
}

// equalsOf returns the leaves whose figures may stand for those of one below parent, or nil.
func (p *partition) equalsOf(leaf *policy.Settings, parent *queue) *equalLeaves {
	if parent == nil || p.stale {
		return nil
	}
	if qp := parent.find(p); qp != nil && qp.equals.count >= equalsPerChange && qp.equals.include(leaf, leaf.In(p.name)) {
		return &qp.equals
	}
	return nil
}

// followQueue follows the coming or going of an auto-created queue.
func (s *Scheduler) followQueue(q *policy.Settings, parent *queue) {
	s.queueOrder = nil
	for _, p := range s.partitions {
		switch e := p.equalsOf(q, parent); {
		case e != nil && e.changes < e.count/equalsPerChange:
			e.changes++
			p.drift()
		case !q.In(p.name).Configured && len(s.queues) > cheapRefresh:
			p.drift()
		default:
			p.outdate()
		}
	}
}

// drift records that the queues have changed, but too little to call for a refresh yet.
func (p *partition) drift() {
	if !p.drifted {
		p.drifted, p.driftedAt = true, p.s.now
	}
	p.readCapacities, p.s.changes.Limits = nil, true
	p.s.markDirty()
}

// reviewExpiry starts or stops the clock of an auto-created queue.
func (q *queue) reviewExpiry() {
	s := q.s
	switch {
	case !q.Expires || q.apps > 0 || q.children > 0:
		s.expiries.remove(&q.expiry)
	case !q.expiry.queued():
		s.expiries.set(&q.expiry, s.now+int64(s.policy.AutoQueueExpiry.Value), s.nextSerial())
	}
}

func (s *Scheduler) expireQueues() {
	if s.expiries.next() > s.now {
		return
	}
	for q := s.expiries.due(s.now); q != nil; q = s.expiries.due(s.now) {
		s.removeQueue(q)
		s.followQueue(q.Settings, q.parent)
		q.parent.reviewExpiry()
		s.decisions.Expired = append(s.decisions.Expired, q.Path)
	}
	for _, p := range s.partitions {
		p.queues = slices.DeleteFunc(p.queues, (*queuePartition).orphaned)
	}
	s.policy = s.policy.WithoutAuto(s.decisions.Expired...)
}

// leafFor finds the leaf at path. If it has to be created, the policy returned
// is the one that has it; nothing changes until that goes to adoptLeaf.
func (s *Scheduler) leafFor(path string, recovered bool) (*policy.Policy, *policy.Queue, error) {
	p := s.policy
	if recovered {
		p = p.Restore(path)
	}
	p, err := p.WithAuto(path)
	if err != nil {
		return nil, nil, err
	}
	leaf := p.Queue(path)
	if !leaf.Leaf {
		return nil, nil, fmt.Errorf("queue %s is a parent, and holds no applications; name a leaf below it", path)
	}
	return p, leaf, nil
}

func (s *Scheduler) adoptLeaf(p *policy.Policy, leaf *policy.Queue) *queue {
	if p != s.policy {
		s.policy = p
		s.followQueue(leaf.Settings, s.queues[leaf.Parent.Path])
	}
	return s.ensureQueue(leaf)
}
