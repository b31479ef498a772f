// Package resource measures what containers need and nodes offer: resource
// types, their units, and vectors with one amount for each type.
package resource

import "math"

// MaxTypes is the most resource types a cluster can have, memory and vcores
// included. A fixed bound keeps a Vector flat, comparable and off the heap.
const MaxTypes = 8

// The two types that every cluster has, as indexes into a Vector.
const (
	Memory = 0 // in MiB
	VCores = 1
)

// Unlimited stands for "no limit" in a maximum. It is far above any amount
// that parsing accepts, yet a few of them add up without overflow.
const Unlimited int64 = math.MaxInt64 >> 4

// Vector holds an amount for each resource type, in the order and units of the
// cluster's Types. Slots past the last type stay zero.
type Vector [MaxTypes]int64

// Of builds a vector from amounts in type order: memory, vcores, the rest.
func Of(amounts ...int64) Vector {
	var v Vector
	copy(v[:], amounts)
	return v
}

// Add returns v + w.
func (v Vector) Add(w Vector) Vector {
	v.Grow(&w)
	return v
}

// Sub returns v - w, which can be negative.
func (v Vector) Sub(w Vector) Vector {
	v.Shrink(&w)
	return v
}

// Grow adds w in place. It is Add without the copies, for hot paths.
func (v *Vector) Grow(w *Vector) {
	for i := range v {
		v[i] += w[i]
	}
}

// Shrink subtracts w in place. It is Sub without the copies, for hot paths.
func (v *Vector) Shrink(w *Vector) {
	for i := range v {
		v[i] -= w[i]
	}
}

// Times returns v multiplied by n.
func (v Vector) Times(n int64) Vector {
	for i := range v {
		v[i] *= n
	}
	return v
}

// Min returns the smaller amount of each type.
func (v Vector) Min(w Vector) Vector {
	for i := range v {
		v[i] = min(v[i], w[i])
	}
	return v
}

// Max returns the larger amount of each type.
func (v Vector) Max(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i], w[i])
	}
	return v
}

// Beyond returns by how much v exceeds w in each type, and 0 where it does not.
func (v Vector) Beyond(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i]-w[i], 0)
	}
	return v
}

// Fits reports whether v is at most limit in every type.
func (v Vector) Fits(limit Vector) bool {
	for i := range v {
		if v[i] > limit[i] {
			return false
		}
	}
	return true
}

// IsZero reports whether every amount is 0.
func (v Vector) IsZero() bool { return v == Vector{} }
