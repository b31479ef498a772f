package manager

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// NodeRegistration is an agent's first call, and its answer to NodeResync.
type NodeRegistration struct {
	Host           string
	Port, HTTPPort int32
	// Address is the caller's IP address, which the host lists may name.
	Address string
	Version string
	Total   resource.Vector
	// Machine, where it is zero, is taken to be Total.
	Machine view.Machine
	// Partition is the one in the agent's own configuration; nil if it names none.
	Partition *string
	// Rack is looked up by the loop if it is empty.
	Rack string

	Running  []RunningContainer
	Finished []ContainerExit
	Apps     []yarnid.App
}

// RunningContainer is a container that a node brings to its registration.
type RunningContainer struct {
	ID        yarnid.Container
	Size      resource.Vector
	Priority  int32
	RequestID int64
	Version   int32
	Created   time.Time
}

// NodeAction tells an agent how to go on.
type NodeAction uint8

// Hadoop's NodeAction.
const (
	NodeNormal NodeAction = iota
	NodeResync
	NodeShutdown
)

// Heartbeat carries what has changed on a node. Its content counts even when
// its response id marks it as a repeat, and news that comes twice does no harm.
type Heartbeat struct {
	Node       string // "host:port"
	ResponseID int32

	// Holder is set if the node can wait for its answer, as it now may for Patience.
	Holder   Holder
	Patience time.Duration

	// Unhealthy nodes lose their containers.
	Unhealthy    bool
	HealthReport string
	HealthTime   time.Time
	Utilization  view.Utilization
	// Partition is nil if the heartbeat names none.
	Partition *string

	// Started are the live containers that the node had not listed before, or
	// whose Localizing has changed.
	Started []StartedContainer
	// Finished includes, with ExitAborted, those that have vanished from its list.
	Finished []ContainerExit
	Logs     []LogReport
	// Measures is set if the agent is seen to be heddle's, which sends Measured beside Finished.
	Measures bool
	Measured []Measurement
}

// StartedContainer is a live container in a Heartbeat.
type StartedContainer struct {
	ID yarnid.Container
	// Localizing is true if the node says that the process has yet to start.
	Localizing bool
}

// NodeOrders answer a registration or a Heartbeat. The lists must not be changed.
type NodeOrders struct {
	Action NodeAction
	// Held means that the orders will go to the heartbeat's Holder instead.
	Held bool
	// Message says why the action is not NodeNormal.
	Message    string
	ResponseID int32
	Interval   time.Duration
	// Hold is the Patience that the next heartbeat should have.
	Hold time.Duration

	// PartitionError says why the node's own partition was not accepted.
	PartitionError string
	// Total is the node's new size, if an operator has changed it.
	Total *resource.Vector

	Kill []yarnid.Container
	// Forget are finished containers whose masters have heard of their end.
	Forget      []yarnid.Container
	CleanUpApps []yarnid.App
	Signals     []Signal
	// Resize needs fresh tokens.
	Resize []Grant
}

// Signal is a signal for a container.
type Signal struct {
	Container yarnid.Container
	Command   SignalCommand
}
