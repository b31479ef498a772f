package view

import (
	"time"

	"heddle/internal/hadoop/yarnid"
)

// AppState is Hadoop's YarnApplicationState.
type AppState string

// The states that a reader can see: an application is stored before it shows.
const (
	AppAccepted AppState = "ACCEPTED"
	AppRunning  AppState = "RUNNING"
	AppFinished AppState = "FINISHED"
	AppFailed   AppState = "FAILED"
	AppKilled   AppState = "KILLED"
)

// Final reports whether the application has ended.
func (s AppState) Final() bool { return s == AppFinished || s == AppFailed || s == AppKilled }

// FinalStatus is the outcome in the application's own opinion.
type FinalStatus string

// Hadoop's FinalApplicationStatus.
const (
	StatusUndefined FinalStatus = "UNDEFINED"
	StatusSucceeded FinalStatus = "SUCCEEDED"
	StatusFailed    FinalStatus = "FAILED"
	StatusKilled    FinalStatus = "KILLED"
	StatusEnded     FinalStatus = "ENDED"
)

// App is one application.
type App struct {
	// Outline is set in the copy for a reader who may not view the application.
	Outline bool `json:"-"`

	ID       yarnid.App `json:"id"`
	Name     string     `json:"name"`
	User     string     `json:"user"`
	Queue    string     `json:"queue"`
	Type     string     `json:"type"`
	Tags     []string   `json:"tags,omitempty"`
	Priority int32      `json:"priority"`

	State       AppState    `json:"state"`
	FinalStatus FinalStatus `json:"finalStatus"`
	// Progress runs from 0 to 1.
	Progress float32 `json:"progress"`
	// Diagnostics says why the application waits, or how it ended.
	Diagnostics string `json:"diagnostics"`
	// Waiting is the reason of its first wait, or empty; see Wait.Reason.
	Waiting string `json:"waiting,omitempty"`
	// Waits are those of its Explanation. An outline's have no Message or Holders.
	Waits []Wait `json:"-"`

	Submitted time.Time `json:"submitted"`
	// Launched is when its first master started.
	Launched time.Time `json:"launched,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	// Deadline is when its lifetime ends.
	Deadline time.Time `json:"deadline,omitzero"`

	Unmanaged   bool `json:"unmanaged"`
	MaxAttempts int  `json:"maxAttempts"`
	// CountedFailures are the failed attempts that count towards MaxAttempts.
	// Those that were the cluster's doing, such as a lost node, do not.
	CountedFailures int `json:"countedFailures"`
	// Partition is the one that the submission named for its containers, if any.
	Partition       string    `json:"partition"`
	MasterPartition string    `json:"masterPartition"`
	MasterResources Resources `json:"masterResources"`

	// Usage is the sum over Partitions, and the percentages are their largest.
	Usage
	PercentOfQueue   float64        `json:"percentOfQueue"`
	PercentOfCluster float64        `json:"percentOfCluster"`
	Partitions       []AppPartition `json:"partitions,omitempty"`
	// ShareNote says why PercentOfCluster is above 100, if it is.
	ShareNote string `json:"shareNote,omitempty"`

	ResourceSeconds          Resources `json:"resourceSeconds"`
	PreemptedResourceSeconds Resources `json:"preemptedResourceSeconds"`
	Preempted                Resources `json:"preempted"`
	PreemptedMasters         int       `json:"preemptedMasters"`
	// PreemptedContainers leaves masters out.
	PreemptedContainers int `json:"preemptedContainers"`

	// RealUse has the largest peak of its ended containers, and the sum of their processor times.
	RealUse

	LogAggregation LogStatus `json:"logAggregation,omitempty"`

	// Attempts is oldest first, and empty for a rejected application.
	Attempts []Attempt `json:"attempts"`

	// ViewACL and ModifyACL are the application's own.
	ViewACL   string `json:"-"`
	ModifyACL string `json:"-"`
}

// Current returns the latest attempt, or nil.
func (a *App) Current() *Attempt {
	if len(a.Attempts) == 0 {
		return nil
	}
	return &a.Attempts[len(a.Attempts)-1]
}

// AppPartition is an application's figures in one partition. The percentages
// count what is used, in the resource of which it has the largest share.
type AppPartition struct {
	Partition string `json:"partition"`
	Usage
	PercentOfQueue   float64 `json:"percentOfQueue"`
	PercentOfCluster float64 `json:"percentOfCluster"`
}

// AttemptState is Hadoop's YarnApplicationAttemptState.
type AttemptState string

// The states of an attempt, in order.
const (
	AttemptScheduled AttemptState = "SCHEDULED" // its master waits for a container
	AttemptAllocated AttemptState = "ALLOCATED" // its master is being launched
	AttemptLaunched  AttemptState = "LAUNCHED"  // its master has yet to register
	AttemptRunning   AttemptState = "RUNNING"
	AttemptFinishing AttemptState = "FINISHING" // its master has unregistered but not exited
	AttemptFinished  AttemptState = "FINISHED"
	AttemptFailed    AttemptState = "FAILED"
	AttemptKilled    AttemptState = "KILLED"
)

// Final reports whether the attempt has ended.
func (s AttemptState) Final() bool {
	return s == AttemptFinished || s == AttemptFailed || s == AttemptKilled
}

// Attempt is one run of an application's master.
type Attempt struct {
	ID          yarnid.Attempt `json:"id"`
	State       AttemptState   `json:"state"`
	Started     time.Time      `json:"started"`
	Finished    time.Time      `json:"finished,omitzero"`
	Diagnostics string         `json:"diagnostics,omitempty"`

	// Master is the master's container, on Node. An unmanaged master has none.
	Master          yarnid.Container `json:"master,omitzero"`
	Node            string           `json:"node,omitempty"`
	NodeHTTPAddress string           `json:"nodeHttpAddress,omitempty"`

	// Host, RPCPort and TrackingURL are as the master gave them: not to be trusted.
	Host        string `json:"host,omitempty"`
	RPCPort     int32  `json:"rpcPort,omitempty"`
	TrackingURL string `json:"trackingUrl,omitempty"`
}

// ContainerState says how far a container has come.
type ContainerState string

// The states of a container, in order.
const (
	ContainerAllocated ContainerState = "ALLOCATED" // its master has not been told
	ContainerAcquired  ContainerState = "ACQUIRED"  // its node has not reported it
	ContainerRunning   ContainerState = "RUNNING"
	ContainerComplete  ContainerState = "COMPLETE"
)

// Container is one live container.
type Container struct {
	ID              yarnid.Container `json:"id"`
	User            string           `json:"user"`
	Node            string           `json:"node"`
	NodeHTTPAddress string           `json:"nodeHttpAddress"`
	Partition       string           `json:"partition"`
	Resources       Resources        `json:"resources"`
	Priority        int32            `json:"priority"`
	Master          bool             `json:"master"`
	State           ContainerState   `json:"state"`
	Created         time.Time        `json:"created"`
}

// EndedContainer is a container that has ended. One that ended while no manager ran has no Created or Resources.
type EndedContainer struct {
	Container
	Finished    time.Time `json:"finished"`
	ExitStatus  int32     `json:"exitStatus"`
	ExitMeaning string    `json:"exitMeaning"`
	Diagnostics string    `json:"diagnostics,omitempty"`
	RealUse
}

// RealUse is what heddle's agents measured. It is zero on Hadoop's NodeManagers.
type RealUse struct {
	PeakMemoryMB int64   `json:"peakMemoryMB,omitempty"`
	CPUSeconds   float64 `json:"cpuSeconds,omitempty"`
}

// Containers are an application's containers, each list oldest first.
type Containers struct {
	Live []Container `json:"live"`
	// Ended holds the latest few, and the first and latest ApplicationMasters and failures.
	Ended []EndedContainer `json:"ended"`
	// Omitted have ended but are not listed. Failed counts those too.
	Omitted int `json:"omitted"`
	Failed  int `json:"failed"`
	// CountsPartial means that there may be more, which ended around a restart of the manager.
	CountsPartial bool `json:"countsPartial,omitempty"`
	// Nodes maps each node that has run one to its HTTP address, for finding logs.
	Nodes map[string]string `json:"nodes"`
}
