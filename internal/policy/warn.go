package policy

import (
	"regexp"
	"slices"
	"strings"

	"heddle/internal/resource"
)

// warnOfCapacities reports values that are valid, but do not do what they seem
// to, or that Hadoop reads otherwise.
func (l *loader) warnOfCapacities(q *Queue, partition string) {
	own := q.In(partition)
	for _, value := range []Setting[Capacity]{own.Capacity, own.Maximum} {
		if !value.Source.IsDefault() {
			l.warnOfSyntax(value)
		}
	}
	l.warnOfMaximum(own.Maximum)
	l.warnOfReach(q, partition)
	if !l.Legacy.Value && own.Capacity.Source.IsDefault() && q.Auto == NoCreation {
		l.Report(own.Capacity.Source.warnf("is not set: heddle guarantees %s nothing%s but lets it use what is idle, while Hadoop gives it nothing at all",
			q.Path, inPartition(partition)))
	}
	if c := own.Capacity.Value; c.perResource() && c.Of(resource.Memory).Value == 0 && !c.isZero() {
		l.Report(own.Capacity.Source.warnf("has no memory, so it guarantees nothing at all; add some"))
	}
	if partition == "" {
		return
	}
	if q.Auto == CreationV2 && !slices.Contains(l.keys.labels[Prefix+q.Parent.Path+"."+templateV2], partition) && strings.Contains(own.Capacity.Source.Key, "template.") {
		l.Report(own.Capacity.Source.warnf("heddle gives new queues the partition %s, while Hadoop does so only if their parent's %s names it",
			partition, strings.TrimSuffix(templateV2, ".")))
	}
	for _, s := range []Source{own.MinUserLimitPercent.Source, own.UserLimitFactor.Source} {
		if !s.IsDefault() && strings.Contains(s.Key, "."+keyLabels+".") {
			l.Report(s.warnf("heddle applies this in the partition %s; Hadoop has no user limits per partition and ignores it", partition))
		}
	}
}

// warnOfSpelling reports the values that heddle trims or takes in any case, and Hadoop does not.
func (l *loader) warnOfSpelling() {
	for p := range l.keys.config.All() {
		value := strings.TrimSpace(p.Value)
		padded, lower := value != p.Value, value == strings.ToLower(value)
		var differs bool
		switch p.Key[strings.LastIndexByte(p.Key, '.')+1:] {
		case keyCapacity, keyMaximum:
			differs = padded && strings.ContainsAny(value, "[w")
		case keyState, keyMaxParallelApps:
			differs = padded
		case "mapping-rule-format":
			differs = padded || !lower
		case keyOrdering:
			differs = !lower && !strings.Contains(value, ".")
		}
		if differs && strings.HasPrefix(p.Key, Prefix) {
			l.Report(p.Warnf("heddle forgives the spaces or capitals in %q, while Hadoop does not", p.Value))
		}
	}
}

var fractionalAmount = regexp.MustCompile(`\.\d*[1-9]\d*\s*[A-VX-Za-vx-z]`)

func (l *loader) warnOfSyntax(value Setting[Capacity]) {
	c := value.Value
	for _, name := range c.undeclared {
		l.Report(value.Source.warnf("%q has no effect, since the cluster has only %s; correct it, or declare it in resource-types.xml",
			name, strings.Join(l.Types.Names(), ", ")))
	}
	switch _, ofPartition := c.largest(OfPartition); {
	case ofPartition:
		l.Report(value.Source.warnf("heddle reads a percentage of the partition, while Hadoop has no such form"))
	case c.perResource() && !strings.HasPrefix(c.Text, "["):
		l.Report(value.Source.warnf("heddle reads a list of resources without brackets, while Hadoop refuses it"))
	case c.perResource() && l.Legacy.Value && (c.Kind == Percent || c.Kind == Weight):
		l.Report(value.Source.warnf("heddle honours %s for each resource, while Hadoop's legacy mode ignores it", c.Kind))
	case !c.perResource() && strings.ContainsAny(c.Text, "%W"):
		l.Report(value.Source.warnf("heddle reads %s, while Hadoop refuses it; write a percentage without %%, and a weight with w", c.Text))
	case c.perResource() && fractionalAmount.MatchString(c.Text):
		l.Report(value.Source.warnf("heddle keeps the fraction of an amount such as 1.5Gi, while Hadoop drops or refuses it"))
	}
	if a := c.Of(resource.VCores); !l.Dominant.Value && c.perResource() && a.Kind != Unset && a != c.Of(resource.Memory) {
		at := l.Dominant.Source.near(value.Source)
		if !l.warnedOfVCores {
			l.Report(at.warnf("counts memory alone, so the vcores in %s and elsewhere limit nothing; to enforce them, set it to %s",
				value.Source.ShortKey(), DominantCalculator))
		}
		l.warnedOfVCores = true
	}
}

func (l *loader) warnOfMaximum(maximum Setting[Capacity]) {
	c := maximum.Value
	if percent, _ := c.largest(Percent); percent > 100 {
		l.Report(maximum.Source.warnf("%s is above 100; heddle holds a queue to its parent's maximum", c.Text))
	}
	if !c.perResource() && l.Legacy.Value {
		return
	}
	for r, t := range l.Types {
		switch a := c.Of(r); {
		case a.Kind != Unset && a.Value == 0 && (c.perResource() || r == resource.Memory):
			l.Report(maximum.Source.warnf("heddle allows the queue no %s, while Hadoop can read 0 as no limit; leave a resource out for no limit", t.Name))
		case a.Kind == Unset && c.Kind == Absolute && r < l.counted() && (l.Legacy.Value || r == resource.Memory):
			l.Report(maximum.Source.warnf("leaves out %s: heddle does not limit it, while Hadoop reads it as 0; state it to be sure", t.Name))
		}
	}
}

// warnOfReach reports a partition that a queue is given but cannot use, or the reverse.
func (l *loader) warnOfReach(q *Queue, partition string) {
	own := q.In(partition)
	if partition == "" {
		for _, label := range q.Labels.Value {
			if label != wildcard && !q.In(label).Configured && strings.HasPrefix(q.Labels.Source.Key, q.keyPrefix) {
				l.Report(q.Labels.Source.warnf("names the partition %s, but the queue gets none of it until %s is set, if only to 0",
					label, strings.TrimPrefix(q.Key(label, keyCapacity), Prefix)))
			}
		}
		return
	}
	switch at := own.Capacity.Source.near(own.Maximum.Source); {
	case !q.CanAccess(partition) && !own.Capacity.Value.isZero():
		l.Report(at.warnf("%s cannot use the partition %s, so this guarantee lies idle; add it to %s", q.Path, partition, q.Labels.Source.ShortKey()))
	case !q.Parent.In(partition).Configured:
		l.Report(at.warnf("has no effect until %s is set too", strings.TrimPrefix(q.Parent.Key(partition, keyCapacity), Prefix)))
	}
}
