package view

// QueueState says whether a queue accepts applications.
type QueueState string

// The states of a queue. A draining queue is stopped but still has applications.
const (
	QueueRunning  QueueState = "RUNNING"
	QueueDraining QueueState = "DRAINING"
	QueueStopped  QueueState = "STOPPED"
)

// Queue is one queue of the tree.
type Queue struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// Parent and Children are paths.
	Parent   string     `json:"parent,omitempty"`
	Children []string   `json:"children,omitempty"`
	Leaf     bool       `json:"leaf"`
	State    QueueState `json:"state"`
	// CreatedBy is "v1" or "v2" for an auto-created queue. Creates is the same
	// for a parent whose children appear on demand.
	CreatedBy string `json:"createdBy,omitempty"`
	Creates   string `json:"creates,omitempty"`

	Ordering        string `json:"ordering"`
	Priority        int32  `json:"priority"`
	DefaultPriority int32  `json:"defaultApplicationPriority"`
	// SubmitACL and AdminACL are the queue's own; its ancestors' apply too.
	SubmitACL string `json:"submitACL"`
	AdminACL  string `json:"adminACL"`
	// Labels are the accessible partitions besides the default one; "*" is all.
	Labels           []string `json:"accessibleNodeLabels"`
	DefaultPartition string   `json:"defaultPartition"`

	MaxApps         int `json:"maxApplications"`
	MaxAppsPerUser  int `json:"maxApplicationsPerUser"`
	MaxParallelApps int `json:"maxParallelApps"`
	// The lifetimes are 0 when unlimited.
	MaxLifetimeSeconds     int64     `json:"maxLifetimeSeconds"`
	DefaultLifetimeSeconds int64     `json:"defaultLifetimeSeconds"`
	MaxAllocation          Resources `json:"maximumAllocation"`

	PreemptionDisabled           bool `json:"preemptionDisabled"`
	IntraQueuePreemptionDisabled bool `json:"intraQueuePreemptionDisabled"`

	Counts
	// ActiveApps have passed the AM limits; InactiveApps wait to do so.
	ActiveApps   int `json:"activeApps"`
	InactiveApps int `json:"inactiveApps"`

	// Partitions holds those that the queue can use or does use, the default one first.
	Partitions []QueuePartition `json:"partitions"`
}

// In returns the queue's figures in a partition, or nil if it has none there.
func (q *Queue) In(partition string) *QueuePartition {
	for i := range q.Partitions {
		if q.Partitions[i].Partition == partition {
			return &q.Partitions[i]
		}
	}
	return nil
}

// QueuePartition is a queue's figures in one partition.
type QueuePartition struct {
	Partition  string    `json:"partition"`
	Guaranteed Resources `json:"guaranteed"`
	Maximum    Resources `json:"maximum"`
	Usage

	// The percentages are Hadoop's, taken through the resource calculator.
	// Capacity and MaxCapacity are of the parent's guarantee and maximum, Used
	// of the queue's guarantee, and the absolute ones of the partition.
	CapacityPercent            float64 `json:"capacityPercent"`
	MaxCapacityPercent         float64 `json:"maxCapacityPercent"`
	UsedPercent                float64 `json:"usedPercent"`
	AbsoluteCapacityPercent    float64 `json:"absoluteCapacityPercent"`
	AbsoluteMaxCapacityPercent float64 `json:"absoluteMaxCapacityPercent"`
	AbsoluteUsedPercent        float64 `json:"absoluteUsedPercent"`
	// Mode is how the capacity is written: "percentage", "weight", "absolute" or "mixed".
	Mode string `json:"mode"`
	// Weight is -1 unless Mode is "weight".
	Weight float64 `json:"weight"`

	// For a parent, AMLimit and AMUsed are sums over its leaves.
	AMLimit    Resources `json:"amLimit"`
	AMUsed     Resources `json:"amUsed"`
	MaxAMRatio float64   `json:"maxAMRatio"`

	// The rest, Settings aside, is for leaves only.
	MinUserLimitPercent float64 `json:"minimumUserLimitPercent"`
	UserLimitFactor     float64 `json:"userLimitFactor"`
	// NewUser are the limits that somebody would have who came and asked now.
	NewUser UserLimits `json:"newUser"`
	// Users is sorted by name.
	Users []User `json:"users,omitempty"`

	Settings QueueSettings `json:"settings"`
}

// Binding returns the Guaranteed or the Maximum for showing, marked if only its memory counts.
func (p *QueuePartition) Binding(r Resources) Resources {
	r.MemoryOnly = p.AMLimit.MemoryOnly
	return r
}

// QueueSettings are the keys behind a queue's limits in one partition.
type QueueSettings struct {
	Capacity            Setting `json:"capacity"`
	Maximum             Setting `json:"maximumCapacity"`
	MaxAMPercent        Setting `json:"maximumAMResourcePercent"`
	MinUserLimitPercent Setting `json:"minimumUserLimitPercent"`
	UserLimitFactor     Setting `json:"userLimitFactor"`
}

// UserLimits bound one user in one leaf and partition.
type UserLimits struct {
	Limit   Resources `json:"limit"`
	AMLimit Resources `json:"amLimit"`
	// HardLimit is the key that holds Limit below the formula's, if one does.
	HardLimit Setting `json:"hardLimit,omitzero"`
}

// User is one user's figures in one leaf and partition.
type User struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	// Active is true while the user asks for more here.
	Active bool `json:"active"`
	// The counts of applications cover all partitions.
	ActiveApps   int `json:"activeApps"`
	InactiveApps int `json:"inactiveApps"`

	Allocated Resources `json:"allocated"`
	Reserved  Resources `json:"reserved"`
	AMUsed    Resources `json:"amUsed"`
	UserLimits
}
