package policy

import (
	"math"

	"heddle/internal/resource"
)

// Share is what a queue gets of one partition.
type Share struct {
	Guaranteed, Maximum resource.Vector
	// Withheld is the guarantee of a CreationV1 leaf's template while its parent
	// has too little left to give it. Guaranteed is then zero.
	Withheld resource.Vector
	// Capacity and MaxCapacity are fractions of the parent's guarantee and
	// maximum; AbsCapacity and AbsMaxCapacity are fractions of the partition.
	// Percentages and weights have them even while the partition has no nodes.
	Capacity, MaxCapacity, AbsCapacity, AbsMaxCapacity float64
}

// Shares divides a partition of the given total among the queues. The result
// is parallel to p.Queues.
//
// A CreationV1 leaf gets its template's whole guarantee or none. rank says who
// is served first, lowest first: give the order in which leaves last became
// busy, and math.MaxInt64 for idle ones. Ties, and a nil rank, go by creation.
func (p *Policy) Shares(partition string, total resource.Vector, rank func(*Queue) int64) []Share {
	return p.shares(p.divide(partition, total, rank), partition, total, rank)
}

func (p *Policy) shares(d *division, partition string, total resource.Vector, rank func(*Queue) int64) []Share {
	shares := make([]Share, len(p.Queues))
	for i := range shares {
		shares[i] = Share{Guaranteed: d.guaranteed[i].floor(), Maximum: d.maximum[i].floor(), Withheld: d.withheld[i].floor()}
	}
	if total.IsZero() {
		d = p.divide(partition, p.nominalTotal(), rank)
	}
	for i, q := range p.Queues {
		d.fractions(q, &shares[i])
	}
	return shares
}

// nominalTotal stands in for a partition with no nodes. It is so large that
// rounding and absolute amounts vanish, which leaves percentages and weights.
func (g *Globals) nominalTotal() (total resource.Vector) {
	for r := range g.Types {
		total[r] = resource.MaxAmount
	}
	return total
}

// amounts is a Vector before rounding.
type amounts [resource.MaxTypes]float64

func (a amounts) floor() (v resource.Vector) {
	for r := range a {
		if a[r] != 0 {
			v[r] = int64(floor(a[r]))
		}
	}
	return v
}

// floor rounds down, but not a value that binary fractions left just short of
// a whole number: 70% of 102400 is 71680.
func floor(x float64) float64 { return math.Floor(x*(1+1e-14) + 1e-9) }

// division is the state of one call to Shares.
type division struct {
	*Policy
	limits              []*Limits
	guaranteed, maximum []amounts
	withheld            map[int]amounts
	shortfalls          []shortfall
}

// shortfall is a guarantee that came out below what its capacity asks for.
type shortfall struct {
	queue           *Queue
	resource        int
	wanted, given   float64
	cappedByMaximum bool // or else the parent had too little
}

func (p *Policy) divide(partition string, total resource.Vector, rank func(*Queue) int64) *division {
	n := len(p.Queues)
	d := &division{p, make([]*Limits, n), make([]amounts, n), make([]amounts, n), map[int]amounts{}, nil}
	for i, q := range p.Queues {
		d.limits[i] = q.In(partition)
	}
	for r := range p.Types {
		d.guaranteed[0][r], d.maximum[0][r] = float64(total[r]), float64(total[r])
	}
	for _, q := range p.Queues {
		if q.Leaf {
			continue
		}
		for r := range p.Types {
			d.capChildren(q, r)
			left := d.guaranteed[q.Index][r]
			for _, kind := range []Kind{Absolute, Percent, Weight} {
				left = d.serve(q, r, kind, left)
			}
		}
		if q.Creates == CreationV1 {
			d.ration(q, rank)
		}
	}
	return d
}

// round follows Hadoop's two modes: legacy mode carries fractions down the tree
// and rounds once at the end, while the other rounds at every level.
func (d *division) round(x float64, kind Kind) float64 {
	switch {
	case d.Legacy.Value:
		return x
	case kind == Weight:
		return floor(x + 0.5)
	}
	return floor(x)
}

func (d *division) capChildren(parent *Queue, r int) {
	ceiling := d.maximum[parent.Index][r]
	for _, q := range parent.Children {
		l := d.limits[q.Index]
		if !l.Configured {
			continue
		}
		most := ceiling
		switch a := l.Maximum.Value.Of(r); a.Kind {
		case Absolute:
			most = a.Value
		case Percent:
			most = d.round(ceiling*a.Value/100, Percent)
		case OfPartition:
			most = d.round(d.maximum[0][r]*a.Value/100, Percent)
		}
		d.maximum[q.Index][r] = min(most, ceiling)
	}
}

// serve hands out pool to the children that state resource r in one kind, and
// returns what is left for the next kind.
func (d *division) serve(parent *Queue, r int, kind Kind, pool float64) float64 {
	rate := d.rate(parent, r, kind, pool)
	left := pool
	for _, q := range parent.Children {
		a := d.limits[q.Index].Capacity.Value.Of(r)
		if a.Kind != kind || r != resource.Memory && d.guaranteed[q.Index][resource.Memory] == 0 {
			continue // nothing runs without memory
		}
		wanted, most := d.round(a.Value*rate, kind), d.maximum[q.Index][r]
		given := min(wanted, most)
		// Legacy validation has bounded written queues, and ration bounds v1 leaves.
		if q.Auto == CreationV2 || q.Auto == NoCreation && !d.Legacy.Value {
			given = min(given, left)
		}
		if kind == Absolute {
			wanted = a.Value
		}
		// A weight asks for nothing in particular.
		if capped := given == most; floor(wanted) > floor(given) && (capped || kind != Weight) {
			d.shortfalls = append(d.shortfalls, shortfall{q, r, wanted, given, capped})
		}
		d.guaranteed[q.Index][r] = given
		left = max(left-given, 0)
	}
	return left
}

// rate returns how much of pool one unit of a kind is worth.
func (d *division) rate(parent *Queue, r int, kind Kind, pool float64) float64 {
	if kind == Percent {
		return pool / 100
	}
	sum := 0.0
	for _, q := range parent.Children {
		if a := d.limits[q.Index].Capacity.Value.Of(r); a.Kind == kind && (kind == Weight || q.Auto != CreationV1) {
			sum += a.Value
		}
	}
	if kind == Absolute && sum <= pool {
		return 1
	}
	if sum == 0 {
		return 0
	}
	return pool / sum
}

// counted returns how many resource types, from the first, the calculator counts.
func (g *Globals) counted() int {
	if g.Dominant.Value {
		return len(g.Types)
	}
	return 1
}

func (d *division) fractions(q *Queue, s *Share) {
	// A maximum that leaves GPUs unlimited is not therefore 100%.
	basic := min(d.counted(), resource.VCores+1)
	s.AbsCapacity = dominantShare(d.guaranteed[q.Index], d.guaranteed[0], d.counted())
	s.AbsMaxCapacity = dominantShare(d.maximum[q.Index], d.maximum[0], basic)
	s.Capacity, s.MaxCapacity = 1, 1
	if q.Parent != nil {
		s.Capacity = ratio(s.AbsCapacity, dominantShare(d.guaranteed[q.Parent.Index], d.guaranteed[0], d.counted()))
		s.MaxCapacity = ratio(s.AbsMaxCapacity, dominantShare(d.maximum[q.Parent.Index], d.maximum[0], basic))
	}
}

func dominantShare(part, whole amounts, types int) (share float64) {
	for r := range types {
		share = max(share, ratio(part[r], whole[r]))
	}
	return share
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// MaximumSource returns the key that holds q to its maximum of resource r,
// given the Shares of the partition: q's own, or that of the ancestor whose
// maximum it inherits. Where q has no key for the partition, it is the missing one.
func (q *Queue) MaximumSource(partition string, r int, shares []Share) Source {
	for at := q; at.Parent != nil; at = at.Parent {
		l := at.In(partition)
		if !l.Configured {
			return Source{Key: at.Key(partition, keyCapacity)}
		}
		if shares[at.Index].Maximum[r] < shares[at.Parent.Index].Maximum[r] {
			return l.Maximum.Source
		}
	}
	return q.In(partition).Maximum.Source
}
