package proxy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// passLife is how long a page may stay open before it has to be loaded again.
const passLife = 24 * time.Hour

var passPath = regexp.MustCompile(`^/proxy/(application_[0-9_]+)~([\w-]+)/`)

// Passes issues and checks passes.
//
// A sandboxed page's scripts and requests carry neither a cookie nor a Kerberos
// ticket. So a visitor who has been admitted to /proxy/APP/ gets a page that loads
// them from /proxy/APP~PASS/. A pass stands for that visitor, but only towards that
// application, and only at this manager process.
type Passes struct{ key []byte }

// NewPasses returns an issuer with a key of its own.
func NewPasses() Passes { return Passes{[]byte(rand.Text())} }

// Issue returns a user's pass for an application.
func (p Passes) Issue(app, user string, now time.Time) string {
	claims := append(binary.BigEndian.AppendUint64(nil, uint64(now.Add(passLife).Unix())), user...)
	return base64.RawURLEncoding.EncodeToString(append(p.sign(app, claims), claims...))
}

func (p Passes) sign(app string, claims []byte) []byte {
	mac := hmac.New(sha256.New, p.key)
	mac.Write(append([]byte(app+"/"), claims...))
	return mac.Sum(nil)
}

// Holder returns whom a pass stands for, if it is good.
func (p Passes) Holder(app, pass string, now time.Time) (user string, ok bool) {
	text, err := base64.RawURLEncoding.DecodeString(pass)
	if err != nil || len(text) < sha256.Size+8 {
		return "", false
	}
	signature, claims := text[:sha256.Size], text[sha256.Size:]
	return string(claims[8:]), hmac.Equal(signature, p.sign(app, claims)) && now.Unix() < int64(binary.BigEndian.Uint64(claims))
}

// PassIn returns the application and the pass in a request's path, if it has one.
func PassIn(r *http.Request) (app, pass string) {
	if found := passPath.FindStringSubmatch(r.URL.EscapedPath()); found != nil {
		return found[1], found[2]
	}
	return "", ""
}

// WithoutPass returns a request's path and query as they would be with no pass. Spark's
// scripts take the application's id from their address, so a pass can be there twice.
func WithoutPass(r *http.Request, pass string) string {
	return strings.ReplaceAll(r.URL.RequestURI(), "~"+pass, "")
}

// IsNavigation reports whether a browser will show the answer as a page.
func IsNavigation(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "application/xhtml+xml")
}
