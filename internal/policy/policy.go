// Package policy turns the properties of capacity-scheduler.xml into a
// validated, immutable queue tree, and computes what each queue is guaranteed
// and may reach.
//
// Load is the one validator behind check, start-up, refresh and every edit.
// Policy.Shares is the one capacity function. Only ReadFile and Resolve
// do I/O, and nothing that a Policy points to may be changed: a change,
// including the creation of a queue, yields another Policy.
package policy

import (
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// Prefix starts every key of the Capacity Scheduler.
const Prefix = "yarn.scheduler.capacity."

// RootPath is the path of the queue that holds the whole cluster.
const RootPath = "root"

// Unlimited is the value of a count that has no limit.
const Unlimited = 1<<31 - 1

// Policy is what the operator wrote, plus the queues auto-created under it.
type Policy struct {
	// Root is Queues[0].
	Root *Queue
	// Queues lists every queue, each before its children; see Queue.Index.
	Queues []*Queue
	*Globals

	queueIndex
}

// Globals are the settings that belong to no queue.
type Globals struct {
	// Types are the cluster's resource types; they give each Vector its meaning.
	Types resource.Types
	// Dominant selects the dominant-resource calculator. Otherwise only memory counts.
	Dominant Setting[bool]
	// Legacy is legacy-queue-mode.enabled.
	Legacy Setting[bool]
	// Partitions names every partition that some key configures, sorted, "" first.
	Partitions []string

	// MinAllocation is the smallest container, and the step between sizes.
	MinAllocation resource.Vector
	// MaxAllocation is the largest container anywhere in the cluster.
	MaxAllocation Allocation

	// MaxApplications bounds the unfinished applications of the cluster.
	MaxApplications Setting[int]
	// MaxAMPercent is the fraction (0.1 is 10%) that queues fall back on.
	MaxAMPercent Setting[float64]
	// MaxPriority caps the priority of applications.
	MaxPriority Setting[int32]
	// ACLsEnabled is yarn.acl.enable. While it is off, MaySubmit, MayAdminister
	// and Priority admit everybody.
	ACLsEnabled bool
	// FailFast stops recovery when an application's queue has gone.
	FailFast Setting[bool]
	// AutoQueueExpiry is how long a queue with Settings.Expires may stay unused.
	AutoQueueExpiry Setting[time.Duration]

	// LookAllNodes lets a reservation give way when its ask fits elsewhere.
	LookAllNodes Setting[bool]
	Locality     Locality
	Preemption   Preemption

	defaults             queueDefaults
	queueMaxApplications Setting[int]
	userMaxParallel      Setting[int]
	userMaxParallelBy    map[string]Setting[int]
	workflows            workflows
	placement            *placement
	document             *conf.Config
	site                 Site
	keys                 *keyIndex
	warnings             map[conf.Problem]bool // those of its loading
	windows              *windows              // nil if there are none
	inForce              windowSet
}

// Allocation is the largest container, with the key that bounds each resource.
type Allocation struct {
	Value   resource.Vector
	Sources [resource.MaxTypes]Source
}

// Locality holds the delays of locality scheduling, counted in offered nodes.
type Locality struct {
	// NodeDelay is node-locality-delay; a negative value means no delay.
	NodeDelay Setting[int]
	// RackAdditionalDelay is rack-locality-additional-delay; -1 derives it from the ask.
	RackAdditionalDelay Setting[int]
	// RackFullReset restarts the wait after a rack-local grant too.
	RackFullReset bool
}

// Preemption holds the keys under yarn.resourcemanager.monitor.capacity.preemption.
type Preemption struct {
	// Enabled is yarn.resourcemanager.scheduler.monitor.enable, with the
	// preemption policy among the monitor's policies.
	Enabled     Setting[bool]
	ObserveOnly Setting[bool]
	// Interval is the time between two rounds.
	Interval time.Duration
	// WaitBeforeKill is the time from the notice to the kill.
	WaitBeforeKill time.Duration
	// PerRound is the fraction of a partition that one round may take.
	PerRound float64
	// IgnoredOverCapacity is the fraction above its guarantee that a queue keeps.
	IgnoredOverCapacity float64
	// NaturalTermination is the fraction of a queue's excess that one round takes.
	NaturalTermination float64

	Balance    BalancePreemption
	ByPriority PriorityPreemption
	IntraQueue IntraQueuePreemption
}

// BalancePreemption evens out what queues hold beyond their guarantees.
type BalancePreemption struct {
	Enabled        Setting[bool]
	WaitBeforeKill time.Duration
}

// PriorityPreemption lets a queue below its guarantee take from siblings of a lower priority.
type PriorityPreemption struct {
	Enabled Setting[bool]
	// Delay is how long a reservation waits before it preempts.
	Delay time.Duration
	// MoveReservation lets it preempt on any node, and not only on the reserved one.
	MoveReservation bool
}

// IntraQueuePreemption governs preemption between the applications of one leaf.
type IntraQueuePreemption struct {
	Enabled Setting[bool]
	// MinThreshold is the used share of its guarantee below which a leaf is left alone.
	MinThreshold float64
	// MaxLimit is the fraction of a leaf's guarantee that one round may take.
	MaxLimit float64
	// PriorityFirst lets priority take a user below their limit.
	PriorityFirst bool
}

// Document returns the properties that the policy was loaded from. Do not change them.
func (g *Globals) Document() *conf.Config { return g.document }

// Site returns the site settings that the policy was loaded under.
func (g *Globals) Site() Site { return g.site }

// UserMaxParallelApps is how many applications of user may run in the whole cluster.
func (g *Globals) UserMaxParallelApps(user string) Setting[int] {
	if s, ok := g.userMaxParallelBy[user]; ok {
		return s
	}
	return g.userMaxParallel
}
