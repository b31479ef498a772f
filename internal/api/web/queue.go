package web

import (
	"slices"
	"strings"

	"heddle/internal/api/service"
	"heddle/internal/manager/view"
)

// waitsPerQueue is how many kinds of wait a queue's page spells out.
const waitsPerQueue = 5

type queueDetail struct {
	*view.Queue
	// Ancestors are links, root first.
	Ancestors []option
	Dominant  bool
	// Starved is set if the queue waits below its guarantee, in any partition.
	Starved bool
	// Waits has the longest for each reason and partition.
	Waits  []waiter
	Panels []queuePanel
	Apps   appTable
	Form   *queueForm
}

// A queuePanel is a queue in one partition.
type queuePanel struct {
	*view.QueuePartition
	Shown []shareOf
	Users []view.User
	Pager pager
}

func queuePage(c *service.Call) error {
	q, err := c.Loop.Queue(c.R.PathValue("queue"))
	if err != nil {
		return err
	}
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	waiters, apps, err := readWaiters(c)
	if err != nil {
		return err
	}
	page := queueDetail{Queue: q, Dominant: cluster.Dominant}
	page.Form, _ = newQueueForm(c, q.Path) // One who cannot apply it is not offered it.
	names := strings.Split(q.Path, ".")
	for i, name := range names[:len(names)-1] {
		page.Ancestors = append(page.Ancestors, option{Label: name, Value: strings.Join(names[:i+1], ".")})
	}
	page.Starved, page.Waits = len(starvedQueues([]*view.Queue{q}, waiters)) > 0, waitsIn(q, waiters)
	for i := range q.Partitions {
		p := &q.Partitions[i]
		panel := queuePanel{QueuePartition: p}
		for _, r := range typesIn(p.Maximum, p.Allocated, p.Pending) {
			panel.Shown = append(panel.Shown, shareOf{p, r})
		}
		panel.Users, panel.Pager = paged(c, p.Users, rowsPerPage)
		page.Panels = append(page.Panels, panel)
	}
	apps = slices.DeleteFunc(apps, func(app *view.App) bool { return app.State.Final() || !service.InQueue(app.Queue, q.Path) })
	page.Apps = newAppTable(c, apps, cluster.Types, appsPerPage)
	return render(c, frame{Template: "queue", Tab: "queues", Title: q.Path, Page: page})
}

func waitsIn(q *view.Queue, waiters []waiter) (waits []waiter) {
	for _, w := range waiters {
		alike := func(known waiter) bool { return known.Reason == w.Reason && known.Partition == w.Partition }
		if len(waits) < waitsPerQueue && service.InQueue(w.App.Queue, q.Path) && !slices.ContainsFunc(waits, alike) {
			waits = append(waits, w)
		}
	}
	return waits
}
