package security

import (
	"context"
	"net"
	"path"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/token"
)

// Server says which principals a client accepts at the other end.
type Server struct {
	// Key is the setting that Principal comes from.
	Key       string
	Principal kerberos.Principal
	// Pattern, if set, is a glob of principals that replaces Principal.
	Pattern string
}

// ReadServer reads a principal's key, and the .pattern that may go with it.
func ReadServer(r *conf.Reader, key string) Server {
	return Server{Key: key, Principal: conf.Get(r, key, kerberos.Principal{}, kerberos.ParsePrincipal), Pattern: r.String(key+".pattern", "")}
}

// Guard returns the rules for an RPC server.
func (p *Provider) Guard() ipc.Guard {
	guard := ipc.Guard{Protection: p.settings.Protection, LocalName: p.LocalName, Authorize: p.authorize}
	if p.settings.Kerberos {
		guard.Kerberos = p.rpc
	}
	return guard
}

// Login returns how this process authenticates to a manager. A client uses the
// delegation token in its environment, if there is one.
func (p *Provider) Login() ipc.Login {
	login := p.LoginTo(p.settings.Manager.Server)
	if tokens := p.credentials.OfKind(token.KindDelegation); len(tokens) > 0 {
		login.Token = &tokens[0]
	}
	return login
}

// LoginTo returns how this process authenticates to some other server.
func (p *Provider) LoginTo(server Server) ipc.Login {
	login := p.login()
	login.RealUser = p.realUser
	if p.settings.Kerberos {
		login.Kerberos = func(address, service, host string) (sasl.Exchange, error) {
			expected := p.realm.Qualify(server.Principal)
			announced := kerberos.Principal{Service: service, Host: host, Realm: expected.Realm}
			if !server.accepts(expected, announced, address) {
				return nil, ipc.AccessControl.Errorf("the server at %s says that it is %s, and %s is %q", address, announced, server.Key, server.Principal)
			}
			return p.tickets.Initiate(announced, p.settings.Protection)
		}
	}
	return login
}

// TokenLogin returns how the holder of a token authenticates.
func (p *Provider) TokenLogin(t token.Token) ipc.Login {
	login := p.login()
	login.Token = &t
	return login
}

func (p *Provider) login() ipc.Login {
	return ipc.Login{User: p.user, Protection: p.settings.Protection, RefuseSimple: p.settings.Kerberos && !p.settings.AllowSimple}
}

func (s Server) accepts(expected, announced kerberos.Principal, address string) bool {
	if s.Pattern != "" {
		// Hadoop's * crosses a slash, so compare the names as if they had none.
		matched, _ := path.Match(strings.ReplaceAll(s.Pattern, "/", " "), strings.ReplaceAll(announced.String(), "/", " "))
		return matched
	}
	if expected.Host != kerberos.HostPlaceholder {
		return expected == announced
	}
	host, _, _ := net.SplitHostPort(address) // it has just been dialled
	return expected.Covers(announced) && slices.Contains(kerberos.HostNames(context.Background(), host), announced.Host)
}
