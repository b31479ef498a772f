package event

import "sync"

// Buffer holds events for one consumer. It never makes the manager wait: once
// it is full it drops events, and puts a Gap in their place. It may outlive a term.
type Buffer struct {
	limit int
	ready chan struct{}

	mu     sync.Mutex
	events []Event // the last is a Gap if there are more than limit
}

// NewBuffer returns a Buffer that holds up to limit events.
func NewBuffer(limit int) *Buffer { return &Buffer{limit: limit, ready: make(chan struct{}, 1)} }

// Add appends events, as far as they fit.
func (b *Buffer) Add(events []Event) {
	if len(events) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	fit := min(max(b.limit-len(b.events), 0), len(events))
	b.events = append(b.events, events[:fit]...)
	if lost := events[fit:]; len(lost) > 0 {
		if len(b.events) == b.limit {
			b.events = append(b.events, Event{Kind: Gap, Time: lost[0].Time})
		}
		b.events[b.limit].Lost += len(lost)
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// Ready receives a value when there may be events to Take.
func (b *Buffer) Ready() <-chan struct{} { return b.ready }

// Take removes and returns all the events, oldest first.
func (b *Buffer) Take() []Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.events
	b.events = nil
	return events
}
