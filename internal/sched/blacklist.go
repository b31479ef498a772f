package sched

import (
	"fmt"
	"maps"
	"slices"
)

// MaxBlacklist is the most hosts and racks that an attempt may blacklist.
const MaxBlacklist = 100_000

// blacklist is a set of hosts and racks. It never changes, and nil is the empty one.
type blacklist struct{ names map[string]struct{} }

func (b *blacklist) lists(name string) (listed bool) {
	if b != nil {
		_, listed = b.names[name]
	}
	return listed
}

func (b *blacklist) has(n *Node) bool { return b.lists(n.Host) || b.lists(n.Rack) }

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
	a.blacklist = s.intern(next)
	for _, k := range a.allAsks() {
		k.requeue()
	}
	return nil
}

// keptBlacklists bounds the table of intern.
const keptBlacklists = 64

// intern gives equal blacklists one pointer, as many applications list the same
// bad nodes. That only saves work, so the table may forget.
func (s *Scheduler) intern(b *blacklist) *blacklist {
	if b == nil || len(b.names) > fewNodes {
		return b
	}
	key := fmt.Sprintf("%q", b.sorted())
	if s.blacklists[key] == nil {
		if len(s.blacklists) >= keptBlacklists {
			clear(s.blacklists)
		}
		s.blacklists[key] = b
	}
	return s.blacklists[key]
}

func (b *blacklist) sorted() []string { return slices.Sorted(maps.Keys(b.names)) }
