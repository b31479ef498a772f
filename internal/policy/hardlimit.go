package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/resource"
)

// HardLimit is the most that one user, or one group together, may hold at and below a queue.
type HardLimit struct {
	HardLimitScope
	// Most is Unlimited in the resources that Text leaves out.
	Most   resource.Vector
	Text   string
	Source Source
}

// HardLimitScope says whom a hard limit holds, and where.
type HardLimitScope struct {
	Group bool
	Name  string
	// Partition is empty for all partitions together.
	Partition string
}

// Covers reports whether what is held in a partition counts against the limit.
func (s HardLimitScope) Covers(partition string) bool {
	return s.Partition == "" || s.Partition == partition
}

func (s HardLimitScope) String() string {
	if s.Group {
		return "group " + s.Name
	}
	return "user " + s.Name
}

// HardLimitsOf returns the queue's own hard limits that hold a user in a partition.
// One that is written for * carries the name of the user or group.
func (s *Settings) HardLimitsOf(user string, groups []string, partition string) (limits []HardLimit) {
	if len(s.hardLimits) == 0 {
		return nil
	}
	add := func(scope HardLimitScope) {
		limit, written := s.hardLimits[scope]
		if !written {
			limit, written = s.hardLimits[HardLimitScope{scope.Group, wildcard, scope.Partition}]
		}
		if limit.HardLimitScope = scope; written && !slices.Contains(limits, limit) {
			limits = append(limits, limit)
		}
	}
	for _, where := range slices.Compact([]string{partition, ""}) {
		add(HardLimitScope{false, user, where})
		for _, group := range groups {
			add(HardLimitScope{true, group, where})
		}
	}
	return limits
}

// LimitsGroups reports whether some key sets a hard limit for a group, in a window or not.
func (g *Globals) LimitsGroups() bool { return g.keys.limitsGroups }

// indexHardLimit lists a key under the prefix of its queue, if it is that of a hard limit.
func (index *keyIndex) indexHardLimit(key string) bool {
	for _, kind := range hardLimitKeys {
		if prefix, _, ok := cutAt(key, "."+kind+"."); ok {
			prefix, _, _ = cutAt(prefix, "."+keyLabels+".")
			index.hardLimits[prefix] = append(index.hardLimits[prefix], key[len(prefix):])
			index.limitsGroups = index.limitsGroups || kind == keyGroupMaximum
			return true
		}
	}
	return false
}

func (s scope) readHardLimits(q *Queue) {
	for _, name := range s.named(s.keys.hardLimits) {
		value := s.text(name, "")
		if value.Source.IsDefault() {
			continue
		}
		limit, rest := HardLimit{Text: value.Value, Source: value.Source}, name
		if labelled, ok := strings.CutPrefix(name, keyLabels+"."); ok {
			limit.Partition, rest, _ = strings.Cut(labelled, ".")
		}
		kind, who, _ := strings.Cut(rest, ".")
		limit.Group, limit.Name = kind == keyGroupMaximum, who
		var err error
		if limit.Most, err = parseHardLimit(value.Value, s.Types); err != nil {
			s.Report(value.Source.errorf("%v", err))
			continue
		}
		if !limit.Group && kind != keyUserMaximum || limit.Partition == "" && rest != name {
			s.Report(value.Source.errorf("has no single partition after %s; name one, or leave that part out for all partitions together", keyLabels))
		} else if who == "" || who != strings.TrimSpace(who) || who != wildcard && strings.ContainsAny(who, "*,") {
			s.Report(value.Source.errorf("names %.80q; end the key with one name, or with * for each that has no key of its own", who))
		}
		s.warnOfHardLimit(q, &limit)
		if q.hardLimits == nil {
			q.hardLimits = map[HardLimitScope]HardLimit{}
		}
		q.hardLimits[limit.HardLimitScope] = limit
	}
}

func parseHardLimit(text string, types resource.Types) (most resource.Vector, err error) {
	for r := range most {
		most[r] = resource.Unlimited
	}
	undeclared, err := parseResources(text, types, func(r int, value string) error {
		amount, err := parseAmount(value, types[r])
		if err == nil && amount.Kind != Absolute {
			err = errors.New("a hard limit takes only absolute amounts; write a list such as [memory=64Gi,vcores=16]")
		}
		most[r] = int64(amount.Value)
		return err
	})
	if len(undeclared) > 0 {
		err = fmt.Errorf("the cluster has no resource %q, only %s; correct it, or declare it in resource-types.xml", undeclared[0], strings.Join(types.Names(), ", "))
	}
	return most, err
}

func (s scope) warnOfHardLimit(q *Queue, limit *HardLimit) {
	for r := s.counted(); r < len(s.Types); r++ {
		if limit.Most[r] != resource.Unlimited {
			s.Report(limit.Source.warnf("does not limit %s, since only memory counts; to enforce it, set %s to %s",
				s.Types[r].Name, s.Dominant.Source.ShortKey(), DominantCalculator))
		}
	}
	for r, t := range s.Types[:s.counted()] {
		if most, least := limit.Most[r], s.MinAllocation[r]; 0 < most && most < least {
			s.Report(limit.Source.warnf("allows %s, and the smallest container has %s, so nothing can start; check the unit, or write 0 if that is meant", t.Format(most), t.Format(least)))
		}
	}
	if label := limit.Partition; label != "" && !s.keys.partitions[label] {
		s.Report(limit.Source.warnf("is for the partition %s, which no other key names; check its spelling, or %s has no such limit", label, q.Path))
	}
}
