package ipc

import (
	"net"

	"heddle/internal/hadoop/sasl"
)

// AuthMethod is how a client showed who it is.
type AuthMethod string

// The methods, by their names on the wire.
const (
	BySimple   AuthMethod = "SIMPLE" // it only said so
	ByToken    AuthMethod = "TOKEN"
	ByKerberos AuthMethod = "KERBEROS"
)

// Caller is who is at the other end of a connection.
type Caller struct {
	User      string // a local name, such as "alice"; for a master, its attempt's id
	RealUser  string // who is acting on User's behalf, if anyone
	Auth      AuthMethod
	Principal string // ByKerberos: the full name of whoever authenticated
	Token     []byte // ByToken: the token's identifier
	Address   net.Addr
}

// TokenHolder is what a token's identifier stands for.
type TokenHolder struct {
	Password       []byte
	User, RealUser string
	State          any // becomes Conn.State: the parsed identifier, for example
	// Revocable has the token looked up again before each call, and not only at login.
	Revocable bool
}

// Guard holds the cluster's rules on who may connect. With its zero value,
// everybody may, as any user.
type Guard struct {
	Protection sasl.Protections
	// Kerberos, if set, replaces simple authentication.
	Kerberos KerberosAcceptor
	// LocalName turns a name that a client gave or proved into a user.
	LocalName func(name string) (string, error)
	// Authorize is asked before a connection's first call of a protocol.
	Authorize func(caller *Caller, protocol string) error
}

// KerberosAcceptor is a server's Kerberos identity.
type KerberosAcceptor interface {
	// Service returns the two components of the server's principal.
	Service() (name, host string)
	// Accept starts a GSSAPI exchange, which sets *client to the client's principal.
	Accept(accepted sasl.Protections, client *string) sasl.Exchange
}

func (g Guard) authorize(caller *Caller, protocol string) error {
	if g.Authorize == nil {
		return nil
	}
	if err := g.Authorize(caller, protocol); err != nil {
		return asException(err, Authorization)
	}
	return nil
}

func (g Guard) localName(name string) (string, error) {
	if g.LocalName == nil || name == "" {
		return name, nil
	}
	return g.LocalName(name)
}
