package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"heddle/internal/resource"
)

// This file holds all that legacy mode refuses and the other mode honours.

const leaveLegacy = "set " + keyLegacy + " to false"

// sumTolerance is how far from 100 the percentages of siblings may add up.
const sumTolerance = 0.05

func (l *loader) checkLegacyQueue(q *Queue) {
	base := q.In("")
	for _, partition := range q.partitions {
		own := q.In(partition)
		for _, value := range []Setting[Capacity]{own.Capacity, own.Maximum} {
			if value.Value.Kind == Mixed {
				l.Report(value.Source.errorf("mixes kinds of amount, which legacy queue mode does not allow; "+
					"use one kind for every resource, or %s", leaveLegacy))
			}
		}
		l.checkLegacyMaximum(own)
		if !own.unreadable && !base.unreadable && isAbsolute(own) != isAbsolute(base) {
			l.reportMix(own.Capacity, base.Capacity, "make the queue absolute in all its partitions or in none")
		}
	}
}

func isAbsolute(l *Limits) bool { return l.Capacity.Value.Kind == Absolute }

func (l *loader) checkLegacyMaximum(own *Limits) {
	capacity, maximum := own.Capacity.Value.Kind, own.Maximum.Value.Kind
	switch {
	case own.unreadable || capacity == Mixed || maximum == Mixed || maximum == Unset:
	case capacity == Unset && maximum == Absolute:
		l.Report(own.Maximum.Source.warnf("heddle enforces this, while Hadoop ignores it unless %s is absolute too", own.Capacity.Source.ShortKey()))
	case (capacity == Absolute) != (maximum == Absolute):
		l.reportMix(own.Maximum, own.Capacity, "write both as absolute amounts or neither")
	}
}

func (l *loader) reportMix(here, there Setting[Capacity], remedy string) {
	l.Report(here.Source.near(there.Source).errorf("is %s, but %s (%s) is %s, and legacy queue mode does not mix these; either %s, or %s",
		here.Value.Kind, there.Source.Key, there.Source.Where(), there.Value.Kind, remedy, leaveLegacy))
}

// statedKind is the kind of a capacity, or Unset for 0%, which goes with anything.
func statedKind(c Capacity) Kind {
	if c.Kind == Mixed || c.Kind == Percent && c.isZero() {
		return Unset
	}
	return c.Kind
}

// firstStated returns the first capacity of the queues that has a kind.
func firstStated(queues []*Queue) (first Setting[Capacity], kind Kind) {
	for _, q := range queues {
		for _, partition := range q.partitions {
			if c := q.In(partition).Capacity; statedKind(c.Value) != Unset {
				return c, c.Value.Kind
			}
		}
	}
	return queues[0].In("").Capacity, Unset
}

func (l *loader) checkLegacyChildren(parent *Queue) {
	first, kind := firstStated(parent.Children)
	if !l.checkSiblingKinds(parent, first, kind) {
		return
	}
	if own := parent.In(""); parent.Parent != nil && !own.unreadable && isAbsolute(own) != (kind == Absolute) {
		l.reportMix(first, own.Capacity, "write both parent and children as absolute amounts or neither")
		return
	}
	partitions := parent.partitions
	if parent.Parent == nil {
		partitions = l.Partitions
	}
	for _, partition := range partitions {
		if kind == Absolute {
			l.checkAbsoluteSum(parent, partition)
		} else if kind != Weight {
			l.checkPercentSum(parent, partition)
		}
	}
}

// checkSiblingKinds reports whether the children are sound enough to be added up.
func (l *loader) checkSiblingKinds(parent *Queue, first Setting[Capacity], kind Kind) bool {
	sound := true
	for _, q := range parent.Children {
		for _, partition := range q.partitions {
			own := q.In(partition)
			if other := statedKind(own.Capacity.Value); other != Unset && other != kind {
				l.reportMix(own.Capacity, first, "use one kind for all the children of "+parent.Path)
				sound = false
			}
			sound = sound && !own.unreadable && own.Capacity.Value.Kind != Mixed
		}
	}
	return sound
}

func (l *loader) checkAbsoluteSum(parent *Queue, partition string) {
	own := parent.In(partition).Capacity
	if own.Value.Kind != Absolute {
		return
	}
	var sum resource.Vector
	for _, q := range parent.Children {
		amounts, _ := q.In(partition).Capacity.Value.absolute()
		sum = sum.Add(amounts)
	}
	amounts, _ := own.Value.absolute()
	for r, t := range l.Types[:l.counted()] {
		if sum[r] <= amounts[r] {
			continue
		}
		report := own.Source.warnf // as in checkWithin
		if r == resource.Memory {
			report = own.Source.errorf
		}
		l.Report(report("gives %s, but its children add up to %s; raise it, or lower theirs", t.Format(amounts[r]), t.Format(sum[r])))
	}
}

func (l *loader) checkPercentSum(parent *Queue, partition string) {
	at := l.scope(Prefix + parent.Path + ".").find(keyQueues)
	own := parent.In(partition)
	// Under a weight, or with the waiver, children may have all or nothing whatever the parent has.
	_, parentKind := firstStated([]*Queue{parent})
	free := parent.allowZeroSum || parentKind == Weight || own.unreadable
	perResource := slices.ContainsFunc(parent.Children, func(q *Queue) bool { return q.In(partition).Capacity.Value.perResource() })
	for r, t := range l.Types {
		sum, leftOut := percentSum(parent, partition, r)
		what := "the capacities of the children of " + parent.Path + inPartition(partition)
		if perResource {
			what += " for " + t.Name
		}
		switch zero := sum <= sumTolerance; {
		case leftOut && sum <= 100+sumTolerance:
		case !zero && math.Abs(sum-100) > sumTolerance+1e-9:
			l.Report(at.errorf("%s add up to %s%%, not 100 (%s); change them, or use weights such as 1w", what, number(sum), terms(parent, partition, r)))
		case zero && !free && own.Capacity.Value.Of(r).Value > sumTolerance:
			l.Report(at.errorf("%s add up to 0; set %s for some, so that they add up to 100, or set %s.%s to true",
				what, labelled(partition, keyCapacity), parent.Path, keyAllowZeroSum))
		case !zero && !free && own.Capacity.Value.isZero():
			l.Report(own.Capacity.Source.near(at).errorf("is 0, but %s add up to 100; raise it, or set %s.%s to true", what, parent.Path, keyAllowZeroSum))
		}
	}
}

// percentSum also says whether some child's list of resources leaves r out.
func percentSum(parent *Queue, partition string, r int) (sum float64, leftOut bool) {
	for _, q := range parent.Children {
		c := q.In(partition).Capacity.Value
		sum += c.Of(r).Value
		leftOut = leftOut || c.perResource() && c.Of(r).Kind == Unset
	}
	return sum, leftOut
}

func terms(parent *Queue, partition string, r int) string {
	const most = 12
	var parts []string
	for _, q := range parent.Children[:min(len(parent.Children), most)] {
		parts = append(parts, q.Name+"="+number(q.In(partition).Capacity.Value.Of(r).Value))
	}
	if more := len(parent.Children) - most; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	return strings.Join(parts, ", ")
}

func inPartition(partition string) string {
	if partition == "" {
		return ""
	}
	return " in partition " + partition
}

func (l *loader) checkLegacyTemplate(q *Queue) {
	own, above := q.In("").Capacity, q.Parent.In("").Capacity
	kind := statedKind(own.Value)
	if kind == Absolute && q.Parent.Parent != nil && above.Value.Kind != Absolute {
		l.reportMix(own, above, "write both parent and template as absolute amounts or neither")
		return
	}
	if sibling := l.mismatchedSibling(q); sibling != nil {
		theirs, _ := firstStated([]*Queue{sibling})
		if !own.Source.IsDefault() && kind != Weight {
			l.reportMix(own, theirs, "use one kind for all the children of "+q.Parent.Path)
			return
		}
		l.Report(q.Parent.creation.enabled.warnf("no queue can be created here, since %s is %s and new queues have weights; use weights, or %s",
			theirs.Source.ShortKey(), theirs.Value.Kind, leaveLegacy))
	}
	usual := Weight
	if q.Auto == CreationV1 {
		usual = Percent
		if above.Value.Kind == Absolute {
			usual = Absolute
		}
	}
	if kind != Unset && kind != usual {
		l.Report(own.Source.warnf("heddle honours %s here, while Hadoop's legacy mode needs %s", kind, usual))
	}
}

// mismatchedSibling returns a written sibling whose kind legacy mode cannot mix
// with that of a v2 queue. Validation has made the written ones alike.
func (g *Globals) mismatchedSibling(q *Queue) *Queue {
	kind := statedKind(q.In("").Capacity.Value)
	if !g.Legacy.Value || q.Auto != CreationV2 || kind == Unset {
		return nil
	}
	for i, sibling := range q.Parent.Children {
		if sibling.Auto != NoCreation {
			break
		}
		if _, theirs := firstStated(q.Parent.Children[i : i+1]); theirs == kind {
			break
		} else if theirs != Unset {
			return sibling
		}
	}
	return nil
}
