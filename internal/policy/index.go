package policy

// queueIndex finds a policy's queues by path and by name. Filling its maps costs
// ten times as much as copying the tree, so policies that differ in only a few
// auto-created queues share them.
type queueIndex struct {
	names *queueNames
	// byID has nil for a queue that has gone. Those after the ones in names are searched one by one.
	byID []*Queue
	// ownsNames is set while no other policy can be reading names.
	ownsNames bool
}

type queueNames struct {
	byPath, byName map[string]int
	// previous has, for each id, the one before it with the same name, or -1.
	previous []int
}

// fewUnindexed bounds the queues that have come or gone since the maps were filled.
const fewUnindexed = 64

func (p *Policy) reindex() {
	n := len(p.Queues)
	p.queueIndex = queueIndex{&queueNames{make(map[string]int, n), make(map[string]int, n), make([]int, 0, n)}, make([]*Queue, 0, n), true}
	for _, q := range p.Queues {
		p.index(q)
	}
}

// index adds a queue to a policy that nobody else holds yet.
func (ix *queueIndex) index(q *Queue) {
	q.id, ix.byID = len(ix.byID), append(ix.byID, q)
	if names := ix.names; ix.ownsNames {
		previous, taken := names.byName[q.Name]
		if !taken {
			previous = -1
		}
		names.byPath[q.Path], names.byName[q.Name], names.previous = q.id, q.id, append(names.previous, previous)
	}
}

// Queue returns the queue with this full path, or nil.
func (ix *queueIndex) Queue(path string) *Queue {
	if id, ok := ix.names.byPath[path]; ok && ix.byID[id] != nil {
		return ix.byID[id]
	}
	for _, q := range ix.byID[len(ix.names.previous):] {
		if q != nil && q.Path == path {
			return q
		}
	}
	return nil
}

// named returns the queue with this last name, or nil if there is none or the name is shared.
func (ix *queueIndex) named(name string) (found *Queue, shared bool) {
	id, more := ix.names.byName[name]
	for ; more && id >= 0 && !shared; id = ix.names.previous[id] {
		if q := ix.byID[id]; q != nil {
			found, shared = q, found != nil
		}
	}
	for _, q := range ix.byID[len(ix.names.previous):] {
		if q != nil && q.Name == name {
			found, shared = q, found != nil
		}
	}
	if shared {
		return nil, true
	}
	return found, false
}
