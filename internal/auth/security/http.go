package security

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/token"
)

// Web holds the settings of HTTP servers and clients.
type Web struct {
	// StaticUser is who a request is from if it names nobody, without Kerberos.
	StaticUser  string
	NoAnonymous bool
	// Session is how long a cookie stands in for authenticating again.
	Session time.Duration

	HTTPS bool
	// Paths of PEM files. Authority is trusted as well as the machine's own roots.
	Certificate, Key, Authority string
	// The site's own stores serve where those are not set.
	KeyStore, TrustStore KeyStore
}

// Hadoop's defaults for Web.
const (
	DefaultStaticUser = "dr.who"
	DefaultSession    = 10 * time.Hour
)

// TokenVerifier returns what a token's identifier stands for, as in ipc.ServerConfig.
type TokenVerifier func(identifier []byte) (ipc.TokenHolder, error)

// AcceptTokens lets HTTP requests authenticate with a delegation token.
func (p *Provider) AcceptTokens(verify TokenVerifier) { p.webTokens.Store(&verify) }

type callerKey struct{}

// Caller returns who made a request that has passed Authenticate.
func Caller(r *http.Request) ipc.Caller {
	caller, _ := r.Context().Value(callerKey{}).(ipc.Caller)
	return caller
}

// As returns a request from a user whom something other than Authenticate has identified.
func As(r *http.Request, user string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, ipc.Caller{User: user}))
}

// Authenticate finds out who makes each request, and refuses it if it cannot.
func (p *Provider) Authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := p.identify(w, r)
		if errors.Is(err, ipc.Standby) { // only the leader knows the tokens, and this one may be good
			w.Header().Set("Retry-After", "3")
			http.Error(w, "This is standby RM. It cannot check a delegation token; ask the active one.", http.StatusServiceUnavailable)
			return
		}
		if err != nil {
			if p.settings.Kerberos {
				w.Header().Set("WWW-Authenticate", kerberos.Scheme)
			}
			http.Error(w, "Authentication required: "+err.Error(), http.StatusUnauthorized)
			return
		}
		if address, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
			caller.Address = net.TCPAddrFromAddrPort(address)
		}
		if err := p.impersonate(&caller, r.URL.Query().Get("doAs")); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

// identify prefers what a request says to what its cookie remembers.
func (p *Provider) identify(w http.ResponseWriter, r *http.Request) (caller ipc.Caller, err error) {
	query := r.URL.Query()
	delegation := cmp.Or(r.Header.Get("X-Hadoop-Delegation-Token"), query.Get("delegation"))
	if !strings.Contains(r.URL.Path, "/delegation-token") { // there this header holds the token to renew or cancel
		delegation = cmp.Or(delegation, r.Header.Get("Hadoop-YARN-RM-Delegation-Token"))
	}
	switch authorization := r.Header.Get("Authorization"); {
	case p.settings.Kerberos && delegation != "":
		return p.byToken(delegation)
	case p.settings.Kerberos && authorization != "":
		caller, err = p.byKerberos(w, authorization)
	case !p.settings.Kerberos && query.Get("user.name") != "":
		caller.Auth = ipc.BySimple
		caller.User, err = p.userNamed(query.Get("user.name"))
	default:
		return p.byDefault(r)
	}
	if err == nil {
		http.SetCookie(w, p.cookie(caller, time.Now()))
	}
	return caller, err
}

func (p *Provider) byDefault(r *http.Request) (ipc.Caller, error) {
	if caller, ok := p.byCookie(r, time.Now()); ok {
		return caller, nil
	}
	if p.settings.Kerberos {
		return ipc.Caller{}, errors.New("this server needs Kerberos; run kinit, and use curl --negotiate -u : or a browser set up for it")
	}
	if p.settings.Web.NoAnonymous {
		return ipc.Caller{}, errors.New("add ?user.name=YOU to the address")
	}
	return ipc.Caller{User: cmp.Or(p.settings.Web.StaticUser, DefaultStaticUser), Auth: ipc.BySimple}, nil
}

func (p *Provider) byKerberos(w http.ResponseWriter, authorization string) (ipc.Caller, error) {
	principal, proof, err := p.web.Negotiate(authorization)
	if err != nil {
		return ipc.Caller{}, err
	}
	if proof != "" {
		w.Header().Set("WWW-Authenticate", proof)
	}
	user, err := p.LocalName(principal)
	return ipc.Caller{User: user, Auth: ipc.ByKerberos, Principal: principal}, err
}

func (p *Provider) byToken(encoded string) (ipc.Caller, error) {
	verify := p.webTokens.Load()
	if verify == nil {
		return ipc.Caller{}, errors.New("this server takes no delegation tokens")
	}
	t, err := token.Decode(encoded)
	if err != nil {
		return ipc.Caller{}, err
	}
	holder, err := (*verify)(t.Identifier)
	if err != nil {
		return ipc.Caller{}, err
	}
	if len(holder.Password) == 0 || !hmac.Equal(holder.Password, t.Password) {
		return ipc.Caller{}, errors.New("the delegation token's password is wrong")
	}
	return ipc.Caller{User: holder.User, RealUser: holder.RealUser, Auth: ipc.ByToken, Token: t.Identifier}, nil
}

func (p *Provider) userNamed(name string) (string, error) {
	if len(name) > ipc.MaxUserName || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("%.256q is not a user name", name)
	}
	return p.LocalName(name)
}

func (p *Provider) impersonate(caller *ipc.Caller, name string) (err error) {
	if name == "" || name == caller.User {
		return nil
	}
	if caller.Auth == ipc.ByToken {
		return errors.New("doAs cannot be used with a delegation token")
	}
	caller.RealUser = caller.User
	if caller.User, err = p.userNamed(name); err != nil {
		return err
	}
	return p.access.Load().checkProxy(caller)
}
