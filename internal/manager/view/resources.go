// Package view holds what readers see of a manager: the cluster, its queues,
// applications, nodes and policy versions.
//
// REST, the pages, metrics, RPC reports and the CLI all format these values, so
// they cannot disagree. A view is shared between readers and must not be
// changed. The JSON form is that of /api/v1.
package view

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"heddle/internal/resource"
)

// Resources is a vector with the types that give it meaning. In JSON it is an
// object such as {"memory-mb": 4096, "vcores": 2}.
type Resources struct {
	Types  resource.Types
	Vector resource.Vector
	// MemoryOnly marks a limit under the memory-only calculator. Its other
	// amounts are for Hadoop's formats: they bound nothing, and are null in JSON.
	MemoryOnly bool
}

// Counts reports whether the amount of type i means anything.
func (r Resources) Counts(i int) bool { return i == resource.Memory || !r.MemoryOnly }

// Memory returns the amount of memory in MiB.
func (r Resources) Memory() int64 { return r.Vector[resource.Memory] }

// VCores returns the number of vcores.
func (r Resources) VCores() int64 { return r.Vector[resource.VCores] }

// Get returns the amount of the named type, or 0 if there is no such type.
func (r Resources) Get(name string) int64 {
	if i, ok := r.Types.Index(name); ok {
		return r.Vector[i]
	}
	return 0
}

// Add returns r + other. Either may be the zero value.
func (r Resources) Add(other Resources) Resources {
	if len(other.Types) > len(r.Types) {
		r.Types = other.Types
	}
	r.Vector.Grow(&other.Vector)
	return r
}

func (r Resources) String() string {
	if r.MemoryOnly {
		return r.Types[resource.Memory].Format(r.Memory())
	}
	return r.Types.Format(r.Vector)
}

// MarshalJSON implements json.Marshaler.
func (r Resources) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, t := range r.Types {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(strconv.AppendQuote(out, t.Name), ':')
		if r.Counts(i) {
			out = strconv.AppendInt(out, r.Vector[i], 10)
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler. JSON carries neither the units nor
// the order of the operator's own types, so they come out sorted by name.
func (r *Resources) UnmarshalJSON(data []byte) error {
	var given map[string]*int64
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	amounts := make(map[string]int64, len(given))
	for name, n := range given {
		amounts[name] = *cmp.Or(n, new(int64))
	}
	vcores, named := given[resource.VCoresName]
	r.MemoryOnly = named && vcores == nil
	var extra []resource.Type
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if name != resource.MemoryName && name != resource.VCoresName {
			extra = append(extra, resource.Type{Name: name})
		}
	}
	var err error
	if r.Types, err = resource.NewTypes(extra...); err != nil {
		return err
	}
	r.Vector, err = r.Types.FromMap(amounts)
	return err
}

// Usage is what somebody holds and wants in one partition.
type Usage struct {
	Allocated Resources `json:"allocated"`
	Reserved  Resources `json:"reserved"`
	Pending   Resources `json:"pending"`

	AllocatedContainers int `json:"allocatedContainers"`
	ReservedContainers  int `json:"reservedContainers"`
	PendingContainers   int `json:"pendingContainers"`
}

// Used is what counts against limits: allocated plus reserved.
func (u *Usage) Used() Resources { return u.Allocated.Add(u.Reserved) }

// Grow adds other to u, for sums over partitions.
func (u *Usage) Grow(other *Usage) {
	u.Allocated = u.Allocated.Add(other.Allocated)
	u.Reserved = u.Reserved.Add(other.Reserved)
	u.Pending = u.Pending.Add(other.Pending)
	u.AllocatedContainers += other.AllocatedContainers
	u.ReservedContainers += other.ReservedContainers
	u.PendingContainers += other.PendingContainers
}

// Setting is a key of the policy, the value in force, and where it was written.
// File is empty for a default, and Key is then the key that would set it.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
}
