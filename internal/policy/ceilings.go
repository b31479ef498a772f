package policy

import (
	"math"

	"heddle/internal/resource"
)

// amLimit returns what the masters of a leaf may hold together while the
// cluster is otherwise idle. In the default partition it shrinks, as far as the
// same fraction of the guarantee, while other queues use what the leaf could reach.
func (g *Globals) amLimit(row *Forecast) (limit resource.Vector) {
	base, reach := row.Guaranteed, row.Maximum
	covers := row.Partition == ""
	for r := range g.counted() {
		reach[r] -= reach[r] % g.step(r)
		covers = covers && reach[r] >= base[r]
	}
	if covers {
		base = reach
	}
	for r := range g.Types {
		part := float64(base[r]) * row.Limits.MaxAMPercent.Value
		if !g.Dominant.Value {
			part = floor(part + 0.5)
		}
		limit[r] = g.roundUp(part, r)
	}
	return limit
}

// userCeiling returns how much of each resource one user of weight 1 can hold,
// alone in a leaf. The limit is on the user's dominant share, so any resource
// can rise to the limit's largest share of the partition.
func (g *Globals) userCeiling(row *Forecast, total resource.Vector) resource.Vector {
	factor := row.Limits.UserLimitFactor.Value
	ceiling := row.Maximum
	if factor == NoUserLimitFactor || row.Guaranteed[resource.Memory] == 0 {
		return ceiling
	}
	basis, share := row.Guaranteed, 0.0
	if g.largestShare(basis, total) < g.largestShare(g.MinAllocation, total) {
		basis = g.MinAllocation
	}
	for r := range g.counted() {
		share = max(share, ratio(float64(g.roundUp(floor(float64(basis[r])*factor), r)), float64(total[r])))
	}
	for r := range g.counted() {
		ceiling[r] = min(ceiling[r], int64(floor(min(share, 1)*float64(total[r]))))
	}
	return ceiling
}

func (g *Globals) largestShare(v, total resource.Vector) (share float64) {
	for r := range g.counted() {
		share = max(share, ratio(float64(v[r]), float64(total[r])))
	}
	return share
}

func (g *Globals) step(r int) int64 { return max(g.MinAllocation[r], 1) }

// roundUp rounds to a multiple of the minimum allocation.
func (g *Globals) roundUp(x float64, r int) int64 {
	step := g.step(r)
	return int64(min(math.Ceil(x/float64(step)-1e-9)*float64(step), float64(resource.Unlimited)))
}
