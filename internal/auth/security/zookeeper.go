package security

import (
	"context"
	"net"
	"time"

	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/sasl"
)

// ZooKeeperLogin returns the way to log in to the ZooKeeper server on a host. It acts as
// this process, unless a principal and its keytab are given.
func (p *Provider) ZooKeeperLogin(server, principal, keytab string) (func(host string) (sasl.Exchange, error), error) {
	service, err := kerberos.ParsePrincipal(server)
	if err != nil {
		return nil, refusal("hadoop.zk.server.principal", "%v", err)
	}
	tickets := p.tickets
	if principal != "" && keytab != "" {
		own, err := kerberos.ParsePrincipal(principal)
		if err == nil {
			own, err = kerberos.FindInKeytab(keytab, p.realm.Qualify(own), ownNames(""))
		}
		if err != nil {
			return nil, refusal("hadoop.zk.kerberos.principal", "%v", err)
		}
		tickets = p.realm.FromKeytab(own, keytab)
	}
	return func(host string) (exchange sasl.Exchange, err error) {
		if service.Host != "" && service.Host != "_HOST" {
			return tickets.Initiate(service, nil)
		}
		// Java's client uses the host's canonical name, which may not be the one in the address.
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		names := kerberos.HostNames(ctx, host)
		if net.ParseIP(host) != nil {
			names = append(names[1:], host)
		}
		for _, name := range names {
			if exchange, err = tickets.Initiate(kerberos.Principal{Service: service.Service, Host: name, Realm: service.Realm}, nil); err == nil {
				break
			}
		}
		return exchange, err
	}, nil
}
