package policy

import (
	"cmp"
	"slices"
)

// ration withholds the guarantees of the v1 leaves that the parent cannot cover.
func (d *division) ration(parent *Queue, rank func(*Queue) int64) {
	order := slices.Clone(parent.Children)
	slices.SortStableFunc(order, func(a, b *Queue) int {
		if a.Auto != b.Auto || a.Auto == NoCreation || rank == nil {
			return cmp.Compare(a.Auto, b.Auto)
		}
		return cmp.Compare(rank(a), rank(b))
	})
	has, whole := d.guaranteed[parent.Index], d.rationed(parent)
	left := whole
	for _, q := range order {
		wanted := &d.guaranteed[q.Index]
		if q.Auto == CreationV1 && !d.covers(left, whole, q) {
			d.withheld[q.Index], *wanted = *wanted, amounts{}
		}
		for r := range d.Types {
			wanted[r] = min(wanted[r], left[r])
			left[r] -= wanted[r]
		}
	}
	for r := range d.Types {
		given := whole[r] - left[r]
		for i := 0; given > has[r] && i < len(order); i++ {
			d.guaranteed[order[i].Index][r] *= has[r] / given
		}
	}
}

// rationed returns what a parent's v1 leaves are admitted against. In legacy mode,
// absolute leaves that fit the parent as written shrink with it, like written ones.
func (d *division) rationed(parent *Queue) amounts {
	whole, own := d.guaranteed[parent.Index], d.limits[parent.Index]
	leaves := parent.Children
	if d.Legacy.Value && isAbsolute(own) && len(leaves) > 0 && isAbsolute(d.limits[leaves[len(leaves)-1].Index]) {
		for r := range d.Types {
			whole[r] = own.Capacity.Value.Of(r).Value
		}
	}
	return whole
}

// covers forgives a ten-thousandth of the whole, so that three leaves of 33.334% fit.
// Weights always do, except for their rounding.
func (d *division) covers(left, whole amounts, q *Queue) bool {
	wanted := d.guaranteed[q.Index]
	for r := range d.counted() {
		if d.limits[q.Index].Capacity.Value.Of(r).Kind != Weight && wanted[r] > left[r]+min(whole[r], wanted[r]*10)/10000 {
			return false
		}
	}
	return true
}
