package ipc

import (
	"time"

	"google.golang.org/protobuf/proto"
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

func (call *serverCall) decode(body []byte) error {
	if len(body) > largeFrame {
		if err := checkComplexity(body, call.method.Request.Descriptor()); err != nil {
			return err
		}
	}
	call.request = call.method.Request.New().Interface()
	return decode(body, call.request)
}

func (call *serverCall) run() (response proto.Message, err error) {
	defer call.conn.contain(call.method.Name, &err)
	return call.method.handle(call.conn, call.request)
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
		response, err := own.run()
		own.memory.release()
		own.answer(response, err)
		<-turns
		s.calls.release(c.User)
		<-c.slots
	})
}

func (call *serverCall) answer(response proto.Message, err error) {
	header := responseHeader{call: call.id}
	if err != nil {
		header.failure, header.code, response = asException(err, YarnException), callFailed, nil
	}
	call.conn.send(header, response)
	if observe := call.conn.server.config.Observe; observe != nil && call.method != nil {
		observe(call.method, time.Since(call.start), err)
	}
}
