package sasl

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Hadoop fixes these for every token connection.
const (
	Realm      = "default"
	digestURI  = "/" + Realm
	nonceCount = "00000001"
)

var qopNames = map[Protection]string{Authentication: "auth", Integrity: "auth-int", Privacy: "auth-conf"}

// ErrWrongPassword reports a peer that does not hold the token's password.
var ErrWrongPassword = errors.New("DIGEST-MD5: the token's password is wrong")

// digest holds what both sides of an exchange compute.
type digest struct {
	secret        [md5.Size]byte // H(A1)
	nonce, cnonce string
	protection    Protection
	cipher        string
}

func (d *digest) derive(username string, password []byte) {
	inner := md5.Sum([]byte(username + ":" + Realm + ":" + base64.StdEncoding.EncodeToString(password)))
	d.secret = md5.Sum([]byte(string(inner[:]) + ":" + d.nonce + ":" + d.cnonce))
}

// proof is the client's response for the method AUTHENTICATE, and the server's for none.
func (d *digest) proof(method string) string {
	a2 := method + ":" + digestURI
	if d.protection != Authentication {
		a2 += ":" + strings.Repeat("0", 32)
	}
	parts := []string{hex.EncodeToString(d.secret[:]), d.nonce, nonceCount, d.cnonce, qopNames[d.protection], hexMD5(a2)}
	return hexMD5(strings.Join(parts, ":"))
}

func hexMD5(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

func sameProof(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// protectionMask reads a qop directive, whose default is "auth".
func protectionMask(qop string) Protection {
	if qop == "" {
		return Authentication
	}
	var mask Protection
	for protection, name := range qopNames {
		if slices.Contains(splitList(qop), name) {
			mask |= protection
		}
	}
	return mask
}

type digestServer struct {
	digest
	accepted Protections
	password func(identifier []byte) ([]byte, error)
}

// NewDigestServer returns the server's side, which speaks first. It calls
// password with the identifier of the token that the client claims to hold.
func NewDigestServer(accepted Protections, password func(identifier []byte) ([]byte, error)) Exchange {
	return &digestServer{accepted: accepted, password: password}
}

func (s *digestServer) Step(in []byte) ([]byte, bool, error) {
	if s.nonce == "" {
		s.nonce = rand.Text()
		return s.challenge(), false, nil
	}
	if err := s.verify(in); err != nil {
		return nil, false, err
	}
	return []byte("rspauth=" + s.proof("")), true, nil
}

func (s *digestServer) challenge() []byte {
	var qops []string
	for _, p := range s.accepted.Levels() {
		qops = append(qops, qopNames[p])
	}
	b := fmt.Appendf(nil, `realm="%s",nonce="%s",qop="%s",charset=utf-8,`, Realm, s.nonce, strings.Join(qops, ","))
	if s.accepted.Mask()&Privacy != 0 {
		b = fmt.Appendf(b, `cipher="%s",`, strings.Join(ciphers, ","))
	}
	return append(b, "algorithm=md5-sess"...)
}

// verify need not check the nonce, count, realm or URI that the client echoes:
// the expected proof is computed from the server's own.
func (s *digestServer) verify(response []byte) error {
	got, err := parseDirectives(response)
	if err != nil {
		return err
	}
	if s.protection, err = s.accepted.Choose(protectionMask(got["qop"])); err != nil {
		return err
	}
	if s.cipher = got["cipher"]; s.protection == Privacy && !slices.Contains(ciphers, s.cipher) {
		return fmt.Errorf("DIGEST-MD5: the cipher %q was not offered", s.cipher)
	}
	identifier, err := base64.StdEncoding.DecodeString(got["username"])
	if err != nil {
		return errors.New("DIGEST-MD5: the user name is not a token identifier in base64")
	}
	password, err := s.password(identifier)
	if err != nil {
		return err
	}
	s.cnonce = got["cnonce"]
	s.derive(got["username"], password)
	if len(password) == 0 || !sameProof(got["response"], s.proof("AUTHENTICATE")) {
		return ErrWrongPassword
	}
	return nil
}

func (s *digestServer) Layer() Layer { return s.layer(toClient, toServer) }

type digestClient struct {
	digest
	accepted             Protections
	identifier, password []byte
}

// NewDigestClient returns the side that holds a token.
func NewDigestClient(accepted Protections, identifier, password []byte) Exchange {
	return &digestClient{digest: digest{cnonce: rand.Text()}, accepted: accepted, identifier: identifier, password: password}
}

func (c *digestClient) Step(in []byte) ([]byte, bool, error) {
	got, err := parseDirectives(in)
	if err != nil {
		return nil, false, err
	}
	if c.nonce == "" {
		response, err := c.respond(got)
		return response, false, err
	}
	if !sameProof(got["rspauth"], c.proof("")) {
		return nil, false, errors.New("DIGEST-MD5: the server does not know the token's password")
	}
	return nil, true, nil
}

func (c *digestClient) respond(challenge map[string]string) (_ []byte, err error) {
	if c.nonce = challenge["nonce"]; c.nonce == "" {
		return nil, errors.New("DIGEST-MD5: the challenge has no nonce")
	}
	if c.protection, err = c.accepted.Choose(protectionMask(challenge["qop"])); err != nil {
		return nil, err
	}
	username := base64.StdEncoding.EncodeToString(c.identifier)
	c.derive(username, c.password)
	b := fmt.Appendf(nil, `charset=utf-8,username="%s",realm="%s",nonce=%q,nc=%s,cnonce="%s",digest-uri="%s",maxbuf=65536,response=%s,qop=%s`,
		username, Realm, c.nonce, nonceCount, c.cnonce, digestURI, c.proof("AUTHENTICATE"), qopNames[c.protection])
	if c.protection != Privacy {
		return b, nil
	}
	for _, c.cipher = range ciphers {
		if slices.Contains(splitList(challenge["cipher"]), c.cipher) {
			return fmt.Appendf(b, `,cipher="%s"`, c.cipher), nil
		}
	}
	return nil, fmt.Errorf("DIGEST-MD5: the server offers none of the ciphers %v", ciphers)
}

func (c *digestClient) Layer() Layer { return c.layer(toServer, toClient) }
