package yarnpb

import (
	"errors"
	"fmt"
	"math"

	"heddle/internal/resource"
)

// ErrUnknownType marks an amount of a resource type that the cluster lacks.
var ErrUnknownType = errors.New("unknown resource type")

// NewResource returns the message for a vector. Like Hadoop, it names memory
// and vcores twice: in their own fields, and in the map of all types.
func NewResource(types resource.Types, v resource.Vector) *ResourceProto {
	v[resource.VCores] = max(min(v[resource.VCores], math.MaxInt32), math.MinInt32)
	amounts := append([]int64(nil), v[:len(types)]...)
	entries := make([]ResourceInformationProto, len(types))
	x := &ResourceProto{
		Memory:           &amounts[resource.Memory],
		VirtualCores:     new(int32(amounts[resource.VCores])),
		ResourceValueMap: make([]*ResourceInformationProto, len(types)),
	}
	countable := ResourceTypesProto_COUNTABLE.Enum()
	for i := range types {
		entry := &entries[i]
		entry.Key, entry.Units = &types[i].Name, (*string)(&types[i].Unit)
		entry.Value, entry.Type = &amounts[i], countable
		x.ResourceValueMap[i] = entry
	}
	return x
}

// Vector returns the amounts in the cluster's own units; an absent message
// gives zeros. It refuses negative and absurdly large amounts. If the message
// has some of a type that the cluster lacks, the error wraps ErrUnknownType
// and the vector is still right for every other type.
func (x *ResourceProto) Vector(types resource.Types) (resource.Vector, error) {
	v, err := basicVector(types, x.GetMemory(), x.GetVirtualCores())
	if err != nil {
		return v, err
	}
	var unknown error
	for _, entry := range x.GetResourceValueMap() {
		i, known := types.Index(entry.GetKey())
		if !known && entry.GetValue() != 0 {
			unknown = fmt.Errorf("%w %q; declare it in resource-types.xml", ErrUnknownType, entry.GetKey())
		}
		if !known || i <= resource.VCores { // as in Hadoop, the two old fields override the map
			continue
		}
		amount, err := resource.Convert(entry.GetValue(), resource.Unit(entry.GetUnits()), types[i].Unit)
		if err != nil {
			return resource.Vector{}, fmt.Errorf("%s=%d%s: %w", entry.GetKey(), entry.GetValue(), entry.GetUnits(), err)
		}
		v[i] = amount
	}
	return v, unknown
}

func basicVector(types resource.Types, memory int64, vcores int32) (resource.Vector, error) {
	v := resource.Of(memory, int64(vcores))
	for i := range resource.VCores + 1 {
		if _, err := resource.Convert(v[i], types[i].Unit, types[i].Unit); err != nil {
			return resource.Vector{}, fmt.Errorf("%s=%d: %w", types[i].Name, v[i], err)
		}
	}
	return v, nil
}

// NewResourceTypes returns the messages that announce a cluster's types.
func NewResourceTypes(types resource.Types) []*ResourceTypeInfoProto {
	infos := make([]*ResourceTypeInfoProto, len(types))
	for i, t := range types {
		infos[i] = &ResourceTypeInfoProto{Name: new(t.Name), Units: new(string(t.Unit)), Type: ResourceTypesProto_COUNTABLE.Enum()}
	}
	return infos
}

// ResourceTypes is the inverse of NewResourceTypes.
func ResourceTypes(infos []*ResourceTypeInfoProto) (resource.Types, error) {
	var extra []resource.Type
	for _, info := range infos {
		if _, basic := resource.Basic().Index(info.GetName()); !basic {
			extra = append(extra, resource.Type{Name: info.GetName(), Unit: resource.Unit(info.GetUnits())})
		}
	}
	return resource.NewTypes(extra...)
}
