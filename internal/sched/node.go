package sched

import (
	"fmt"
	"slices"

	"heddle/internal/resource"
)

// NodeSpec describes a node.
type NodeSpec struct {
	// ID is "host:port", and unique.
	ID, Host, Rack, Partition string
	Total                     resource.Vector
	// Unusable nodes keep their containers, get no new ones, and offer nothing
	// to their partition's total.
	Unusable bool
}

// Node is a node in the scheduler. Callers may write only Owner.
type Node struct {
	partition              *partition
	vertex, emptyingVertex *vertex
	reservation            *reservation
	containers             []*Container
	changed, removed       bool
	copied                 *nodeSnapshot // until it changes; see CopyAhead
	// emptying is true if a container has ended since the last one started.
	emptying bool
	hold     *nodeHold
	freedAt  instant // when a container last ended
	// free is the total less what is allocated, and what a gang holds. It is
	// negative after a node shrinks.
	free vector

	NodeSpec
	Owner any

	serial  int64
	at      int // its index in partition.nodes
	masters vector
	outlook outlook
	// wonBy is the leaf that last preempted here for its guarantee.
	wonBy *queuePartition
}

// Usage returns what is allocated and reserved on the node.
func (n *Node) Usage() Usage {
	u := Usage{Allocated: n.Total.Sub(*n.unallocated()), AllocatedContainers: len(n.containers)}
	if n.reservation != nil {
		u.Reserved, u.ReservedContainers = n.reservation.ask.size, 1
	}
	if h := n.hold; h != nil {
		u.Reserved, u.ReservedContainers = u.Reserved.Add(h.size), u.ReservedContainers+h.count
	}
	return u
}

// Containers returns the node's containers.
func (n *Node) Containers() []*Container {
	return slices.SortedFunc(slices.Values(n.containers), func(a, b *Container) int { return a.ID.Compare(b.ID) })
}

// Node returns the node with this id, or nil.
func (s *Scheduler) Node(id string) *Node { return s.nodes[id] }

// AddNode adds a node. An unknown partition is created, as an exclusive one.
func (s *Scheduler) AddNode(spec NodeSpec) (*Node, error) {
	if s.nodes[spec.ID] != nil {
		return nil, fmt.Errorf("node %s is already registered", spec.ID)
	}
	return s.addNode(spec, spec.Total), nil
}

func (s *Scheduler) addNode(spec NodeSpec, free vector) *Node {
	s.nodesAdded++
	n := &Node{NodeSpec: spec, free: free, serial: s.nodesAdded}
	n.vertex = newVertex(n)
	s.nodes[spec.ID] = n
	n.join(s.partition(spec.Partition))
	return n
}

// UpdateNode gives a node another size, rack, partition or usability. Its
// containers stay, and are charged to the new partition.
func (s *Scheduler) UpdateNode(n *Node, spec NodeSpec) {
	spec.ID = n.ID
	if n.removed || spec == n.NodeSpec {
		return
	}
	from, to := n.partition, s.partition(spec.Partition)
	n.leave()
	n.free = n.free.Add(spec.Total.Sub(n.Total))
	n.NodeSpec = spec
	if from != to {
		for _, c := range n.containers {
			c.stopGrowing()
			c.charge(-1)
			c.appPart, c.borrowed = c.App.in(to), false
			c.charge(+1)
		}
	}
	n.join(to)
}

// RemoveNode removes a node, and releases and returns its containers.
func (s *Scheduler) RemoveNode(n *Node) []*Container {
	if n.removed {
		return nil
	}
	lost := n.Containers()
	for _, c := range lost {
		s.Release(c)
	}
	n.leave()
	n.removed = true
	delete(s.nodes, n.ID)
	return lost
}

// join enters the node in a partition, and leave takes it out.
func (n *Node) join(p *partition) {
	n.partition, n.at = p, len(p.nodes)
	p.nodes = append(p.nodes, n)
	p.s.nodeSizes.add(n.Total, +1)
	if !n.Unusable {
		p.total.Grow(&n.Total)
		p.usable++
		p.nodeSizes.add(n.Total, +1)
		p.hosts[n.Host] = append(p.hosts[n.Host], n)
		p.racks[n.Rack] = append(p.racks[n.Rack], n)
	}
	p.outdate()
	n.touch()
	n.open()
	n.offer()
}

func (n *Node) leave() {
	p := n.partition
	if n.reservation != nil {
		n.reservation.drop()
	}
	if n.hold != nil {
		p.holder.outdate()
	}
	n.wonBy = nil
	p.s.preemptor.withdrawOn(n)
	n.close()
	last := p.nodes[len(p.nodes)-1]
	p.nodes[n.at], last.at = last, n.at
	p.nodes = emptiedFrom(p.nodes, len(p.nodes)-1)
	p.s.nodeSizes.add(n.Total, -1)
	if !n.Unusable {
		p.total.Shrink(&n.Total)
		p.usable--
		p.nodeSizes.add(n.Total, -1)
		unlist(p.hosts, n.Host, n)
		unlist(p.racks, n.Rack, n)
	}
	p.outdate()
}

func unlist(places map[string][]*Node, name string, n *Node) {
	places[name] = without(places[name], n)
	if len(places[name]) == 0 {
		delete(places, name)
	}
}

// isOpen reports whether any ask may be placed on the node.
func (n *Node) isOpen() bool { return n.vertex.in != nil }

// close takes the node out of the index, as it must be while its free space changes.
func (n *Node) close() {
	n.vertex.leave()
	if n.emptyingVertex != nil {
		n.emptyingVertex.leave()
	}
}

// open enters the node in the index, unless it is unusable or reserved.
func (n *Node) open() {
	if n.Unusable || n.reservation != nil {
		return
	}
	n.partition.free.insert(n.vertex)
	if n.emptying && n.vertex.class != plainNodes {
		if n.emptyingVertex == nil {
			n.emptyingVertex = newVertex(n)
		}
		n.partition.emptying.insert(n.emptyingVertex)
	}
}

// offer wakes whatever waits for what the node now has.
func (n *Node) offer() {
	p := n.partition
	p.offerToGangs()
	if len(p.reservations) > 0 {
		p.offerToReservations(n)
	}
	if n.isOpen() {
		p.pools[own].offer(n)
		p.pools[lent].offer(n)
	}
}
