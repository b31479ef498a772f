package view

import (
	"fmt"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
)

// Version is one accepted change of the policy.
type Version struct {
	Version int64     `json:"version"`
	Time    time.Time `json:"time"`
	Author  string    `json:"author"`
	// Route is how it came: "file", "apply", "edit" or "rollback".
	Route   string      `json:"route"`
	Comment string      `json:"comment,omitempty"`
	Changes []KeyChange `json:"changes"`
}

// KeyChange is a key that was added, changed or removed.
type KeyChange struct {
	Key string `json:"key"`
	// Before is nil for an added key, and After for a removed one. Of a long
	// value they hold only the part that changed, and "..." for the rest.
	Before *string `json:"before"`
	After  *string `json:"after"`
	// Text says the same for people, with a line for each changed item of a long list.
	Text string `json:"text"`
}

// Plan is what a change of policy would do, or did, to the live cluster.
type Plan struct {
	// Base is the version that the change was made against.
	Base int64 `json:"base"`
	// Version is the version in force after a change was applied, and 0 in a preview.
	Version int64       `json:"version,omitempty"`
	Changes []KeyChange `json:"changes"`
	// Warnings do not stop the change. The policy in force does not have the first NewWarnings of them.
	Warnings    []string `json:"warnings,omitempty"`
	NewWarnings int      `json:"newWarnings,omitempty"`
	// Queues and Starts are filled only in a preview.
	Queues []QueueChange `json:"queues,omitempty"`
	Starts []Start       `json:"starts,omitempty"`
	// Later is what would differ at other times of the week, because of windows.
	Later []LaterChange `json:"later,omitempty"`
}

// Conflict is a key that a change sets, and that somebody else has set otherwise since it was begun.
type Conflict struct {
	Key string
	// The values are nil where the key is absent.
	Base, Theirs, Yours *string
	// Line is that of Yours, or 0.
	Line int
	// By is the version that set Theirs, without its changes.
	By Version
	// KeepYours counts only once the conflict is Settled.
	Settled, KeepYours bool
}

// Conflicts is an error with a line for each.
type Conflicts []Conflict

func (cs Conflicts) Error() string {
	did := func(value *string) string {
		if value == nil {
			return "removed it"
		}
		return fmt.Sprintf("set it to %.200q", *value)
	}
	lines := make([]string, len(cs))
	for i, c := range cs {
		lines[i] = fmt.Sprintf("%s: %s %s in version %d, and you %s", c.Key, c.By.Author, did(c.Theirs), c.By.Version, did(c.Yours))
	}
	return strings.Join(lines, "\n")
}

// LaterChange compares the old policy and the new at the next time that some windows of the new are in force.
type LaterChange struct {
	At      time.Time     `json:"at"`
	Windows []string      `json:"windows"`
	Queues  []QueueChange `json:"queues"`
}

// QueueChange is a queue whose limits in one partition change.
type QueueChange struct {
	// Path ends in ".*" for the next leaf that its parent would create.
	Path      string `json:"path"`
	Partition string `json:"partition"`
	// Before is nil for an added queue, and After for a removed one.
	Before *QueueLimits `json:"before"`
	After  *QueueLimits `json:"after"`
	Used   Resources    `json:"used"`
	// OverMaximum is true if the queue already uses more than its new maximum.
	OverMaximum bool `json:"overMaximum"`
}

// QueueLimits are a queue's limits in one partition.
type QueueLimits struct {
	Guaranteed Resources `json:"guaranteed"`
	Maximum    Resources `json:"maximum"`
	AMLimit    Resources `json:"amLimit"`
}

// Start is a waiting application that would get containers.
type Start struct {
	App   yarnid.App `json:"app"`
	Name  string     `json:"name"`
	User  string     `json:"user"`
	Queue string     `json:"queue"`
	// Master is true if its master is among them.
	Master     bool      `json:"master"`
	Containers int       `json:"containers"`
	Resources  Resources `json:"resources"`
}
