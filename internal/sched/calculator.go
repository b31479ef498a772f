package sched

import (
	"cmp"
	"math"
	"math/bits"

	"heddle/internal/resource"
)

type vector = resource.Vector

// typeSet has a bit for each resource type.
type typeSet uint8

const (
	basicTypes typeSet = 1<<resource.Memory | 1<<resource.VCores
	allTypes   typeSet = 1<<resource.MaxTypes - 1
)

func (ts typeSet) first() int { return bits.TrailingZeros8(uint8(ts)) }

func (ts typeSet) firstOrMemory() int {
	if ts == 0 {
		return resource.Memory
	}
	return ts.first()
}

// change is n times a size. It adds itself to many totals for each container,
// so it touches only the types that the cluster has.
type change struct {
	size  *vector
	n     int64
	types int
}

func (s *Scheduler) change(size *vector, n int) change { return change{size, int64(n), s.width} }

func (c change) addTo(v *vector) {
	v[resource.Memory] += c.n * c.size[resource.Memory]
	v[resource.VCores] += c.n * c.size[resource.VCores]
	for r := resource.VCores + 1; r < c.types; r++ {
		v[r] += c.n * c.size[r]
	}
}

// fraction is an exact, non-negative ratio.
type fraction struct{ num, den uint64 }

func over(num, den int64) fraction { return fraction{uint64(num), uint64(den)} }

func (f fraction) compare(g fraction) int {
	fHigh, fLow := bits.Mul64(f.num, g.den)
	gHigh, gLow := bits.Mul64(g.num, f.den)
	if fHigh != gHigh {
		return cmp.Compare(fHigh, gHigh)
	}
	return cmp.Compare(fLow, gLow)
}

// by divides f by g. Only terms past 64 bits lose their lowest digits.
func (f fraction) by(g fraction) fraction {
	if f.den == g.den {
		return fraction{f.num, g.num}
	}
	numHigh, num := bits.Mul64(f.num, g.den)
	denHigh, den := bits.Mul64(f.den, g.num)
	n := bits.Len64(numHigh | denHigh)
	return fraction{numHigh<<(64-n) | num>>n, denHigh<<(64-n) | den>>n}
}

func (f fraction) percent() float64 {
	if f.den == 0 {
		return 0
	}
	return 100 * float64(f.num) / float64(f.den)
}

// calculator compares and rounds vectors in one partition. With dims of 1 it
// is Hadoop's memory-only calculator, and otherwise the dominant-resource one.
type calculator struct {
	dims    int // the first dims types count
	total   vector
	step    vector  // the minimum allocation
	present typeSet // the types that count and that the partition has
}

func newCalculator(dims int, total, step vector) calculator {
	c := calculator{dims: dims, total: total, step: step}
	c.present = c.short(&total, &vector{})
	return c
}

// fits reports whether need is at most room in every type that counts.
func (c *calculator) fits(need, room *vector) bool {
	for r, amount := range need[:c.dims] {
		if amount > room[r] {
			return false
		}
	}
	return true
}

// short returns the types in which need exceeds room.
func (c *calculator) short(need, room *vector) (types typeSet) {
	for r, amount := range need[:c.dims] {
		if amount > room[r] {
			types |= 1 << r
		}
	}
	return types
}

// exceeds returns the types that need wants and that it would take past limit.
func (c *calculator) exceeds(used, need, limit *vector) (types typeSet) {
	for r, amount := range need[:c.dims] {
		if amount > 0 && used[r]+amount > limit[r] {
			types |= 1 << r
		}
	}
	return types
}

// largest returns the type, among some present ones, of which v has the largest share.
func (c *calculator) largest(v *vector, among typeSet) int {
	best := among.first()
	for among &= among - 1; among != 0; among &= among - 1 {
		if r := among.first(); over(v[r], c.total[r]).compare(over(v[best], c.total[best])) > 0 {
			best = r
		}
	}
	return best
}

// dominant is v's largest share of the partition.
func (c *calculator) dominant(v *vector) fraction {
	if c.present == 0 {
		return fraction{0, 1}
	}
	r := c.largest(v, c.present)
	return over(v[r], c.total[r])
}

// divide is the dominant share of a over that of b.
func (c *calculator) divide(a, b *vector) fraction { return c.dominant(a).by(c.dominant(b)) }

// compare orders vectors by their largest shares, then the next largest.
func (c *calculator) compare(a, b *vector) int {
	if c.present <= 1<<resource.Memory {
		return cmp.Compare(a[resource.Memory], b[resource.Memory])
	}
	for restA, restB := c.present, c.present; restA != 0; {
		i, j := c.largest(a, restA), c.largest(b, restB)
		if order := over(a[i], c.total[i]).compare(over(b[j], c.total[j])); order != 0 {
			return order
		}
		restA, restB = restA&^(1<<i), restB&^(1<<j)
	}
	return 0
}

func (c *calculator) max(a, b *vector) *vector {
	if c.compare(a, b) >= 0 {
		return a
	}
	return b
}

func (c *calculator) min(a, b *vector) *vector {
	if c.compare(a, b) <= 0 {
		return a
	}
	return b
}

// up rounds v up to multiples of the minimum allocation.
func (c *calculator) up(v *vector) {
	for r, step := range c.step[:c.dims] {
		if step > 1 {
			v[r] = (v[r] + step - 1) / step * step
		}
	}
}

// down rounds v down to multiples of the minimum allocation.
func (c *calculator) down(v *vector) {
	for r, step := range c.step[:c.dims] {
		if step > 1 {
			v[r] -= v[r] % step
		}
	}
}

// scaled returns v times f, made whole by round, in the types that count.
func (c *calculator) scaled(v *vector, f float64, round func(float64) int64) (product vector) {
	for r, amount := range v[:c.dims] {
		product[r] = round(float64(amount) * f)
	}
	return product
}

// portion is a fraction of v, rounded up to the minimum allocation.
func (c *calculator) portion(v *vector, f float64) vector {
	round := ceil
	if c.dims == 1 {
		round = nearest
	}
	product := c.scaled(v, f, round)
	c.up(&product)
	return product
}

// shown gives a limit as Hadoop reports it: where only memory counts, with one vcore.
func (c *calculator) shown(v vector) vector {
	if c.dims == 1 {
		return resource.Of(v[resource.Memory], min(v[resource.Memory], 1))
	}
	return v
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func sign(positive bool) int { return 2*one(positive) - 1 }

// slack absorbs the error of binary fractions, so that 0.7 of 102400 is 71680.
const slack = 1e-13

func floor(x float64) int64   { return int64(min(x*(1+slack), float64(resource.Unlimited))) }
func ceil(x float64) int64    { return int64(math.Ceil(min(x*(1-slack), float64(resource.Unlimited)))) }
func nearest(x float64) int64 { return floor(float64(x) + 0.5) }
