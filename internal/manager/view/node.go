package view

import "time"

// NodeState is Hadoop's NodeState.
type NodeState string

// The states of a node.
const (
	NodeRunning         NodeState = "RUNNING"
	NodeUnhealthy       NodeState = "UNHEALTHY"
	NodeDecommissioning NodeState = "DECOMMISSIONING"
	NodeDecommissioned  NodeState = "DECOMMISSIONED"
	NodeLost            NodeState = "LOST"
	NodeShutdown        NodeState = "SHUTDOWN"
)

// Active reports whether a node in this state still sends heartbeats.
func (s NodeState) Active() bool {
	return s == NodeRunning || s == NodeUnhealthy || s == NodeDecommissioning
}

// Node is one agent, present or lately gone.
type Node struct {
	// ID is "host:port".
	ID          string    `json:"id"`
	Host        string    `json:"host"`
	Port        int32     `json:"port"`
	HTTPAddress string    `json:"httpAddress"`
	Rack        string    `json:"rack"`
	Partition   string    `json:"partition"`
	Version     string    `json:"version"`
	State       NodeState `json:"state"`

	HealthReport     string    `json:"healthReport"`
	LastHealthUpdate time.Time `json:"lastHealthUpdate"`
	// DecommissionBy is when a decommissioning node goes, done or not.
	DecommissionBy time.Time `json:"decommissionBy,omitzero"`

	Total       Resources   `json:"total"`
	Allocated   Resources   `json:"allocated"`
	Reserved    Resources   `json:"reserved"`
	Containers  int         `json:"containers"`
	Utilization Utilization `json:"utilization"`
	Machine     Machine     `json:"machine"`
}

// Machine is a node's hardware, of which it offers some. Both amounts are above 0.
type Machine struct {
	MemoryMB int64 `json:"memoryMB"`
	Cores    int64 `json:"cores"`
}

// Utilization is what a node measures, as opposed to what it has handed out.
type Utilization struct {
	Node       Load `json:"node"`
	Containers Load `json:"containers"`
}

// Load is measured use of memory and processors.
type Load struct {
	PhysicalMemoryMB int32   `json:"physicalMemoryMB"`
	VirtualMemoryMB  int32   `json:"virtualMemoryMB"`
	VCores           float32 `json:"vcores"`
}
