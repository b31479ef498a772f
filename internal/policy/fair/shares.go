package fair

import (
	"math"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// ceiling is the maximum that a queue ends up with in each resource: the lower
// of a percentage of the cluster and an absolute amount.
type ceiling [resource.MaxTypes]struct{ percent, absolute float64 }

func unbounded() (c ceiling) {
	for r := range c {
		c[r].percent, c[r].absolute = 100, math.Inf(1)
	}
	return c
}

// clamp lowers absolute amounts to the ceiling. That changes nothing in effect,
// but a policy may not contradict itself.
func (c ceiling) clamp(a amounts) amounts {
	for r := range a {
		if a[r].Kind == policy.Absolute {
			a[r].Value = min(a[r].Value, c[r].absolute)
		}
	}
	return a
}

// setMaximum writes a maximum under a parent's ceiling, and returns the queue's own.
// A percentage of the cluster is restated as one of the parent's maximum,
// unless that depends on the cluster's size.
func (c *converter) setMaximum(from *element, key string, maximum amounts, above ceiling) ceiling {
	own := above
	maximum = above.clamp(maximum)
	for r, a := range maximum {
		switch {
		case a.Kind == policy.Absolute:
			own[r].absolute = a.Value
		case a.Kind == policy.Unset:
		case a.Value >= above[r].percent:
			maximum[r] = policy.Amount{Kind: policy.Percent, Value: 100}
		case math.IsInf(above[r].absolute, 1):
			// Rounded up, so that a third of 75% is not a hair under 25%.
			maximum[r], own[r].percent = policy.Amount{Kind: policy.Percent, Value: math.Ceil(a.Value/above[r].percent*1e12-1e-3) / 1e10}, a.Value
		default:
			own[r].percent = a.Value
		}
	}
	c.setAmounts(from, key, maximum)
	return own
}

// spreadRootMaximum hands root's maximum to its children, since root always holds the whole cluster.
func (c *converter) spreadRootMaximum(root *queue) {
	if root.maxAt == nil {
		return
	}
	c.inexact(root.maxAt, "bounds each top-level queue instead of their sum, since root always holds the whole cluster; "+
		"a queue's own maximum of the other kind, absolute or percentage, replaces it")
	for _, q := range root.children {
		if q.maximum = tighter(q.maximum, root.maximum); q.maxAt == nil {
			q.maxAt = root.maxAt
		}
	}
}

func tighter(own, other amounts) amounts {
	for r := range own {
		if own[r].Kind == policy.Unset || own[r].Kind == other[r].Kind && other[r].Value < own[r].Value {
			own[r] = other[r]
		}
	}
	return own
}

// divide settles the capacities of a parent's children, given the parent's share
// under full load. It returns what became of a weight of 1.
//
// The Fair Scheduler gives a queue the larger of its minimum and its weighted
// share, while a capacity is one or the other for each resource.
func (c *converter) divide(parent *queue, share resource.Vector) (unit float64) {
	unit = 1
	for _, q := range parent.children {
		unit = min(unit, policy.MaxWeight/q.weight)
	}
	for r := range c.Site.Types {
		level := c.level(parent.children, r, float64(share[r]))
		for _, q := range parent.children {
			q.share[r] = int64(c.shareAt(q, r, level))
			least := q.minimum[r].Value
			byMinimum := q.weight*level < least
			if c.Total.IsZero() {
				byMinimum = least > 0 && (q.weightAt == nil || q.weight == 0)
			}
			if q.capacity[r] = (policy.Amount{Kind: policy.Weight, Value: q.weight * unit}); byMinimum {
				q.capacity[r] = q.minimum[r]
			}
		}
	}
	for _, q := range parent.children {
		c.reportMinimum(q)
	}
	return unit
}

// level returns the amount for each unit of weight at which the queues use up available.
func (c *converter) level(queues []*queue, r int, available float64) float64 {
	low, high := 0.0, available*1e6
	for range 100 {
		middle, sum := (low+high)/2, 0.0
		for _, q := range queues {
			sum += c.shareAt(q, r, middle)
		}
		if sum < available {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

func (c *converter) shareAt(q *queue, r int, level float64) float64 {
	return max(min(q.weight*level, of(q.maximum[r], c.Total[r], math.Inf(1))), q.minimum[r].Value)
}

func (c *converter) reportMinimum(q *queue) {
	var kept, dropped bool
	for r, least := range q.minimum {
		kept = kept || least.Value > 0 && q.capacity[r].Kind == policy.Absolute
		dropped = dropped || least.Value > 0 && q.capacity[r].Kind == policy.Weight
	}
	advice := "give --nodes to choose the larger for your cluster"
	if !c.Total.IsZero() {
		advice = "that is the larger on these nodes; convert again if the cluster's size changes much"
	}
	switch {
	case kept && dropped:
		c.inexact(q.minAt, "%s is guaranteed its minimum of some resources and its weighted share of the others; %s", q.path, advice)
	case kept && q.weight > 0:
		c.inexact(q.minAt, "%s is guaranteed its minimum and not its weighted share; %s", q.path, advice)
	case dropped:
		c.inexact(q.minAt, "%s is guaranteed its weighted share and not its minimum; %s", q.path, advice)
	}
}
