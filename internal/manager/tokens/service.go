package tokens

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"
)

// serviceHosts holds, for each node's host that has another, its name in a token's service.
type serviceHosts struct {
	mu     sync.RWMutex
	byHost map[string]string
}

const resolveTimeout = 5 * time.Second

// Resolve looks up a registering node's address, so that no grant waits for DNS.
func (i *Issuer) Resolve(ctx context.Context, node string) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	service, err := i.config.Service(ctx, node)
	if err != nil {
		i.config.Log.Warn("a node's name does not resolve here, so ApplicationMasters may fail to reach it", "node", node, "cause", err)
		return
	}
	host, _ := cutPort(node)
	serviceHost, _ := cutPort(service)
	i.services.mu.Lock()
	defer i.services.mu.Unlock()
	if serviceHost == host {
		delete(i.services.byHost, host)
	} else {
		i.services.byHost[host] = serviceHost
	}
}

func (i *Issuer) serviceHost(host string) string {
	i.services.mu.RLock()
	defer i.services.mu.RUnlock()
	return cmp.Or(i.services.byHost[host], host)
}

// cutPort cuts an address before its last colon.
func cutPort(address string) (host, colonPort string) {
	colon := max(strings.LastIndexByte(address, ':'), 0)
	return address[:colon], address[colon:]
}
