package sched

import (
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Reason is why an ask or an application is not running.
type Reason uint8

// The reasons. When several hold, the first of them is the one reported.
const (
	NotWaiting   Reason = iota
	Paused              // scheduling is paused while nodes report back
	ParallelApps        // max-parallel-apps of a queue or of the user
	NoNodes             // the partition has no usable node
	TooLarge            // no node of the partition could hold the container
	UserMaximum         // the user's hard limit
	GroupMaximum        // the hard limit of one of the user's groups
	AMLimit             // the queue's limit on masters
	UserAMLimit         // the user's limit on masters
	Gang                // its gang cannot start as a whole
	Reserved            // a node is held for it, and is emptying
	NoRoom              // no node has enough free
	QueueMaximum        // the maximum of the queue or of an ancestor
	UserLimit           // the user holds more than their limit
	Locality            // the hosts or racks that it names have no room
	Blacklist           // only nodes that it has blacklisted have room
	Behind              // the room under a maximum or an AM limit is kept for an earlier, larger ask
	Turn                // nothing stops it: the next call of Schedule comes to it
	// NumReasons is the number of reasons, for arrays indexed by one.
	NumReasons
)

var reasonNames = [NumReasons]string{
	"none", "recovery", "parallel-apps", "no-nodes", "too-large", "user-maximum", "group-maximum", "am-limit", "user-am-limit",
	"gang", "reserved", "no-room", "queue-maximum", "user-limit", "locality", "blacklist", "behind", "turn",
}

// String returns the reason's code, such as "user-limit".
func (r Reason) String() string { return reasonNames[r] }

// Wait explains why one ask, or an application as a whole, is not running.
type Wait struct {
	Reason Reason
	// Message gives the limit, its numbers, and what would end the wait.
	Message string
	// Since is when the application began to wait for its present reason.
	Since time.Time

	// Queue is the one whose limit binds; it may be an ancestor of the application's.
	Queue, Partition string
	// Containers of this Size wait.
	Containers int
	Size       resource.Vector
	// Used stands against Limit, which the key of Source sets to Value.
	// Source.Key is empty if no key has a say.
	Used, Limit resource.Vector
	Source      policy.Source
	Value       string
	// Holders have the most of what is wanted, largest first.
	Holders []Holder
}

// Holder is a queue, user or application that holds a contended resource.
type Holder struct {
	Name string
	Used resource.Vector
}
