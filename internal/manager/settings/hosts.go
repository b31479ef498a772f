package settings

import (
	"strings"
	"time"
)

// DefaultRack holds the nodes that no topology places.
const DefaultRack = "/default-rack"

// HostList holds the contents of the include and exclude files.
type HostList struct {
	// Include is empty to admit every host. Entries are addresses, or names in lower case.
	Include map[string]bool
	// Exclude maps a host to its own decommissioning timeout, or to nil.
	Exclude map[string]*time.Duration
}

// Admits reports whether a node may join the cluster.
func (h HostList) Admits(host, address string) bool {
	_, excluded := h.Exclusion(host, address)
	return !excluded && (len(h.Include) == 0 || h.Include[strings.ToLower(host)] || h.Include[address])
}

// Exclusion reports whether the exclude file lists a node, and with what timeout.
func (h HostList) Exclusion(host, address string) (timeout *time.Duration, excluded bool) {
	if timeout, excluded = h.Exclude[strings.ToLower(host)]; !excluded {
		timeout, excluded = h.Exclude[address]
	}
	return timeout, excluded
}
