// Package kerberos authenticates with Kerberos as Hadoop does: GSSAPI inside
// SASL for RPC, and SPNEGO for HTTP. The library beneath it talks to the KDC
// and does the ciphers; the acceptor's reply and the security layer are here.
package kerberos

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// HostPlaceholder stands for the machine's name in a configured principal.
const HostPlaceholder = "_HOST"

// Principal is a name of the form service/host@REALM. Host and Realm may be empty.
type Principal struct{ Service, Host, Realm string }

// ParsePrincipal reads a principal.
func ParsePrincipal(text string) (Principal, error) {
	name, realm, _ := strings.Cut(text, "@")
	service, host, _ := strings.Cut(name, "/")
	p := Principal{service, host, realm}
	if service == "" || strings.ContainsAny(host+realm, "/@") || p.String() != text {
		return Principal{}, fmt.Errorf("%q is not a Kerberos principal, which looks like rm/_HOST@EXAMPLE.COM", text)
	}
	return p, nil
}

func (p Principal) String() string {
	if p.Realm == "" {
		return p.name()
	}
	return p.name() + "@" + p.Realm
}

func (p Principal) name() string {
	if p.Host == "" {
		return p.Service
	}
	return p.Service + "/" + p.Host
}

func (p Principal) components() types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.name())
}

// Covers reports whether other is p, with any host in place of HostPlaceholder.
func (p Principal) Covers(other Principal) bool {
	if p.Host == HostPlaceholder && other.Host != "" {
		p.Host = other.Host
	}
	return p == other
}

// HostNames returns the names by which a host may appear in a principal: as
// given, and then as its addresses resolve back, which is the one Java uses.
func HostNames(ctx context.Context, host string) []string {
	names := []string{strings.ToLower(host)}
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // a host without records still has its given name
	for _, address := range addresses {
		reverse, _ := net.DefaultResolver.LookupAddr(ctx, address)
		for _, name := range reverse {
			names = append(names, strings.ToLower(strings.TrimSuffix(name, ".")))
		}
	}
	return names
}
