package rest

import (
	"bytes"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
)

// sharedBodies bounds what pollers of a large body can take from scheduling. One body
// is written at a time, for all who were waiting when it began, so none is stale.
type sharedBodies struct {
	waiting singleflight.Group
	writing chan struct{} // holds an element while a body is written, or waits for next
	next    time.Time
}

// A body that took longer than cheapBody is followed by a pause of pauseFactor times
// as long, which keeps all of them within a quarter of a core.
const (
	cheapBody   = 50 * time.Millisecond
	pauseFactor = 3
	// longestPause is for a body that was slow only because the manager was.
	longestPause = 10 * time.Second
)

func newSharedBodies() *sharedBodies { return &sharedBodies{writing: make(chan struct{}, 1)} }

func (s *sharedBodies) get(key string, write func(io.Writer) error) (net.Buffers, error) {
	written, err, _ := s.waiting.Do(key, func() (any, error) {
		s.writing <- struct{}{}
		defer func() { <-s.writing }()
		time.Sleep(time.Until(s.next))
		s.waiting.Forget(key)
		var body pieces
		start := time.Now()
		err := write(&body)
		if took := time.Since(start); took > cheapBody {
			s.next = time.Now().Add(min(pauseFactor*took, longestPause))
		}
		return body, err
	})
	body, _ := written.(pieces)
	return net.Buffers(slices.Clone(body)), err // writing a list of buffers empties it
}

// pieces is a buffer that never has to be copied to grow.
type pieces [][]byte

func (p *pieces) Write(b []byte) (int, error) {
	*p = append(*p, bytes.Clone(b))
	return len(b), nil
}
