package ipc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

const testProtocol = "test.Protocol"

type text = yarnpb.StringStringMapProto

var testKey = token.NewKey(1)

func testTokens(identifier []byte) (TokenHolder, error) {
	switch string(identifier) {
	case "expired":
		return TokenHolder{}, errors.New("the token has expired")
	case "standby":
		return TokenHolder{}, Standby.Errorf("not the leader")
	}
	return TokenHolder{Password: testKey.Password(identifier), User: string(identifier)}, nil
}

func tokenFor(user string) *token.Token {
	return &token.Token{Identifier: []byte(user), Password: testKey.Password([]byte(user))}
}

// echo answers with the caller as the key, and the request's value.
func echo(c *Conn, request *text) (*text, error) {
	return &text{Key: new(fmt.Sprintf("%s/%s/%s", c.User, c.RealUser, c.Auth)), Value: request.Value}, nil
}

func newTestServer(config ServerConfig) *Server {
	config.Log = slog.New(slog.DiscardHandler)
	s := NewServer(config)
	Handle(s, testProtocol, "echo", echo)
	HandleHeartbeat(s, testProtocol, "beat", echo)
	return s
}

func listen(t testing.TB, s *Server) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(func() { _ = s.Close() })
	return listener.Addr().String()
}

func dial(t testing.TB, login Login, addresses ...string) *Client {
	c := NewClient(ClientConfig{Addresses: addresses, Protocol: testProtocol, Login: login})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func ask(c *Client, method, value string) (*text, error) {
	response := new(text)
	return response, c.Call(context.Background(), method, &text{Value: &value}, response)
}

func TestAuthentication(t *testing.T) {
	open, tokens := ServerConfig{}, ServerConfig{Tokens: testTokens}
	only := ServerConfig{Tokens: testTokens, TokenOnly: true}
	private := ServerConfig{Tokens: testTokens, Guard: Guard{Protection: sasl.Protections{sasl.Privacy}}}
	guarded := ServerConfig{Guard: Guard{Authorize: func(*Caller, string) error { return errors.New("no") }}}
	forged := &token.Token{Identifier: []byte("bob"), Password: []byte("guess")}
	for name, c := range map[string]struct {
		config  ServerConfig
		login   Login
		caller  string
		refusal Class
	}{
		"simple":                {config: open, login: Login{User: "ann"}, caller: "ann//SIMPLE"},
		"proxy":                 {config: open, login: Login{User: "ann", RealUser: "oozie"}, caller: "ann/oozie/SIMPLE"},
		"needless token":        {config: open, login: Login{User: "ann", Token: tokenFor("bob")}, caller: "ann//SIMPLE"},
		"token":                 {config: tokens, login: Login{User: "ann", Token: tokenFor("bob")}, caller: "bob//TOKEN"},
		"no token":              {config: only, login: Login{User: "ann"}, refusal: AccessControl},
		"no name":               {config: open, refusal: AccessControl},
		"name with a new line":  {config: open, login: Login{User: "a\nb"}, refusal: AccessControl},
		"forged":                {config: only, login: Login{Token: forged}, refusal: SASLFailure},
		"expired":               {config: only, login: Login{Token: tokenFor("expired")}, refusal: InvalidToken},
		"standby":               {config: only, login: Login{Token: tokenFor("standby")}, refusal: Standby},
		"too little protection": {config: private, login: Login{Token: tokenFor("bob")}, refusal: SASLFailure},
		"impostor":              {config: open, login: Login{User: "ann", RefuseSimple: true}, refusal: AccessControl},
		"not authorized":        {config: guarded, login: Login{User: "ann"}, refusal: Authorization},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ask(dial(t, c.login, listen(t, newTestServer(c.config))), "echo", "")
			if got.GetKey() != c.caller || (c.refusal != "") != errors.Is(err, c.refusal) {
				t.Errorf("the caller was %q, with error %v; want %q and %q", got.GetKey(), err, c.caller, string(c.refusal))
			}
		})
	}
}

func TestConcurrentCallsAtEachProtection(t *testing.T) {
	for _, level := range []sasl.Protection{sasl.Authentication, sasl.Integrity, sasl.Privacy} {
		levels := sasl.Protections{level}
		s := newTestServer(ServerConfig{Tokens: testTokens, Guard: Guard{Protection: levels}})
		c := dial(t, Login{Token: tokenFor("bob"), Protection: levels}, listen(t, s))
		var calls sync.WaitGroup
		for i := range 18 {
			calls.Go(func() {
				value := strings.Repeat(string(rune('a'+i)), 1<<i)
				if got, err := ask(c, []string{"echo", "beat"}[i%2], value); err != nil || got.GetValue() != value {
					t.Errorf("%s: %d bytes came back as %d, with error %v", level, len(value), len(got.GetValue()), err)
				}
			})
		}
		calls.Wait()
	}
}

// A request is read from the connection's buffer, a shared one, or one of its own.
func TestInPlaceCallsOfEverySize(t *testing.T) {
	s := newTestServer(ServerConfig{})
	HandleInPlace[*text, *text](s, testProtocol, "mirror", func(_ *Conn, request []byte, answer *wire.Writer) error {
		answer.Fields(request)
		return nil
	})
	c := dial(t, Login{User: "ann"}, listen(t, s))
	for i, size := range []int{0, 100, 5000, 4500, largeFrame, 5 * largeFrame, 100} {
		value := strings.Repeat(fmt.Sprint(i), size)
		if got, err := ask(c, "mirror", value); err != nil || got.GetValue() != value {
			t.Errorf("%d bytes came back as %d, %v", size, len(got.GetValue()), err)
		}
	}
}

func TestFailuresCostOneCall(t *testing.T) {
	s := newTestServer(ServerConfig{})
	Handle(s, testProtocol, "panic", func(*Conn, *text) (*text, error) { panic("secret") })
	Handle(s, testProtocol, "missing", func(*Conn, *text) (*text, error) {
		return nil, fmt.Errorf("looking: %w", ApplicationNotFound.Errorf("gone"))
	})
	Handle(s, testProtocol, "strict", func(*Conn, *yarnpb.TokenProto) (*text, error) { return nil, nil })
	HandleInPlace[*text, *text](s, testProtocol, "halfway", func(_ *Conn, _ []byte, answer *wire.Writer) error {
		answer.Begin(1)
		return Retriable.Errorf("busy")
	})
	c := dial(t, Login{User: "ann"}, listen(t, s))
	for method, want := range map[string]Error{
		"halfway": {Retriable, "busy"},
		"panic":   {YarnException, "internal error in panic"},
		"missing": {ApplicationNotFound, "looking: gone"},
		"strict":  {YarnException, "cannot read the request of strict"},
		"reserve": {YarnException, "heddle does not support reserve"},
	} {
		if _, err := ask(c, method, ""); !errors.Is(err, want.Class) || !strings.HasPrefix(err.Error(), want.Message) {
			t.Errorf("%s failed with %#v; want %v", method, err, want)
		}
	}
	if session := c.routes[0].session.Load(); session.broken() || session.lastID != 5 {
		t.Error("the failures ended the connection")
	}
}

func TestFailover(t *testing.T) {
	dead := newTestServer(ServerConfig{})
	standby := newTestServer(ServerConfig{})
	Handle(standby, testProtocol, "echo", func(*Conn, *text) (*text, error) { return nil, Standby.Errorf("standby") })
	paused := newTestServer(ServerConfig{})
	Handle(paused, testProtocol, "echo", func(c *Conn, _ *text) (*text, error) { <-c.Context().Done(); return nil, nil })
	active := newTestServer(ServerConfig{})
	c := dial(t, Login{User: "ann"}, listen(t, dead), listen(t, standby), listen(t, paused), listen(t, active))
	c.config.Timeout, c.config.Patience = 300*time.Millisecond, time.Minute
	_ = dead.Close()
	for range 2 {
		if got, err := ask(c, "echo", "x"); err != nil || got.GetValue() != "x" || c.current.Load() != 3 {
			t.Fatalf("got %v, %v from address %d", got, err, c.current.Load())
		}
		active.CloseConnections()
	}
}
