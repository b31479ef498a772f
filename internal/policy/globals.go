package policy

import (
	"math"
	"slices"
	"strings"
	"time"
)

// DominantCalculator is the value of resource-calculator that counts every resource.
const DominantCalculator = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"

const memoryCalculator = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator"

func (l *loader) readGlobals() {
	all, capacity := l.scope(""), l.scope(Prefix)
	l.Legacy = all.flag(keyLegacy, true)
	l.readCalculator()
	l.readClusterAllocation()
	l.MaxApplications = capacity.integer(keyMaxApplications, unwritten(10000), 0)
	l.queueMaxApplications = all.integer(keyQueueMaxApps, unwritten(-1), math.MinInt32)
	l.MaxAMPercent = capacity.amPercent(keyMaxAMPercent, unwritten(0.1))
	l.MaxPriority = all.priority(keyMaxPriority)
	l.ACLsEnabled = l.Bool(keyACLsEnabled, false)
	l.FailFast = all.flag(keyFailFast, false)
	l.AutoQueueExpiry = inherit(all, keyExpiry, unwritten(300*time.Second), func(key string, fallback time.Duration) time.Duration {
		return l.Interval(key, fallback, time.Second)
	})
	l.LookAllNodes = all.flag(keyLookAllNodes, true)
	l.Locality = Locality{
		NodeDelay:           all.integer(keyNodeDelay, unwritten(40), math.MinInt32),
		RackAdditionalDelay: all.integer(keyRackDelay, unwritten(-1), math.MinInt32),
		RackFullReset:       l.Bool(keyRackReset, true),
	}
	l.readQueueDefaults(capacity)
	l.readUserParallelApps(capacity)
	l.readPreemption()
	l.readWorkflows()
}

// queueDefaults are the global keys that queues fall back on.
type queueDefaults struct {
	limits      Limits
	maxParallel Setting[int]
	maxDepth    Setting[int]
}

func (l *loader) readQueueDefaults(s scope) {
	l.defaults = queueDefaults{
		limits:      s.userLimits(Limits{MinUserLimitPercent: unwritten(100.0), UserLimitFactor: unwritten(1.0), MaxAMPercent: l.MaxAMPercent}),
		maxParallel: s.integer(keyMaxParallelApps, unwritten(Unlimited), 0),
		maxDepth:    s.integer(keyV2MaxDepth, unwritten(2), 0),
	}
}

func (l *loader) readCalculator() {
	class := l.scope("").text(keyCalculator, memoryCalculator)
	l.Dominant = Setting[bool]{class.Value == DominantCalculator, class.Source}
	switch {
	case l.Dominant.Value:
	case class.Value != memoryCalculator:
		l.Report(class.Source.errorf("%q is not a calculator; write %s, or %s to count memory alone", class.Value, DominantCalculator, memoryCalculator))
	case len(l.Types) > 2:
		l.Report(class.Source.errorf("counts memory alone, but the cluster has %s; set it to %s",
			strings.Join(l.Types.Names()[2:], ", "), DominantCalculator))
	}
}

func (l *loader) readUserParallelApps(s scope) {
	l.userMaxParallel = s.integer("user."+keyMaxParallelApps, unwritten(Unlimited), 0)
	l.userMaxParallelBy = map[string]Setting[int]{}
	for _, key := range l.Keys(Prefix + "user.") {
		if user, ok := strings.CutSuffix(strings.TrimPrefix(key, Prefix+"user."), "."+keyMaxParallelApps); ok {
			l.userMaxParallelBy[user] = s.integer(strings.TrimPrefix(key, Prefix), l.userMaxParallel, 0)
		}
	}
}

func (l *loader) readPreemption() {
	s := l.scope(PreemptionPrefix)
	const (
		intra      = "intra-queue-preemption."
		balance    = "preemption-to-balance-queue-after-satisfied."
		byPriority = "ordering-policy.priority-utilization.underutilized-preemption."
	)
	l.Preemption = Preemption{
		Enabled:             l.readMonitor(),
		ObserveOnly:         s.flag("observe_only", false),
		Interval:            l.Interval(PreemptionPrefix+"monitoring_interval", 3*time.Second, time.Millisecond),
		WaitBeforeKill:      max(l.Duration(PreemptionPrefix+"max_wait_before_kill", 15*time.Second, time.Millisecond), 0),
		PerRound:            s.fraction("total_preemption_per_round", 0.1),
		IgnoredOverCapacity: max(l.Float(PreemptionPrefix+"max_ignored_over_capacity", 0.1), 0),
		NaturalTermination:  s.fraction("natural_termination_factor", 0.2),
		Balance: BalancePreemption{
			Enabled:        s.flag(balance+"enabled", false),
			WaitBeforeKill: max(l.Duration(PreemptionPrefix+balance+"max-wait-before-kill", 5*time.Minute, time.Millisecond), 0),
		},
		ByPriority: PriorityPreemption{
			Enabled:         l.scope(Prefix).flag(byPriority+"enabled", false),
			Delay:           max(l.Duration(Prefix+byPriority+"reserved-container-delay-ms", time.Minute, time.Millisecond), 0),
			MoveReservation: l.Bool(Prefix+byPriority+"allow-move-reservation", false),
		},
		IntraQueue: IntraQueuePreemption{
			Enabled:      s.flag(intra+"enabled", false),
			MinThreshold: s.fraction(intra+"minimum-threshold", 0.5),
			MaxLimit:     s.fraction(intra+"max-allowable-limit", 0.2),
			PriorityFirst: l.Enum(PreemptionPrefix+intra+"preemption-order-policy",
				"userlimit_first", "userlimit_first", "priority_first") == "priority_first",
		},
	}
	p := &l.Preemption
	for _, kind := range []*Setting[bool]{&p.IntraQueue.Enabled, &p.Balance.Enabled, &p.ByPriority.Enabled} {
		if kind.Value && !p.Enabled.Value {
			kind.Value = false
			l.Report(kind.Source.warnf("has no effect while preemption is off; set %s to true", keyMonitor))
		}
	}
}

func (l *loader) readMonitor() Setting[bool] {
	const preemption = "ProportionalCapacityPreemptionPolicy"
	enabled := l.scope("").flag(keyMonitor, false)
	var classes []string
	for _, class := range l.Strings(keyMonitorPolicies, preemption) {
		class = class[strings.LastIndex(class, ".")+1:]
		classes = append(classes, class)
		// The work of the other two needs no monitor here.
		if !slices.Contains([]string{preemption, "QueueManagementDynamicEditPolicy", "AutoCreatedQueueDeletionPolicy"}, class) {
			l.Warnf(keyMonitorPolicies, "heddle does not run the monitor %s; remove it from the list", class)
		}
	}
	if enabled.Value && !slices.Contains(classes, preemption) {
		return Setting[bool]{false, l.scope("").find(keyMonitorPolicies)}
	}
	return enabled
}
