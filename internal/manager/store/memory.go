package store

import (
	"context"
	"sync"
)

// Memory is a Store that lasts as long as the process. Closing it keeps its
// records, so that a test can start a second manager on them.
type Memory struct {
	mu       sync.Mutex
	contents contents
	failure  error
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{contents: contents{}} }

// Fail makes every Commit return err, until it is called with nil.
func (m *Memory) Fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = err
}

// Load implements Store.
func (m *Memory) Load(context.Context) ([]Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.contents.records(), nil
}

// Commit implements Store.
func (m *Memory) Commit(_ context.Context, writes []Write) error {
	if err := checkWrites(writes); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure == nil {
		m.contents.apply(writes)
	}
	return m.failure
}

// Close implements Store.
func (m *Memory) Close() error { return nil }

// Held implements Store.
func (m *Memory) Held() bool { return true }
