package sched

// parking holds the constrained asks that have no node although others of their
// shape may. They are listed under the hosts and racks that they name, so that
// a node wakes only those that could use it.
type parking map[string]map[parkedKey]*parkedSet

// Names in a parking that no host or rack has.
const (
	anyNode            = "*"
	anyReservationEnds = ""
)

// fewPlaces is the most hosts and racks that an ask is listed under. One that
// names more is tested against every node that is offered.
const fewPlaces = 16

// parkedKey is what the entries of a parkedSet have in common. One test serves them all.
type parkedKey struct {
	shape      *shape
	mayReserve bool
	filter     nodeFilter
}

type parkedSet struct {
	place   string
	key     parkedKey
	entries map[*entry]struct{}
}

// park takes the entry out of its wait queue until a node that it could use is
// offered or, if only the limits on reservations stop it, until one ends.
func (e *entry) park(untilReservationEnds bool) {
	k, o := e.ask, e.user.waitQueue.pool
	places, filter := k.filter().places()
	if len(places) > fewPlaces {
		places, filter = []string{anyNode}, k.filter()
	}
	key := parkedKey{shape: e.shape(), mayReserve: k.mayReserve() && o.kind.reservable(), filter: filter}
	if untilReservationEnds {
		places = append(places, anyReservationEnds)
	}
	e.parkedIn = make([]*parkedSet, 0, len(places))
	for _, place := range places {
		if o.parked[place] == nil {
			o.parked[place] = map[parkedKey]*parkedSet{}
		}
		set := o.parked[place][key]
		if set == nil {
			set = &parkedSet{place: place, key: key, entries: map[*entry]struct{}{}}
			o.parked[place][key] = set
		}
		set.entries[e] = struct{}{}
		e.parkedIn = append(e.parkedIn, set)
	}
	e.setQueued(false)
}

func (e *entry) unpark() {
	for _, set := range e.parkedIn {
		delete(set.entries, e)
		if parked := e.user.waitQueue.pool.parked; len(set.entries) == 0 {
			delete(parked[set.place], set.key)
			if len(parked[set.place]) == 0 {
				delete(parked, set.place)
			}
		}
	}
	e.parkedIn = nil
}

// offer wakes the entries that could use n. The order does not show, as they go into heaps.
func (pk parking) offer(n *Node) {
	for _, place := range [...]string{anyNode, n.Host, n.Rack} {
		for _, set := range pk[place] {
			if set.suits(n) {
				set.wake()
			}
		}
	}
}

func (set *parkedSet) suits(n *Node) bool {
	size := &set.key.shape.size
	return (n.partition.calc.Fits(size, &n.free) || set.key.mayReserve && n.reservableFor(size)) && set.key.filter.admits(n)
}

func (pk parking) wakeAll(place string) {
	for _, set := range pk[place] {
		set.wake()
	}
}

func (set *parkedSet) wake() {
	for e := range set.entries {
		e.unpark()
		e.sync()
	}
}
