package policy

import (
	"maps"
	"math"
	"slices"
	"strings"

	"heddle/internal/resource"
)

// Forecast is what a queue would get of one partition.
type Forecast struct {
	// Queue is named "*" if it stands for one leaf that its parent creates.
	Queue     *Queue
	Partition string
	Share
	// AMLimit and UserCeiling are zero for a parent.
	AMLimit, UserCeiling resource.Vector
}

// Forecast returns what each written queue, and one leaf of each template,
// would get of each partition that it can use, given the partitions' totals. It
// goes by partition, then down the tree. The warnings are about these results.
func (p *Policy) Forecast(totals map[string]resource.Vector) ([]Forecast, Problems) {
	partitions := slices.AppendSeq(slices.Clone(p.Partitions), maps.Keys(totals))
	slices.Sort(partitions)
	f := &forecaster{Policy: p, sampled: p.sampledByDepth(), warned: map[leafAndLine]bool{}}
	partitions = slices.Compact(partitions)
	f.rows = make([]Forecast, 0, len(p.Queues)*min(len(partitions), 16))
	for _, partition := range partitions {
		f.partition(partition, totals[partition])
	}
	for i := range f.problems {
		if problem := &f.problems[i]; problem.File == "" {
			at := p.Nearest(strings.TrimPrefix(problem.Key, Prefix)).listed
			problem.File, problem.Line = at.File, at.Line
		}
	}
	return f.rows, f.problems.Sorted()
}

// sampledByDepth returns, for each depth, the policy with one new leaf under
// each queue of that depth that creates them. A leaf takes from its siblings,
// so those of different depths must not meet.
func (p *Policy) sampledByDepth() map[int]*Policy {
	l, samples := newLoader(p.Globals), map[int][]*Queue{}
	for _, q := range p.Queues {
		if q.Creates == NoCreation {
			continue
		}
		if sample := l.readAuto(q, wildcard, true); p.mismatchedSibling(sample) == nil {
			depth := strings.Count(q.Path, ".")
			samples[depth] = append(samples[depth], sample)
		}
	}
	sampled := map[int]*Policy{}
	for depth, leaves := range samples {
		twin := newPolicy(p.Globals, copyTree(p.Root, nil, func(*Queue) bool { return true }))
		for _, leaf := range leaves {
			leaf.Parent = twin.byPath[leaf.Parent.Path]
			leaf.Parent.Children = append(leaf.Parent.Children, leaf)
		}
		sampled[depth] = newPolicy(p.Globals, twin.Root)
	}
	return sampled
}

type forecaster struct {
	*Policy
	sampled  map[int]*Policy
	rows     []Forecast
	problems Problems
	warned   map[leafAndLine]bool // to say a thing once for all partitions
}

type leafAndLine struct {
	leaf *Settings
	line int
}

func (f *forecaster) partition(partition string, total resource.Vector) {
	d := f.divide(partition, total, nil)
	shares, first := f.shares(d, partition, total, nil), len(f.rows)
	sampleShares := map[int][]Share{}
	for depth, sampled := range f.sampled {
		sampleShares[depth] = sampled.Shares(partition, total, nil)
	}
	for _, q := range f.Queues {
		f.add(q, partition, total, shares[q.Index])
		if depth := strings.Count(q.Path, "."); q.Creates != NoCreation && f.sampled[depth] != nil {
			if sample := f.sampled[depth].byPath[q.Path+"."+wildcard]; sample != nil {
				f.add(sample, partition, total, sampleShares[depth][sample.Index])
			}
		}
	}
	if total.IsZero() {
		return
	}
	f.problems = append(f.problems, d.warnings(partition, false)...)
	if !slices.ContainsFunc(f.rows[first:], func(row Forecast) bool { return row.Queue.Leaf && !row.Maximum.IsZero() }) {
		f.problems = append(f.problems, f.Root.listed.warnf("no queue may use the nodes%s; give a leaf and its parents %s",
			inPartition(partition), labelled(partition, keyCapacity)))
	}
}

func (f *forecaster) add(q *Queue, partition string, total resource.Vector, share Share) {
	if !q.CanAccess(partition) {
		return
	}
	row := Forecast{Queue: q, Partition: partition, Share: share}
	if q.Leaf && q.In(partition).Configured {
		row.AMLimit, row.UserCeiling = f.AMLimit(q, partition, share), f.UserCeiling(q, partition, share)
		f.warnOfCeiling(row, total)
		f.warnOfRounding(row, total)
	}
	f.rows = append(f.rows, row)
}

// AMLimit returns what the masters of a leaf may hold together while the
// cluster is otherwise idle. In the default partition it shrinks, as far as the
// same fraction of the guarantee, while other queues use what the leaf could reach.
func (g *Globals) AMLimit(q *Queue, partition string, s Share) (limit resource.Vector) {
	for r := range g.Types {
		base := s.Guaranteed[r]
		if partition == "" {
			base = max(base, s.Maximum[r]-s.Maximum[r]%g.step(r))
		}
		limit[r] = g.roundUp(float64(base)*q.In(partition).MaxAMPercent.Value, r)
	}
	return limit
}

// UserCeiling returns the limit of one user of weight 1 who is alone in a leaf.
func (g *Globals) UserCeiling(q *Queue, partition string, s Share) resource.Vector {
	factor := q.In(partition).UserLimitFactor.Value
	ceiling := s.Maximum
	if factor == NoUserLimitFactor || s.Guaranteed.IsZero() {
		return ceiling
	}
	for r := range g.counted() {
		if base := max(s.Guaranteed[r], g.MinAllocation[r]); base > 0 {
			ceiling[r] = min(ceiling[r], g.roundUp(floor(float64(base)*factor), r))
		}
	}
	return ceiling
}

func (g *Globals) step(r int) int64 { return max(g.MinAllocation[r], 1) }

// roundUp rounds to a multiple of the minimum allocation.
func (g *Globals) roundUp(x float64, r int) int64 {
	step := g.step(r)
	return int64(min(math.Ceil(x/float64(step)-1e-9)*float64(step), float64(resource.Unlimited)))
}

func (f *forecaster) warnOfCeiling(row Forecast, total resource.Vector) {
	factor, needed := row.Queue.In(row.Partition).UserLimitFactor, 0.0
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
		if ratio := ratio(float64(row.Maximum[r]), float64(max(row.Guaranteed[r], f.MinAllocation[r]))); row.UserCeiling[r] < row.Maximum[r] && ratio > needed {
			needed, reach, maximum = ratio, t.Format(row.UserCeiling[r]), t.Format(row.Maximum[r])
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
func (f *forecaster) warnOfRounding(row Forecast, total resource.Vector) {
	maximum := row.Queue.In(row.Partition).Maximum
	for r, t := range f.Types[:f.counted()] {
		if maximum.Value.Of(r).Value > 0 && row.Maximum[r] < f.step(r) && total[r] >= f.step(r) {
			f.problems = append(f.problems, maximum.Source.warnf(
				"comes to %s on these nodes, too little for any container that needs some (outside legacy mode, Hadoop reads 0 as no limit); raise it",
				t.Format(row.Maximum[r])))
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
		why := "more than " + s.queue.Parent.Path + " has left for it"
		if s.cappedByMaximum {
			why = "above its maximum"
		}
		problems = append(problems, d.limits[s.queue.Index].Capacity.Source.warnf(
			"the guarantee of %s%s comes to %s, %s, so heddle guarantees %s", s.queue.Path, inPartition(partition), format(s.wanted), why, format(s.given)))
	}
	return problems
}
