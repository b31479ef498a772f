package ipc

import (
	"context"
	"fmt"
	"math"
	"os"
	"sync"
	"time"
)

// session carries many calls at once over one stream, until it breaks.
type session struct {
	stream  *Stream
	writing sync.Mutex

	mu      sync.Mutex
	lastID  int32
	pending map[int32]pendingCall
	err     error // why it broke
}

type pendingCall struct {
	read func(answer []byte) error
	done chan error
}

func newSession(stream *Stream, maxAnswer int) *session {
	s := &session{stream: stream, pending: map[int32]pendingCall{}}
	go func() {
		var err error
		for err == nil {
			err = s.readAnswer(maxAnswer)
		}
		s.fail(err)
	}()
	return s
}

func (s *session) readAnswer(limit int) error {
	answer, err := s.stream.Receive(limit)
	if err != nil {
		return err
	}
	switch call, waiting := s.claim(answer.ID); {
	case !waiting:
	case answer.Refusal != nil:
		call.done <- answer.Refusal
	default:
		call.done <- call.read(answer.Message)
	}
	return nil
}

// claim takes a call off the list. Whoever claims a call finishes it.
func (s *session) claim(id int32) (pendingCall, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call, waiting := s.pending[id]
	delete(s.pending, id)
	return call, waiting
}

// fail breaks the session, and with it every call in progress.
func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	s.err = err
	_ = s.stream.Close()
	for _, call := range s.pending {
		call.done <- err
	}
	clear(s.pending)
}

func (s *session) broken() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil
}

func (s *session) register(call pendingCall) (int32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	s.lastID = (s.lastID + 1) & math.MaxInt32
	s.pending[s.lastID] = call
	return s.lastID, nil
}

// call breaks the session if no answer comes in time, since its server is then
// most likely paused or cut off.
func (s *session) call(ctx context.Context, timeout time.Duration, protocol, method string, request []byte, read func([]byte) error) error {
	call := pendingCall{read: read, done: make(chan error, 1)}
	id, err := s.register(call)
	if err != nil {
		return err
	}
	defer time.AfterFunc(timeout, func() {
		s.fail(fmt.Errorf("no answer to %s within %s: %w", method, timeout, os.ErrDeadlineExceeded))
	}).Stop()
	s.writing.Lock()
	err = s.stream.Send(id, protocol, method, request)
	s.writing.Unlock()
	if err != nil {
		// The reader ends the session, perhaps with the server's own reason.
		_ = s.stream.SetReadDeadline(time.Now().Add(time.Second))
	}
	select {
	case err := <-call.done:
		return err
	case <-ctx.Done():
		if _, waiting := s.claim(id); waiting {
			return ctx.Err()
		}
		return <-call.done
	}
}
