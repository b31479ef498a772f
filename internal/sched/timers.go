package sched

import "time"

// instant is a time, in nanoseconds since the scheduler was made.
type instant = int64

// never is later than any instant, and stays so when a duration is added.
const never instant = 1 << 62

// timers is a heap of deadlines.
type timers[T any] struct{ heap[T] }

// set makes s due at t. The serial breaks ties.
func (ts *timers[T]) set(s *slot[T], t instant, serial int64) { ts.put(s, &rank{t, serial}) }

func (ts *timers[T]) next() instant {
	if len(ts.heap) == 0 {
		return never
	}
	return ts.heap[0].rank[0]
}

// due removes and returns an item whose time has come, or nil.
func (ts *timers[T]) due(now instant) *T {
	if ts.next() > now {
		return nil
	}
	s := ts.heap[0]
	ts.remove(s)
	return s.item
}

// periodic is a review that is due now and then, but only if anything has changed.
type periodic struct {
	dirty      bool
	reviewedAt instant
}

func (pd *periodic) next(every time.Duration) instant {
	if !pd.dirty {
		return never
	}
	return pd.reviewedAt + int64(every)
}

// begin reports whether the review is due, and then counts it as done.
func (pd *periodic) begin(now instant, every time.Duration) bool {
	if pd.next(every) > now {
		return false
	}
	pd.dirty, pd.reviewedAt = false, now
	return true
}
