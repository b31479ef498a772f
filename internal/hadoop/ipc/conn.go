package ipc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"time"
)

// Conn is a client's connection, as handlers see it.
type Conn struct {
	Caller
	// State starts as the TokenHolder's State. Only handlers added with
	// HandleHeartbeat may change it, and then no others may read it.
	State any

	server *Server
	socket net.Conn
	ctx    context.Context
	cancel context.CancelFunc

	in         frameReader
	call       int32         // the id in the last frame read
	authorized string        // the protocol that the guard last allowed
	revocable  bool          // its token must be looked up for each call
	slots      chan struct{} // one element for each call in progress
	piece      lease         // for the wrapped piece being read
	deadline   time.Time     // of the socket's reads

	writing       sync.Mutex
	out           io.Writer
	writeDeadline time.Time
}

func newConn(s *Server, socket net.Conn) *Conn {
	c := &Conn{
		Caller: Caller{Address: socket.RemoteAddr()},
		server: s, socket: socket, in: newFrameReader(socket), out: socket,
		piece: lease{memory: s.pieces}, call: unknownCall, slots: make(chan struct{}, callsPerConnection),
	}
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	return c
}

// Context ends when the connection does.
func (c *Conn) Context() context.Context { return c.ctx }

func (c *Conn) close() {
	c.cancel()
	_ = c.socket.Close()
}

// fatalError ends a connection, with a code other than badHeader.
type fatalError struct {
	code errorCode
	error
}

func (e fatalError) Unwrap() error { return e.error }

func (c *Conn) serve(overLimit bool) {
	defer c.close()
	defer c.piece.release()
	var err error
	defer func() { c.hangUp(err) }()
	defer c.contain("connection", &err)
	if overLimit {
		err = fatalError{fatalUnknown, Retriable.Errorf("the server has %d connections, which is its limit", c.server.config.Limits.Connections)}
		return
	}
	_ = c.socket.SetDeadline(time.Now().Add(handshakeTimeout))
	for err = c.handshake(); err == nil; {
		err = c.serveFrame()
	}
}

// contain turns a panic into an error, so that it costs one call or connection.
func (c *Conn) contain(what string, err *error) {
	if r := recover(); r != nil {
		c.server.config.Log.Error("panic in RPC", "in", what, "user", c.User, "panic", r, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error in %s; the server's log has the details", what)
	}
}

// hangUp tells the client why its connection ends, unless it ended by itself.
func (c *Conn) hangUp(err error) {
	if _, broken := errors.AsType[net.Error](err); broken || errors.Is(err, io.EOF) || c.ctx.Err() != nil {
		return
	}
	if now := time.Now().UnixMilli(); now >= c.server.quietUntil.Load() {
		c.server.quietUntil.Store(now + 100)
		c.server.config.Log.Warn("RPC connection refused", "from", c.Address.String(), "user", c.User, "error", err)
	}
	fatal := fatalError{code: badHeader}
	errors.As(err, &fatal)
	c.send(responseHeader{call: c.call, failure: asException(err, protocolViolation), code: fatal.code}, nil)
	// Closing a socket with unread data resets it, which could lose the answer.
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// send writes one frame, which has a body unless it is a failure. If it cannot,
// it closes the connection, which the reader sees.
func (c *Conn) send(header responseHeader, body []byte) {
	var scratch [32]byte
	messages := [][]byte{header.appendTo(scratch[:0]), body}
	if header.failure != nil {
		messages = messages[:1]
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	// Moving a deadline is not free, so one serves for many answers.
	if time.Until(c.writeDeadline) < transferTimeout {
		c.writeDeadline = time.Now().Add(transferTimeout + transferTimeout/2)
		_ = c.socket.SetWriteDeadline(c.writeDeadline)
	}
	if err := writeFrame(c.out, messages...); err != nil {
		c.close()
	}
}

func (c *Conn) setReadDeadline(deadline time.Time) {
	c.deadline = deadline
	_ = c.socket.SetReadDeadline(deadline)
}

// makeRoom gives a large frame its memory, and a time by which to arrive.
func (c *Conn) makeRoom(l *lease, size int) error {
	err := l.cover(c.ctx, c.User, int64(size))
	if l.held > 0 {
		c.setReadDeadline(time.Now().Add(transferTimeout))
	}
	return err
}

func (c *Conn) serveFrame() error {
	if time.Until(c.deadline) < idleTimeout-time.Minute {
		c.setReadDeadline(time.Now().Add(idleTimeout))
	}
	c.call = unknownCall
	size, err := c.in.size(c.server.config.Limits.Frame)
	if errors.Is(err, errOversized) {
		return YarnException.Errorf("%v (ipc.maximum.data.length)", err)
	} else if err != nil {
		return err
	}
	call := serverCall{conn: c, memory: lease{memory: c.server.frames}}
	if err := c.makeRoom(&call.memory, size); err != nil {
		return err
	}
	defer call.memory.release()
	overflow := buffers.Get().(*bytes.Buffer)
	defer recycle(overflow)
	frame, err := c.in.body(size, overflow)
	if err != nil {
		return err
	}
	if c.call, frame, err = cutRequestHeader(frame); err != nil || c.call == pingCall {
		return err
	}
	if c.call < 0 {
		return fmt.Errorf("RPC frame %d is out of place: the connection is already set up", c.call)
	}
	return c.dispatch(&call, frame)
}

// dispatch decodes a call and starts it. Only a failure of the whole
// connection is returned.
func (c *Conn) dispatch(call *serverCall, frame []byte) error {
	protocol, name, body, err := cutMethodHeader(frame)
	if err != nil {
		return err
	}
	call.id, call.start = c.call, time.Now()
	if call.method = c.server.methods[string(protocol)][string(name)]; call.method == nil {
		call.answer(nil, c.server.unknownMethod(string(protocol), string(name)))
		return nil
	}
	if c.revocable {
		if _, err := c.server.config.Tokens(c.Token); err != nil {
			return fatalError{unauthorized, asException(err, InvalidToken)}
		}
	}
	if call.method.Protocol != c.authorized {
		if err := c.server.config.Guard.authorize(&c.Caller, call.method.Protocol); err != nil {
			return fatalError{unauthorized, err}
		}
		c.authorized = call.method.Protocol
	}
	call.serve(body)
	return nil
}

// unknownMethod avoids Hadoop's own class for this, on which a client with
// several managers fails over for a quarter of an hour.
func (s *Server) unknownMethod(protocol, name string) error {
	if s.methods[protocol] == nil {
		return YarnException.Errorf("this port does not serve %.200s; check the address in yarn-site.xml", protocol)
	}
	return YarnException.Errorf("heddle does not support %.200s", name)
}
