package sched

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// waitQueue is what waits in one queue for one pool. A leaf's wait queue holds asks, and
// a parent's the wait queues of its children that are awake.
type waitQueue struct {
	queuePart *queuePartition
	pool      *pool
	parent    *waitQueue
	// awake is true while the wait queue is in its parent's ready list. A leaf's wait queue
	// sleeps once it is found to have nothing to do, and a parent's when all
	// its children do.
	awake bool
	leaf  bool
	need  need
	// whole is the queue's guarantee as a share of the partition, or 1 if it has
	// none. class is need.class while the queue is below its guarantee.
	whole      resource.Fraction
	class      int64
	byPriority bool
	ready      []*waitQueue // neediest first

	// kept holds the types whose room under the maximum is kept for keptFor,
	// as of the last search.
	kept    resource.TypeSet
	keptFor *ask
	// full is set on a parent all of whose room is kept. Searches skip it until something changes below it.
	full bool

	// The rest is for leaves.
	buckets []*shapeBucket
	// asks counts the entries in the buckets, blocked users' included.
	asks int

	activeUsed   vector
	activeWeight int64
	base         vector
	baseKnown    bool
	userCap      vector
	safe         vector
	// blocked holds the users of weight 1 who are over their limit, the one who
	// holds least at the end; blockedWeighted holds the others.
	blocked, blockedWeighted []*waitingUser
	toUnblock                bool // it is in its pool's list
	// byShare holds the active users. It is empty until one is found over the limit.
	byShare heap[waitingUser]
}

// need is a wait queue's place among its siblings.
type need struct {
	// class puts queues with a guarantee first. Under priority-utilization it
	// then puts those below their guarantee first, and then higher priorities.
	class int64
	// usage is of the guarantee, or of the partition if there is none.
	usage resource.Fraction
}

func (qp *queuePartition) waitQueue(kind capacityKind) *waitQueue {
	if qp.waitQueues[kind] == nil {
		wq := &waitQueue{queuePart: qp, pool: &qp.partition.pools[kind], leaf: qp.queue.Leaf}
		if qp.parent != nil {
			wq.parent = qp.parent.waitQueue(kind)
		}
		wq.setLimits()
		qp.waitQueues[kind] = wq
	}
	return qp.waitQueues[kind]
}

func (wq *waitQueue) setLimits() {
	wq.setScale()
	wq.userCap = wq.queuePart.userCap(wq.pool.kind)
	wq.safe, wq.baseKnown = wq.safeUse(), false
}

// resetWaitQueues puts the queue's wait queues to sleep and forgets their orders, which
// new limits or totals have made wrong. It must be done to a whole partition.
func (qp *queuePartition) resetWaitQueues() {
	for _, wq := range qp.waitQueues {
		if wq == nil {
			continue
		}
		wq.awake, wq.full, wq.ready = false, false, emptied(wq.ready)
		wq.setLimits()
		for len(wq.byShare) > 0 {
			wq.byShare.remove(wq.byShare[len(wq.byShare)-1])
		}
		blocked := slices.Concat(wq.blocked, wq.blockedWeighted)
		wq.blocked, wq.blockedWeighted = nil, nil
		for _, wu := range blocked {
			wu.blocked = false
			for _, ub := range wu.buckets {
				ub.sync()
			}
		}
		for _, sb := range wq.buckets {
			sb.counted = false
		}
	}
}

func (qp *queuePartition) wakeWaitQueues() {
	for _, wq := range qp.waitQueues {
		if wq != nil && wq.leaf {
			wq.wake()
		}
	}
}

// wake has a leaf's wait queue looked at again. Anything that could end one of its waits calls it.
func (wq *waitQueue) wake() {
	wq.baseKnown = false
	if wq.asks > 0 {
		wq.unblockLater()
	}
	wq.wakeForNode()
}

// wakeForNode is wake when nothing has changed in the leaf, so that its user limits are as they were.
func (wq *waitQueue) wakeForNode() {
	for above := wq.parent; above != nil; above = above.parent {
		above.full = false
	}
	if wq.asks == 0 {
		wq.sleep()
		return
	}
	wq.pool.busy = true
	if wq.awake {
		return
	}
	for above := wq; above.parent != nil && !above.awake; above = above.parent {
		above.awake = true
		above.measure()
		siblings := above.parent.ready
		above.parent.ready = slices.Insert(siblings, above.placeIn(siblings), above)
	}
	for _, sb := range wq.buckets {
		sb.recount()
	}
}

func (wq *waitQueue) sleep() {
	if !wq.awake {
		return
	}
	for above := wq; above.parent != nil && len(above.ready) == 0; above = above.parent {
		i := above.indexIn(above.parent.ready)
		above.awake, above.parent.ready = false, slices.Delete(above.parent.ready, i, i+1)
	}
	for _, sb := range wq.buckets {
		sb.recount()
	}
	// An ask of this wait queue may have been keeping others waiting.
	wq.pool.busy = true
}

// reorder moves an awake wait queue to the place that its use now gives it.
func (wq *waitQueue) reorder() {
	ready := wq.parent.ready
	i := wq.indexIn(ready)
	wq.measure()
	switch {
	case i+1 < len(ready) && ready[i+1].compare(wq) < 0:
		end := i + 2 + wq.placeIn(ready[i+2:])
		copy(ready[i:], ready[i+1:end])
		ready[end-1] = wq
	case i > 0 && wq.compare(ready[i-1]) < 0:
		at := wq.placeIn(ready[:i-1])
		copy(ready[at+1:], ready[at:i])
		ready[at] = wq
	}
}

// indexIn finds l among its siblings. For a few, comparing pointers is quicker than needs.
func (wq *waitQueue) indexIn(ready []*waitQueue) int {
	if i := slices.Index(ready[:min(len(ready), 32)], wq); i >= 0 {
		return i
	}
	return wq.placeIn(ready)
}

func (wq *waitQueue) placeIn(ready []*waitQueue) int {
	i, _ := slices.BinarySearchFunc(ready, wq, (*waitQueue).compare)
	return i
}

// compare orders siblings by need, then the larger guarantee first, then by name.
func (wq *waitQueue) compare(other *waitQueue) int {
	if wq.need.class != other.need.class {
		return cmp.Compare(wq.need.class, other.need.class)
	}
	if order := wq.need.usage.Compare(other.need.usage); order != 0 {
		return order
	}
	if a, b := &wq.queuePart.guaranteed, &other.queuePart.guaranteed; *a != *b {
		if order := wq.pool.calc.Compare(b, a); order != 0 {
			return order
		}
	}
	return strings.Compare(wq.queuePart.queue.Name, other.queuePart.queue.Name)
}

// The parts of a need's class.
const (
	satisfied   = 1 << 33
	noGuarantee = 1 << 34
)

// setScale sets what the wait queue's need is worked out from.
func (wq *waitQueue) setScale() {
	qp := wq.queuePart
	wq.whole, wq.class = wq.pool.calc.Dominant(&qp.basis), 0
	if !qp.hasGuarantee() || wq.whole.Num == 0 {
		wq.whole, wq.class = resource.Over(1, 1), noGuarantee
	}
	wq.byPriority = qp.parent != nil && qp.parent.queue.Ordering.Value == policy.PriorityUtilization
	if wq.byPriority {
		wq.class -= int64(qp.queue.Priority.Value)
	}
}

func (wq *waitQueue) measure() {
	wq.need = need{wq.class, wq.pool.calc.Dominant(&wq.queuePart.used).By(wq.whole)}
	if wq.byPriority && wq.need.usage.Num >= wq.need.usage.Den {
		wq.need.class += satisfied
	}
}
