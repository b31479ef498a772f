package hosts

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"strings"
	"time"

	"heddle/internal/manager/settings"
)

// Topology says where racks come from: Hadoop's script, its table, or neither.
type Topology struct {
	// Script gets a host's address as its argument, and prints its rack.
	Script string
	// Table has a line "HOST RACK" for each name or address.
	Table string
}

const lookupTimeout = 10 * time.Second

// maxLookups bounds the scripts that run at once when all nodes register together.
const maxLookups = 8

// Resolver returns the function that finds a host's rack, for loop.Config. It
// asks afresh at each registration of a node. A host that cannot be placed goes
// to the default rack, with a warning.
func (t Topology) Resolver(log *slog.Logger) func(host string) string {
	slots := make(chan struct{}, maxLookups)
	table := &table{path: t.Table}
	return func(host string) string {
		if t == (Topology{}) {
			return settings.DefaultRack
		}
		slots <- struct{}{}
		defer func() { <-slots }()
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		find := t.runScript
		if t.Table != "" {
			find = table.find
		}
		rack, err := find(ctx, host)
		if err != nil {
			log.Warn("a node's rack is unknown, so it is in "+settings.DefaultRack, "host", host, "error", err)
		}
		return "/" + strings.TrimPrefix(cmp.Or(rack, settings.DefaultRack), "/")
	}
}

// address returns a host's IP address, which is what Hadoop looks racks up by.
func address(ctx context.Context, host string) string {
	if addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", host); err == nil {
		return addresses[0].String()
	}
	return host
}

func (t Topology) runScript(ctx context.Context, host string) (string, error) {
	if strings.HasPrefix(host, "-") {
		return "", fmt.Errorf("%q would read as an option of %s", host, t.Script)
	}
	script := exec.CommandContext(ctx, t.Script, address(ctx, host))
	script.WaitDelay = time.Second
	out, err := script.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", t.Script, err)
	}
	words := strings.Fields(string(out))
	if len(words) != 1 {
		return "", fmt.Errorf("%s printed %.100q, and should print one rack", t.Script, out)
	}
	return words[0], nil
}
