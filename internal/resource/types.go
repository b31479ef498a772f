package resource

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Hadoop's names for the types that heddle treats specially.
const (
	MemoryName = "memory-mb"
	VCoresName = "vcores"
	GPUName    = "yarn.io/gpu"
)

// Type is one kind of resource, and the unit in which vectors count it.
type Type struct {
	Name string `json:"name"`
	Unit Unit   `json:"unit,omitempty"`
}

// Types lists a cluster's resource types in Vector order: memory, vcores, then
// the operator's own. Build one with NewTypes, and do not change it afterwards.
type Types []Type

// An optional domain, then a name: what Hadoop accepts.
var typeName = regexp.MustCompile(`^([\p{L}\p{N}]([\p{L}\p{N}.-]*[\p{L}\p{N}])?/)?\p{L}[\p{L}\p{N}_.-]*$`)

// Basic returns the types of a cluster with only memory and vcores.
func Basic() Types {
	return Types{{Name: MemoryName, Unit: "Mi"}, {Name: VCoresName}}
}

// NewTypes returns memory and vcores followed by the extra types.
func NewTypes(extra ...Type) (Types, error) {
	types := Basic()
	for _, t := range extra {
		if _, taken := types.Index(t.Name); taken {
			return nil, fmt.Errorf("resource type %q is declared twice or is built in; list each further type once", t.Name)
		}
		if !typeName.MatchString(t.Name) {
			return nil, fmt.Errorf("%q is not a resource type name; use letters, digits, '.', '-' and '_', with an optional domain, as in %s", t.Name, GPUName)
		}
		if _, err := ParseUnit(string(t.Unit)); err != nil {
			return nil, fmt.Errorf("resource type %s: %w", t.Name, err)
		}
		types = append(types, t)
	}
	if len(types) > MaxTypes {
		return nil, fmt.Errorf("%d resource types are declared, and the limit is %d, counting memory and vcores", len(types), MaxTypes)
	}
	return types, nil
}

// Index returns the place of the named type in a Vector. As in Hadoop,
// "memory" also names memory-mb.
func (ts Types) Index(name string) (int, bool) {
	if name == "memory" {
		name = MemoryName
	}
	i := slices.IndexFunc(ts, func(t Type) bool { return t.Name == name })
	return i, i >= 0
}

// Names returns the types' names in Vector order.
func (ts Types) Names() []string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = t.Name
	}
	return names
}

// Lookup is Index for names that people type: it forgives letter case, and its
// error lists the types there are.
func (ts Types) Lookup(name string) (int, error) {
	if i, ok := ts.Index(name); ok {
		return i, nil
	}
	if i, ok := ts.Index(strings.ToLower(name)); ok {
		return i, nil
	}
	return 0, fmt.Errorf("unknown resource type %q; the cluster has %s, and others are declared in resource-types.xml",
		name, strings.Join(ts.Names(), ", "))
}

// Map returns v keyed by type name, the form that JSON output uses.
func (ts Types) Map(v Vector) map[string]int64 {
	amounts := make(map[string]int64, len(ts))
	for i, t := range ts {
		amounts[t.Name] = v[i]
	}
	return amounts
}

// FromMap is the inverse of Map. A type left out is 0.
func (ts Types) FromMap(amounts map[string]int64) (Vector, error) {
	var v Vector
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		i, err := ts.Lookup(name)
		if err != nil {
			return Vector{}, err
		}
		v[i] = amounts[name]
	}
	return v, nil
}
