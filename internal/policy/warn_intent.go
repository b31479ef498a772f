package policy

import (
	"slices"
	"strings"

	"heddle/internal/auth"
)

// warnOfOpenACLs reports ACLs that name some users but keep nobody out.
func (l *loader) warnOfOpenACLs(p *Policy) {
	for _, q := range p.Queues {
		for _, acl := range []Setting[auth.ACL]{q.SubmitACL, q.AdminACL} {
			if acl.Source.IsDefault() || acl.Value.All {
				continue
			}
			if !l.ACLsEnabled {
				l.Report(acl.Source.warnf("has no effect, like every ACL of a queue, until %s is true in yarn-site.xml", keyACLsEnabled))
				return
			}
			if open, found := openACL(q, acl); found && len(acl.Value.Users)+len(acl.Value.Groups) > 0 {
				l.Report(acl.Source.warnf("keeps nobody out, since %s (%s) admits everybody; set that to a single space, or to some users",
					open.ShortKey(), open.Where()))
			}
		}
	}
}

// openACL finds an ACL that grants everybody what acl, one of q's, grants some.
func openACL(q *Queue, acl Setting[auth.ACL]) (Source, bool) {
	submits := acl.Source == q.SubmitACL.Source
	for at := q; at != nil; at = at.Parent {
		if submits && at.SubmitACL.Value.All {
			return at.SubmitACL.Source, true
		}
		if at.AdminACL.Value.All {
			return at.AdminACL.Source, true
		}
	}
	return Source{}, false
}

// warnOfPartitionNames reports limits in a partition of which no queue has a
// capacity, if its name is close to that of one with capacities.
func (l *loader) warnOfPartitionNames(p *Policy) {
	const most = 100 // partitions, since each is compared with every other
	if len(l.Partitions) > most {
		return
	}
	var shared, others []string
	for _, partition := range l.Partitions[1:] {
		if slices.ContainsFunc(p.Queues, func(q *Queue) bool { return !q.In(partition).Capacity.Source.IsDefault() }) {
			shared = append(shared, partition)
		} else {
			others = append(others, partition)
		}
	}
	for _, partition := range others {
		meant, part := closest(partition, shared), "."+keyLabels+"."+partition+"."
		if meant == "" {
			continue
		}
		for property := range l.keys.config.All() {
			if strings.Contains(property.Key, part) && !strings.HasSuffix(property.Key, "."+keyCapacity) {
				l.Report(property.Warnf("is for the partition %s, of which no queue has a capacity; did you mean %s?", partition, meant))
			}
		}
	}
}
