package security

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"

	"heddle/internal/auth"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/yarnpb"
)

// Access says who may use each protocol, and who may act for whom. It is the
// part of the settings that can change while a daemon runs.
type Access struct {
	// Services has the ACLs of hadoop-policy.xml by protocol. One not listed is open.
	Services map[string]Service
	// Proxies has hadoop.proxyuser.NAME.* by name.
	Proxies map[string]Proxy
	// Groups returns a user's groups, for the lists that name some.
	Groups func(ctx context.Context, user string) ([]string, error)
}

// Service says who may use one protocol.
type Service struct {
	Key                 string // the setting of Allowed
	Allowed, Blocked    auth.ACL
	Hosts, BlockedHosts Hosts
}

// Proxy says for whom, and from where, one user may act.
type Proxy struct {
	For  auth.ACL
	From Hosts
}

// Hosts lists names, IP addresses, CIDR ranges, or "*" for every machine.
type Hosts []string

// SetAccess replaces the rules, for connections made from now on.
func (p *Provider) SetAccess(access Access) { p.access.Store(&access) }

func (p *Provider) authorize(caller *ipc.Caller, protocol string) error {
	rules := p.access.Load()
	if err := rules.checkProxy(caller); err != nil {
		return err
	}
	if protocol == yarnpb.TrackerProtocol && p.settings.Kerberos && !p.isAgent(caller) {
		return fmt.Errorf("%s may not register as a node: only %s (yarn.nodemanager.principal) may", caller.User, p.settings.Agent.Principal)
	}
	service, limited := rules.Services[protocol]
	switch {
	case !limited:
	case !rules.admits(caller.User, service.Allowed, service.Blocked):
		return fmt.Errorf("User %s is not authorized for protocol %s: see %s in hadoop-policy.xml", caller.User, protocol, service.Key)
	case !service.Hosts.contain(caller.Address) || service.BlockedHosts.contain(caller.Address):
		return fmt.Errorf("Host %s is not authorized for protocol %s: see its hosts in hadoop-policy.xml", caller.Address, protocol)
	}
	return nil
}

// isAgent guards the keys that sign every container, which a node is handed.
// The manager's own principal counts, for an agent in the same process.
func (p *Provider) isAgent(caller *ipc.Caller) bool {
	principal, err := kerberos.ParsePrincipal(caller.Principal)
	return err == nil && caller.RealUser == "" &&
		(principal == p.principal || p.realm.Qualify(p.settings.Agent.Principal).Covers(principal))
}

// checkProxy passes a token's real user, who was checked when it was issued.
func (a *Access) checkProxy(caller *ipc.Caller) error {
	if caller.RealUser == "" || caller.Auth == ipc.ByToken {
		return nil
	}
	proxy := a.Proxies[caller.RealUser]
	if !a.admits(caller.User, proxy.For, auth.ACL{}) {
		return fmt.Errorf("User: %s is not allowed to impersonate %s: see hadoop.proxyuser.%[1]s.users and .groups", caller.RealUser, caller.User)
	}
	if !proxy.From.contain(caller.Address) {
		return fmt.Errorf("Unauthorized connection for super-user: %s from %s: see hadoop.proxyuser.%[1]s.hosts", caller.RealUser, caller.Address)
	}
	return nil
}

// admits looks up groups only if a list names some, and refuses if it cannot.
func (a *Access) admits(user string, allowed, blocked auth.ACL) bool {
	var groups []string
	if len(blocked.Groups) > 0 || len(allowed.Groups) > 0 && !allowed.Allows(user, nil) {
		var err error
		if groups, err = a.Groups(context.Background(), user); err != nil {
			slog.Warn("refusing a user whose groups cannot be looked up", "user", user, "error", err)
			return false
		}
	}
	return allowed.Allows(user, groups) && !blocked.Allows(user, groups)
}

func (hs Hosts) contain(address net.Addr) bool {
	if slices.Contains(hs, "*") {
		return true
	}
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return false
	}
	ip := tcp.AddrPort().Addr().Unmap()
	return slices.ContainsFunc(hs, func(host string) bool {
		if network, err := netip.ParsePrefix(host); err == nil {
			return network.Contains(ip)
		}
		known, _ := net.DefaultResolver.LookupNetIP(context.Background(), "ip", host) // an unknown name matches nothing
		return slices.ContainsFunc(known, func(a netip.Addr) bool { return a.Unmap() == ip })
	})
}
