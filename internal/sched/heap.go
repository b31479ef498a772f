package sched

// rank is a sort key: its fields compare in turn, and the lowest comes first.
type rank [6]int64

func (r *rank) before(other *rank) bool {
	for i := range r {
		if r[i] != other[i] {
			return r[i] < other[i]
		}
	}
	return false
}

func (r *rank) compare(other *rank) int {
	switch {
	case *r == *other:
		return 0
	case r.before(other):
		return -1
	}
	return 1
}

// slot is an item's place in a heap. The item embeds it, so that it can be
// moved or removed without a search.
type slot[T any] struct {
	rank rank
	item *T
	at   int // its index plus one; 0 while it is in no heap
}

func (s *slot[T]) queued() bool { return s.at != 0 }

// heap is a binary min-heap. Unlike container/heap it compares without a call,
// which matters as every grant moves three of them.
type heap[T any] []*slot[T]

// put adds s, or moves it if it is there already.
func (h *heap[T]) put(s *slot[T], r *rank) {
	s.rank = *r
	if !s.queued() {
		*h = append(*h, s)
		s.at = len(*h)
	}
	h.settle(s)
}

// remove takes s out, if it is there.
func (h *heap[T]) remove(s *slot[T]) {
	if !s.queued() {
		return
	}
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end] = nil
	*h = (*h)[:end]
	if last != s {
		last.at = s.at
		h.settle(last)
	}
	s.at = 0
}

// follow keeps s in h at the rank of the first item of inner, for as long as
// inner has one. It reports whether the first of h may have changed.
func follow[T, U any](h *heap[T], s *slot[T], inner heap[U]) bool {
	switch {
	case len(inner) == 0:
		h.remove(s)
	case s.queued() && s.rank == inner[0].rank:
		return false
	default:
		h.put(s, &inner[0].rank)
	}
	return true
}

// settle moves s up or down from its recorded place to its right one.
func (h heap[T]) settle(s *slot[T]) {
	at := s.at
	for at > 1 && s.rank.before(&h[at/2-1].rank) {
		h.set(at, h[at/2-1])
		at /= 2
	}
	for child := 2 * at; child <= len(h); child = 2 * at {
		if child < len(h) && h[child].rank.before(&h[child-1].rank) {
			child++
		}
		if h[child-1] == s || !h[child-1].rank.before(&s.rank) {
			break
		}
		h.set(at, h[child-1])
		at = child
	}
	h.set(at, s)
}

func (h heap[T]) set(at int, s *slot[T]) { h[at-1], s.at = s, at }
