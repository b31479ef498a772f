package view

import (
	"cmp"
	"time"

	"heddle/internal/resource"
)

// Cluster is the whole cluster at a glance. It is cheap to get.
type Cluster struct {
	// ID is the start of this manager's term in Unix milliseconds, as in new
	// application ids. Hadoop calls it the cluster timestamp.
	ID            int64          `json:"id"`
	Started       time.Time      `json:"started"`
	PolicyVersion int64          `json:"policyVersion"`
	Types         resource.Types `json:"resourceTypes"`
	// Dominant is true under the dominant-resource calculator.
	Dominant      bool      `json:"dominantResourceCalculator"`
	MinAllocation Resources `json:"minimumAllocation"`
	MaxAllocation Resources `json:"maximumAllocation"`
	MaxPriority   int32     `json:"maximumPriority"`
	// MaxAMRatio is the fraction that queues fall back on; 0.1 is 10%.
	MaxAMRatio float64 `json:"maxAMRatio"`
	// StoreError is why the last write to the store failed; empty while it works.
	StoreError string `json:"storeError,omitempty"`
	// LedgerError is the same for the ledger, and Leader is this manager's URL, which only /api/v1/cluster fills in.
	LedgerError string `json:"ledgerError,omitempty"`
	Leader      string `json:"leader,omitempty"`
	// Windows are the policy's windows that are in force.
	Windows []string `json:"windows,omitempty"`

	Counts
	// Nodes counts the nodes in each state.
	Nodes map[NodeState]int `json:"nodes"`
	// Partitions is sorted by name, so the default partition comes first.
	Partitions []Partition `json:"partitions"`
	// Waiting counts the waiting applications under each reason.
	Waiting map[string]int `json:"waiting"`

	// GrantLatency runs from an ask to its first container.
	GrantLatency Histogram `json:"grantLatency"`
	// MasterLaunchDelay runs from a master's grant to its start, and
	// MasterRegisterDelay from there to its registration.
	MasterLaunchDelay   Histogram `json:"masterLaunchDelay"`
	MasterRegisterDelay Histogram `json:"masterRegisterDelay"`
}

// Counts tallies the applications and containers of a queue or of the cluster.
// All but the first two only grow, from the start of the manager's term.
type Counts struct {
	// AppsPending have no registered master yet; AppsRunning have had one.
	AppsPending   int   `json:"appsPending"`
	AppsRunning   int   `json:"appsRunning"`
	AppsSubmitted int64 `json:"appsSubmitted"`
	AppsCompleted int64 `json:"appsCompleted"`
	AppsFailed    int64 `json:"appsFailed"`
	AppsKilled    int64 `json:"appsKilled"`

	ContainersAllocated int64 `json:"containersAllocated"`
	ContainersReleased  int64 `json:"containersReleased"`
	ContainersPreempted int64 `json:"containersPreempted"`
}

// Partition is a set of nodes.
type Partition struct {
	Name      string    `json:"name"`
	Exclusive bool      `json:"exclusive"`
	Nodes     int       `json:"nodes"`
	Total     Resources `json:"total"`
	// Stranded are the free GPUs, and other added types, whose nodes have no memory or vcores left for them.
	Stranded Resources `json:"stranded"`
	Usage
}

// Labels says which partition each node belongs to, whether or not it is up.
type Labels struct {
	Partitions []Partition `json:"partitions"`
	// Nodes maps "host:port", or a bare host for all its nodes, to a partition.
	// Those of the default partition are left out.
	Nodes map[string]string `json:"nodes"`
}

// HistogramBounds are the upper bounds of a Histogram's buckets.
var HistogramBounds = [...]time.Duration{
	100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond,
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour,
}

// Histogram counts durations.
type Histogram struct {
	Count      uint64  `json:"count"`
	SumSeconds float64 `json:"sumSeconds"`
	// Buckets[i] counts those above HistogramBounds[i-1], up to HistogramBounds[i].
	Buckets [len(HistogramBounds)]uint64 `json:"buckets"`
}

// Observe counts one duration. Only the histogram's owner calls it.
func (h *Histogram) Observe(d time.Duration) {
	h.Count++
	h.SumSeconds += d.Seconds()
	for i, bound := range HistogramBounds {
		if d <= bound {
			h.Buckets[i]++
			return
		}
	}
}

// Loop describes the goroutine that runs the manager.
type Loop struct {
	// Lag is how long calls waited for their turn, Step how long the turns took,
	// and Commit how long the store took.
	Lag    Histogram `json:"lag"`
	Step   Histogram `json:"step"`
	Commit Histogram `json:"commit"`
	// Refused counts the calls turned away because too many were waiting.
	Refused uint64 `json:"refused"`
}

// DefaultPartition is how the partition named "" is shown and typed. No other
// can have this name, though one may be called "default".
const DefaultPartition = "(default)"

// PartitionName returns a partition's name for people.
func PartitionName(name string) string { return cmp.Or(name, DefaultPartition) }
