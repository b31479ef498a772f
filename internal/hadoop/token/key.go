package token

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"hash"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

// Key is a master key: the secret from which tokens' passwords are derived.
type Key struct {
	ID     int32  `json:"id"`
	Secret []byte `json:"secret"`
}

// NewKey returns a random key. Hadoop's have 64 bits, but it accepts any size.
func NewKey(id int32) Key {
	secret := make([]byte, 32)
	rand.Read(secret)
	return Key{ID: id, Secret: secret}
}

// KeyFromProto returns the key in a message.
func KeyFromProto(x *yarnpb.MasterKeyProto) Key {
	return Key{ID: x.GetKeyId(), Secret: x.GetBytes()}
}

// Proto returns the key as a message.
func (k Key) Proto() *yarnpb.MasterKeyProto {
	return &yarnpb.MasterKeyProto{KeyId: &k.ID, Bytes: k.Secret}
}

// String names the key without its secret, so that printing one is safe.
func (k Key) String() string { return fmt.Sprintf("key %d", k.ID) }

// Password returns the password that goes with an identifier's bytes.
func (k Key) Password(identifier []byte) []byte { return new(Signer).Password(k, identifier) }

// A Signer makes passwords, at less cost for as long as the key stays the same.
// It is for one goroutine at a time.
type Signer struct {
	secret   []byte
	mac      hash.Hash
	password [sha1.Size]byte
}

// Password is Key.Password. Its result is valid until the next call.
func (s *Signer) Password(k Key, identifier []byte) []byte {
	if s.mac == nil || !hmac.Equal(s.secret, k.Secret) {
		s.secret, s.mac = k.Secret, hmac.New(sha1.New, k.Secret)
	}
	s.mac.Reset()
	s.mac.Write(identifier)
	return s.mac.Sum(s.password[:0])
}

// Signed reports whether this key signed the token.
func (k Key) Signed(t Token) bool {
	return len(k.Secret) > 0 && hmac.Equal(t.Password, k.Password(t.Identifier))
}

// Sign makes a token of one of yarnpb's identifier messages, in which the
// caller has put the key's id.
//
// Hadoop checks a password against its own encoding of the parsed identifier,
// which has the fields in order of number. Go encodes them in the same order.
func (k Key) Sign(kind string, identifier proto.Message, service string) Token {
	data := wire.Marshal(identifier)
	return Token{Identifier: data, Password: k.Password(data), Kind: kind, Service: service}
}
