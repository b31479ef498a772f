//go:build interop

package web

import "regexp"

// differences match the values in which heddle's REST bodies may differ from
// Hadoop's. Each pattern's group is a field that docs/compatibility.md must name.
var differences = compile(
	// Hadoop's own machinery.
	`^/info clusterInfo\.(rmStateStoreName|haZooKeeperConnectionState|\w+BuildVersion|\w+BuiltOn)$`,
	`^/metrics .*\.(containerAssignedPerSecond|rmSchedulerBusyPercent|rmEventQueueSize|schedulerEventQueueSize)$`,
	`^/scheduler-overview (schedulerBusy|\w+DispatcherEventQueueSize)$`,
	`^/scheduler scheduler\.schedulerInfo\.(health)\.`,

	// Left out.
	`\.(resourceRequests)\[`,
	`\.(blacklistedNodes|nodesBlacklistedBySystem|exportPorts|exposedPorts)$`,
	`\.queueAcl\[(APPLICATION_MAX_PRIORITY)\]`,
	`\.resourceInfo\.resourceUsagesByPartition\[\w*\]\.(amUsed|amLimit|userAmLimit)\.`,
	`\.user\[\w+\]\.resources\.resourceUsagesByPartition\[\w*\]\.(pending)\.`,

	// Other words, or constants.
	`\.(diagnostics)$`,
	`^/metrics clusterMetrics\.(utilizedMB)$`,
	`RemoteException\.(message)$`,
	`\.(configuredCapacityVector)$`,
	`\.resourceInformation\[[^]]+\]\.(minimumAllocation|maximumAllocation)$`,

	// Hadoop mixes partitions, or shows only the default one.
	`^/metrics clusterMetrics\.((?:total|available|allocated|pending)(?:MB|VirtualCores)|containersAllocated|containersPending)$`,
	`^/metrics clusterMetrics\.(utilized(?:MB|VirtualCores)Percent)$`,
	`\.(queueUsagePercentage)$`,

	// Hadoop shows what it last computed, or the first user's. In root.a it has just computed the queue's.
	`\[root\.p\.b\]\.(AMResourceLimit|userAMResourceLimit)\.`,
	`(?:\[root\.p\.b\]|\.user\[\w+\])\.resources\.resourceUsagesByPartition\[\w*\]\.(amLimit)\.`,
	`\.(userAmLimit|userResourceLimit)\.`,
)

func compile(patterns ...string) []*regexp.Regexp {
	all := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		all[i] = regexp.MustCompile(pattern)
	}
	return all
}
