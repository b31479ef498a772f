package sched

import (
	"errors"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Options are the settings that do not come from the policy.
type Options struct {
	// Pack fills the fullest node that has room, instead of the emptiest.
	Pack bool
	// Heartbeat is the nodes' heartbeat interval, the unit of locality delays. 0 means 1 s.
	Heartbeat time.Duration
	// Epoch goes into the ids of new containers.
	Epoch int64
}

// Scheduler holds the nodes, queues and applications of one cluster.
type Scheduler struct{}

// New returns a scheduler with the default partition, and no nodes.
func New(p *policy.Policy, opts Options, now time.Time) *Scheduler { return &Scheduler{} }

// Advance moves the clock. Call it before reporting the events of that moment.
func (s *Scheduler) Advance(now time.Time) {}

// Schedule decides what the events so far allow. Its work is bounded; if some
// is left, NextWake returns the present time.
func (s *Scheduler) Schedule() *Decisions { return &Decisions{} }

// NextWake returns when Schedule has work even if no event comes. It returns
// false if nothing will ever change without one.
func (s *Scheduler) NextWake() (time.Time, bool) { return time.Time{}, false }

// PauseUntil holds back activations, grants and preemption, while nodes report back.
func (s *Scheduler) PauseUntil(t time.Time) {}

// Policy returns the policy in force, with the queues auto-created so far.
func (s *Scheduler) Policy() *policy.Policy { return nil }

// CheckPolicy returns the error that SetPolicy would, and changes nothing.
func (s *Scheduler) CheckPolicy(p *policy.Policy) error { return errDraft }

// SetPolicy replaces the policy, whole or not at all. It carries the
// auto-created queues over, and refuses to drop a queue that has applications.
func (s *Scheduler) SetPolicy(p *policy.Policy) error { return errDraft }

// Clone returns an independent copy, for previews. Its applications, nodes
// and containers have the same Owner values.
func (s *Scheduler) Clone() *Scheduler { return s }

// Check recomputes every total from the containers, and reports the first difference.
func (s *Scheduler) Check() error { return errDraft }

// SetPartition adds a partition, or changes whether it is exclusive.
func (s *Scheduler) SetPartition(name string, exclusive bool) {}

// RemovePartition removes a partition that has no nodes and that nobody asks for.
func (s *Scheduler) RemovePartition(name string) error { return errDraft }

// NodeSpec describes a node.
type NodeSpec struct {
	// ID is "host:port", and unique.
	ID, Host, Rack, Partition string
	Total                     resource.Vector
	// Unusable nodes keep their containers, get no new ones, and offer nothing
	// to their partition's total.
	Unusable bool
}

// Node is a node in the scheduler. Callers may write only Owner.
type Node struct {
	NodeSpec
	Owner any
}

// Usage returns what is allocated and reserved on the node.
func (n *Node) Usage() Usage { return Usage{} }

// Containers returns the node's containers.
func (n *Node) Containers() []*Container { return nil }

// AddNode adds a node. An unknown partition is created, as an exclusive one.
func (s *Scheduler) AddNode(spec NodeSpec) (*Node, error) { return nil, errDraft }

// UpdateNode gives a node another size, rack, partition or usability. Its
// containers stay, and are charged to the new partition.
func (s *Scheduler) UpdateNode(n *Node, spec NodeSpec) {}

// RemoveNode removes a node, and releases and returns its containers.
func (s *Scheduler) RemoveNode(n *Node) []*Container { return nil }

// Node returns the node with this id, or nil.
func (s *Scheduler) Node(id string) *Node { return nil }

// AppSpec describes an application. Placement, ACLs and the choice of its
// priority are the policy's, and come first.
type AppSpec struct {
	ID   yarnid.App
	User string
	// Queue is the full path of a leaf. It is created if the policy allows that.
	Queue    string
	Priority int32
	// Partition is the application's label expression: it serves the asks that
	// name none. Empty leaves the choice to the queue.
	Partition string
	// Master holds the rows that ask for the master's container, as in SetAsks;
	// their counts and priorities are ignored. An unmanaged master has none.
	Master []Ask
	// Recovered applications were admitted before a restart, and are not refused
	// for counts, queue states or sizes.
	Recovered bool
}

// App is an application in the scheduler. Callers may write only Owner.
type App struct {
	AppSpec
	Owner any
}

// AddApp admits an application, or says why not. It counts against the limits
// on applications at once, but asks for nothing before StartAttempt.
func (s *Scheduler) AddApp(spec AppSpec) (*App, error) { return nil, errDraft }

// StartAttempt begins attempt number seq. It waits for activation, and then
// asks for the master's container, unless the master is unmanaged.
func (s *Scheduler) StartAttempt(a *App, seq int32) {}

// ResumeAttempt is StartAttempt after a restart, for an attempt whose master
// was already launched: it is active at once, and asks for no master.
func (s *Scheduler) ResumeAttempt(a *App, seq int32) {}

// EndAttempt drops the attempt's asks and blacklist, and releases and returns
// its containers. With keep, it releases only the master's.
func (s *Scheduler) EndAttempt(a *App, keep bool) []*Container { return nil }

// RemoveApp forgets an application, and releases and returns its containers.
func (s *Scheduler) RemoveApp(a *App) []*Container { return nil }

// CheckMove returns the error that MoveApp would, and changes nothing.
func (s *Scheduler) CheckMove(a *App, path string) error { return errDraft }

// MoveApp moves an application, with all that it holds, to another leaf.
func (s *Scheduler) MoveApp(a *App, path string) error { return errDraft }

// SetPriority changes an application's priority.
func (s *Scheduler) SetPriority(a *App, priority int32) {}

// App returns the application with this id, or nil.
func (s *Scheduler) App(id yarnid.App) *App { return nil }

// Active reports whether the attempt has passed the AM limits.
func (a *App) Active() bool { return false }

// MasterAsk returns the partition and the normalised size of the master's container.
func (a *App) MasterAsk() (string, resource.Vector) { return "", resource.Vector{} }

// Containers returns the application's containers, oldest first.
func (a *App) Containers() []*Container { return nil }

// Noticed returns the containers that will be preempted unless they end first.
func (a *App) Noticed() []*Container { return nil }

// Anywhere is the Place of the row that is an ask's demand.
const Anywhere = "*"

// Ask is one row of an application's table of asks, which is keyed by
// Priority, RequestID and Place. Only the row for Anywhere is demand, and gives
// the size and partition; rows for hosts and racks are preferences.
type Ask struct {
	// Priority orders an application's asks, lowest first.
	Priority  int32
	RequestID int64
	// Place is a host, a rack (it starts with a slash), or Anywhere. Empty means Anywhere.
	Place string
	// Count replaces the row's earlier count.
	Count int
	Size  resource.Vector
	// Strict is relaxLocality=false: it forbids grants at this row's level.
	Strict bool
	// Partition is the label expression, if Labelled or not empty. Otherwise the
	// application's applies, then the queue's.
	Partition string
	Labelled  bool
}

// The classes of refused asks, for errors.Is.
var (
	ErrInvalidAsk       = errors.New("invalid ask")
	ErrInvalidPartition = errors.New("invalid partition")
)

var errDraft = errors.New("the scheduler is not built yet")

// SetAsks applies the rows, all or none.
func (s *Scheduler) SetAsks(a *App, rows []Ask) error { return errDraft }

// Blacklist adds hosts or racks to the attempt's blacklist, and removes others.
func (s *Scheduler) Blacklist(a *App, add, remove []string) error { return errDraft }

// Container is a granted container. Callers may write only Owner.
type Container struct {
	ID        yarnid.Container
	App       *App
	Node      *Node
	Size      resource.Vector
	Priority  int32
	RequestID int64
	Master    bool
	Owner     any
}

// Release frees a container. Releasing it again does nothing.
func (s *Scheduler) Release(c *Container) {}

// Adopt takes on a container that a node reports after a restart, whatever
// the limits say. It reads the exported fields of c, and returns its own copy.
func (s *Scheduler) Adopt(c Container) *Container { return nil }

// Resize asks for another size. A smaller one applies at once, and done is
// true; a larger one waits like an ask, and ends in Decisions.Grown.
func (s *Scheduler) Resize(c *Container, size resource.Vector) (done bool, err error) {
	return false, errDraft
}

// Growing reports whether an increase is outstanding.
func (c *Container) Growing() bool { return false }

// Headroom is what the application could still get, over the partitions it has asked in.
func (s *Scheduler) Headroom(a *App) resource.Vector { return resource.Vector{} }

// MaxAllocation is the largest container that a queue allows; "" is the cluster.
func (s *Scheduler) MaxAllocation(path string) resource.Vector { return resource.Vector{} }

// Explain says why each of the application's asks waits, most urgent first.
func (s *Scheduler) Explain(a *App) []Wait { return nil }

// Waiting is the reason of Explain's first wait, without the cost of the words.
func (s *Scheduler) Waiting(a *App) Reason { return NotWaiting }

// Waited is how long the application has waited for each reason. It stays
// readable after RemoveApp.
func (s *Scheduler) Waited(a *App) [NumReasons]time.Duration { return [NumReasons]time.Duration{} }

// WaitCounts is how many applications wait for each reason, as last recorded.
func (s *Scheduler) WaitCounts() [NumReasons]int { return [NumReasons]int{} }

// Usage is what somebody holds and wants in one partition.
type Usage struct {
	Allocated, Reserved resource.Vector
	// Pending includes what is reserved, and is zero for a node.
	Pending resource.Vector

	AllocatedContainers, ReservedContainers, PendingContainers int
}

// PartitionInfo is a partition's figures.
type PartitionInfo struct {
	Name      string
	Exclusive bool
	// Nodes and Total leave unusable nodes out.
	Nodes int
	Total resource.Vector
	Usage
}

// QueueInfo is a queue's figures.
type QueueInfo struct {
	*policy.Queue
	// Apps counts all at or below the queue; ActiveApps those past the AM limits.
	// A stopped queue with Apps is draining.
	Apps, ActiveApps int
	// MaxApps and MaxAppsPerUser are set for a leaf.
	MaxApps, MaxAppsPerUser int
	// Partitions are those that the queue can use or does use, by name.
	Partitions []ShareInfo
}

// ShareInfo is a queue's figures in one partition.
type ShareInfo struct {
	Partition           string
	Guaranteed, Maximum resource.Vector
	Usage
	// The percentages are Hadoop's, taken through the resource calculator.
	CapacityPercent, MaxCapacityPercent, UsedPercent                         float64
	AbsoluteCapacityPercent, AbsoluteMaxCapacityPercent, AbsoluteUsedPercent float64
	// For a parent, AMLimit and AMUsed are sums over its leaves.
	AMLimit, AMUsed resource.Vector
	// NewUser is what somebody would get who came to this leaf now.
	NewUser UserLimits
	// Users is sorted by name.
	Users []UserInfo
}

// UserLimits bound one user in one leaf and partition.
type UserLimits struct{ Limit, AMLimit resource.Vector }

// UserInfo is one user's figures in one leaf and partition.
type UserInfo struct {
	Name   string
	Weight float64
	// Active is true while the user asks for more here.
	Active bool
	// The counts of applications cover all partitions.
	Apps, ActiveApps            int
	Allocated, Reserved, AMUsed resource.Vector
	UserLimits
}

// AppShare is an application's figures in one partition.
type AppShare struct {
	Partition string
	Usage
	// The percentages count used, and add up to the queue's.
	QueuePercent, ClusterPercent float64
}

// Partitions returns every partition, by name.
func (s *Scheduler) Partitions() []PartitionInfo { return nil }

// Queues returns every queue, in the order of Policy().Queues.
func (s *Scheduler) Queues() []QueueInfo { return nil }

// AppShares returns the application's figures in each partition that it has used or asked in.
func (s *Scheduler) AppShares(a *App) []AppShare { return nil }

// Asks returns the application's outstanding rows.
func (a *App) Asks() []Ask { return nil }

// Changes says which figures may differ since the last call of TakeChanges.
type Changes struct {
	// Queues covers Queues and Partitions.
	Queues bool
	// Limits is true if guarantees changed, and so every application's percentages.
	Limits bool
	Apps   []*App
	Nodes  []*Node
}

// TakeChanges returns what changed since it was last called.
func (s *Scheduler) TakeChanges() Changes { return Changes{} }
