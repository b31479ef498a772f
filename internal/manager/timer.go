package manager

import (
	"container/heap"
	"time"
)

// timer is embedded in whatever can expire.
type timer struct {
	place int // in the heap, from 1; 0 while it is not set
	owner expirer
}

type expirer interface{ expire(*Manager) }

// expiry lets a function own a timer.
type expiry func(*Manager)

func (f expiry) expire(m *Manager) { f(m) }

type timers struct {
	heap  []deadline
	count uint64
}

// A deadline holds its own key, so that keeping the heap in order reads no timer's memory.
type deadline struct {
	at    time.Duration // since the start of the term
	order uint64        // breaks ties
	*timer
}

// timersPerStep spreads a mass expiry, as after a network split, over several steps.
const timersPerStep = 64

func (m *Manager) setTimer(t *timer, at time.Time, owner expirer) {
	m.stopTimer(t)
	m.timers.count++
	t.owner = owner
	m.timers.add(deadline{at.Sub(m.started), m.timers.count, t})
	heap.Fix(&m.timers, t.place-1) // heap.Push would allocate
}

func (m *Manager) stopTimer(t *timer) {
	if t.place > 0 {
		heap.Remove(&m.timers, t.place-1)
	}
}

func (m *Manager) fireTimers() {
	now := m.now.Sub(m.started)
	for fired := 0; fired < timersPerStep && len(m.timers.heap) > 0 && m.timers.heap[0].at <= now; fired++ {
		t := m.timers.heap[0].timer
		m.stopTimer(t)
		t.owner.expire(m)
	}
}

// liveness expires its owner after a silence. A heartbeat only writes heard,
// and the timer catches up when it fires.
type liveness struct {
	timer
	heard time.Time
}

func (m *Manager) watch(l *liveness, limit time.Duration, owner expirer) {
	l.heard = m.now
	m.setTimer(&l.timer, m.now.Add(limit), owner)
}

// silent reports whether the limit has passed, and otherwise sets the timer again.
func (m *Manager) silent(l *liveness, limit time.Duration) bool {
	if until := l.heard.Add(limit); until.After(m.now) {
		m.setTimer(&l.timer, until, l.owner)
		return false
	}
	return true
}

func (ts *timers) Len() int { return len(ts.heap) }

func (ts *timers) Less(i, j int) bool {
	a, b := &ts.heap[i], &ts.heap[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (ts *timers) Swap(i, j int) {
	ts.heap[i], ts.heap[j] = ts.heap[j], ts.heap[i]
	ts.heap[i].place, ts.heap[j].place = i+1, j+1
}

func (ts *timers) add(d deadline) {
	ts.heap = append(ts.heap, d)
	d.place = len(ts.heap)
}

func (ts *timers) Push(x any) {
	d, _ := x.(deadline)
	ts.add(d)
}

func (ts *timers) Pop() any {
	last := len(ts.heap) - 1
	t := ts.heap[last].timer
	ts.heap[last], ts.heap, t.place = deadline{}, ts.heap[:last], 0
	return t
}
