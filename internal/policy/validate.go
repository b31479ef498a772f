package policy

import (
	"maps"
	"slices"

	"heddle/internal/resource"
)

// checkTree applies the rules that span several keys or queues, to written
// queues and to a sample of what each template creates.
func (l *loader) checkTree(p *Policy) {
	partitions := map[string]bool{}
	var queues []*Queue
	for _, q := range p.Queues {
		queues = append(append(queues, q), slices.Concat(l.samples(q)...)...)
	}
	for _, q := range queues {
		for _, partition := range q.partitions {
			partitions[partition] = true
		}
	}
	l.Partitions = slices.Sorted(maps.Keys(partitions))
	if len(p.Queues)*len(l.Partitions) > MaxShares {
		l.Report(p.Root.listed.errorf("%d queues in %d partitions are past the limit of %d for their product; use fewer of either",
			len(p.Queues), len(l.Partitions), MaxShares))
		return
	}
	p.Root.unconfigured.Capacity = p.Root.In("").Capacity
	for _, q := range queues {
		if q.Auto != NoCreation {
			l.checkAuto(q)
			continue
		}
		if q.Parent != nil {
			l.checkQueue(q)
		}
		if l.Legacy.Value && len(q.Children) > 0 {
			l.checkLegacyChildren(q)
		}
	}
	if !l.Problems().HasErrors() {
		for _, partition := range l.Partitions {
			l.Report(p.divide(partition, p.nominalTotal(), nil).warnings(partition, true)...)
		}
	}
}

func (l *loader) checkAuto(q *Queue) {
	l.checkQueue(q)
	if l.Legacy.Value {
		l.checkLegacyTemplate(q)
		return
	}
	for _, partition := range q.partitions {
		if own := q.In(partition); q.Auto == CreationV1 && isAbsolute(own) && !isAbsolute(q.Parent.In("")) {
			l.Report(own.Capacity.Source.warnf("heddle honours an absolute template under any parent, while Hadoop needs an absolute parent"))
		}
	}
}

func (l *loader) checkQueue(q *Queue) {
	for _, partition := range q.partitions {
		l.checkAbsolutes(q, partition)
		l.warnOfCapacities(q, partition)
	}
	if l.Legacy.Value {
		l.checkLegacyQueue(q)
	}
}

// checkAbsolutes refuses absolute amounts that contradict each other whatever the cluster's size.
func (l *loader) checkAbsolutes(q *Queue, partition string) {
	own := q.In(partition)
	ceiling := own.Maximum
	for at := q.Parent; at != nil; at = at.Parent {
		above := at.In(partition).Maximum
		if above.Value.Kind != Absolute {
			continue
		}
		l.checkWithin(own.Maximum, above)
		if ceiling.Value.Kind != Absolute {
			ceiling = above
		}
		break
	}
	l.checkWithin(own.Capacity, ceiling)
}

// checkWithin reports where one absolute value passes another. Hadoop compares
// the two as wholes, so only an excess of memory is sure to be refused there.
func (l *loader) checkWithin(inner, outer Setting[Capacity]) {
	if inner.Value.Kind != Absolute || outer.Value.Kind != Absolute {
		return
	}
	amounts, _ := inner.Value.absolute()
	bounds, bounded := outer.Value.absolute()
	for r, t := range l.Types {
		if !bounded[r] || amounts[r] <= bounds[r] {
			continue
		}
		report := inner.Source.warnf
		if r == resource.Memory {
			report = inner.Source.errorf
		}
		l.Report(report("%s is above the maximum of %s in %s (%s); lower the one or raise the other",
			t.Format(amounts[r]), t.Format(bounds[r]), outer.Source.ShortKey(), outer.Source.Where()))
	}
}
