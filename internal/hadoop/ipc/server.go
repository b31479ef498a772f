package ipc

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"heddle/internal/hadoop/wire"
)

// ServerConfig describes one port. Its zero value believes whatever user a
// client names.
type ServerConfig struct {
	Guard Guard
	// Tokens, if set, lets clients authenticate with a token. It returns the
	// password that goes with an identifier, and whom that identifies. An *Error
	// keeps its class, so that a standby can say Standby; any other error is
	// sent as InvalidToken.
	Tokens func(identifier []byte) (TokenHolder, error)
	// TokenOnly refuses every other way of authenticating.
	TokenOnly bool
	Limits    Limits
	// Observe, if set, is told of every call of a known method once it is answered.
	Observe func(method *Method, took time.Duration, err error)
	Log     *slog.Logger
}

// Method is one call that a server answers.
type Method struct {
	Protocol, Name    string
	Request, Response protoreflect.MessageType

	inline  bool
	handle  func(*Conn, proto.Message) (proto.Message, error)
	inPlace InPlaceHandler // instead of handle
}

// An InPlaceHandler decodes its request and encodes its answer itself. It may
// keep neither. If it fails, what it has written is dropped.
type InPlaceHandler func(c *Conn, request []byte, answer *wire.Writer) error

// Server answers Hadoop RPC calls. Give each port its own, so that the limits
// reached on one do not affect another.
type Server struct {
	config  ServerConfig
	methods map[string]map[string]*Method // by protocol, then name
	calls   callQuota
	// The bytes of large frames, and of the large wrapped pieces that they can arrive in.
	frames, pieces *frameMemory
	// quietUntil, in Unix milliseconds, keeps strangers from flooding the log.
	quietUntil atomic.Int64

	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	conns   map[*Conn]struct{}
}

// NewServer returns a server with no methods. Add them all before Serve.
func NewServer(config ServerConfig) *Server {
	config.Limits = config.Limits.withDefaults()
	config.Log = cmp.Or(config.Log, slog.Default())
	s := &Server{
		config:  config,
		methods: map[string]map[string]*Method{},
		calls:   callQuota{limit: config.Limits.Calls, byUser: map[string]*userCalls{}},
		frames:  newFrameMemory(config.Limits.Frame),
		pieces:  newFrameMemory(config.Limits.Frame + wrapOverhead),
		conns:   map[*Conn]struct{}{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Handle adds a method. Each call runs on a goroutine of its own and counts
// against Limits.Calls. A nil response is sent as an empty one.
func Handle[Req, Resp proto.Message](s *Server, protocol, name string, handler func(*Conn, Req) (Resp, error)) {
	var request Req
	var response Resp
	if s.methods[protocol] == nil {
		s.methods[protocol] = map[string]*Method{}
	}
	s.methods[protocol][name] = &Method{
		Protocol: protocol, Name: name,
		Request: request.ProtoReflect().Type(), Response: response.ProtoReflect().Type(),
		handle: func(c *Conn, m proto.Message) (proto.Message, error) { return handler(c, m.(Req)) },
	}
}

// HandleHeartbeat adds a method that is called often and answers promptly. A
// call runs on its connection's goroutine, which is cheaper, and which bounds
// such calls to one a connection, so that overload never has to refuse them.
func HandleHeartbeat[Req, Resp proto.Message](s *Server, protocol, name string, handler func(*Conn, Req) (Resp, error)) {
	Handle(s, protocol, name, handler)
	s.methods[protocol][name].inline = true
}

// HandleInPlace is HandleHeartbeat for a method that is too frequent for generated code.
func HandleInPlace[Req, Resp proto.Message](s *Server, protocol, name string, handler InPlaceHandler) {
	HandleHeartbeat[Req, Resp](s, protocol, name, nil)
	s.methods[protocol][name].inPlace = handler
}

// Methods lists the server's methods, by protocol and name.
func (s *Server) Methods() []*Method {
	var all []*Method
	for _, methods := range s.methods {
		for _, m := range methods {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b *Method) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// Serve accepts connections until the server or the listener is closed.
func (s *Server) Serve(listener net.Listener) error {
	defer context.AfterFunc(s.ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(socket)
		case s.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // most likely out of file descriptors, which passes
			s.config.Log.Warn("cannot accept an RPC connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		_ = socket.Close()
		return
	}
	c := newConn(s, socket)
	full := len(s.conns) >= s.config.Limits.Connections
	if !full {
		s.conns[c] = struct{}{}
	}
	s.running.Go(func() {
		c.serve(full)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
}

// CloseConnections makes every client connect and authenticate afresh.
func (s *Server) CloseConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.close()
	}
}

// Close stops listening, closes every connection, and waits for the handlers in
// progress, whose connections' contexts have ended.
func (s *Server) Close() error {
	s.stop()
	s.CloseConnections()
	s.running.Wait()
	return nil
}
