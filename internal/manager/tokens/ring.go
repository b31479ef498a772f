package tokens

import (
	"math/rand/v2"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/manager/settings"
)

// Ring is the keys of one kind of token. A new key is announced as Next, and
// becomes Current only after every holder of the old one has had time to hear of it.
type Ring struct {
	Current token.Key  `json:"current"`
	Next    *token.Key `json:"next,omitempty"`
	// Rolled is when the newest key was made.
	Rolled time.Time `json:"rolled"`
}

// newRing starts at a random id, so that an agent does not take a new
// manager's key for one that it knows.
func newRing(now time.Time) Ring {
	return Ring{Current: token.NewKey(int32(rand.Uint32())), Rolled: now}
}

// advanced returns the ring as it should be now, and whether that differs.
func (r Ring) advanced(now time.Time, rotation settings.Rotation) (Ring, bool) {
	age := now.Sub(r.Rolled)
	switch {
	case r.Next != nil && age >= rotation.Notice:
		r.Current, r.Next = *r.Next, nil
	case r.Next == nil && age >= rotation.Every:
		r.Next, r.Rolled = new(token.NewKey(r.Current.ID+1)), now
	default:
		return r, false
	}
	return r, true
}

func (r *Ring) newest() token.Key {
	if r.Next != nil {
		return *r.Next
	}
	return r.Current
}

func (r *Ring) find(id int32) (token.Key, bool) {
	if r.Current.ID == id {
		return r.Current, true
	}
	return r.newest(), r.newest().ID == id
}
