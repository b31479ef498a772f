package policy

import (
	"slices"
	"time"

	"heddle/internal/auth"
)

// Queue is a node of one Policy's tree. Across policies, match queues by Path.
type Queue struct {
	Parent *Queue
	// Children are in the order of the queues key, then in order of creation.
	Children []*Queue
	// Index is the queue's position in Policy.Queues and in the result of Shares.
	Index int
	*Settings
	id int // in queueIndex.byID
}

// Creation says whether, and how, a queue's children appear on demand.
type Creation uint8

// The kinds of auto-creation.
const (
	NoCreation Creation = iota
	// CreationV1 is auto-create-child-queue: leaves from leaf-queue-template.
	CreationV1
	// CreationV2 is auto-queue-creation-v2: parents and leaves from templates.
	CreationV2
)

// Ordering is the order in which a queue serves its applications or children.
type Ordering string

// The orderings of leaves, then those of parents.
const (
	FIFO                Ordering = "fifo"
	Fair                Ordering = "fair"
	Utilization         Ordering = "utilization"
	PriorityUtilization Ordering = "priority-utilization"
)

// Settings are a queue's settings, with defaults, templates and inheritance applied.
type Settings struct {
	// Path is the full path, such as root.a.b; Name is its last part.
	Path, Name string
	// Leaf is true for a queue that holds applications. A parent of auto-created
	// queues is not a leaf, even while it has no children.
	Leaf bool
	// Auto is the mechanism that created this queue; NoCreation for a written one.
	Auto Creation
	// Creates is the mechanism that creates this queue's children.
	Creates Creation
	// Expires says that the queue goes after Globals.AutoQueueExpiry without use.
	Expires bool

	// Stopped is true if this queue or an ancestor has state STOPPED.
	Stopped Setting[bool]

	// Labels are the accessible partitions besides "", sorted; ["*"] means all.
	Labels Setting[[]string]
	// DefaultPartition serves the asks that name no partition.
	DefaultPartition Setting[string]

	Ordering        Setting[Ordering]
	SizeBasedWeight bool
	// Priority orders siblings under a parent with PriorityUtilization.
	Priority Setting[int32]

	// MaxAllocation is the largest container, never above the cluster's.
	MaxAllocation Allocation
	// MaxParallelApps bounds the runnable applications at or below this queue.
	MaxParallelApps Setting[int]
	// MaxLifetime and DefaultLifetime are 0 when unlimited; see Lifetime.
	MaxLifetime, DefaultLifetime Setting[time.Duration]
	// DefaultPriority is that of an application that states none; see Policy.Priority.
	DefaultPriority Setting[int32]

	// PreemptionDisabled protects the queue's containers from other queues, and
	// IntraQueuePreemptionDisabled from each other. Both are true while the
	// feature is off for the cluster.
	PreemptionDisabled, IntraQueuePreemptionDisabled Setting[bool]

	// SubmitACL and AdminACL are the queue's own; its ancestors' apply too.
	SubmitACL, AdminACL Setting[auth.ACL]

	// UserWeights holds the users whose weight is set, here or in an ancestor.
	UserWeights map[string]Setting[float64]

	keyPrefix       string
	hardLimits      map[HardLimitScope]HardLimit
	partitions      []string // the configured ones, sorted
	limits          []Limits // parallel to partitions
	unconfigured    Limits
	maxApplications Setting[int] // negative: derived from the guarantee
	priorityACL     Setting[[]priorityGrant]
	creation        creationSettings
	lifetimeSet     bool            // some ancestor, or this queue, sets a default lifetime
	absoluteChild   map[string]bool // the partitions in which a written child has an absolute guarantee
	allowZeroSum    bool
	// These two are as written or inherited, whatever is off for the cluster.
	noPreemption, noIntraQueue Setting[bool]
	listed                     Source // the queues key that lists this queue
}

// Limits are a queue's settings in one partition.
type Limits struct {
	// Configured is false in a labelled partition for which the queue has no key.
	// Its guarantee and maximum there are zero.
	Configured bool
	// Capacity and Maximum are as written; Policy.Shares says what they come to.
	Capacity, Maximum Setting[Capacity]
	// MinUserLimitPercent is in [0, 100].
	MinUserLimitPercent Setting[float64]
	// UserLimitFactor is NoUserLimitFactor when it is turned off.
	UserLimitFactor Setting[float64]
	// MaxAMPercent is a fraction: 0.1 is 10%.
	MaxAMPercent Setting[float64]

	unreadable bool // the capacity has an error, so rules on sums would only echo it
}

// NoUserLimitFactor is the user-limit-factor that lets one user reach the queue's maximum.
const NoUserLimitFactor = -1

// In returns the queue's limits in a partition. It is never nil.
func (s *Settings) In(partition string) *Limits {
	if partition == "" && len(s.limits) > 0 {
		return &s.limits[0]
	}
	if i, found := slices.BinarySearch(s.partitions, partition); found {
		return &s.limits[i]
	}
	return &s.unconfigured
}

// CanAccess reports whether the queue's applications may ask for a partition.
func (s *Settings) CanAccess(partition string) bool {
	return partition == "" || s.accessesAll() || slices.Contains(s.Labels.Value, partition)
}

func (s *Settings) accessesAll() bool {
	return len(s.Labels.Value) == 1 && s.Labels.Value[0] == "*"
}

// UserWeight scales a user's limits in this queue; 1 unless it is set.
func (s *Settings) UserWeight(user string) float64 {
	if w, ok := s.UserWeights[user]; ok {
		return w.Value
	}
	return 1
}

// Key returns the full key that would set name for this queue in a partition.
// For an auto-created queue that is a key of its template.
func (s *Settings) Key(partition, name string) string {
	return s.keyPrefix + labelled(partition, name)
}

func labelled(partition, name string) string {
	if partition == "" {
		return name
	}
	return keyLabels + "." + partition + "." + name
}

// Lifetime returns the lifetime of an application that requests this one.
// A request of 0 or less takes the default; a result of 0 means unlimited.
func (s *Settings) Lifetime(requested time.Duration) time.Duration {
	if requested <= 0 {
		return s.DefaultLifetime.Value
	}
	if limit := s.MaxLifetime.Value; limit > 0 {
		return min(requested, limit)
	}
	return requested
}
