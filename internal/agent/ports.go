package agent

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"heddle/internal/agent/node"
	"heddle/internal/site"
)

type ports struct{ rpc, web, shuffle net.Listener }

// open listens where the settings say. For a port of 0 it tries the one it had
// last time: a node's id is its address, and running masters remember it.
func (p *ports) open(settings site.Agent) (err error) {
	path, last := filepath.Join(settings.StateDir, "ports"), map[string]int{}
	if text, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(text, &last) // if it is torn, any port will do
	}
	now := map[string]int{}
	listen := func(key, address string) (listener net.Listener, err error) {
		if host, number, _ := net.SplitHostPort(address); number == "0" && last[key] != 0 {
			listener, _ = settings.Site.Listen(key, net.JoinHostPort(host, strconv.Itoa(last[key])), settings.BindHost)
		}
		if listener == nil {
			listener, err = settings.Site.Listen(key, address, settings.BindHost)
		}
		now[key] = port(listener)
		return listener, err
	}
	if p.rpc, err = listen(site.AgentAddressKey, settings.Address); err != nil {
		return err
	}
	if p.web, err = listen(settings.WebAddressKey, settings.WebAddress); err != nil {
		return err
	}
	if host, _, _ := net.SplitHostPort(settings.Address); len(settings.Shuffle) > 0 {
		if p.shuffle, err = listen(site.ShufflePortKey, net.JoinHostPort(host, strconv.Itoa(settings.ShufflePort))); err != nil {
			return err
		}
	}
	text, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return node.Replace(path, text)
}

func (p *ports) close() {
	for _, listener := range []net.Listener{p.rpc, p.web, p.shuffle} {
		if listener != nil {
			listener.Close()
		}
	}
}

func port(listener net.Listener) int {
	if listener == nil {
		return 0
	}
	return listener.Addr().(*net.TCPAddr).Port
}

// advertisedHost is the name by which others reach the node: the configured one
// or, for an agent that listens everywhere, the machine's full name.
func advertisedHost(settings site.Agent) string {
	host, _, _ := net.SplitHostPort(settings.Address)
	if !net.ParseIP(host).IsUnspecified() {
		return host
	}
	host, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	if full, err := net.LookupCNAME(host); err == nil {
		return strings.TrimSuffix(full, ".")
	}
	return host
}
