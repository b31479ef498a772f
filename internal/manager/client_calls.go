package manager

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// Caller is who makes a request. The API has authenticated them.
type Caller struct {
	User string
	// RealUser is who acts on User's behalf, if anybody.
	RealUser string
	// Groups are User's; the loop looks them up if they are nil.
	Groups []string
	// Address is where the request came from, for the audit log.
	Address string
}

// Submission asks for a new application. Zero values mean Hadoop's defaults.
type Submission struct {
	ID    yarnid.App `json:"id"`
	Name  string     `json:"name,omitempty"`
	Type  string     `json:"type,omitempty"`
	Tags  []string   `json:"tags,omitempty"`
	Queue string     `json:"queue,omitempty"`
	// Priority is nil if the submission states none.
	Priority *int32        `json:"priority,omitempty"`
	Lifetime time.Duration `json:"lifetime,omitempty"`
	// Partition serves the asks that name none; nil leaves it to the queue.
	Partition *string `json:"partition,omitempty"`

	Unmanaged bool `json:"unmanaged,omitempty"`
	// MasterAsks holds one ask for "*", and any for hosts and racks. Only their
	// Location, Size, Strict and Partition count. An API turns a bare size into
	// one ask for "*".
	MasterAsks []Ask `json:"masterAsks,omitempty"`

	MaxAttempts int `json:"maxAttempts,omitempty"`
	// FailureWindow is how long a failed attempt counts; 0 is for ever.
	FailureWindow  time.Duration `json:"failureWindow,omitempty"`
	KeepContainers bool          `json:"keepContainers,omitempty"`

	ViewACL   string `json:"viewACL,omitempty"`
	ModifyACL string `json:"modifyACL,omitempty"`

	// Launch is opaque. It comes back in each Launch, and is dropped from the
	// store when the application ends.
	Launch []byte `json:"-"`
	// LogContext is opaque, and comes back in each Grant, for its token.
	LogContext []byte `json:"logContext,omitempty"`
	// Secret is random, and filled in by the loop. Attempts' secrets derive from it.
	Secret []byte `json:"secret,omitempty"`
}

// AnyLocation is the Location of the ask that states demand. Asks for hosts and
// racks only state preferences.
const AnyLocation = "*"

// Ask is Hadoop's ResourceRequest. Count replaces that of an earlier ask with
// the same Priority, RequestID and Location.
type Ask struct {
	Priority  int32           `json:"priority,omitempty"`
	RequestID int64           `json:"requestId,omitempty"`
	Location  string          `json:"location"`
	Size      resource.Vector `json:"size"`
	Count     int32           `json:"count,omitempty"`
	// Strict is relax_locality=false.
	Strict bool `json:"strict,omitempty"`
	// Partition is nil if the ask names none.
	Partition *string `json:"partition,omitempty"`
}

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
