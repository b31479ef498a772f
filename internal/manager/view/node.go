package view

import (
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
)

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
	// Drain is set from `heddle nodes drain` until `resume`. The State stays RUNNING.
	Drain *Drain `json:"drain,omitempty"`
	// Outage is set unless the State is RUNNING or DECOMMISSIONING.
	Outage *Outage `json:"outage,omitempty"`

	Total       Resources   `json:"total"`
	Allocated   Resources   `json:"allocated"`
	Reserved    Resources   `json:"reserved"`
	Containers  int         `json:"containers"`
	Utilization Utilization `json:"utilization"`
	Machine     Machine     `json:"machine"`
	// Stranded are its free GPUs, and other added types, for which it has no memory or vcores left.
	Stranded Resources `json:"stranded,omitzero"`
}

// Outage says why a node is out of service, and what ran there.
type Outage struct {
	Since time.Time `json:"since"`
	// Reason ends a sentence that begins with the node, such as "was silent for 10m0s".
	Reason string `json:"reason"`
	// LastHeard is set for a lost node.
	LastHeard time.Time `json:"lastHeard,omitzero"`
	// Containers counts those that were ended. Ran names the first of them, ApplicationMasters first.
	Containers int             `json:"containers"`
	Ran        []LostContainer `json:"ran,omitempty"`
}

// LostContainer is a container that ended with its node's service.
type LostContainer struct {
	ID     yarnid.Container `json:"id"`
	User   string           `json:"user"`
	Queue  string           `json:"queue"`
	Master bool             `json:"master,omitempty"`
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

// DrainOrder says who stopped new work from going to a node, and why.
type DrainOrder struct {
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Deadline, if any, is when the containers that still run are ended.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Drain is how far a node has drained.
type Drain struct {
	DrainOrder
	// Of is what was drained: the node, or its host.
	Of string `json:"of"`
	// Apps counts the open applications that have containers there, or files such as a shuffle's.
	Apps int `json:"apps"`
	// WaitsFor names the oldest of them, but only in the view of a single node.
	WaitsFor []yarnid.App `json:"waitsFor,omitempty"`
	// Done is set once there are none, or the deadline has passed.
	Done bool `json:"done"`
}

// Condition is State, or DRAINING or DRAINED in place of RUNNING.
func (n *Node) Condition() string {
	switch {
	case n.Drain == nil || n.State != NodeRunning:
		return string(n.State)
	case n.Drain.Done:
		return "DRAINED"
	}
	return "DRAINING"
}

// NodesNamed returns a test of whether a node, or its host, is among names.
func NodesNamed(names []string) func(*Node) bool {
	set := map[string]bool{}
	for _, name := range names {
		set[strings.ToLower(strings.TrimSpace(name))] = true
	}
	return func(n *Node) bool { return set[strings.ToLower(n.ID)] || set[strings.ToLower(n.Host)] }
}
