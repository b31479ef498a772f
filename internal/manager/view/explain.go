package view

import (
	"time"

	"heddle/internal/hadoop/yarnid"
)

// The reasons for waiting that arise outside the scheduler, which has its own.
const (
	WaitStore           = "store"            // the attempt cannot be stored
	WaitMasterLaunch    = "master-launch"    // the master's node does not answer
	WaitMasterLocalize  = "master-localize"  // its node is fetching the master's files
	WaitMasterRegisters = "master-registers" // the master has started but not registered
)

// Explanation says why an application waits, and how long it has.
type Explanation struct {
	App   yarnid.App `json:"app"`
	State AppState   `json:"state"`
	// Summary is the first wait's message, or says that nothing waits.
	Summary string `json:"summary"`
	Waits   []Wait `json:"waits"`
	// Waited covers the application's whole life, longest first.
	Waited []Waited `json:"waited"`
	// Preemptions are the latest that the application suffered or caused.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}

// Wait is why one ask, or the application as a whole, is not running.
type Wait struct {
	// Reason is a short code, such as "user-limit".
	Reason string `json:"reason"`
	// Message gives the limit, its numbers, and what would end the wait.
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`

	Queue     string `json:"queue,omitempty"`
	Partition string `json:"partition"`
	// Containers of this Size wait.
	Containers int       `json:"containers,omitempty"`
	Size       Resources `json:"size,omitzero"`
	// Used stands against Limit, which Setting sets.
	Used    Resources `json:"used,omitzero"`
	Limit   Resources `json:"limit,omitzero"`
	Setting Setting   `json:"setting,omitzero"`
	// Holders have the most of what is wanted, largest first.
	Holders []Holder `json:"holders,omitempty"`
}

// Holder is a queue, user or application that holds a contended resource.
type Holder struct {
	Name string    `json:"name"`
	Used Resources `json:"used"`
}

// Waited is the time spent under one reason.
type Waited struct {
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
}

// Preemption is a container taken so that an ask could start.
type Preemption struct {
	Time      time.Time        `json:"time"`
	Victim    yarnid.Container `json:"victim"`
	Node      string           `json:"node"`
	Resources Resources        `json:"resources"`
	For       yarnid.App       `json:"for"`
	Message   string           `json:"message"`
}
