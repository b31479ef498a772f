package policy

import (
	"maps"
	"slices"
	"strings"

	"heddle/internal/resource"
)

// Forecast is what a queue would get of one partition.
type Forecast struct {
	// Queue is named "*" if it stands for one leaf that its parent creates.
	// That parent is named "*" too if it is created with the leaf.
	Queue     *Queue
	Partition string
	// Limits are the queue's settings in the partition.
	Limits *Limits
	Share
	// AMLimit and UserCeiling are zero for a parent.
	AMLimit, UserCeiling resource.Vector

	// factorCeiling is UserCeiling without hard limits.
	factorCeiling resource.Vector
}

// Forecast returns what each written queue, and one leaf of each template,
// would get of each partition that it can use, given the partitions' totals. It
// goes by partition, then down the tree. The warnings are about these results.
func (p *Policy) Forecast(totals map[string]resource.Vector) ([]Forecast, Problems) {
	partitions := slices.AppendSeq(slices.Clone(p.Partitions), maps.Keys(totals))
	slices.Sort(partitions)
	f := &forecaster{Policy: p, sampled: p.sampleTrees(), warned: map[leafAndLine]bool{}}
	partitions = slices.Compact(partitions)
	f.rows = make([]Forecast, 0, len(p.Queues)*min(len(partitions), 16))
	for _, partition := range partitions {
		f.partition(partition, totals[partition])
	}
	f.warnOfClosedLeaves(totals)
	for i := range f.problems {
		if problem := &f.problems[i]; problem.File == "" {
			at := p.Nearest(strings.TrimPrefix(problem.Key, Prefix)).listed
			problem.File, problem.Line = at.File, at.Line
		}
	}
	return f.rows, f.problems.Sorted()
}

type forecaster struct {
	*Policy
	sampled  map[sampleKind]*Policy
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
	sampleShares := map[sampleKind][]Share{}
	for kind, sampled := range f.sampled {
		sampleShares[kind] = sampled.Shares(partition, total, nil)
	}
	for _, q := range f.Queues {
		f.add(q, partition, total, shares[q.Index])
		for _, path := range samplePaths {
			if kind := kindOfSample(q, path); q.Creates != NoCreation && f.sampled[kind] != nil {
				if sample := f.sampled[kind].Queue(q.Path + "." + path); sample != nil {
					f.add(sample, partition, total, sampleShares[kind][sample.Index])
				}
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
	f.rows = append(f.rows, Forecast{Queue: q, Partition: partition, Limits: q.In(partition), Share: share})
	if row := &f.rows[len(f.rows)-1]; q.Leaf && row.Limits.Configured {
		calc := f.Calculator(total)
		row.setCeilings(&calc)
		f.warnOfCeiling(row, total)
		f.warnOfRounding(row, total)
	}
}
