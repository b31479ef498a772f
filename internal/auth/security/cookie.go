package security

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
)

// CookieName is the cookie that remembers who a visitor is. Hadoop's clients
// authenticate once, and then send only this. They also parse it, so its
// fields are Hadoop's. With Kerberos, the key that signs it lasts as long as the process.
const CookieName = "hadoop.auth"

func (p *Provider) cookie(caller ipc.Caller, now time.Time) *http.Cookie {
	expiry := now.Add(cmp.Or(p.settings.Web.Session, DefaultSession))
	claims := fmt.Sprintf("u=%s&p=%s&t=%s&e=%d", url.QueryEscape(caller.User),
		url.QueryEscape(cmp.Or(caller.Principal, caller.User)), strings.ToLower(string(caller.Auth)), expiry.UnixMilli())
	return &http.Cookie{
		Name: CookieName, Value: claims + "&s=" + p.sign(claims), Quoted: true,
		Path: "/", HttpOnly: true, Secure: p.settings.Web.HTTPS, SameSite: http.SameSiteLaxMode,
	}
}

func (p *Provider) sign(claims string) string {
	mac := hmac.New(sha256.New, p.cookieKey)
	mac.Write([]byte(claims))
	return hex.EncodeToString(mac.Sum(nil))
}

func (p *Provider) byCookie(r *http.Request, now time.Time) (ipc.Caller, bool) {
	cookie, err := r.Cookie(CookieName)
	if err != nil {
		return ipc.Caller{}, false
	}
	claims, signature, _ := strings.Cut(cookie.Value, "&s=")
	if !hmac.Equal([]byte(signature), []byte(p.sign(claims))) {
		return ipc.Caller{}, false
	}
	fields, _ := url.ParseQuery(claims) // this process wrote them
	expiry, _ := strconv.ParseInt(fields.Get("e"), 10, 64)
	caller := ipc.Caller{User: fields.Get("u"), Auth: ipc.BySimple}
	if p.settings.Kerberos {
		caller.Auth, caller.Principal = ipc.ByKerberos, fields.Get("p")
	}
	return caller, now.UnixMilli() < expiry
}
