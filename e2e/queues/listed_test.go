//go:build interop

package queues

import (
	"strings"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// This file holds the rows of docs/compatibility.md that random policies can meet.

// refusedOnPurpose recognises the errors for what Hadoop accepts and then ignores.
func refusedOnPurpose(message string) bool {
	return strings.Contains(message, "legacy queue mode does not mix these") || strings.Contains(message, "a maximum cannot be a weight")
}

// acceptedOnPurpose recognises a refusal of Hadoop's that heddle warns of instead.
func acceptedOnPurpose(refusal string, problems policy.Problems) bool {
	return strings.Contains(refusal, "config type is different from leaf queue template") &&
		strings.Contains(problems.Error(), "Hadoop needs an absolute parent")
}

// comparison is one partition under one policy.
type comparison struct {
	*trial
	policy    *policy.Policy
	partition string
	ours      []policy.Share
}

func (c comparison) differsOnPurpose(q *policy.Queue, r int, maximum bool) bool {
	ours, theirs, limits := c.ours[q.Index], c.shares[cell{q.Path, c.partition}], q.In(c.partition)
	legacy := c.policy.Legacy.Value
	switch {
	case !legacy && limits.Capacity.Source.IsDefault():
		return maximum // a queue with no capacity may use what is idle
	case maximum && legacy:
		return theirs.Maximum[r] > ours.Maximum[r] && ours.Maximum[r] == c.totals()[c.partition][r] // a maximum is never above the partition
	case maximum:
		return near(ours.Maximum[r], theirs.Maximum[r], int64(strings.Count(q.Path, "."))) // Hadoop can lose a unit at each level
	case !legacy && r != resource.Memory && (ours.Guaranteed[resource.Memory] == 0) != (theirs.Guaranteed[resource.Memory] == 0):
		return true // the last mebibyte, which rounding decides, brings the other resources with it
	case legacy && theirs.Guaranteed[r] > theirs.Maximum[r]:
		return ours.Guaranteed[r] == ours.Maximum[r] // a guarantee is cut to the maximum
	case legacy && limits.Capacity.Value.Kind == policy.Absolute && float64(theirs.Guaranteed[r]) > limits.Capacity.Value.Of(r).Value:
		return true // a shortage of one resource does not scale another up
	case !legacy && q.Auto == policy.CreationV1:
		return theirs.Guaranteed[r] == 0 || !ours.Withheld.IsZero() // a template's guarantee is whole or none, not so for each resource
	}
	// What float32 takes from each sibling goes to those that are served later.
	return !legacy && near(ours.Guaranteed[r], theirs.Guaranteed[r], int64(len(q.Parent.Children)))
}
