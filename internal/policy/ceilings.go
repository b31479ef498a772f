package policy

import "heddle/internal/resource"

// The AM limit and the cap on a user's limit. The scheduler enforces them, and
// Forecast reports them for an idle cluster.

// Calculator returns the resource calculator of a partition with this total.
func (g *Globals) Calculator(total resource.Vector) resource.Calculator {
	return resource.NewCalculator(g.counted(), total, g.MinAllocation)
}

// AMBase is what maximum-am-resource-percent is taken of. In the default
// partition that is what the leaf could reach, if it is more than its guarantee.
func AMBase(calc *resource.Calculator, partition string, guaranteed, reachable *resource.Vector) *resource.Vector {
	if partition == "" && calc.Fits(guaranteed, reachable) {
		return reachable
	}
	return guaranteed
}

// AMLimit is what the ApplicationMasters of a leaf may hold together.
func (l *Limits) AMLimit(calc *resource.Calculator, base *resource.Vector) resource.Vector {
	return calc.Portion(base, l.MaxAMPercent.Value)
}

// UserCap is the most that the limit of a user of weight 1 can be. It is the
// leaf's maximum unless byFactor.
func (l *Limits) UserCap(calc *resource.Calculator, guaranteed, maximum *resource.Vector) (most resource.Vector, byFactor bool) {
	factor := l.UserLimitFactor.Value
	if factor == NoUserLimitFactor || calc.Fits(guaranteed, &resource.Vector{}) {
		most = *maximum
		calc.Down(&most)
		return most, false
	}
	return calc.Scaled(calc.Max(guaranteed, &calc.Step), factor, resource.Floor), true
}

// setCeilings sets a leaf's AM limit, and how much one user of weight 1 can hold
// alone. The limit is on the user's dominant share, so any resource can rise to
// the limit's largest share of the partition.
func (row *Forecast) setCeilings(calc *resource.Calculator) {
	reachable := row.Maximum
	calc.Down(&reachable)
	base := AMBase(calc, row.Partition, &row.Guaranteed, &reachable)
	row.AMLimit = row.Limits.AMLimit(calc, base)
	for r := calc.Dims; r < resource.MaxTypes; r++ {
		row.AMLimit[r] = resource.Floor(float64(base[r])*row.Limits.MaxAMPercent.Value + 0.5) // reported, though it does not count
	}
	row.UserCeiling = row.Maximum
	if most, byFactor := row.Limits.UserCap(calc, &row.Guaranteed, &row.Maximum); byFactor {
		calc.Up(&most)
		reach := calc.Scaled(&calc.Total, calc.Dominant(&most).Percent()/100, resource.Floor)
		for r := range calc.Dims {
			row.UserCeiling[r] = min(row.UserCeiling[r], reach[r])
		}
	}
	row.factorCeiling = row.UserCeiling
	for q := row.Queue; q != nil; q = q.Parent {
		for _, hard := range q.HardLimitsOf(wildcard, nil, row.Partition) {
			for r := range calc.Dims {
				row.UserCeiling[r] = min(row.UserCeiling[r], hard.Most[r])
			}
		}
	}
}
