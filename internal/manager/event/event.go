// Package event reports what happens to applications, attempts and containers,
// for consumers that run off the manager's loop.
//
// A term's events come in the order in which they happened, each at most once:
// a crash loses those that were not yet taken. So a term begins by announcing
// again, as Recovered, what it finds open. What ended in between is in its views.
package event

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/resource"
)

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	// AppSubmitted comes once the submission is stored, even one that its queue rejects.
	AppSubmitted Kind = "application submitted"
	// AppStarted is the launch of the first ApplicationMaster.
	AppStarted Kind = "application started"
	// AppMoved takes the application's containers with it.
	AppMoved Kind = "application moved"
	// AppEnded comes once the outcome is stored and every container has ended.
	AppEnded Kind = "application ended"

	AttemptStarted Kind = "attempt started"
	// AttemptRegistered brings the ApplicationMaster's host and tracking URL.
	AttemptRegistered Kind = "attempt registered"
	AttemptEnded      Kind = "attempt ended"

	// ContainerStarted is the grant, from which the container counts against its queue.
	ContainerStarted Kind = "container started"
	// ContainerChanged gives a container's new size, or its node's new partition.
	ContainerChanged Kind = "container changed"
	ContainerEnded   Kind = "container ended"

	// Gap stands for the events that a full Buffer dropped, the first of them at Time.
	Gap Kind = "gap"
)

// Event is one thing that happened. Consumers share what it points to, and must not change it.
type Event struct {
	Kind Kind
	Time time.Time
	// App, User and Queue are the application's, as they are after the event.
	App         yarnid.App
	User, Queue string
	// Recovered marks the start of something that began in an earlier term.
	Recovered bool

	// Record is set in an application's events. It holds no secrets, and its Types name the places of every vector.
	Record *record.App
	// From is the queue that an AppMoved left.
	From string
	// Attempt is set in an attempt's events, and Container in a container's.
	Attempt   *record.Attempt
	Container *Container
	// Lost is the number of events in a Gap.
	Lost int
}

// Container describes a container.
type Container struct {
	ID                    yarnid.Container
	Node, NodeHTTPAddress string
	// Partition is its node's.
	Partition string
	Size      resource.Vector
	Priority  int32
	Master    bool
	Created   time.Time
	// ExitStatus and Diagnostics are set once it has ended.
	ExitStatus  int32
	Diagnostics string
}
