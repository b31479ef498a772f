package sched

// parking holds the picky asks that have no node although others of their
// shape may. They are listed under the hosts and racks that they name, so that
// a node wakes only those that could use it.
type parking map[string]map[spotKey]*spot

// Names in a parking that no host or rack has.
const (
	anyNode            = "*"
	anyReservationEnds = ""
)

// fewPlaces is the most hosts and racks that an ask is listed under. One that
// names more is tested against every node that is offered.
const fewPlaces = 16

// spotKey is what the entries of a spot have in common. One test serves them all.
type spotKey struct {
	shape      *shape
	mayReserve bool
	blacklist  string
	// only is set for an ask with many places, which has a spot to itself.
	only *ask
}

type spot struct {
	place     string
	key       spotKey
	blacklist *blacklist
	entries   map[*entry]struct{}
}

// park takes the entry out of its line until a node that it could use is
// offered or, if only the limits on reservations stop it, until one ends.
func (e *entry) park(untilReservationEnds bool) {
	k, o := e.ask, e.seat.line.pool
	listed := k.app.blacklist
	if k.grows != nil {
		listed = nil // a container grows where it is
	}
	key := spotKey{shape: e.shape(), mayReserve: k.mayReserve() && o.kind == own, blacklist: listed.text()}
	places := k.places()
	if len(places) > fewPlaces {
		places, key.only = []string{anyNode}, k
	}
	if untilReservationEnds {
		places = append(places, anyReservationEnds)
	}
	e.spots = make([]*spot, 0, len(places))
	for _, place := range places {
		if o.parked[place] == nil {
			o.parked[place] = map[spotKey]*spot{}
		}
		sp := o.parked[place][key]
		if sp == nil {
			sp = &spot{place: place, key: key, blacklist: listed, entries: map[*entry]struct{}{}}
			o.parked[place][key] = sp
		}
		sp.entries[e] = struct{}{}
		e.spots = append(e.spots, sp)
	}
	e.stand(false)
}

func (e *entry) unpark() {
	for _, sp := range e.spots {
		delete(sp.entries, e)
		if parked := e.seat.line.pool.parked; len(sp.entries) == 0 {
			delete(parked[sp.place], sp.key)
			if len(parked[sp.place]) == 0 {
				delete(parked, sp.place)
			}
		}
	}
	e.spots = nil
}

// offer wakes the entries that could use n. The order does not show, as they go into heaps.
func (pk parking) offer(n *Node) {
	for _, place := range [...]string{anyNode, n.Host, n.Rack} {
		for _, sp := range pk[place] {
			if sp.suits(n) {
				sp.wake()
			}
		}
	}
}

func (sp *spot) suits(n *Node) bool {
	size := &sp.key.shape.size
	if !n.partition.calc.fits(size, &n.free) && !(sp.key.mayReserve && n.reservableFor(size)) {
		return false
	}
	if k := sp.key.only; k != nil {
		return k.admits(n, k.reach)
	}
	return !sp.blacklist.has(n)
}

func (pk parking) wakeAll(place string) {
	for _, sp := range pk[place] {
		sp.wake()
	}
}

func (sp *spot) wake() {
	for e := range sp.entries {
		e.unpark()
		e.sync()
	}
}
