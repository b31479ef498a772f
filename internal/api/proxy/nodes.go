package proxy

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// onNode returns those addresses of host that belong to a node of the cluster.
func (v Visit) onNode(ctx context.Context, host string) []netip.Addr {
	hosts := map[string]bool{}
	for _, node := range v.Nodes {
		if node.State.Active() {
			hosts[strings.ToLower(node.Host)] = true
		}
	}
	addresses := resolve(ctx, host)
	if hosts[strings.ToLower(host)] {
		return addresses
	}
	ofMaster := v.masterAddresses(ctx)
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool {
		return !hosts[address.String()] && !slices.Contains(ofMaster, address) && !namedAmong(ctx, address, hosts)
	})
}

// masterAddresses are those of the master's node. A node on loopback is this
// machine, whose programs often name themselves by another of its addresses.
func (v Visit) masterAddresses(ctx context.Context) []netip.Addr {
	host, _, _ := net.SplitHostPort(v.App.Current().Node)
	addresses := resolve(ctx, host)
	if slices.ContainsFunc(addresses, netip.Addr.IsLoopback) {
		addresses = append(addresses, localAddresses()...)
	}
	return addresses
}

// IsLocal reports whether an address is this machine's.
func IsLocal(address netip.Addr) bool {
	return address.IsLoopback() || slices.Contains(localAddresses(), address)
}

func localAddresses() []netip.Addr {
	var addresses []netip.Addr
	all, _ := net.InterfaceAddrs()
	for _, each := range all {
		if prefix, err := netip.ParsePrefix(each.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// namedAmong reports whether address is that of one of hosts. It asks in
// reverse, since resolving thousands of nodes for each request would be slow,
// and then confirms, since an address's owner can claim any name.
func namedAmong(ctx context.Context, address netip.Addr, hosts map[string]bool) bool {
	names, _ := net.DefaultResolver.LookupAddr(ctx, address.String())
	return slices.ContainsFunc(names, func(name string) bool {
		name = strings.ToLower(strings.TrimSuffix(name, "."))
		return hosts[name] && slices.Contains(resolve(ctx, name), address)
	})
}

// resolve returns no address for a name that has none.
func resolve(ctx context.Context, host string) []netip.Addr {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses
}
