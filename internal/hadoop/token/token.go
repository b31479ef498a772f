// Package token holds Hadoop's security tokens, the keys that sign them, and
// the credentials files that carry them. Their identifiers are in yarnpb.
package token

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"strings"

	"heddle/internal/hadoop/writable"
	"heddle/internal/hadoop/yarnpb"
)

// The kinds of token, by Hadoop's names.
const (
	KindMaster     = "YARN_AM_RM_TOKEN"    // a master to the manager
	KindNode       = "NMToken"             // a master to an agent
	KindContainer  = "ContainerToken"      // the right to start one container
	KindClient     = "YARN_CLIENT_TOKEN"   // a client to a master
	KindDelegation = "RM_DELEGATION_TOKEN" // a client to the manager, without Kerberos
)

// Token proves that its holder was given Identifier by whoever holds the key.
type Token struct {
	Identifier, Password []byte
	Kind                 string
	Service              string // the address at which it is used; see Service
}

// FromProto returns the token in a message.
func FromProto(x *yarnpb.TokenProto) Token {
	return Token{Identifier: x.GetIdentifier(), Password: x.GetPassword(), Kind: x.GetKind(), Service: x.GetService()}
}

// Proto returns the token as a message.
func (t Token) Proto() *yarnpb.TokenProto {
	return &yarnpb.TokenProto{Identifier: present(t.Identifier), Password: present(t.Password), Kind: &t.Kind, Service: &t.Service}
}

// present keeps an empty value of a required field from counting as absent.
func present(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// String names the token without its secret, so that printing one is safe.
func (t Token) String() string { return fmt.Sprintf("%s token for %q", t.Kind, t.Service) }

// Marshal returns the token in the Writable layout.
func (t Token) Marshal() []byte { return t.appendTo(nil) }

func (t Token) appendTo(b []byte) []byte {
	b = writable.AppendBytes(b, t.Identifier)
	b = writable.AppendBytes(b, t.Password)
	b = writable.AppendBytes(b, t.Kind)
	return writable.AppendBytes(b, t.Service)
}

// Parse reads what Marshal wrote.
func Parse(data []byte) (Token, error) {
	r := writable.NewReader(data)
	t := read(r)
	if err := r.Err(); err != nil {
		return Token{}, fmt.Errorf("not a Hadoop token: %w", err)
	}
	return t, nil
}

func read(r *writable.Reader) Token {
	return Token{Identifier: r.Bytes(), Password: r.Bytes(), Kind: r.Text(), Service: r.Text()}
}

// Encode returns the token as it travels in URLs, headers and JSON.
func (t Token) Encode() string { return base64.RawURLEncoding.EncodeToString(t.Marshal()) }

// Decode reads what Encode wrote.
func Decode(text string) (Token, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return Token{}, fmt.Errorf("not a Hadoop token: %w", err)
	}
	return Parse(data)
}

// Service returns the name by which Hadoop's clients look up the token for a
// host:port. It holds the host's IP address, unless useIP, which is the setting
// hadoop.security.token.service.use_ip, is off.
func Service(ctx context.Context, address string, useIP bool) (string, error) {
	if !useIP {
		return strings.ToLower(address), nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return "", err
	}
	for _, ip := range ips { // Java prefers IPv4
		if ip.Unmap().Is4() {
			return ip.Unmap().String() + ":" + port, nil
		}
	}
	return ips[0].StringExpanded() + ":" + port, nil
}
