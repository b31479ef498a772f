package record

import (
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// App is all of an application that survives a restart.
type App struct {
	Submission Submission `json:"submission"`
	User       string     `json:"user"`
	Queue      string     `json:"queue"`
	Priority   int32      `json:"priority,omitempty"`
	// Groups are the user's, for hard limits, until the application ends.
	Groups []string `json:"groups,omitempty"`
	// Types names the places of this record's vectors, as they may change between terms.
	Types []string `json:"types"`

	Submitted time.Time `json:"submitted"`
	Launched  time.Time `json:"launched,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`

	MasterPartition string          `json:"masterPartition,omitempty"`
	MasterSize      resource.Vector `json:"masterSize,omitzero"`

	Attempts []*Attempt `json:"attempts,omitempty"`
	// Failures are the times of the failed attempts that count towards the limit.
	Failures []time.Time `json:"failures,omitempty"`
	Meter    Meter       `json:"meter,omitzero"`
	// Waited leaves out what the scheduler has counted in this term.
	Waited map[string]time.Duration `json:"waited,omitempty"`

	// Containers are the first and the latest of the masters that have ended, and of the other containers that failed.
	Containers []EndedContainer `json:"containers,omitempty"`
	Exits      Exits            `json:"exits,omitzero"`

	End *Ending `json:"end,omitempty"`
	// Nodes is set once the application has an End; see view.Containers.
	Nodes map[string]string `json:"nodes,omitempty"`
}

// Attempt is one attempt of an application.
type Attempt struct {
	Seq         int32             `json:"seq"`
	State       view.AttemptState `json:"state"`
	Started     time.Time         `json:"started"`
	Finished    time.Time         `json:"finished,omitzero"`
	Diagnostics string            `json:"diagnostics,omitempty"`

	Master          yarnid.Container `json:"master,omitzero"`
	Node            string           `json:"node,omitempty"`
	NodeHTTPAddress string           `json:"nodeHttpAddress,omitempty"`

	Host        string `json:"host,omitempty"`
	RPCPort     int32  `json:"rpcPort,omitempty"`
	TrackingURL string `json:"trackingUrl,omitempty"`

	// AwaitsGang is set until the master has the containers of its gang.
	AwaitsGang bool `json:"awaitsGang,omitempty"`

	// Secret is set only if Hadoop chose it; see App.AttemptSecret.
	Secret []byte `json:"secret,omitempty"`
}

// AttemptSecret returns an attempt's key for client-to-master tokens.
func (a *App) AttemptSecret(t *Attempt) []byte {
	if t.Secret != nil {
		return t.Secret
	}
	mac := hmac.New(sha256.New, a.Submission.Secret)
	mac.Write([]byte(a.Submission.ID.Attempt(t.Seq).String()))
	return mac.Sum(nil)
}

// EndedContainer is a container that has ended.
type EndedContainer struct {
	ID              yarnid.Container `json:"id"`
	Node            string           `json:"node"`
	NodeHTTPAddress string           `json:"nodeHttpAddress"`
	Partition       string           `json:"partition,omitempty"`
	Size            resource.Vector  `json:"size"`
	Priority        int32            `json:"priority,omitempty"`
	Master          bool             `json:"master,omitempty"`
	Created         time.Time        `json:"created"`
	Finished        time.Time        `json:"finished"`
	ExitStatus      int32            `json:"exitStatus"`
	Diagnostics     string           `json:"diagnostics,omitempty"`
	view.RealUse
}

// Exits counts the containers that have ended.
type Exits struct {
	All    int `json:"all,omitempty"`
	Failed int `json:"failed,omitempty"`
	// Partial is set by a restart, which loses what was counted since the last write.
	Partial bool `json:"partial,omitempty"`
}

// Ending is an application's outcome.
type Ending struct {
	State       view.AppState    `json:"state"`
	Status      view.FinalStatus `json:"status"`
	Diagnostics string           `json:"diagnostics,omitempty"`
	Time        time.Time        `json:"time"`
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

// Meter sums what an application has used.
type Meter struct {
	// Seconds counts up to Until.
	Seconds Seconds   `json:"seconds,omitzero"`
	Until   time.Time `json:"until,omitzero"`

	PreemptedSeconds    Seconds         `json:"preemptedSeconds,omitzero"`
	Preempted           resource.Vector `json:"preempted,omitzero"`
	PreemptedMasters    int             `json:"preemptedMasters,omitempty"`
	PreemptedContainers int             `json:"preemptedContainers,omitempty"`

	// PeakMemoryMB is the largest of any container that was measured, and CPUSeconds their sum.
	PeakMemoryMB int64   `json:"peakMemoryMB,omitempty"`
	CPUSeconds   float64 `json:"cpuSeconds,omitempty"`
}

// Seconds holds resource-seconds of each type.
type Seconds [resource.MaxTypes]float64

// Add counts the holding of size for d.
func (s *Seconds) Add(size *resource.Vector, d time.Duration) {
	elapsed := d.Seconds()
	for i, amount := range size {
		s[i] += float64(amount) * elapsed
	}
}

// Vector rounds the amounts down.
func (s *Seconds) Vector() (v resource.Vector) {
	for i, amount := range s {
		v[i] = int64(amount)
	}
	return v
}
