package manager

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// Hadoop's exit statuses for containers that did not end by themselves.
const (
	ExitAborted         = -100 // released, expired, or lost with its node
	ExitDisksFailed     = -101
	ExitPreempted       = -102
	ExitKilledByManager = -106
)

// Grant is a container, with all that its token needs.
type Grant struct {
	ID              yarnid.Container
	User            string
	Node            string // "host:port"
	NodeHTTPAddress string
	Partition       string
	Size            resource.Vector
	Priority        int32
	RequestID       int64
	Version         int32
	Master          bool
	Created         time.Time
	LogContext      []byte
}

// ContainerExit says how a container ended.
type ContainerExit struct {
	ID          yarnid.Container
	Status      int32
	Diagnostics string
}

// Launch tells the loop's Masters to start a master. The attempt is already stored.
type Launch struct {
	Container Grant
	Submitted time.Time
	// MaxAttempts is the application's limit, for the master's environment.
	MaxAttempts int
	// Context is the submission's Launch.
	Context []byte
}

// Registration is a master's first call.
type Registration struct {
	Attempt     yarnid.Attempt
	Host        string
	RPCPort     int32
	TrackingURL string
	// NodeKey is as in Allocate.
	NodeKey int32
}

// Registered answers a Registration.
type Registered struct {
	User, Queue        string
	MaxAllocation      resource.Vector
	Dominant           bool // vcores count in scheduling
	ViewACL, ModifyACL string
	// Secret is the attempt's key for client-to-master tokens.
	Secret []byte
	// Kept are the running containers of earlier attempts.
	Kept       []Grant
	NodeTokens []string
}

// Allocate is a master's heartbeat.
type Allocate struct {
	Attempt    yarnid.Attempt
	ResponseID int32
	Progress   float32
	// TrackingURL replaces the registered one, unless it is empty.
	TrackingURL string

	Asks                          []sched.Ask
	Release                       []yarnid.Container
	BlacklistAdd, BlacklistRemove []string
	Resizes                       []Resize
	// NewGang has the next containers start as a gang again. Only heddle run sends it.
	NewGang bool

	// NodeKey is the id of the key that signs NM tokens. When it changes, the
	// master is owed every token again.
	NodeKey int32
}

// Resize asks for another size for a running container.
type Resize struct {
	ID      yarnid.Container
	Version int32
	Size    resource.Vector
}

// Allocation answers an Allocate. A repeated call gets the same value, so it
// must not be changed.
type Allocation struct {
	ResponseID int32
	User       string

	Granted []Grant
	// Kept are containers of earlier attempts that nodes reported after Registered.
	Kept []Grant
	// NodeTokens are the nodes for which the master is owed an NM token.
	NodeTokens []string
	Completed  []ContainerExit

	Increased, Decreased []Grant
	ResizeErrors         []ResizeError

	// Preempt are the containers that will be killed unless they end soon.
	Preempt []yarnid.Container

	Headroom     resource.Vector
	Priority     int32
	ClusterNodes int
	UpdatedNodes []*view.Node
}

// ResizeError refuses one Resize.
type ResizeError struct {
	Resize Resize
	// Reason is Hadoop's code, such as INVALID_CONTAINER_ID.
	Reason string
	// Version is the container's present one, or -1.
	Version int32
}

// Finish is a master's last call.
type Finish struct {
	Attempt     yarnid.Attempt
	Status      view.FinalStatus
	Diagnostics string
	TrackingURL string
}
