package resource

import (
	"cmp"
	"math"
	"math/bits"
)

// TypeSet has a bit for each resource type.
type TypeSet uint8

// BasicTypes are memory and vcores.
const (
	BasicTypes TypeSet = 1<<Memory | 1<<VCores
	AllTypes   TypeSet = 1<<MaxTypes - 1
)

func (ts TypeSet) First() int { return bits.TrailingZeros8(uint8(ts)) }

func (ts TypeSet) FirstOrMemory() int {
	if ts == 0 {
		return Memory
	}
	return ts.First()
}

// Fraction is an exact, non-negative ratio.
type Fraction struct{ Num, Den uint64 }

func Over(num, den int64) Fraction { return Fraction{uint64(num), uint64(den)} }

func (f Fraction) Compare(g Fraction) int {
	fHigh, fLow := bits.Mul64(f.Num, g.Den)
	gHigh, gLow := bits.Mul64(g.Num, f.Den)
	if fHigh != gHigh {
		return cmp.Compare(fHigh, gHigh)
	}
	return cmp.Compare(fLow, gLow)
}

// By divides f by g. Only terms past 64 bits lose their lowest digits.
func (f Fraction) By(g Fraction) Fraction {
	if f.Den == g.Den {
		return Fraction{f.Num, g.Num}
	}
	numHigh, num := bits.Mul64(f.Num, g.Den)
	denHigh, den := bits.Mul64(f.Den, g.Num)
	n := bits.Len64(numHigh | denHigh)
	return Fraction{numHigh<<(64-n) | num>>n, denHigh<<(64-n) | den>>n}
}

func (f Fraction) Percent() float64 {
	if f.Den == 0 {
		return 0
	}
	return 100 * float64(f.Num) / float64(f.Den)
}

// Calculator compares and rounds vectors in one partition. With Dims of 1 it
// is Hadoop's memory-only calculator, and otherwise the dominant-resource one.
type Calculator struct {
	Dims    int // the first Dims types count
	Total   Vector
	Step    Vector  // the minimum allocation
	Present TypeSet // the types that count and that the partition has
}

func NewCalculator(dims int, total, step Vector) Calculator {
	c := Calculator{Dims: dims, Total: total, Step: step}
	c.Present = c.Short(&total, &Vector{})
	return c
}

// Fits reports whether need is at most room in every type that counts.
func (c *Calculator) Fits(need, room *Vector) bool {
	for r, amount := range need[:c.Dims] {
		if amount > room[r] {
			return false
		}
	}
	return true
}

// Short returns the types in which need exceeds room.
func (c *Calculator) Short(need, room *Vector) (types TypeSet) {
	for r, amount := range need[:c.Dims] {
		if amount > room[r] {
			types |= 1 << r
		}
	}
	return types
}

// Exceeds returns the types that need wants and that it would take past limit.
func (c *Calculator) Exceeds(used, need, limit *Vector) (types TypeSet) {
	for r, amount := range need[:c.Dims] {
		if amount > 0 && used[r]+amount > limit[r] {
			types |= 1 << r
		}
	}
	return types
}

// Largest returns the type, among some present ones, of which v has the largest share.
func (c *Calculator) Largest(v *Vector, among TypeSet) int {
	best := among.First()
	for among &= among - 1; among != 0; among &= among - 1 {
		if r := among.First(); Over(v[r], c.Total[r]).Compare(Over(v[best], c.Total[best])) > 0 {
			best = r
		}
	}
	return best
}

// Dominant is v's largest share of the partition.
func (c *Calculator) Dominant(v *Vector) Fraction {
	if c.Present == 0 {
		return Fraction{0, 1}
	}
	r := c.Largest(v, c.Present)
	return Over(v[r], c.Total[r])
}

// Divide is the dominant share of a over that of b.
func (c *Calculator) Divide(a, b *Vector) Fraction { return c.Dominant(a).By(c.Dominant(b)) }

// Compare orders vectors by their largest shares, then the next largest.
func (c *Calculator) Compare(a, b *Vector) int {
	if c.Present <= 1<<Memory {
		return cmp.Compare(a[Memory], b[Memory])
	}
	for restA, restB := c.Present, c.Present; restA != 0; {
		i, j := c.Largest(a, restA), c.Largest(b, restB)
		if order := Over(a[i], c.Total[i]).Compare(Over(b[j], c.Total[j])); order != 0 {
			return order
		}
		restA, restB = restA&^(1<<i), restB&^(1<<j)
	}
	return 0
}

func (c *Calculator) Max(a, b *Vector) *Vector {
	if c.Compare(a, b) >= 0 {
		return a
	}
	return b
}

func (c *Calculator) Min(a, b *Vector) *Vector {
	if c.Compare(a, b) <= 0 {
		return a
	}
	return b
}

// Up rounds v up to multiples of the minimum allocation.
func (c *Calculator) Up(v *Vector) {
	for r, step := range c.Step[:c.Dims] {
		if step > 1 {
			v[r] = (v[r] + step - 1) / step * step
		}
	}
}

// Down rounds v down to multiples of the minimum allocation.
func (c *Calculator) Down(v *Vector) {
	for r, step := range c.Step[:c.Dims] {
		if step > 1 {
			v[r] -= v[r] % step
		}
	}
}

// Scaled returns v times f, made whole by round, in the types that count.
func (c *Calculator) Scaled(v *Vector, f float64, round func(float64) int64) (product Vector) {
	for r, amount := range v[:c.Dims] {
		product[r] = round(float64(amount) * f)
	}
	return product
}

// Portion is a fraction of v, rounded up to the minimum allocation.
func (c *Calculator) Portion(v *Vector, f float64) Vector {
	round := Ceil
	if c.Dims == 1 {
		round = nearest
	}
	product := c.Scaled(v, f, round)
	c.Up(&product)
	return product
}

// Shown gives a limit as Hadoop reports it: where only memory counts, with one vcore.
func (c *Calculator) Shown(v Vector) Vector {
	if c.Dims == 1 {
		return Of(v[Memory], min(v[Memory], 1))
	}
	return v
}

// slack absorbs the error of binary fractions, so that 0.7 of 102400 is 71680.
const slack = 1e-13

// Floor and Ceil make an amount whole.
func Floor(x float64) int64   { return int64(min(x*(1+slack), float64(Unlimited))) }
func Ceil(x float64) int64    { return int64(math.Ceil(min(x*(1-slack), float64(Unlimited)))) }
func nearest(x float64) int64 { return Floor(float64(x) + 0.5) }
