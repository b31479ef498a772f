// Package security applies a cluster's security settings to every connection
// that a process makes or accepts. The rest of heddle holds a Provider, and is
// the same with and without Kerberos.
package security

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"os/user"
	"strconv"
	"sync/atomic"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/token"
)

// Role is what a process is to the cluster.
type Role int

// A Client uses the ticket cache, and a daemon its keytab.
const (
	Client Role = iota
	Manager
	Agent
)

// Settings are what the configuration says. The zero value is simple
// authentication with no further rule.
type Settings struct {
	Kerberos       bool
	Manager, Agent Daemon
	Protection     sasl.Protections
	Names          kerberos.Rules
	// AllowSimple lets a Kerberos client talk to a server that has none.
	AllowSimple bool
	// ServicesByName puts host names in tokens' services, and not IP addresses.
	ServicesByName bool
	Limits         ipc.Limits
	Access         Access
	Web            Web
	// Unhonoured are settings that would make a daemon less safe than its
	// operator thinks. They stop a daemon, and are nothing to a client.
	Unhonoured conf.Problems
}

// Daemon is the Kerberos identity of the manager or of the agents.
type Daemon struct {
	Server
	Keytab string
	// Host is the daemon's configured name, which _HOST stands for.
	Host string
	// The identity of its web server.
	WebPrincipal kerberos.Principal
	WebKeytab    string
}

// Provider authenticates one process. It is safe for concurrent use.
type Provider struct {
	settings Settings
	access   atomic.Pointer[Access]

	user, realUser string
	credentials    token.Credentials // from the environment, for a client

	// With Kerberos:
	realm     kerberos.Realm
	tickets   *kerberos.Client
	principal kerberos.Principal // of a daemon
	rpc, web  *kerberos.Acceptor

	cookieKey []byte
	webTokens atomic.Pointer[TokenVerifier]
	serverTLS *tls.Config
	transport *http.Transport
}

// Simple returns a provider that names user and proves nothing.
func Simple(user string) *Provider {
	return newProvider(Settings{}, user)
}

func newProvider(settings Settings, user string) *Provider {
	p := &Provider{settings: settings, user: user, cookieKey: []byte(rand.Text()), transport: http.DefaultTransport.(*http.Transport).Clone()}
	if !settings.Kerberos { // anyone may claim any name, so a cookie may as well outlive a restart
		p.cookieKey = []byte("simple")
	}
	p.SetAccess(settings.Access)
	return p
}

// New returns the provider for this process. A daemon logs in at once, so that
// a wrong keytab stops it from starting; a client does so when it needs to.
func New(settings Settings, role Role) (*Provider, error) {
	p := newProvider(settings, localUser())
	err := p.load(role).Err()
	switch {
	case err != nil:
	case role == Client:
		err = p.loginClient()
	case settings.Kerberos:
		_, err = p.tickets.Principal()
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Verify returns all that would make New fail, short of asking the KDC.
func Verify(settings Settings, role Role) conf.Problems { return newProvider(settings, "").load(role) }

// load reads the files that the settings name.
func (p *Provider) load(role Role) conf.Problems {
	problems := conf.ProblemsOf(p.loadTLS(role))
	if role != Client {
		problems = append(problems, p.settings.Unhonoured...)
	}
	if !p.settings.Kerberos {
		return problems
	}
	var err error
	switch p.realm, err = kerberos.LoadRealm(); {
	case err != nil:
		err = refusal("hadoop.security.authentication", "%v", err)
	case role == Manager:
		err = p.loadKeytabs(p.settings.Manager, "yarn.resourcemanager")
	case role == Agent:
		err = p.loadKeytabs(p.settings.Agent, "yarn.nodemanager")
	}
	return append(problems, conf.ProblemsOf(err)...)
}

func localUser() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
}

func (p *Provider) loginClient() (err error) {
	if p.settings.Kerberos {
		p.tickets = p.realm.FromTicketCache()
		// Having no ticket is reported by the first call that needs one. A master never does.
		if principal, err := p.tickets.Principal(); err == nil {
			name, _ := p.LocalName(principal)
			p.user = cmp.Or(name, principal)
		}
	}
	if proxied := os.Getenv("HADOOP_PROXY_USER"); proxied != "" {
		p.user, p.realUser = proxied, p.user
	}
	p.credentials, err = token.FromEnvironment()
	return err
}

func (p *Provider) loadKeytabs(d Daemon, keys string) (err error) {
	if d.Keytab == "" || d.Principal.Service == "" || p.settings.Agent.Principal.Service == "" || p.settings.Manager.Principal.Service == "" {
		return refusal("hadoop.security.authentication", "Kerberos needs %s.keytab, yarn.resourcemanager.principal and yarn.nodemanager.principal in yarn-site.xml", keys)
	}
	webPrincipal, webKeytab := p.realm.Qualify(d.WebPrincipal), cmp.Or(d.WebKeytab, d.Keytab)
	_, webErr := kerberos.FindInKeytab(webKeytab, webPrincipal, nil)
	if webErr != nil {
		webErr = refusal("hadoop.http.authentication.kerberos.keytab", "with Kerberos the web server needs a key too; name its keytab here: %v", webErr)
	}
	if p.principal, err = kerberos.FindInKeytab(d.Keytab, p.realm.Qualify(d.Principal), ownNames(d.Host)); err != nil {
		return errors.Join(refusal(keys+".principal", "%v; check this and %s.keytab", err, keys), webErr)
	}
	if p.principal.Host == "" {
		err = refusal(keys+".principal", "is %s, which has no host; Hadoop's clients need the form service/_HOST@REALM", p.principal)
	} else if p.user, err = p.LocalName(p.principal.String()); err != nil {
		err = refusal("hadoop.security.auth_to_local", "%v", err)
	}
	p.rpc, p.web = p.realm.NewAcceptor(p.principal, d.Keytab), p.realm.NewAcceptor(webPrincipal, webKeytab)
	p.tickets = p.realm.FromKeytab(p.principal, d.Keytab)
	return errors.Join(err, webErr)
}

// ownNames lists what _HOST may mean on this machine.
func ownNames(configured string) []string {
	if configured == "" {
		configured, _ = os.Hostname() // without one, no principal matches, and the error says so
	}
	return kerberos.HostNames(context.Background(), configured)
}

// Close stops renewing tickets, and drops idle HTTP connections.
func (p *Provider) Close() {
	if p.tickets != nil {
		p.tickets.Close()
	}
	p.transport.CloseIdleConnections()
}

// Kerberos reports whether callers must prove who they are.
func (p *Provider) Kerberos() bool { return p.settings.Kerberos }

// User returns whom this process acts as.
func (p *Provider) User() string { return p.user }

// Limits returns the configured bounds of an RPC server.
func (p *Provider) Limits() ipc.Limits { return p.settings.Limits }

// LocalName turns a principal into a user, and leaves a user as it is.
func (p *Provider) LocalName(name string) (string, error) {
	if !p.settings.Kerberos {
		// As in Hadoop, a principal's first component then names the user.
		if principal, err := kerberos.ParsePrincipal(name); err == nil {
			return principal.Service, nil
		}
	}
	return p.settings.Names.LocalName(name, p.realm.Name())
}

// TokenService returns the service field of a token for use at a host:port.
func (p *Provider) TokenService(ctx context.Context, address string) (string, error) {
	return token.Service(ctx, address, !p.settings.ServicesByName)
}
