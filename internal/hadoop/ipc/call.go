package ipc

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
)

// serverCall is one call, from its frame to its answer.
type serverCall struct {
	conn    *Conn
	id      int32
	method  *Method
	request proto.Message
	start   time.Time
	memory  lease
}

// serve answers a call, or starts to.
func (call *serverCall) serve(body []byte) {
	request, _, err := cutMessage(body)
	if err == nil && len(request) > largeFrame {
		err = checkComplexity(request, call.method.Request.Descriptor())
	}
	if err == nil && call.method.inPlace == nil {
		call.request = call.method.Request.New().Interface()
		err = unmarshal(request, call.request)
	}
	switch {
	case err != nil:
		call.answer(nil, fmt.Errorf("cannot read the request of %s: %w", call.method.Name, err))
	case call.method.inline:
		call.run(request)
	default:
		call.spawn()
	}
}

// run calls the handler, and answers.
func (call *serverCall) run(request []byte) {
	answer := wire.NewWriter()
	defer answer.Free()
	err := call.handle(request, answer)
	call.memory.release()
	call.answer(answer.Encoded(), err)
}

func (call *serverCall) handle(request []byte, answer *wire.Writer) (err error) {
	defer call.conn.contain(call.method.Name, &err)
	if call.method.inPlace != nil {
		return call.method.inPlace(call.conn, request, answer)
	}
	response, err := call.method.handle(call.conn, call.request)
	if err == nil {
		answer.Merge(response)
	}
	return err
}

// spawn runs the call on a goroutine of its own, if the limits allow.
func (call *serverCall) spawn() {
	c, s := call.conn, call.conn.server
	turns, err := s.calls.take(c.User)
	if err != nil {
		call.answer(nil, err)
		return
	}
	c.slots <- struct{}{}
	own := *call
	call.memory.held = 0 // the goroutine holds the memory now
	s.running.Go(func() {
		turns <- struct{}{}
		own.run(nil)
		<-turns
		s.calls.release(c.User)
		<-c.slots
	})
}

func (call *serverCall) answer(response []byte, err error) {
	switch {
	case errors.Is(err, ErrLater):
		err = nil
	case err != nil:
		call.conn.send(responseHeader{call: call.id, failure: asException(err, YarnException), code: callFailed}, nil)
	default:
		call.conn.send(responseHeader{call: call.id}, response)
	}
	if observe := call.conn.server.config.Observe; observe != nil && call.method != nil {
		observe(call.method, time.Since(call.start), err)
	}
}
