package store

import (
	"context"
	"errors"
	"log/slog"
)

// Election is a store that several managers share. Only the one that it elects may write.
type Election interface {
	// Campaign waits until self is the leader, through any outage, which it
	// logs. It fails only if ctx ends or the store is one it must not use.
	Campaign(ctx context.Context, self Member, log *slog.Logger) (Term, error)
	// Leader returns the current leader, or false if there is none.
	Leader(ctx context.Context) (Member, bool, error)
	// Snapshot returns every record as of one moment. It needs no leadership.
	Snapshot(ctx context.Context) ([]Record, error)
	// String names the store in messages.
	String() string
	// Close drops the connection. Close any Term first.
	Close() error
}

// Term is one manager's time as leader, and its Store. Its writes are refused
// from the moment that another can lead, and closing it hands over at once.
type Term interface {
	Store
	// Done is closed when the term is over.
	Done() <-chan struct{}
}

// Member is what a leader tells the standbys about itself.
type Member struct {
	ID  string `json:"id"`  // its name in yarn.resourcemanager.ha.rm-ids
	URL string `json:"url"` // of its web UI, where standbys redirect
}

// ErrDeposed means that the Term is over. A commit that ends with it may or
// may not have been stored; the next leader's Load tells.
var ErrDeposed = errors.New("this manager is no longer the leader")
