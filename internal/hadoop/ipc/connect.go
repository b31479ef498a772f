package ipc

import (
	"context"
	"crypto/rand"
	"net"
	"slices"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

// maxResponse is Hadoop's default for ipc.maximum.response.length.
const maxResponse = 128 << 20

// Login is how a client shows who it is. It uses the first of its token,
// Kerberos and its bare word that the server offers.
type Login struct {
	User string
	// RealUser, if set, is acting on User's behalf. Under Kerberos the server
	// takes the real user from the ticket.
	RealUser   string
	Token      *token.Token
	Protection sasl.Protections
	// Kerberos starts a GSSAPI exchange with the server at address, which says
	// that its principal is service/host.
	Kerberos func(address, service, host string) (sasl.Exchange, error)
	// RefuseSimple turns away a server that asks for no proof: on a secure
	// cluster, it can only be an impostor.
	RefuseSimple bool
}

// Connect opens a stream. Most callers want a Client instead.
func Connect(ctx context.Context, address, protocol string, login Login) (*Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	inTime := context.AfterFunc(ctx, func() { _ = socket.Close() })
	s, err := Open(socket, address, protocol, login)
	if !inTime() {
		return nil, ctx.Err()
	}
	return s, err
}

// Open is Connect on a socket that is connected to address. If it fails, it closes the socket.
func Open(socket net.Conn, address, protocol string, login Login) (*Stream, error) {
	s := &Stream{Conn: socket, in: newFrameReader(socket), out: socket, id: make([]byte, 16)}
	rand.Read(s.id)
	if err := s.handshake(address, protocol, login); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) handshake(address, protocol string, login Login) (err error) {
	method, kind := BySimple, byte(withoutSASL)
	if login.Token != nil || login.Kerberos != nil || login.RefuseSimple {
		kind = withSASL
	}
	if _, err := s.Write(append([]byte(magic), version, 0, kind)); err != nil {
		return err
	}
	if kind == withSASL {
		if method, err = s.negotiate(address, login); err != nil {
			return err
		}
	}
	if method == BySimple && login.RefuseSimple {
		return AccessControl.Errorf("the server asks for simple authentication, and this side is set up for Kerberos; " +
			"check the address, or set ipc.client.fallback-to-simple-auth-allowed")
	}
	named := &yarnpb.IpcConnectionContextProto{Protocol: &protocol, UserInfo: &yarnpb.UserInformationProto{}}
	if method == BySimple || method == ByKerberos && login.RealUser != "" {
		named.UserInfo.EffectiveUser = &login.User
	}
	if method == BySimple && login.RealUser != "" {
		named.UserInfo.RealUser = &login.RealUser
	}
	return writeFrame(s, appendRequestHeader(nil, contextCall, s.id), wire.Marshal(named))
}

func (s *Stream) negotiate(address string, login Login) (AuthMethod, error) {
	offer, err := s.askSASL(saslMessage(saslNegotiate, nil))
	if err != nil || offer.GetState() == saslSuccess {
		return BySimple, err
	}
	var offered []string
	for _, auth := range offer.Auths {
		offered = append(offered, auth.GetMethod())
	}
	choose := func(method AuthMethod) *yarnpb.RpcSaslProto_SaslAuth {
		if i := slices.Index(offered, string(method)); i >= 0 {
			return offer.Auths[i]
		}
		return nil
	}
	if auth := choose(ByToken); auth != nil && login.Token != nil {
		return ByToken, s.exchange(auth, sasl.NewDigestClient(login.Protection, login.Token.Identifier, login.Token.Password))
	}
	if auth := choose(ByKerberos); auth != nil && login.Kerberos != nil {
		exchange, err := login.Kerberos(address, auth.GetProtocol(), auth.GetServerId())
		if err != nil {
			return "", err
		}
		return ByKerberos, s.exchange(auth, exchange)
	}
	if auth := choose(BySimple); auth != nil {
		return BySimple, s.sendSASL(&yarnpb.RpcSaslProto{State: saslInitiate.Enum(), Auths: []*yarnpb.RpcSaslProto_SaslAuth{auth}})
	}
	return "", AccessControl.Errorf("the server accepts only %v, and this side has no such credentials", offered)
}

// exchange runs a mechanism to its end. It is not enough for the server to
// declare success: the mechanism must have proved the server too.
func (s *Stream) exchange(auth *yarnpb.RpcSaslProto_SaslAuth, exchange sasl.Exchange) error {
	out, done, err := exchange.Step(auth.Challenge)
	auth.Challenge = nil
	next := &yarnpb.RpcSaslProto{State: saslInitiate.Enum(), Auths: []*yarnpb.RpcSaslProto_SaslAuth{auth}}
	for succeeded := false; !succeeded && err == nil; next = saslMessage(saslResponse, nil) {
		next.Token = append([]byte{}, out...) // Hadoop needs it even when it is empty
		reply, failure := s.askSASL(next)
		if failure != nil {
			return failure
		}
		if succeeded = reply.GetState() == saslSuccess; !done {
			out, done, err = exchange.Step(reply.Token)
		}
	}
	if err != nil {
		return asException(err, SASLFailure)
	}
	if !done {
		return SASLFailure.Errorf("the server ended authentication without proving who it is")
	}
	if layer := exchange.Layer(); layer != nil {
		raw := s.in
		s.in = newFrameReader(&unwrapper{layer: layer, next: func() (*yarnpb.RpcSaslProto, error) { return readResponseSASL(raw, maxResponse) }})
		s.out = &wrapper{layer: layer, out: s.Conn, header: appendRequestHeader(nil, saslCall, nil)}
	}
	return nil
}

func (s *Stream) sendSASL(message *yarnpb.RpcSaslProto) error {
	return writeFrame(s, appendRequestHeader(nil, saslCall, nil), wire.Marshal(message))
}

func (s *Stream) askSASL(message *yarnpb.RpcSaslProto) (*yarnpb.RpcSaslProto, error) {
	if err := s.sendSASL(message); err != nil {
		return nil, err
	}
	return readResponseSASL(s.in, maxHandshakeFrame)
}
