package servertest

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// An App is an application whose master the test plays.
type App struct {
	ID      yarnid.App
	cluster *Cluster
	last    manager.Allocate
}

// Submit submits an application whose master takes 2 GiB and a vcore.
func (c *Cluster) Submit(user, queue, name string, tags ...string) *App {
	c.T.Helper()
	id, _, err := c.Loop.NewApplication()
	c.Must(err)
	c.Must(c.Loop.Submit(manager.Caller{User: user}, manager.Submission{
		ID: id, Name: name, Queue: queue, Type: "SPARK", Tags: tags,
		MasterAsks: []manager.Ask{{Location: manager.AnyLocation, Size: resource.Of(2048, 1), Count: 1}},
	}))
	return &App{ID: id, cluster: c}
}

// Launched waits for the manager to start the application's master.
func (c *Cluster) Launched(app yarnid.App) manager.Launch {
	c.T.Helper()
	select {
	case launch := <-c.launches.of(app):
		return launch
	case <-time.After(time.Minute):
		why, err := c.Loop.Explain(app)
		c.T.Fatalf("the master of %s was not launched: %+v, %v", app, why, err)
		return manager.Launch{}
	}
}

// Start registers the master, with its pages at trackingURL.
func (a *App) Start(trackingURL string) *App {
	c := a.cluster
	c.T.Helper()
	a.last.Attempt = c.Launched(a.ID).Container.ID.Attempt
	c.Must(c.Loop.MasterLaunched(a.last.Attempt, nil))
	_, err := c.Loop.RegisterMaster(manager.Registration{Attempt: a.last.Attempt, Host: "master", TrackingURL: trackingURL})
	c.Must(err)
	return a
}

// Ask asks for containers, gives back others, and returns what is granted at once.
func (a *App) Ask(count int32, size resource.Vector, partition string, release ...manager.Grant) []manager.Grant {
	a.cluster.T.Helper()
	request := a.last
	request.Asks = []sched.Ask{{Priority: 1, Place: sched.Anywhere, Size: size, Count: int(count), Partition: partition, Labelled: true}}
	for _, grant := range release {
		request.Release = append(request.Release, grant.ID)
	}
	answer, err := a.cluster.Loop.Allocate(&request)
	a.cluster.Must(err)
	a.last.ResponseID = answer.ResponseID
	return answer.Granted
}
