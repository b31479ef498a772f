package manager

import (
	"time"

	"heddle/internal/manager/record"
)

// Caller is who makes a request. The API has authenticated them.
type Caller struct {
	User string
	// RealUser is who acts on User's behalf, if anybody.
	RealUser string
	// Principal is the Kerberos name of whoever authenticated, where that is needed.
	Principal string
	// Groups are User's; the loop looks them up if they are nil.
	Groups []string
	// Address is where the request came from, for the audit log.
	Address string
}

// A submission is stored as it comes.
type (
	Submission = record.Submission
	Ask        = record.Ask
)

// AnyLocation is the Location of the ask that states demand. Asks for hosts and
// racks only state preferences.
const AnyLocation = "*"

// SignalCommand is Hadoop's SignalContainerCommand, by name.
type SignalCommand string

// The signals.
const (
	SignalThreadDump SignalCommand = "OUTPUT_THREAD_DUMP"
	SignalGraceful   SignalCommand = "GRACEFUL_SHUTDOWN"
	SignalForceful   SignalCommand = "FORCEFUL_SHUTDOWN"
)

// Partition declares a partition. One that is not exclusive lends idle room to
// asks for the default partition.
type Partition struct {
	Name      string `json:"name"`
	Exclusive bool   `json:"exclusive"`
	// Nodes, as in AssignNodes, go into the partition if this declaration creates it.
	Nodes []string `json:"nodes,omitempty"`
}

// Decommission says how newly excluded nodes leave.
type Decommission struct {
	// Graceful lets their applications finish first.
	Graceful bool
	// Timeout overrides the configured one; a negative value is no limit.
	Timeout *time.Duration
}
