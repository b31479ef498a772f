package policy

import (
	"math"

	"heddle/internal/resource"
)

func (f *forecaster) warnOfCeiling(row *Forecast, total resource.Vector) {
	factor, needed := row.Limits.UserLimitFactor, 0.0
	key := leafAndLine{row.Queue.Settings, factor.Source.Line}
	if f.warned[key] {
		return
	}
	var reach, maximum string
	if total.IsZero() && !row.Queue.DependsOnSize(row.Partition) && row.AbsCapacity > 0 && factor.Value != NoUserLimitFactor {
		needed = row.AbsMaxCapacity / row.AbsCapacity
		reach, maximum = percentage(row.AbsCapacity*factor.Value), percentage(row.AbsMaxCapacity)
	}
	for r, t := range f.Types[:f.counted()] {
		if row.factorCeiling[r] < row.Maximum[r] && row.UserCeiling[r] == row.factorCeiling[r] && reach == "" {
			calc := f.Calculator(total)
			needed = calc.Divide(&row.Maximum, calc.Max(&row.Guaranteed, &calc.Step)).Percent() / 100
			reach, maximum = t.Format(row.UserCeiling[r]), t.Format(row.Maximum[r])
		}
	}
	if reach != "" && needed > factor.Value*(1+1e-6) {
		f.warned[key] = true
		f.problems = append(f.problems, factor.Source.warnf(
			"is %s, so one user can never reach the maximum of %s%s: they stop at %s of %s; to allow it, write %s, or -1",
			number(factor.Value), row.Queue.Path, inPartition(row.Partition), reach, maximum, number(math.Ceil(needed*10-1e-6)/10)))
	}
}

func percentage(fraction float64) string { return number(math.Round(fraction*1e4)/100) + "%" }

// warnOfRounding reports a maximum that is not written as 0, but holds no container.
func (f *forecaster) warnOfRounding(row *Forecast, total resource.Vector) {
	maximum := row.Limits.Maximum
	for r, t := range f.Types[:f.counted()] {
		if step := max(f.MinAllocation[r], 1); maximum.Value.Of(r).Value > 0 && row.Maximum[r] < step && total[r] >= step {
			f.problems = append(f.problems, maximum.Source.warnf(
				"comes to %s on these nodes, too little for any container that needs some (outside legacy mode, Hadoop reads 0 as no limit); raise it",
				t.Format(row.Maximum[r])))
		}
	}
}

// warnOfClosedLeaves reports the leaves whose guarantee is too small to admit one application.
func (f *forecaster) warnOfClosedLeaves(totals map[string]resource.Vector) {
	largest := map[*Settings]float64{}
	for i := range f.rows {
		row := &f.rows[i]
		share := row.AbsCapacity
		if totals[row.Partition].IsZero() && row.Queue.DependsOnSize(row.Partition) && !row.Limits.Capacity.Value.isZero() {
			share = 1 // unknown, so give it the benefit of the doubt
		}
		largest[row.Queue.Settings] = max(largest[row.Queue.Settings], share)
	}
	for i := range f.rows {
		q := f.rows[i].Queue
		if f.rows[i].Partition != "" || !q.Leaf || q.Stopped.Value || q.maxApplications.Value >= 0 || f.MaxApplications.Value == 0 {
			continue
		}
		if limit, _ := f.MaxApplicationsIn(q, largest[q.Settings], false); limit.Value == 0 {
			f.problems = append(f.problems, limit.Source.near(q.In("").Capacity.Source).warnf(
				"follows the guarantee and comes to 0, so %s rejects every application; set it, or raise the queue's capacity", q.Path))
		}
	}
}

// DependsOnSize reports whether an absolute amount bears on q's fraction of a partition.
func (q *Queue) DependsOnSize(partition string) bool {
	for at := q; at.Parent != nil; at = at.Parent {
		l := at.In(partition)
		if _, maximum := l.Maximum.Value.largest(Absolute); maximum || isAbsolute(l) || at.Parent.absoluteChild[partition] {
			return true
		}
	}
	return false
}

// warnings words the shortfalls: for a nominal total those that hold at any
// size, and otherwise the rest.
func (d *division) warnings(partition string, nominal bool) (problems Problems) {
	said := map[*Queue]bool{}
	for _, s := range d.shortfalls {
		if said[s.queue] || s.resource >= d.counted() || s.queue.DependsOnSize(partition) == nominal {
			continue
		}
		said[s.queue] = true
		format := func(x float64) string { return d.Types[s.resource].Format(int64(floor(x))) }
		if nominal {
			format = func(x float64) string { return percentage(x / d.guaranteed[0][s.resource]) }
		}
		if format(s.wanted) == format(s.given) {
			continue
		}
		of := ""
		if nominal && s.resource != resource.Memory {
			of = " of " + d.Types[s.resource].Name
		}
		why := "more than " + s.queue.Parent.Path + " has left for it"
		if s.cappedByMaximum {
			why = "above its maximum"
		}
		hadoop := ""
		if d.Legacy.Value && s.cappedByMaximum {
			hadoop = " (Hadoop does not cut it)"
		} else if d.Legacy.Value && d.Dominant.Value {
			hadoop = " (Hadoop scales the other resources with it, up or down)"
		}
		problems = append(problems, d.limits[s.queue.Index].Capacity.Source.warnf(
			"the guarantee of %s%s comes to %s, %s, so heddle guarantees %s%s",
			s.queue.Path, inPartition(partition), format(s.wanted)+of, why, format(s.given)+of, hadoop))
	}
	return problems
}
