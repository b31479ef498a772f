package manager

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/manager/record"
)

type labels record.Labels

// partitionOf lets the operator's word beat the agent's own.
func (l labels) partitionOf(n *node) string {
	if name, ok := l.Nodes[n.id]; ok {
		return name
	}
	if name, ok := l.Nodes[n.host]; ok {
		return name
	}
	return n.ownPartition
}

func (l labels) has(name string) bool {
	_, ok := l.Exclusive[name]
	return ok || name == ""
}

var partitionName = regexp.MustCompile(`^[0-9a-zA-Z][0-9a-zA-Z_-]{0,254}$`)

func (l labels) add(partitions []Partition) error {
	for _, p := range partitions {
		exclusive, exists := l.Exclusive[p.Name]
		switch {
		case !partitionName.MatchString(p.Name):
			return refuse(ErrInvalidLabel, "%q is not a partition's name; use up to 255 letters, digits, '-' and '_', beginning with a letter or digit",
				cut(p.Name, 300))
		case exists && exclusive != p.Exclusive:
			return refuse(ErrConflict, "partition %s exists with exclusive=%t; remove it first to change that", p.Name, exclusive)
		case !exists && len(l.Exclusive) >= maxPartitions:
			return refuse(ErrInvalid, "the cluster has %d partitions, which is the limit", maxPartitions)
		case !exists:
			l.Exclusive[p.Name] = p.Exclusive
			for _, node := range p.Nodes {
				l.Nodes[strings.TrimSuffix(node, ":0")] = p.Name
			}
		}
	}
	return nil
}

// AddPartitions declares partitions.
func (m *Manager) AddPartitions(caller Caller, partitions []Partition, reply Reply) {
	m.changeLabels(caller, reply, func(next labels) error { return next.add(partitions) })
}

// RemovePartitions removes partitions that no queue lists and nobody asks for.
func (m *Manager) RemovePartitions(caller Caller, names []string, reply Reply) {
	m.changeLabels(caller, reply, func(next labels) error {
		for _, name := range names {
			if err := m.checkUnused(name); err != nil {
				return err
			}
			delete(next.Exclusive, name)
		}
		maps.DeleteFunc(next.Nodes, func(_, name string) bool { return !next.has(name) })
		return nil
	})
}

func (m *Manager) checkUnused(name string) error {
	if name == "" || !m.labels.has(name) {
		return m.unknownPartition(name)
	}
	for _, q := range m.sched.Policy().Queues {
		if slices.Contains(q.Labels.Value, name) {
			return refuse(ErrConflict, "partition %s cannot be removed while queue %s lists it in accessible-node-labels", name, q.Path)
		}
	}
	for _, p := range m.sched.Partitions() {
		if n := p.AllocatedContainers + p.PendingContainers; p.Name == name && n > 0 {
			return refuse(ErrConflict, "partition %s cannot be removed while %d containers run or wait there", name, n)
		}
	}
	return nil
}

func (m *Manager) unknownPartition(name string) error {
	return refuse(ErrInvalidLabel, "there is no partition %q; the cluster has [%s], and heddle partitions add declares another",
		cut(name, 300), strings.Join(sortedKeys(m.labels.Exclusive), ", "))
}

// AssignNodes puts nodes into partitions. A key is "host:port", or a host, which
// replaces what was said of that host's single nodes.
func (m *Manager) AssignNodes(caller Caller, partitions map[string]string, onlyKnown bool, reply Reply) {
	m.changeLabels(caller, reply, func(next labels) error {
		known, named := map[string]bool{}, map[string]string{}
		if onlyKnown {
			for _, n := range m.nodes {
				known[n.id], known[n.host] = true, true
			}
		}
		for _, given := range sortedKeys(partitions) {
			key, name := strings.TrimSuffix(given, ":0"), partitions[given]
			switch {
			case !next.has(name):
				return m.unknownPartition(name)
			case key == "" || len(key) > 300:
				return refuse(ErrInvalid, "%q is neither a host nor host:port", cut(given, 300))
			case onlyKnown && !known[key]:
				return refuse(ErrNotFound, "node %q has never registered", key)
			}
			named[key] = name
		}
		maps.DeleteFunc(next.Nodes, func(key, _ string) bool {
			_, replaced := named[key[:max(strings.LastIndexByte(key, ':'), 0)]]
			return replaced
		})
		if maps.Copy(next.Nodes, named); len(next.Nodes) > maxAssignments {
			return refuse(ErrInvalid, "at most %d nodes and hosts can be assigned to partitions", maxAssignments)
		}
		return nil
	})
}

// changeLabels edits a copy of the labels, stores it, and only then applies it.
func (m *Manager) changeLabels(caller Caller, reply Reply, edit func(labels) error) {
	if err := m.Access(caller).CheckAdmin("change partitions"); err != nil {
		reply(err)
		return
	}
	m.afterExclusive(func() {
		next := labels{Exclusive: maps.Clone(m.labels.Exclusive), Nodes: maps.Clone(m.labels.Nodes)}
		if err := edit(next); err != nil {
			reply(err)
			return
		}
		m.storeExclusive([]record.Record{record.Encode(record.KindLabels, record.OnlyKey, next)}, func(err error) {
			if err == nil {
				m.applyLabels(next)
			}
			reply(err)
		})
	})
}

func (m *Manager) applyLabels(next labels) {
	before := m.labels
	m.labels = next
	for _, name := range sortedKeys(next.Exclusive) {
		m.sched.SetPartition(name, next.Exclusive[name])
	}
	for _, n := range m.sortedNodes() {
		if before.has(n.ownPartition) && !next.has(n.ownPartition) {
			n.ownPartition = ""
		}
		m.place(n)
	}
	for _, name := range sortedKeys(before.Exclusive) {
		if !next.has(name) {
			// If an ask came while the change was being stored, the empty partition lingers until a restart.
			_ = m.sched.RemovePartition(name)
		}
	}
}

// takeOwnPartition takes the partition that an agent names, or returns why not.
// It must be declared, or be one that the policy gives capacity in: then a
// misspelt name cannot make a partition that nobody can use.
func (m *Manager) takeOwnPartition(n *node, name *string) string {
	switch {
	case name == nil || *name == n.ownPartition:
		return ""
	case m.labels.has(*name):
	case slices.Contains(m.sched.Policy().Partitions, *name):
		m.declare(Partition{Name: *name, Exclusive: true})
	default:
		refusal := fmt.Sprintf("node %s stays where it is, because %v", n.id, m.unknownPartition(*name))
		if refusal != n.last.PartitionError {
			m.warn("a node's own partition is refused", "reason", refusal)
		}
		return refusal
	}
	n.ownPartition = *name
	return ""
}

// declare adds a partition on the manager's own authority. If the write fails,
// the node that names it still makes it again in each term.
func (m *Manager) declare(p Partition) {
	m.changeLabels(Caller{User: m.settings.User}, func(error) {}, func(next labels) error {
		if next.has(p.Name) {
			return nil
		}
		return next.add([]Partition{p})
	})
}
