package ipc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

const httpNotice = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This is one of heddle's RPC ports. The web pages are on another port.\n"

// MaxUserName bounds the name that a client gives, in bytes.
const MaxUserName = 256

// handshake takes a new connection up to its first call.
func (c *Conn) handshake() error {
	var opening [openingSize]byte
	if _, err := io.ReadFull(c.in, opening[:]); err != nil {
		return err
	}
	switch {
	case string(opening[:4]) == "GET ":
		_, _ = io.WriteString(c.socket, httpNotice)
		return io.EOF
	case string(opening[:4]) != magic || opening[4] != version:
		return fatalError{badVersion, versionMismatch.Errorf("this port speaks Hadoop RPC version %d, and the client opened with %q", version, opening)}
	}
	var err error
	c.Auth = BySimple
	if opening[6] == withSASL {
		err = c.negotiate()
	}
	if offered := c.server.authMethods(); err == nil && !slices.Contains(offered, c.Auth) {
		// Hadoop's words, which people search for.
		err = AccessControl.Errorf("%s authentication is not enabled.  Available:%v", c.Auth, offered)
	}
	if err == nil {
		err = c.readContext()
	}
	if _, refused := errors.AsType[*Error](err); refused {
		return fatalError{unauthorized, err}
	}
	return err
}

func (s *Server) authMethods() []AuthMethod {
	var methods []AuthMethod
	if s.config.Tokens != nil {
		methods = append(methods, ByToken)
	}
	switch {
	case s.config.TokenOnly:
		return methods
	case s.config.Guard.Kerberos != nil:
		return append(methods, ByKerberos)
	}
	return append(methods, BySimple)
}

// negotiate offers the server's methods, and runs the one that the client picks.
func (c *Conn) negotiate() error {
	if _, err := c.readSASL(saslNegotiate); err != nil {
		return err
	}
	methods := c.server.authMethods()
	if slices.Equal(methods, []AuthMethod{BySimple}) {
		c.sendSASL(saslMessage(saslSuccess, nil))
		return nil
	}
	offer, exchanges := saslMessage(saslNegotiate, nil), map[AuthMethod]sasl.Exchange{}
	for _, method := range methods {
		auth, exchange := c.offer(method)
		offer.Auths, exchanges[method] = append(offer.Auths, auth), exchange
	}
	c.sendSASL(offer)
	choice, err := c.readSASL(saslInitiate)
	if err != nil {
		return err
	}
	if len(choice.Auths) != 1 {
		return SASLFailure.Errorf("the client must choose one way to authenticate")
	}
	c.Auth = AuthMethod(choice.Auths[0].GetMethod())
	if exchanges[c.Auth] == nil { // simple, or not offered: the caller tells which
		return nil
	}
	return c.exchange(exchanges[c.Auth], choice.Token)
}

func (c *Conn) offer(method AuthMethod) (*yarnpb.RpcSaslProto_SaslAuth, sasl.Exchange) {
	guard := c.server.config.Guard
	auth := &yarnpb.RpcSaslProto_SaslAuth{Method: new(string(method)), Mechanism: new("")}
	switch method {
	case ByToken:
		exchange := sasl.NewDigestServer(guard.Protection, c.tokenPassword)
		auth.Mechanism, auth.Protocol, auth.ServerId = new("DIGEST-MD5"), new(""), new(sasl.Realm)
		auth.Challenge, _, _ = exchange.Step(nil) // making a challenge cannot fail
		return auth, exchange
	case ByKerberos:
		name, host := guard.Kerberos.Service()
		auth.Mechanism, auth.Protocol, auth.ServerId = new("GSSAPI"), &name, &host
		return auth, guard.Kerberos.Accept(guard.Protection, &c.Principal)
	}
	return auth, nil
}

func (c *Conn) tokenPassword(identifier []byte) ([]byte, error) {
	holder, err := c.server.config.Tokens(identifier)
	if err != nil {
		return nil, asException(err, InvalidToken)
	}
	c.User, c.RealUser, c.Token, c.State = holder.User, holder.RealUser, identifier, holder.State
	c.revocable = holder.Revocable
	return holder.Password, nil
}

func (c *Conn) exchange(exchange sasl.Exchange, in []byte) error {
	for {
		out, done, err := exchange.Step(in)
		if err != nil {
			return asException(err, SASLFailure)
		}
		if done {
			c.sendSASL(saslMessage(saslSuccess, out))
			break
		}
		c.sendSASL(saslMessage(saslChallenge, out))
		response, err := c.readSASL(saslResponse)
		if err != nil {
			return err
		}
		in = response.Token
	}
	if layer := exchange.Layer(); layer != nil {
		raw := c.in
		c.in = newFrameReader(&unwrapper{layer: layer, next: func() (*yarnpb.RpcSaslProto, error) { return c.readPiece(raw) }})
		c.out = &wrapper{layer: layer, out: c.socket, header: responseHeader{call: saslCall}.appendTo(nil)}
	}
	return nil
}

// readPiece reads a wrapped piece. Hadoop does not keep to the announced size,
// so one can be as large as a frame.
func (c *Conn) readPiece(raw frameReader) (*yarnpb.RpcSaslProto, error) {
	c.piece.release()
	size, err := raw.size(c.server.config.Limits.Frame + wrapOverhead)
	if err == nil {
		err = c.makeRoom(&c.piece, size)
	}
	if err != nil {
		return nil, err
	}
	frame, err := raw.body(size, nil)
	if err != nil {
		return nil, err
	}
	return requestSASL(frame)
}

func (c *Conn) sendSASL(message *yarnpb.RpcSaslProto) {
	c.send(responseHeader{call: saslCall}, wire.Marshal(message))
}

func (c *Conn) readSASL(want saslState) (*yarnpb.RpcSaslProto, error) {
	c.call = saslCall
	frame, err := c.in.next(maxHandshakeFrame)
	if err != nil {
		return nil, err
	}
	message, err := requestSASL(frame)
	if err == nil && message.GetState() != want {
		err = SASLFailure.Errorf("the client sent %s where %s was due", message.GetState(), want)
	}
	return message, err
}

// readContext reads the frame in which the client names its user.
func (c *Conn) readContext() error {
	frame, err := c.in.next(maxHandshakeFrame)
	if err != nil {
		return err
	}
	if c.call, frame, err = cutRequestHeader(frame); err != nil {
		return err
	}
	if c.call != contextCall {
		return fmt.Errorf("RPC frame %d came before the connection's context", c.call)
	}
	var named yarnpb.IpcConnectionContextProto
	if err := decode(frame, &named); err != nil {
		return err
	}
	if err := c.identify(named.GetUserInfo().GetEffectiveUser(), named.GetUserInfo().GetRealUser()); err != nil {
		return asException(err, AccessControl)
	}
	return nil
}

// identify settles the caller from what it proved and what it says.
func (c *Conn) identify(effective, real string) (err error) {
	guard := c.server.config.Guard
	if c.Auth == ByToken {
		if effective != "" && effective != c.User {
			return fmt.Errorf("the token is for %s, and cannot be used as %.256q", c.User, effective)
		}
		return nil
	}
	if c.Auth == ByKerberos {
		if real = c.Principal; effective == "" || effective == real {
			effective, real = real, ""
		}
	}
	if effective == "" || len(effective)+len(real) > MaxUserName || strings.ContainsFunc(effective+real, unicode.IsControl) {
		return fmt.Errorf("%.256q is not a user name", effective)
	}
	if c.User, err = guard.localName(effective); err != nil {
		return err
	}
	if c.RealUser, err = guard.localName(real); c.RealUser == c.User {
		c.RealUser = ""
	}
	return err
}
