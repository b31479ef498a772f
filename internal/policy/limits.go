package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// readLimits reads a queue's limits in each partition that its keys name.
func (s scope) readLimits(q *Queue) {
	base := s.defaults.limits
	if q.Auto == CreationV2 {
		base.UserLimitFactor, base.MaxAMPercent = unwritten[float64](NoUserLimitFactor), unwritten(1.0)
	}
	if q.Leaf {
		base = s.userLimits(base)
	}
	// A root that no key configures for a partition still holds all of it.
	q.unconfigured = base
	q.unconfigured.Configured = q.Parent == nil
	q.partitions = append([]string{""}, s.named(s.keys.labels)...)
	q.limits = make([]Limits, len(q.partitions))
	for i, partition := range q.partitions {
		l, in := &q.limits[i], s.in(partition)
		if *l = base; q.Leaf && partition != "" {
			*l = in.userLimits(base)
		}
		l.Configured = true
		if q.Parent == nil {
			in.checkRootCapacity(partition)
			l.Capacity.Value, _ = s.parseCapacity("100")
		} else {
			in.readCapacities(q, partition, l)
		}
	}
}

func (s scope) userLimits(fallback Limits) Limits {
	return Limits{
		MinUserLimitPercent: inherit(s, keyMinUserLimit, fallback.MinUserLimitPercent, s.minUserLimit),
		UserLimitFactor:     inherit(s, keyUserLimitFactor, fallback.UserLimitFactor, s.userLimitFactor),
		MaxAMPercent:        s.amPercent(keyMaxAMPercent, fallback.MaxAMPercent),
	}
}

func (l *loader) minUserLimit(key string, fallback float64) float64 {
	percent := l.Float(key, fallback)
	if percent < 0 {
		l.Errorf(key, "is negative; write a percentage from 0 to 100")
	} else if percent > 100 {
		l.Warnf(key, "%s is above 100; heddle reads it as 100, while Hadoop uses it as written", number(percent))
	}
	return min(max(percent, 0), 100)
}

func (l *loader) userLimitFactor(key string, fallback float64) float64 {
	const most = 1e6 // far above any use, and safe to multiply a guarantee by
	factor := l.Float(key, fallback)
	if factor < 0 && factor != NoUserLimitFactor {
		l.Errorf(key, "is negative; write a multiple of the guarantee, such as 2, or -1 for no limit")
	}
	return min(factor, most)
}

func (s scope) amPercent(name string, fallback Setting[float64]) Setting[float64] {
	return inherit(s, name, fallback, func(key string, fallback float64) float64 {
		fraction := s.Float(key, fallback)
		if fraction < 0 {
			s.Errorf(key, "is negative; write a fraction from 0 to 1, such as 0.1 for 10%%")
		} else if fraction > 1 {
			s.Warnf(key, "is a fraction, so %s means %s%%; for %[1]s%% write %[3]s", number(fraction), number(fraction*100), number(fraction/100))
		}
		return min(fraction, 1e4)
	})
}

func (l *loader) parseCapacity(text string) (Capacity, error) {
	c, ok := l.capacities[text]
	if ok {
		return c, nil
	}
	c, err := ParseCapacity(text, l.Types)
	if err == nil {
		l.capacities[text] = c
	}
	return c, err
}

func (s scope) readCapacities(q *Queue, partition string, l *Limits) {
	var fallback Capacity
	if q.Auto == CreationV2 {
		fallback, _ = s.parseCapacity("1w")
	}
	before := len(s.Problems())
	l.Capacity = inherit(s, keyCapacity, unwritten(fallback), parsed(s.loader, s.parseGuarantee))
	l.unreadable = len(s.Problems()) > before
	if _, absolute := l.Capacity.Value.largest(Absolute); absolute && q.Auto == NoCreation {
		if q.Parent.absoluteChild == nil {
			q.Parent.absoluteChild = map[string]bool{}
		}
		q.Parent.absoluteChild[partition] = true
	}
	l.Maximum = inherit(s, keyMaximum, unwritten(Capacity{}), parsed(s.loader, func(text string) (Capacity, error) {
		return s.parseMaximum(text, partition)
	}))
}

func (l *loader) parseGuarantee(text string) (Capacity, error) {
	c, err := l.parseCapacity(text)
	if _, found := c.largest(OfPartition); found {
		return c, errors.New("only a maximum can be a percentage of the partition; write a percentage of the parent")
	}
	if percent, _ := c.largest(Percent); percent > 100 {
		return c, fmt.Errorf("%s%% is above 100; capacities are percentages of the parent", number(percent))
	}
	return c, err
}

// parseMaximum gives the kind Unset for the values that mean no maximum.
func (l *loader) parseMaximum(text, partition string) (Capacity, error) {
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == -1 {
		if partition != "" {
			return Capacity{}, errors.New("-1 is not allowed for a partition; write 100, or delete the key")
		}
		return Capacity{Text: text}, nil
	}
	c, err := l.parseCapacity(text)
	percent, _ := c.largest(Percent)
	if _, weighted := c.largest(Weight); weighted {
		return c, errors.New("a maximum cannot be a weight; write a percentage of the parent's maximum, or absolute amounts")
	}
	if percent > 100 && (partition != "" || c.perResource()) {
		return c, fmt.Errorf("%s%% is above 100; a maximum is a percentage of the parent's maximum", number(percent))
	}
	if percent == 100 && !c.perResource() {
		return Capacity{Text: text}, nil
	}
	return c, err
}

func (s scope) checkRootCapacity(partition string) {
	for _, name := range []string{keyCapacity, keyMaximum} {
		value := s.text(name, "100")
		f, err := strconv.ParseFloat(strings.TrimSuffix(value.Value, "%"), 64)
		switch {
		case f == 100 || f == -1 && name == keyMaximum:
		case err == nil && f < 0 && partition != "":
			s.Report(value.Source.errorf("%s is negative; delete this key, and the others for the partition %q unless some nodes have that label",
				value.Value, partition))
		case name == keyMaximum:
			s.Report(value.Source.warnf("has no effect, since root holds the whole partition (Hadoop's legacy mode scales each child's maximum by it); " +
				"set it on root's children"))
		default:
			s.Report(value.Source.warnf("has no effect, since root holds the whole partition; delete it"))
		}
	}
}
