package ipc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

func TestANoisyUserStarvesNobody(t *testing.T) {
	s := newTestServer(ServerConfig{Limits: Limits{Calls: 8}})
	entered, release := make(chan struct{}), make(chan struct{})
	Handle(s, testProtocol, "block", func(*Conn, *text) (*text, error) { entered <- struct{}{}; <-release; return nil, nil })
	address := listen(t, s)
	var blocked sync.WaitGroup
	defer blocked.Wait()
	defer close(release)
	for _, user := range []string{"a", "b", "c", "d"} {
		c := dial(t, Login{User: user}, address)
		for range 2 {
			blocked.Go(func() { _, _ = ask(c, "block", "") })
			<-entered
		}
		if _, err := ask(c, "echo", ""); !errors.Is(err, Retriable) || !strings.Contains(err.Error(), "one user's limit") {
			t.Errorf("a third call of %s gave %v", user, err)
		}
	}
	c := dial(t, Login{User: "e"}, address)
	if _, err := ask(c, "echo", ""); !errors.Is(err, Retriable) {
		t.Errorf("a call on a full server gave %v", err)
	}
	if _, err := ask(c, "beat", ""); err != nil {
		t.Errorf("a heartbeat on a full server gave %v", err)
	}
}

func TestAUsersCallsTakeTurns(t *testing.T) {
	s := newTestServer(ServerConfig{})
	entered, release := make(chan struct{}, 2*turnsPerUser), make(chan struct{})
	Handle(s, testProtocol, "block", func(*Conn, *text) (*text, error) { entered <- struct{}{}; <-release; return nil, nil })
	address := listen(t, s)
	ann := dial(t, Login{User: "ann"}, address)
	var calls sync.WaitGroup
	for range cap(entered) {
		calls.Go(func() {
			if _, err := ask(ann, "block", ""); err != nil {
				t.Error(err)
			}
		})
	}
	for range turnsPerUser {
		<-entered
	}
	if _, err := ask(dial(t, Login{User: "bob"}, address), "echo", ""); err != nil || len(entered) > 0 {
		t.Errorf("bob's call gave %v, and %d of ann's ran out of turn", err, len(entered))
	}
	close(release)
	calls.Wait()
}

func TestConnectionLimit(t *testing.T) {
	address := listen(t, newTestServer(ServerConfig{Limits: Limits{Connections: 1}}))
	first, second := dial(t, Login{User: "ann"}, address), dial(t, Login{User: "bob"}, address)
	if _, err := ask(first, "echo", ""); err != nil {
		t.Fatal(err)
	}
	if _, err := ask(second, "echo", ""); !errors.Is(err, Retriable) {
		t.Errorf("a connection over the limit gave %v", err)
	}
	_ = first.Close()
	second.config.Patience = handshakeTimeout
	if _, err := ask(second, "echo", ""); err != nil {
		t.Errorf("with room again: %v", err)
	}
}

func TestOversizedRequests(t *testing.T) {
	s := newTestServer(ServerConfig{Limits: Limits{Frame: 2 << 20}})
	Handle(s, testProtocol, "allocate", func(*Conn, *yarnpb.AllocateRequestProto) (*text, error) { return nil, nil })
	Handle(s, testProtocol, "report", func(*Conn, *yarnpb.SerializedExceptionProto) (*text, error) { return nil, nil })
	c := dial(t, Login{User: "ann"}, listen(t, s))
	crowded, deep := new(text), new(yarnpb.SerializedExceptionProto)
	crowded.ProtoReflect().SetUnknown(bytes.Repeat([]byte{0x0a, 0}, maxMessages))
	for range maxDepth {
		deep = &yarnpb.SerializedExceptionProto{Cause: deep}
	}
	for method, test := range map[string]struct {
		request proto.Message
		want    string
	}{
		"echo":     {&text{Value: new(strings.Repeat("x", 3<<20))}, "the limit is 2097152 (ipc.maximum.data.length)"},
		"allocate": {crowded, "more than 500000 parts"},
		"report":   {deep, "cannot read the request"},
	} {
		if err := c.Call(context.Background(), method, test.request, new(text)); !errors.Is(err, YarnException) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gave %v; want %q", method, err, test.want)
		}
	}
	// More than the server's memory for large frames, which each must give back.
	for range 6 {
		if _, err := ask(c, "echo", strings.Repeat("x", 2<<20-1000)); err != nil {
			t.Fatal(err)
		}
	}
}

// scriptedConn is a client that says its piece and then only listens.
type scriptedConn struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (c *scriptedConn) Read(p []byte) (int, error)  { return c.says.Read(p) }
func (c *scriptedConn) Write(p []byte) (int, error) { return c.heard.Write(p) }

func answerTo(said []byte) []byte {
	s := newTestServer(ServerConfig{Tokens: testTokens})
	unused, _ := net.Pipe()
	socket := &scriptedConn{Conn: unused, says: bytes.NewReader(said)}
	s.admit(socket)
	s.running.Wait()
	return socket.heard.Bytes()
}

func frameOf(body proto.Message, headers ...[]byte) string {
	var frame strings.Builder
	if body != nil {
		headers = append(headers, wire.Marshal(body))
	}
	_ = writeFrame(&frame, headers...)
	return frame.String()
}

var (
	greeting = "hrpc\x09\x00\x00" + naming
	naming   = frameOf(
		&yarnpb.IpcConnectionContextProto{UserInfo: &yarnpb.UserInformationProto{EffectiveUser: new("ann")}}, appendRequestHeader(nil, contextCall, nil))
	beat     = frameOf(&text{Value: new("hello")}, appendRequestHeader(nil, 0, nil), appendMethodHeader(nil, testProtocol, "beat"))
	ping     = frameOf(nil, appendRequestHeader(nil, pingCall, nil))
	saslOpen = "hrpc\x09\x00\xdf" + frameOf(saslMessage(saslNegotiate, nil), appendRequestHeader(nil, saslCall, nil))
)

var conversations = map[string]string{
	"GET / HTTP/1.1\r\n\r\n":                    "This is one of heddle's RPC ports",
	"hrpc\x08\x00\x00":                          "speaks Hadoop RPC version 9",
	"hrpc\x09\x00\x00" + beat:                   "came before the connection's context",
	"hrpc\x09\x00\x00\x00\x10\x00\x00":          "it is 1048576 bytes, and the limit is 131072",
	greeting + naming:                           "out of place",
	greeting + beat[:20]:                        "truncated RPC frame: 16 of its",
	greeting + "\xff\xff\xff\xff":               "oversized RPC frame",
	greeting + "\x00\x00\x00\x02\x05\x00":       "malformed RPC frame",
	greeting + ping + beat:                      "hello",
	saslOpen + saslOpen[openingSize:]:           "where INITIATE was due",
	saslOpen + naming:                           "where a SASL message was due",
	saslOpen + choose("KERBEROS"):               "KERBEROS authentication is not enabled",
	saslOpen + choose("TOKEN") + naming:         "password is wrong",
	saslOpen + choose("SIMPLE") + naming + beat: "ann//SIMPLE",
}

func choose(method string) string {
	choice := saslMessage(saslInitiate, nil)
	choice.Auths = []*yarnpb.RpcSaslProto_SaslAuth{{Method: &method, Mechanism: new("")}}
	return frameOf(choice, appendRequestHeader(nil, saslCall, nil))
}

func TestEachMistakeIsNamed(t *testing.T) {
	for said, want := range conversations {
		if got := answerTo([]byte(said)); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%q was answered with %q; want %q", said, got, want)
		}
	}
}

func FuzzServer(f *testing.F) {
	for said := range conversations {
		f.Add([]byte(said))
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		heard := answerTo(said)
		for in := newFrameReader(bytes.NewReader(heard)); !bytes.HasPrefix(heard, []byte("HTTP")); {
			frame, err := in.next(maxResponse)
			if errors.Is(err, io.EOF) {
				return
			}
			header, _, err := cutResponseHeader(frame)
			if err != nil || header.failure != nil && strings.HasPrefix(header.failure.Message, "internal error") {
				t.Fatalf("the server answered %q", heard)
			}
		}
	})
}

func TestHeadersAreTheMessagesInYarnpb(t *testing.T) {
	failure := responseHeader{call: saslCall, failure: &Error{Standby, "later"}, code: unauthorized}
	for encoded, want := range map[string]proto.Message{
		string(appendRequestHeader(nil, 70000, []byte("id"))): &yarnpb.RpcRequestHeaderProto{
			RpcKind: yarnpb.RpcKindProto_RPC_PROTOCOL_BUFFER.Enum(), RpcOp: yarnpb.RpcRequestHeaderProto_RPC_FINAL_PACKET.Enum(),
			CallId: new(int32(70000)), ClientId: []byte("id"), RetryCount: new(int32(0)),
		},
		string(appendMethodHeader(nil, "p", "m")): &yarnpb.RequestHeaderProto{
			MethodName: new("m"), DeclaringClassProtocolName: new("p"), ClientProtocolVersion: new(uint64(1)),
		},
		string(failure.appendTo(nil)): &yarnpb.RpcResponseHeaderProto{
			CallId: new(uint32(4294967263)), Status: yarnpb.RpcResponseHeaderProto_FATAL.Enum(), ServerIpcVersionNum: new(uint32(9)),
			ExceptionClassName: new(string(Standby)), ErrorMsg: new("later"), ErrorDetail: unauthorized.Enum(),
		},
	} {
		got := want.ProtoReflect().New().Interface()
		if err := decode(protowire.AppendString(nil, encoded), got); err != nil || !proto.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

// BenchmarkHeartbeat times a round trip over loopback, client included.
func BenchmarkHeartbeat(b *testing.B) {
	c := dial(b, Login{User: "ann"}, listen(b, newTestServer(ServerConfig{})))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ask(c, "beat", "x"); err != nil {
			b.Fatal(err)
		}
	}
}
