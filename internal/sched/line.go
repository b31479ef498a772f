package sched

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/policy"
)

// line is what waits in one share for one pool. A leaf's line holds asks, and
// a parent's the lines of its children that are awake.
type line struct {
	share  *share
	pool   *pool
	parent *line
	// awake is true while the line is in its parent's ready list. A leaf's line
	// sleeps once it is found to have nothing to do, and a parent's when all
	// its children do.
	awake bool
	leaf  bool
	need  need
	// whole is the share of the partition that need is measured against, and
	// class its class while it is below that.
	whole      fraction
	class      int64
	byPriority bool
	ready      []*line // neediest first

	// barred holds the types whose room under the maximum is kept for holder,
	// as of the last search.
	barred typeSet
	holder *ask

	// The rest is for leaves.
	groups []*group
	// asks counts the entries in the groups, blocked users' included.
	asks int

	activeUsed   vector
	activeWeight int64
	base         vector
	baseKnown    bool
	userCap      vector
	safe         vector
	// blocked holds the users of weight 1 who are over their limit, the one who
	// holds least at the end; blockedWeighted holds the others.
	blocked, blockedWeighted []*seat
	toUnblock                bool // it is in its pool's list
}

// need is a line's place among its siblings.
type need struct {
	// class puts queues with a guarantee first. Under priority-utilization it
	// then puts those below their guarantee first, and then higher priorities.
	class int64
	// usage is of the guarantee, or of the partition if there is none.
	usage fraction
}

func (sh *share) line(kind int) *line {
	if sh.lines[kind] == nil {
		l := &line{share: sh, pool: &sh.partition.pools[kind], leaf: sh.queue.Leaf}
		if sh.parent != nil {
			l.parent = sh.parent.line(kind)
		}
		l.setLimits()
		sh.lines[kind] = l
	}
	return sh.lines[kind]
}

func (l *line) setLimits() {
	l.setScale()
	l.userCap = l.share.userCap(l.pool.kind)
	l.safe, l.baseKnown = l.safeUse(), false
}

// resetLines puts the share's lines to sleep and forgets their orders, which
// new limits or totals have made wrong. It must be done to a whole partition.
func (sh *share) resetLines() {
	for _, l := range sh.lines {
		if l == nil {
			continue
		}
		l.awake, l.ready = false, emptied(l.ready)
		l.setLimits()
		blocked := slices.Concat(l.blocked, l.blockedWeighted)
		l.blocked, l.blockedWeighted = nil, nil
		for _, st := range blocked {
			st.blocked = false
			for _, ln := range st.lanes {
				ln.sync()
			}
		}
		for _, g := range l.groups {
			g.counted = false
		}
	}
}

func (sh *share) wakeLines() {
	for _, l := range sh.lines {
		if l != nil && l.leaf {
			l.wake()
		}
	}
}

// wake has a leaf's line looked at again. Anything that could end one of its waits calls it.
func (l *line) wake() {
	l.baseKnown = false
	if l.asks == 0 {
		l.sleep()
		return
	}
	l.pool.busy = true
	if !l.toUnblock && len(l.blocked)+len(l.blockedWeighted) > 0 {
		l.toUnblock, l.pool.toUnblock = true, append(l.pool.toUnblock, l)
	}
	if l.awake {
		return
	}
	for above := l; above.parent != nil && !above.awake; above = above.parent {
		above.awake = true
		above.measure()
		siblings := above.parent.ready
		above.parent.ready = slices.Insert(siblings, above.placeIn(siblings), above)
	}
	for _, g := range l.groups {
		g.recount()
	}
}

func (l *line) sleep() {
	if !l.awake {
		return
	}
	for above := l; above.parent != nil && len(above.ready) == 0; above = above.parent {
		i := above.indexIn(above.parent.ready)
		above.awake, above.parent.ready = false, slices.Delete(above.parent.ready, i, i+1)
	}
	for _, g := range l.groups {
		g.recount()
	}
	// An ask of this line may have been keeping others waiting.
	l.pool.busy = true
}

// reorder moves an awake line to the place that its use now gives it.
func (l *line) reorder() {
	ready := l.parent.ready
	i := l.indexIn(ready)
	l.measure()
	switch {
	case i+1 < len(ready) && ready[i+1].compare(l) < 0:
		end := i + 2 + l.placeIn(ready[i+2:])
		copy(ready[i:], ready[i+1:end])
		ready[end-1] = l
	case i > 0 && l.compare(ready[i-1]) < 0:
		at := l.placeIn(ready[:i-1])
		copy(ready[at+1:], ready[at:i])
		ready[at] = l
	}
}

// indexIn finds l among its siblings. For a few, comparing pointers is quicker than needs.
func (l *line) indexIn(ready []*line) int {
	if i := slices.Index(ready[:min(len(ready), 32)], l); i >= 0 {
		return i
	}
	return l.placeIn(ready)
}

func (l *line) placeIn(ready []*line) int {
	i, _ := slices.BinarySearchFunc(ready, l, (*line).compare)
	return i
}

// compare orders siblings by need, then the larger guarantee first, then by name.
func (l *line) compare(other *line) int {
	if l.need.class != other.need.class {
		return cmp.Compare(l.need.class, other.need.class)
	}
	if order := l.need.usage.compare(other.need.usage); order != 0 {
		return order
	}
	if a, b := &l.share.guaranteed, &other.share.guaranteed; *a != *b {
		if order := l.pool.calc.compare(b, a); order != 0 {
			return order
		}
	}
	return strings.Compare(l.share.queue.Name, other.share.queue.Name)
}

// The parts of a need's class.
const (
	satisfied   = 1 << 33
	noGuarantee = 1 << 34
)

// setScale sets what the line's need is worked out from.
func (l *line) setScale() {
	sh := l.share
	l.whole, l.class = l.pool.calc.dominant(&sh.basis), 0
	if !sh.hasGuarantee() || l.whole.num == 0 {
		l.whole, l.class = fraction{1, 1}, noGuarantee
	}
	if l.byPriority = sh.parent != nil && sh.parent.queue.Ordering.Value == policy.PriorityUtilization; l.byPriority {
		l.class -= int64(sh.queue.Priority.Value)
	}
}

func (l *line) measure() {
	l.need = need{l.class, l.pool.calc.dominant(&l.share.used).by(l.whole)}
	if l.byPriority && l.need.usage.num >= l.need.usage.den {
		l.need.class += satisfied
	}
}
