package policy

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// readSettings fills in a queue whose path, parent and Leaf are known.
func (s scope) readSettings(q *Queue) {
	parent := &Settings{Labels: unwritten([]string{wildcard}), Ordering: unwritten(Utilization)}
	if q.Parent != nil {
		parent = q.Parent.Settings
	}
	q.keyPrefix = s.home
	s.readState(q, parent)
	s.readLabels(q, parent)
	s.readLimits(q)
	s.readUserWeights(q, parent)
	s.readHardLimits(q)
	s.readMaxAllocation(q)
	s.readOrdering(q, parent)
	s.readLifetimes(q, parent)
	s.readPreemptionFlags(q, parent)
	s.readACLs(q)
	q.Priority = s.priority(keyPriority)
	q.MaxParallelApps = s.integer(keyMaxParallelApps, s.defaults.maxParallel, 0)
	if q.Leaf {
		q.DefaultPriority = s.priority(keyDefaultPriority)
		q.maxApplications = s.integer(keyMaxApplications, unwritten(-1), math.MinInt32)
	} else {
		q.allowZeroSum = s.flag(keyAllowZeroSum, false).Value
	}
}

func (s scope) readState(q *Queue, parent *Settings) {
	q.Stopped = inherit(s, keyState, parent.Stopped, func(key string, stopped bool) bool {
		state := s.Enum(key, "", "RUNNING", "STOPPED")
		if state == "RUNNING" && stopped {
			s.Errorf(key, "is RUNNING under a stopped parent (%s); delete this key, or start the parent", parent.Stopped.Source.ShortKey())
		}
		return stopped || state == "STOPPED"
	})
}

func (s scope) readLabels(q *Queue, parent *Settings) {
	q.Labels = inherit(s, keyLabels, parent.Labels, func(key string, _ []string) []string {
		labels := slices.Sorted(slices.Values(s.Strings(key)))
		if slices.Contains(labels, wildcard) {
			return []string{wildcard}
		}
		if q.Parent == nil {
			s.Warnf(key, "has no effect, since root can use every partition; delete it, or set it on root's children")
			return []string{wildcard}
		}
		return labels
	})
	for _, label := range q.Labels.Value {
		if !parent.CanAccess(label) {
			s.Report(q.Labels.Source.errorf("has %q, which the parent cannot use; remove it, or add it to %s", label, parent.Labels.Source.ShortKey()))
		}
	}

	fallback := parent.DefaultPartition
	if slices.ContainsFunc(parent.Labels.Value, func(label string) bool { return !slices.Contains(q.Labels.Value, label) }) {
		fallback = unwritten("")
	}
	q.DefaultPartition = inherit(s, keyDefaultLabel, fallback, s.String)
	if label := q.DefaultPartition; q.Leaf && !q.CanAccess(label.Value) {
		s.Report(label.Source.errorf("is %q, which %s cannot use; name one partition of %s", label.Value, q.Path, q.Labels.Source.ShortKey()))
	}
}

func (s scope) readUserWeights(q *Queue, parent *Settings) {
	q.UserWeights = parent.UserWeights
	if users := s.named(s.keys.weights); len(users) > 0 {
		q.UserWeights = make(map[string]Setting[float64], len(users)+len(parent.UserWeights))
		maps.Copy(q.UserWeights, parent.UserWeights)
		for _, user := range users {
			weight := inherit(s, keyUserSettings+"."+user+".weight", unwritten(1.0), s.Float)
			if q.UserWeights[user] = weight; weight.Value < 0 {
				s.Report(weight.Source.errorf("is negative; write 0 or more"))
			}
		}
	}
	if !q.Leaf {
		return
	}
	floor := q.In("").MinUserLimitPercent
	for _, weight := range q.UserWeights {
		if weight.Value*floor.Value > 100*(1+1e-9) {
			s.Report(weight.Source.errorf("%s times %s (%s) is above 100; lower one of the two",
				number(weight.Value), floor.Source.ShortKey(), number(floor.Value)))
		}
	}
}

// leafOrderings maps Hadoop's names, and the last part of its class names, to orderings.
var leafOrderings = map[string]Ordering{
	"fifo": FIFO, "fifoorderingpolicy": FIFO,
	"fair": Fair, "fairorderingpolicy": Fair,
	"fifo-for-pending-apps": FIFO, "fifoorderingpolicyforpendingapps": FIFO,
	"fifo-with-partitions": FIFO, "fifoorderingpolicywithexclusivepartitions": FIFO,
}

func (s scope) readOrdering(q *Queue, parent *Settings) {
	if !q.Leaf {
		q.Ordering = inherit(s, keyOrdering, parent.Ordering, func(key string, fallback Ordering) Ordering {
			name := Ordering(strings.ToLower(s.String(key, "")))
			if name == Utilization || name == PriorityUtilization {
				return name
			}
			s.Errorf(key, "%q is not an ordering for a parent queue; write %s or %s", name, Utilization, PriorityUtilization)
			return fallback
		})
		return
	}
	q.Ordering = inherit(s, keyOrdering, unwritten(FIFO), func(key string, fallback Ordering) Ordering {
		name := s.String(key, "")
		if ordering, ok := leafOrderings[strings.ToLower(name[strings.LastIndex(name, ".")+1:])]; ok {
			if strings.HasSuffix(strings.ToLower(name), "partitions") {
				s.Warnf(key, "heddle reads this as fifo, and has no enforced partitions; use %s and %s", keyLabels, keyDefaultLabel)
			}
			return ordering
		}
		s.Errorf(key, "%q is not an ordering for a leaf queue; write %s or %s", name, FIFO, Fair)
		return fallback
	})
	bySize := s.flag(keySizeBasedWeight, false)
	if q.SizeBasedWeight = bySize.Value && q.Ordering.Value == Fair; bySize.Value && !q.SizeBasedWeight {
		s.Report(bySize.Source.warnf("has no effect unless %s is fair", q.Ordering.Source.ShortKey()))
	}
}

// lifetime reads seconds. A negative number means unset, and gives the fallback.
func (s scope) lifetime(name string, fallback Setting[time.Duration]) (lifetime Setting[time.Duration], own bool) {
	lifetime = inherit(s, name, unwritten(-time.Second), func(key string, fallback time.Duration) time.Duration {
		return s.Duration(key, fallback, time.Second)
	})
	if lifetime.Value >= 0 {
		return lifetime, true
	}
	if fallback.Source.IsDefault() {
		fallback.Source = Source{Key: lifetime.Source.Key}
	}
	return fallback, false
}

func (s scope) readLifetimes(q *Queue, parent *Settings) {
	q.MaxLifetime, _ = s.lifetime(keyMaxLifetime, parent.MaxLifetime)
	fallback := q.MaxLifetime
	if parent.lifetimeSet {
		fallback = parent.DefaultLifetime
	}
	usual, own := s.lifetime(keyDefaultLifetime, fallback)
	q.lifetimeSet = own || parent.lifetimeSet
	most := q.MaxLifetime.Value
	switch {
	case own && most > 0 && usual.Value > most:
		s.Report(usual.Source.errorf("%v is above %s (%v); lower it", usual.Value, q.MaxLifetime.Source.ShortKey(), most))
	case most > 0 && (usual.Value == 0 || usual.Value > most):
		usual = q.MaxLifetime
	case !own && most == 0 && usual.Value > 0 && q.Leaf:
		s.Report(usual.Source.warnf("heddle applies this to the queues below; Hadoop does so only if they have a %s", keyMaxLifetime))
	}
	q.DefaultLifetime = usual
}

func (s scope) readPreemptionFlags(q *Queue, parent *Settings) {
	q.noPreemption = inherit(s, keyNoPreemption, parent.noPreemption, s.Bool)
	q.noIntraQueue = inherit(s, keyNoIntraPreemption, parent.noIntraQueue, s.Bool)
	q.PreemptionDisabled = q.noPreemption
	if on := s.Preemption.Enabled; !on.Value {
		q.PreemptionDisabled = Setting[bool]{true, on.Source}
	}
	q.IntraQueuePreemptionDisabled = q.noIntraQueue
	if on := s.Preemption.IntraQueue.Enabled; q.PreemptionDisabled.Value {
		q.IntraQueuePreemptionDisabled = q.PreemptionDisabled
	} else if !on.Value {
		q.IntraQueuePreemptionDisabled = Setting[bool]{true, on.Source}
	}
}
