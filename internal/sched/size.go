package sched

import (
	"heddle/internal/policy"
	"heddle/internal/resource"
)

func (s *Scheduler) checkSize(size *vector, leaf *policy.Settings, most *vector) error {
	for r, t := range s.types() {
		switch {
		case size[r] < 0:
			return refuse(ErrInvalidAsk, "a container cannot have a negative amount (%d) of %s", size[r], t.Name)
		case size[r] > resource.MaxAmount || size[r] > most[r]:
			cause := "no node has more"
			if most[r] >= leaf.MaxAllocation.Value[r] {
				cause = "it is set by " + leaf.MaxAllocation.Sources[r].ShortKey()
			}
			return refuse(ErrInvalidAsk, "a container of %s is more than the maximum allocation of %s in queue %s (%s=%d, maximum %d); %s",
				t.Format(size[r]), t.Format(most[r]), leaf.Path, t.Name, size[r], most[r], cause)
		}
	}
	return nil
}

// normalise raises a size to the minimum allocation and rounds it up to a
// multiple of that, within most. Where only memory counts it has one vcore.
func (s *Scheduler) normalise(size, most *vector) (normal vector) {
	normal[resource.VCores] = 1
	for r, step := range s.policy.MinAllocation[:s.dims] {
		normal[r] = max(size[r], step)
		if step > 1 {
			normal[r] = (normal[r] + step - 1) / step * step
		}
		normal[r] = min(normal[r], max(most[r], step))
	}
	return normal
}

// MaxAllocation is the largest container that a queue allows; "" is the cluster.
func (s *Scheduler) MaxAllocation(path string) resource.Vector {
	if q := s.queues[path]; q != nil {
		return s.cutToNodes(q.MaxAllocation.Value)
	}
	return s.cutToNodes(s.policy.MaxAllocation.Value)
}

// cutToNodes lowers a maximum allocation to the largest node. Until NodeWait is
// over it does so only for GPUs and the like, whose maximum is seldom set, and
// only once some node has them.
func (s *Scheduler) cutToNodes(most vector) vector {
	if len(s.nodes) == 0 || s.paused() {
		return most
	}
	largest, settled := s.nodeSizes.largest(), s.now >= int64(s.opts.NodeWait)
	for r := range s.types() {
		if settled || r > resource.VCores && largest[r] > 0 {
			most[r] = min(most[r], largest[r])
		}
	}
	return most
}

// allowedTo is the largest container that an application may ask for. A master
// keeps the maximum that it was told, even if the queue's has shrunk since.
func (s *Scheduler) allowedTo(a *App) vector {
	return s.cutToNodes(a.queue.MaxAllocation.Value).Max(a.toldMaximum)
}
