// Package cgroup gives each container a Linux control group, v1 or v2, that
// limits its memory, CPU and devices, measures it, and finds all its processes.
package cgroup

import (
	"errors"
	"time"
)

// ErrCannotJoin is the problem of a cgroup that the agent can make, but not run anything in.
var ErrCannotJoin = errors.New("the agent cannot start a process in a cgroup")

// Controllers that containers can be put under.
const (
	Memory  = "memory"
	CPU     = "cpu"
	Devices = "devices"
)

// Config says where the containers' cgroups go.
type Config struct {
	// Hierarchy is their parent's path from the root of each controller. If it is
	// empty, the parent is a folder called Name below the cgroup of the package's
	// unit for containers, or else below the agent's own.
	Hierarchy string
	Name      string
	MountPath string  // where the controllers are mounted; empty to look
	CPUs      float64 // above 0, a limit on all containers together
	Devices   bool    // whether device rules are wanted
}

// Limits are one container's. A zero field sets no limit.
type Limits struct {
	MemoryBytes int64
	VCores      int64   // its weight when the CPUs are busy
	CPUs        float64 // a strict limit
}

// Device is a character device, by its numbers.
type Device struct{ Major, Minor int64 }

// Usage is what a cgroup has consumed.
type Usage struct {
	Memory     int64 // bytes, without cached files
	PeakMemory int64 // bytes, with them
	CPU        time.Duration
	OOMKill    OOMKill
}

// OOMKill says why the kernel has killed one of a cgroup's processes for want of memory.
type OOMKill int

// The causes.
const (
	NotKilled    OOMKill = iota
	OwnLimit             // the cgroup reached its limit
	NodeShortage         // the machine ran out, or a cgroup above this one did
)

// Group is one cgroup. It is plain data, so that a restarted agent can take it up.
// The zero value is no cgroup, on which every method does nothing.
type Group struct {
	V2    bool              `json:"v2,omitempty"`
	Paths map[string]string `json:"paths,omitempty"` // by controller; all the same in v2
}

// Has reports whether the group is under the controller.
func (g Group) Has(controller string) bool { return g.Paths[controller] != "" }
