package rest

import (
	"math"
	"strconv"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

type object = jaxb.Object

// resourceInfo is Hadoop's ResourceInfo.
func resourceInfo(r view.Resources) object {
	each := make([]object, len(r.Types))
	for i, t := range r.Types {
		value := r.Vector[i]
		if value >= resource.Unlimited {
			value = math.MaxInt64
		}
		each[i] = object{
			"name": t.Name, "units": string(t.Unit), "value": value, "resourceType": "COUNTABLE",
			"attributes": object{}, "minimumAllocation": 0, "maximumAllocation": int64(math.MaxInt64),
		}
	}
	return object{
		"memory":               r.Memory(),
		"vCores":               min(r.VCores(), math.MaxInt32),
		"resourceInformations": object{"resourceInformation": each},
	}
}

// readResource lays a ResourceInfo over base. Its memory and vCores win over its list.
func readResource(e *jaxb.Element, base view.Resources) (resource.Vector, error) {
	v, types := base.Vector, base.Types
	for _, info := range e.Child("resourceInformations").All("resourceInformation") {
		i, err := types.Lookup(info.Text("name"))
		if err != nil {
			return v, httpx.BadRequest(err)
		}
		if v[i], err = types[i].ParseAmount(info.Text("value") + info.Text("units")); err != nil {
			return v, httpx.BadRequest(err)
		}
	}
	for i, name := range []string{resource.Memory: "memory", resource.VCores: "vCores"} {
		if e.Child(name) != nil {
			v[i] = e.Int64(name)
		}
	}
	return v, nil
}

// amounts is a Java map from resource name to amount.
func amounts(r view.Resources) object {
	var entries jaxb.Repeated
	for i, t := range r.Types {
		entries = append(entries, object{"key": t.Name, "value": strconv.FormatInt(r.Vector[i], 10)})
	}
	return object{"entry": entries}
}

// none is zero of each type that r has.
func none(r view.Resources) view.Resources { return view.Resources{Types: r.Types} }

// millis is Hadoop's time: Unix milliseconds, and 0 for never.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func elapsed(start, end time.Time) int64 {
	if end.IsZero() {
		end = time.Now()
	}
	return end.UnixMilli() - start.UnixMilli()
}

func percent(part, whole float64) float32 {
	if whole <= 0 {
		return 0
	}
	return float32(100 * part / whole)
}
