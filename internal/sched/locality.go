package sched

import (
	"strings"
)

// locality is how far from its preferred hosts an ask may be placed.
type locality uint8

const (
	nodeLocal locality = iota
	rackLocal
	offSwitch
)

// preference is a row for a host or a rack.
type preference struct {
	count  int
	strict bool
}

// preferences are the hosts and racks that an ask names.
type preferences struct{ hosts, racks map[string]preference }

// include reports whether n is one of the hosts or, with orRack, in one of the
// racks. As in Hadoop, a host counts only while its rack is asked for too.
func (ps *preferences) include(n *Node, orRack bool) bool {
	rack := ps.racks[n.Rack]
	return rack.count > 0 && (orRack && !rack.strict || ps.hosts[n.Host].count > 0)
}

func isRack(place string) bool { return strings.HasPrefix(place, "/") }

// widest is the locality that the ask has once its delays are over.
func (k *ask) widest() locality {
	if k.strict {
		return rackLocal
	}
	return offSwitch
}

// usePreferences counts a grant on n against the rows that it satisfies. A local
// grant starts the delays again.
func (k *ask) usePreferences(n *Node) usedPreferences {
	if !k.include(n, true) {
		return usedPreferences{}
	}
	local := k.include(n, false)
	used := usedPreferences{host: local, rack: true, strictRack: k.racks[n.Rack].strict}
	if local {
		k.setPreference(n.Host, preference{k.hosts[n.Host].count - 1, k.hosts[n.Host].strict})
	}
	k.setPreference(n.Rack, preference{k.racks[n.Rack].count - 1, k.racks[n.Rack].strict})
	if s := k.app.s; local || s.policy.Locality.RackFullReset {
		k.since = s.now
	}
	return used
}

// usedPreferences says which of its ask's preferences a grant used up.
type usedPreferences struct{ host, rack, strictRack bool }

func (k *ask) setPreference(place string, pref preference) {
	named := &k.hosts
	if isRack(place) {
		named = &k.racks
	}
	k.app.rows -= len(*named)
	switch {
	case pref.count == 0:
		delete(*named, place)
	case *named == nil:
		*named = map[string]preference{place: pref}
	default:
		(*named)[place] = pref
	}
	k.app.rows += len(*named)
}

// retime sets the ask's locality, and the timer for its next widening.
func (k *ask) retime() {
	s := k.app.s
	k.locality = k.widest()
	s.delays.remove(&k.delay)
	if len(k.racks) == 0 || k.count == 0 || !k.app.active {
		return
	}
	rackAt, offRackAt := k.delays()
	if k.strict {
		offRackAt = never
	}
	next := min(rackAt, offRackAt)
	switch {
	case s.now >= offRackAt:
		return
	case s.now >= rackAt:
		k.locality, next = rackLocal, offRackAt
	default:
		k.locality = nodeLocal
	}
	if next != never {
		s.delays.set(&k.delay, next, k.serial)
	}
}

// delays returns when the ask may leave its hosts, and its racks. Hadoop counts
// offered nodes; here offering all of them takes one heartbeat. Nobody waits
// for hosts or racks that have no node.
func (k *ask) delays() (rackAt, offRackAt instant) {
	s, p := k.app.s, k.partition
	nodes := int64(max(p.usable, 1))
	after := func(offers int64) instant { return k.since + int64(s.opts.Heartbeat)*min(offers, nodes)/nodes }
	nodeDelay := int64(max(s.policy.Locality.NodeDelay.Value, 0))
	rackAt, offRackAt = k.since, k.since
	if !anyKnown(k.racks, p.racks) {
		return rackAt, offRackAt
	}
	if anyKnown(k.hosts, p.hosts) {
		rackAt = after(nodeDelay)
	}
	if more := int64(s.policy.Locality.RackAdditionalDelay.Value); more >= 0 {
		return rackAt, after(nodeDelay + more)
	}
	named := min(int64(len(k.hosts)+len(k.racks)), nodes)
	return rackAt, after(int64(k.count) * named / nodes)
}

func anyKnown(named map[string]preference, nodes map[string][]*Node) bool {
	for name := range named {
		if len(nodes[name]) > 0 {
			return true
		}
	}
	return false
}
