package policy

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// basicSuffixes end the older keys, which exist for memory and vcores only.
var basicSuffixes = [...]string{resource.Memory: "-mb", resource.VCores: "-vcores"}

func (l *loader) readClusterAllocation() {
	leastBasic, mostBasic := resource.Of(1024, 1), resource.Of(8192, 4)
	for r, t := range l.Types {
		least := l.allocationBound(r, keyMinAllocation, leastBasic[r])
		most := l.allocationBound(r, keyMaxAllocation, mostBasic[r])
		if r > resource.VCores && most.Source.IsDefault() {
			most.Value = resource.Unlimited
		}
		if r <= resource.VCores && least.Value == 0 {
			l.Report(least.Source.errorf("must be above 0, since every container needs some %s", t.Name))
			least.Value = 1
		} else if least.Value > most.Value {
			l.Report(least.Source.near(most.Source).errorf("is %s, above %s (%s); lower the one or raise the other",
				t.Format(least.Value), most.Source.Key, t.Format(most.Value)))
		}
		l.MinAllocation[r], l.MaxAllocation.Value[r], l.MaxAllocation.Sources[r] = least.Value, most.Value, most.Source
	}
}

// allocationBound prefers the key of resource-types.xml to the older one.
func (l *loader) allocationBound(r int, name string, fallback int64) Setting[int64] {
	s, t := l.scope(""), l.Types[r]
	bound := unwritten(fallback)
	if r <= resource.VCores {
		bound = inherit(s, schedulerPrefix+name+basicSuffixes[r], bound, l.amountOf(t))
	}
	key := resourceTypesPrefix + t.Name + "." + name
	if r <= resource.VCores && !l.Has(key) {
		return bound
	}
	return inherit(s, key, bound, l.amountOf(t))
}

func (l *loader) amountOf(t resource.Type) func(key string, fallback int64) int64 {
	return func(key string, fallback int64) int64 {
		return conf.Get(l.Reader, key, fallback, func(text string) (int64, error) {
			if text == strconv.Itoa(math.MaxInt64) {
				return resource.Unlimited, nil
			}
			return t.ParseAmount(text)
		})
	}
}

func (s scope) readMaxAllocation(q *Queue) {
	q.MaxAllocation = s.MaxAllocation
	if q.Parent != nil {
		q.MaxAllocation = q.Parent.MaxAllocation
	}
	list := s.text(keyMaxAllocation, "")
	if list.Value != "" {
		s.readAllocationList(q, list)
	}
	for r, suffix := range basicSuffixes {
		older := s.text(keyMaxAllocation+suffix, "-1")
		switch {
		case older.Value == "-1":
		case list.Value != "":
			s.Report(older.Source.warnf("has no effect, since %s is set; delete one of the two", list.Source.ShortKey()))
		default:
			s.boundAllocation(q, r, Setting[int64]{s.amountOf(s.Types[r])(older.Source.Key, q.MaxAllocation.Value[r]), older.Source})
		}
	}
}

// In this one key, Hadoop takes M and G for binary units.
var looseUnit = regexp.MustCompile(`^([\d.]+\s*[MmGg])$`)

func (s scope) readAllocationList(q *Queue, list Setting[string]) {
	stated := 0
	_, err := parseResources(strings.Trim(list.Value, "[]"), s.Types, func(r int, text string) error {
		if r == resource.Memory {
			text = looseUnit.ReplaceAllString(text, "${1}i")
		}
		amount, err := s.Types[r].ParseAmount(text)
		if err == nil {
			stated++
			s.boundAllocation(q, r, Setting[int64]{amount, list.Source})
		}
		return err
	})
	if err != nil {
		s.Report(list.Source.errorf("%v", err))
	} else if stated < len(s.Types) {
		s.Report(list.Source.warnf("leaves some resources out: heddle keeps the parent's limit for those, while Hadoop allows none; state each of %s",
			strings.Join(s.Types.Names(), ", ")))
	}
}

func (s scope) boundAllocation(q *Queue, r int, bound Setting[int64]) {
	t := s.Types[r]
	if cluster := s.MaxAllocation.Value[r]; bound.Value > cluster {
		s.Report(bound.Source.errorf("%s is above the cluster's maximum of %s; lower it, or raise %s",
			t.Format(bound.Value), t.Format(cluster), s.MaxAllocation.Sources[r].Key))
	} else if bound.Value < s.MinAllocation[r] {
		s.Report(bound.Source.warnf("%s is below the minimum allocation of %s; raise it", t.Format(bound.Value), t.Format(s.MinAllocation[r])))
	}
	q.MaxAllocation.Value[r], q.MaxAllocation.Sources[r] = bound.Value, bound.Source
}
