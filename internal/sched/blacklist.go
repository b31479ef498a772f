package sched

import (
	"maps"
	"slices"
	"strings"
)

// MaxBlacklist is the most hosts and racks that an attempt may blacklist.
const MaxBlacklist = 100_000

// blacklist is a set of hosts and racks. It never changes, and nil is the empty one.
type blacklist struct {
	names  map[string]struct{}
	joined string
}

func (b *blacklist) lists(name string) (listed bool) {
	if b != nil {
		_, listed = b.names[name]
	}
	return listed
}

func (b *blacklist) has(n *Node) bool { return b.lists(n.Host) || b.lists(n.Rack) }

// text is the same for equal blacklists.
func (b *blacklist) text() string {
	if b == nil {
		return ""
	}
	if b.joined == "" {
		b.joined = strings.Join(slices.Sorted(maps.Keys(b.names)), ", ")
	}
	return b.joined
}

// Blacklist adds hosts or racks to the attempt's blacklist, and removes others.
func (s *Scheduler) Blacklist(a *App, add, remove []string) error {
	unlisted := func(name string) bool { return !a.blacklist.lists(name) }
	if !slices.ContainsFunc(add, unlisted) && !slices.ContainsFunc(remove, a.blacklist.lists) {
		return nil
	}
	if slices.Contains(add, Anywhere) {
		return refuse(ErrInvalidAsk, "%s cannot be blacklisted; name hosts or racks", Anywhere)
	}
	next := &blacklist{names: map[string]struct{}{}}
	if a.blacklist != nil {
		maps.Copy(next.names, a.blacklist.names)
	}
	for _, name := range add {
		next.names[name] = struct{}{}
	}
	for _, name := range remove {
		delete(next.names, name)
	}
	switch {
	case len(next.names) > MaxBlacklist:
		return refuse(ErrInvalidAsk, "the blacklist would have %d names, and the limit is %d", len(next.names), MaxBlacklist)
	case len(next.names) == 0:
		next = nil
	}
	a.blacklist = next
	for _, k := range a.allAsks() {
		k.requeue()
	}
	return nil
}
