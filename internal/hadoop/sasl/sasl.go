// Package sasl defines the authentication exchange that opens an RPC
// connection, and implements DIGEST-MD5 (RFC 2831), which Hadoop uses to prove
// possession of a token. GSSAPI is in package kerberos.
package sasl

import (
	"fmt"
	"slices"
	"strings"
)

// Protection is what happens to data after authentication. The values are the
// bits of RFC 4752.
type Protection byte

// The levels of hadoop.rpc.protection.
const (
	Authentication Protection = 1 // data travels as it is
	Integrity      Protection = 2 // data is signed
	Privacy        Protection = 4 // data is signed and encrypted
)

// String returns the level's name in hadoop.rpc.protection.
func (p Protection) String() string {
	switch p {
	case Integrity:
		return "integrity"
	case Privacy:
		return "privacy"
	}
	return "authentication"
}

// Protections lists the levels that one side accepts, best liked first. An
// empty list means Authentication alone.
type Protections []Protection

// ParseProtections reads the names in hadoop.rpc.protection.
func ParseProtections(text string) (Protections, error) {
	all := Protections{Authentication, Integrity, Privacy}
	var levels Protections
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(all, func(p Protection) bool { return strings.EqualFold(p.String(), name) })
		if i < 0 {
			return nil, fmt.Errorf("%q is not authentication, integrity or privacy", name)
		}
		levels = append(levels, all[i])
	}
	return levels, nil
}

// Levels returns the list with its default applied.
func (ps Protections) Levels() []Protection {
	if len(ps) == 0 {
		return []Protection{Authentication}
	}
	return ps
}

// Mask returns the levels as a set of bits.
func (ps Protections) Mask() Protection {
	var mask Protection
	for _, p := range ps.Levels() {
		mask |= p
	}
	return mask
}

// Choose returns the best liked of the levels in a peer's mask.
func (ps Protections) Choose(offered Protection) (Protection, error) {
	for _, p := range ps.Levels() {
		if offered&p != 0 {
			return p, nil
		}
	}
	return 0, fmt.Errorf("the two sides share no level of hadoop.rpc.protection; this side accepts %v", ps.Levels())
}

// Exchange is one side of an authentication.
type Exchange interface {
	// Step takes the peer's last message, which is empty for the side that
	// speaks first, and returns the next. Once done, out is this side's last.
	Step(in []byte) (out []byte, done bool, err error)
	// Layer returns what protects data from then on, or nil if nothing does.
	Layer() Layer
}

// Layer protects the messages of one connection, in order. Wrap and Unwrap may
// run at the same time as each other, and return memory of their own.
type Layer interface {
	Wrap(plain []byte) ([]byte, error)
	Unwrap(wrapped []byte) ([]byte, error)
}
