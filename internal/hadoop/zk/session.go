// Package zk is a ZooKeeper client, with the calls that Hadoop's election and
// stores need. Go's usual client has no SASL, and replaces an expired session
// unasked, which a leader must never do.
package zk

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"heddle/internal/hadoop/sasl"
)

// Config says how to reach an ensemble.
type Config struct {
	// Servers are host:port pairs.
	Servers []string
	// Timeout is how long a silent session should last. The servers may choose another.
	Timeout time.Duration
	Auth    []Auth
	// Kerberos, if set, starts a SASL exchange with a server.
	Kerberos func(host string) (sasl.Exchange, error)
}

// A Session moves from server to server until it expires or is closed. Calls
// from several goroutines share its connection without waiting for each other.
type Session struct {
	config   Config
	id       int64
	timeout  time.Duration
	password []byte

	// These belong to the goroutine that holds the connection.
	server   int
	lastZxid int64
	heard    time.Time

	calls   chan *call
	changes chan struct{}
	life    context.Context
	end     context.CancelCauseFunc
}

type call struct {
	op    int32
	body  message
	reply *reply
	done  chan error
}

// The ids of the packets that answer no numbered call.
const (
	xidWatch = -1
	xidPing  = -2
	xidAuth  = -4
)

// maxInFlight stays below the servers' default limit for all clients together.
const maxInFlight = 512

// Dial opens a session, trying each server once.
func Dial(ctx context.Context, config Config) (*Session, error) {
	s := &Session{
		config: config, timeout: config.Timeout, password: make([]byte, 16), server: rand.IntN(len(config.Servers)),
		calls: make(chan *call, maxInFlight), changes: make(chan struct{}, 1),
	}
	var failures []error
	for range config.Servers {
		conn, err := s.connect(ctx)
		if err == nil {
			s.life, s.end = context.WithCancelCause(context.Background())
			go s.keep(conn)
			return s, nil
		}
		s.id, s.password, failures = 0, make([]byte, 16), append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// ID is the Stat.Owner of the session's ephemeral nodes.
func (s *Session) ID() int64 { return s.id }

// Timeout is the one that the servers chose.
func (s *Session) Timeout() time.Duration { return s.timeout }

// Done is closed when the session is over.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Changes signals that a watch has fired, or was lost with a connection.
func (s *Session) Changes() <-chan struct{} { return s.changes }

// Close ends the session, and with it its ephemeral nodes. If no server hears
// of that soon, they last until the timeout.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout/3)
	defer cancel()
	_, _ = s.call(ctx, opClose, nil)
	s.end(ErrExpired)
}

// connect takes the session to the next server.
func (s *Session) connect(ctx context.Context) (net.Conn, error) {
	s.server = (s.server + 1) % len(s.config.Servers)
	address := s.config.Servers[s.server]
	patience := s.timeout / time.Duration(len(s.config.Servers))
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience))
	if err = s.greet(conn); err == nil {
		_ = conn.SetDeadline(time.Now().Add(s.timeout))
		err = s.authenticate(conn, address)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("ZooKeeper at %s: %w", address, err)
	}
	_ = conn.SetDeadline(time.Time{})
	s.heard = time.Now()
	return conn, nil
}

func (s *Session) greet(conn net.Conn) error {
	hello := message{}.int(0).long(s.lastZxid).int(int32(s.config.Timeout.Milliseconds())).long(s.id).bytes(s.password).bool(false)
	if _, err := conn.Write(message{}.bytes(hello)); err != nil {
		return err
	}
	r, err := readFrame(conn)
	if err != nil {
		return err
	}
	r.int()
	timeout, id, password := r.int(), r.long(), r.bytes()
	switch {
	case r.err != nil:
		return r.err
	case timeout <= 0:
		return ErrExpired
	case s.id == 0:
		s.id, s.password, s.timeout = id, password, time.Duration(timeout)*time.Millisecond
	}
	return nil
}

func (s *Session) authenticate(conn net.Conn, address string) error {
	if s.config.Kerberos != nil {
		host, _, _ := net.SplitHostPort(address)
		exchange, err := s.config.Kerberos(host)
		if err == nil {
			err = negotiate(conn, exchange)
		}
		if err != nil {
			return fmt.Errorf("logging in with Kerberos: %w", err)
		}
	}
	for _, auth := range s.config.Auth {
		if _, err := roundTrip(conn, xidAuth, opAuth, message{}.int(0).text(auth.Scheme).text(auth.Secret)); err != nil {
			return fmt.Errorf("presenting a credential of the scheme %q: %w", auth.Scheme, err)
		}
	}
	return nil
}

func negotiate(conn net.Conn, exchange sasl.Exchange) error {
	var challenge []byte
	for {
		token, done, err := exchange.Step(challenge)
		if err != nil {
			return err
		}
		r, err := roundTrip(conn, 0, opSASL, message{}.text(string(token)))
		if err != nil || done {
			return err
		}
		challenge = r.bytes()
	}
}

// roundTrip makes a call on a connection that has no other.
func roundTrip(conn net.Conn, xid, op int32, body message) (*reply, error) {
	if _, err := conn.Write(frame(xid, op, body)); err != nil {
		return nil, err
	}
	r, err := readFrame(conn)
	if err != nil {
		return nil, err
	}
	r.take(12)
	return r, errorOf(r.int())
}

// keep serves calls, on one connection after another.
func (s *Session) keep(conn net.Conn) {
	for {
		s.serve(conn)
		s.signal()
		for conn = nil; conn == nil; {
			select {
			case <-s.life.Done():
				return
			case <-time.After(50 * time.Millisecond):
			}
			var err error
			if conn, err = s.connect(s.life); errors.Is(err, ErrExpired) {
				s.end(ErrExpired)
			} else if err != nil && time.Since(s.heard) > s.timeout {
				s.end(fmt.Errorf("%w: %w", ErrExpired, err))
			}
		}
	}
}

func (s *Session) signal() {
	select {
	case s.changes <- struct{}{}:
	default:
	}
}

// serve returns when the connection fails, having failed the calls on it.
func (s *Session) serve(conn net.Conn) {
	ctx, stop := context.WithCancel(s.life)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	sent := make(chan *call, maxInFlight) // a server answers in order
	var sending sync.WaitGroup
	sending.Go(func() {
		defer stop()
		s.send(ctx, conn, sent)
	})
	s.receive(conn, sent)
	stop()
	sending.Wait()
	close(sent)
	for c := range sent {
		c.done <- ErrLost
	}
}

func (s *Session) send(ctx context.Context, conn io.Writer, sent chan<- *call) {
	out := bufio.NewWriterSize(conn, 32<<10)
	pings := time.NewTicker(s.timeout / 10)
	defer pings.Stop()
	for xid := int32(1); ; xid = xid%(1<<30) + 1 {
		select {
		case <-ctx.Done():
			return
		case <-pings.C:
			_, _ = out.Write(frame(xidPing, opPing, nil))
		case c := <-s.calls:
			select {
			case sent <- c:
				_, _ = out.Write(frame(xid, c.op, c.body)) // Flush reports the error
			case <-ctx.Done():
				c.done <- ErrLost
			}
		}
		if (len(s.calls) == 0 || len(sent) == cap(sent)) && out.Flush() != nil {
			return
		}
	}
}

func (s *Session) receive(conn net.Conn, sent <-chan *call) {
	in := bufio.NewReaderSize(patientReader{conn, s.timeout / 3}, 64<<10)
	for {
		r, err := readFrame(in)
		if err != nil {
			return
		}
		xid, zxid, code := r.int(), r.long(), r.int()
		s.lastZxid, s.heard = max(s.lastZxid, zxid), time.Now()
		switch {
		case xid == xidWatch:
			s.signal()
		case xid == xidPing:
		case r.err != nil || len(sent) == 0:
			return
		default:
			c := <-sent
			c.reply = r
			c.done <- errorOf(code)
		}
	}
}

// patientReader gives up on a server that has gone silent.
type patientReader struct {
	net.Conn
	patience time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.SetReadDeadline(time.Now().Add(r.patience))
	return r.Conn.Read(p)
}

func (s *Session) call(ctx context.Context, op int32, body message) (*reply, error) {
	c := &call{op: op, body: body, done: make(chan error, 1)}
	for queue := s.calls; ; queue = nil {
		select {
		case queue <- c:
		case err := <-c.done:
			return c.reply, err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.life.Done():
			return nil, context.Cause(s.life)
		}
	}
}
