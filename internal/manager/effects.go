package manager

import (
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
)

// Reply receives the answer to a change, exactly once: during the call itself,
// or during a later call of Committed. It must not call the Manager.
type Reply func(error)

// Effects are what the Manager wants done, in the order of the fields.
type Effects struct {
	Notes     []Note
	Accepted  []Accepted
	Launches  []Launch
	Abandoned []yarnid.Attempt
	Finished  []yarnid.App
	Answers   []Answer
	Stops     []Stop
	Events    []event.Event
	// Commit must be stored as one unit, and the outcome passed to Committed.
	// No further Commit is asked for until then.
	Commit []record.Record
}

// Note is a line for the log.
type Note struct {
	Warning bool
	Message string
	// Fields are names and values in turn.
	Fields []any
}

// Accepted is an application that has been stored or recovered.
type Accepted struct {
	App     yarnid.App
	User    string
	Context []byte
}

// Answer is for a heartbeat that was held.
type Answer struct {
	To     Holder
	Orders NodeOrders
}

// Stop is a kill for a node whose next heartbeat is far off.
type Stop struct {
	Container  yarnid.Container
	Node, User string
}
