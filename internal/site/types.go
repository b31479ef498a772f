package site

import (
	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

const typesKey = "yarn.resource-types"

func readTypes(r *conf.Reader) resource.Types {
	var extra []resource.Type
	for _, name := range r.Strings(typesKey) {
		unit := conf.Get(r, typesKey+"."+name+".units", "", resource.ParseUnit)
		r.Enum(typesKey+"."+name+".type", "COUNTABLE", "COUNTABLE")
		// Hadoop lets the two built-in types be listed, and fixes their units.
		if i, builtin := resource.Basic().Index(name); builtin {
			if fixed := resource.Basic()[i].Unit; unit != "" && unit != fixed {
				r.Errorf(typesKey+"."+name+".units", "the unit of %s is always %q; remove this key", name, fixed)
			}
			continue
		}
		extra = append(extra, resource.Type{Name: name, Unit: unit})
	}
	types, err := resource.NewTypes(extra...)
	if err != nil {
		r.Errorf(typesKey, "%v", err)
		return resource.Basic()
	}
	return types
}
