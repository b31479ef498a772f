package ipc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
)

// ErrClosed is the result of calls on a closed Client.
var ErrClosed = errors.New("the RPC client is closed")

// ClientConfig describes whom a client calls, and as whom.
type ClientConfig struct {
	// Addresses are alternatives, such as the managers of one cluster.
	Addresses []string
	Protocol  string
	Login     Login
	// Timeout bounds the wait for one address to answer. The default is a minute.
	Timeout time.Duration
	// Patience is how long a call keeps retrying Transient failures. With
	// none, it tries each address once.
	Patience time.Duration
	// MaxAnswer bounds an answer, in bytes. The default is Hadoop's, 128 MiB.
	MaxAnswer int
}

// Client calls one protocol. It connects when needed, and is safe for
// concurrent use. A call may be repeated, which YARN's protocols allow for.
type Client struct {
	config  ClientConfig
	token   atomic.Pointer[token.Token]
	current atomic.Int64 // the index of the address that answered last
	routes  []route
	closed  atomic.Bool
}

// route is the way to one address.
type route struct {
	session atomic.Pointer[session]
	dialing chan struct{} // a lock that a context can give up on
}

// NewClient returns a client that has not connected yet.
func NewClient(config ClientConfig) *Client {
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	c := &Client{config: config, routes: make([]route, len(config.Addresses))}
	c.token.Store(config.Login.Token)
	for i := range c.routes {
		c.routes[i].dialing = make(chan struct{}, 1)
	}
	return c
}

// SetToken replaces the token for connections made from now on.
func (c *Client) SetToken(t token.Token) { c.token.Store(&t) }

// Close ends the calls in progress, and refuses further ones.
func (c *Client) Close() error {
	c.closed.Store(true)
	c.HangUp()
	return nil
}

// HangUp ends the calls in progress, and the connections. The next call connects again.
func (c *Client) HangUp() {
	for i := range c.routes {
		if s := c.routes[i].session.Load(); s != nil {
			s.fail(ErrClosed)
		}
	}
}

// Call sends request to a method and fills in response. A refusal by the
// server is an *Error.
func (c *Client) Call(ctx context.Context, method string, request, response proto.Message) error {
	return c.CallHeld(ctx, 0, method, request, response)
}

// CallHeld is Call for a request whose answer the server may hold for so long, besides the usual timeout.
func (c *Client) CallHeld(ctx context.Context, hold time.Duration, method string, request, response proto.Message) error {
	return c.call(ctx, c.config.Timeout+hold, method, wire.Marshal(request), func(answer []byte) error { return unmarshal(answer, response) })
}

// CallInPlace is Call for messages that the caller encodes and decodes. read
// holds up the connection's other answers, and may not keep its own.
func (c *Client) CallInPlace(ctx context.Context, method string, request []byte, read func(answer []byte) error) error {
	return c.call(ctx, c.config.Timeout, method, request, read)
}

func (c *Client) call(ctx context.Context, timeout time.Duration, method string, request []byte, read func([]byte) error) error {
	start := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := c.tryEach(ctx, timeout, method, request, read)
		if err == nil || !Transient(err) || time.Since(start) >= c.config.Patience {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the last failure was: %w", ctx.Err(), err)
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// tryEach goes round the addresses, from the one that answered last.
func (c *Client) tryEach(ctx context.Context, timeout time.Duration, method string, request []byte, read func([]byte) error) error {
	if len(c.routes) == 0 {
		return fmt.Errorf("there is no address to send %s to", method)
	}
	var failures []error
	first := int(c.current.Load())
	for n := range c.routes {
		i := (first + n) % len(c.routes)
		s, err := c.connect(ctx, i)
		if err == nil {
			err = s.call(ctx, timeout, c.config.Protocol, method, request, read)
		}
		if err == nil || !Transient(err) || errors.Is(err, Retriable) {
			c.current.Store(int64(i))
			return err
		}
		failures = append(failures, fmt.Errorf("%s: %w", c.config.Addresses[i], err))
		if errors.Is(ctx.Err(), context.DeadlineExceeded) { // this address used up the time, so start the next call at another
			c.current.Store(int64((i + 1) % len(c.routes)))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

func (c *Client) connect(ctx context.Context, i int) (*session, error) {
	r := &c.routes[i]
	if s := r.session.Load(); s != nil && !s.broken() {
		return s, nil
	}
	select {
	case r.dialing <- struct{}{}:
		defer func() { <-r.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := r.session.Load(); s != nil && !s.broken() {
		return s, nil
	}
	if c.closed.Load() {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	login := c.config.Login
	login.Token = c.token.Load()
	stream, err := Connect(ctx, c.config.Addresses[i], c.config.Protocol, login)
	if err != nil {
		return nil, err
	}
	s := newSession(stream, cmp.Or(c.config.MaxAnswer, maxResponse))
	if r.session.Store(s); c.closed.Load() {
		s.fail(ErrClosed)
	}
	return s, nil
}
