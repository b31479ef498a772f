package site

import (
	"net"
	"net/netip"
	"sync"
)

// connectionsPerHost is far above what a node's agent, masters and reducers
// open, and far below what would leave a port no room for other machines.
const connectionsPerHost = 4096

// fairListener hangs up on a machine that already holds its share of a port.
// The daemon's own machine is exempt, since a gateway there speaks for many.
type fairListener struct {
	net.Listener
	limit int

	mu   sync.Mutex
	open map[netip.Addr]int
}

func newFairListener(l net.Listener, limit int) *fairListener {
	return &fairListener{Listener: l, limit: limit, open: map[netip.Addr]int{}}
}

func (l *fairListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		tcp, ok := conn.(*net.TCPConn)
		if !ok {
			return conn, err
		}
		host := hostOf(tcp.RemoteAddr())
		if host == hostOf(tcp.LocalAddr()) {
			return tcp, nil
		}
		if l.take(host) {
			return &countedConn{tcp, sync.OnceFunc(func() { l.release(host) })}, nil
		}
		_ = tcp.Close()
	}
}

func hostOf(address net.Addr) netip.Addr {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort().Addr()
}

func (l *fairListener) take(host netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[host] >= l.limit {
		return false
	}
	l.open[host]++
	return true
}

func (l *fairListener) release(host netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[host]--; l.open[host] == 0 {
		delete(l.open, host)
	}
}

// countedConn embeds the concrete type, so that files are still sent without a copy.
type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
