package dfs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Failover says how long to look for the active NameNode of a name service.
// With its zero value, each is tried once.
type Failover struct {
	Max                 int // moves from one NameNode to the next
	SleepBase, SleepMax time.Duration
}

// pause is Hadoop's: it doubles with each move, give or take a half.
func (f Failover) pause(moves int) time.Duration {
	d := f.SleepBase
	for ; moves > 0 && d > 0 && d < f.SleepMax; moves-- {
		d *= 2
	}
	return time.Duration(float64(min(d, f.SleepMax)) * (0.5 + rand.Float64()))
}

// onActive calls try with one NameNode after another, from the one that answered
// last, until it is not told to move on. The first round has no pauses.
func (s *site) onActive(ctx context.Context, try func(address string) (moveOn bool, err error)) error {
	failures := make([]error, len(s.addresses))
	for moves := 0; ; moves++ {
		moveOn, err := try(s.addresses[s.active])
		if !moveOn || !s.ha {
			return err
		}
		failures[s.active] = fmt.Errorf("%s: %w", s.addresses[s.active], err)
		s.active = (s.active + 1) % len(s.addresses)
		if moves+1 < len(s.addresses) {
			continue
		}
		if moves < s.failover.Max {
			select {
			case <-time.After(s.failover.pause(moves)):
				continue
			case <-ctx.Done():
			}
		}
		return fmt.Errorf("no NameNode of %s is active, after %d tries: %w", s.authority, moves+1, errors.Join(failures...))
	}
}
