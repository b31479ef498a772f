package web

import (
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

type queueTree struct {
	Partition, Resource choice
	Search              search
	// Index is the chosen resource's.
	Index int
	Rows  []queueRow
	Pager pager
}

type queueRow struct {
	*view.Queue
	Figures *view.QueuePartition
	// Indent has an element for each ancestor.
	Indent []struct{}
	Bar    template.HTML
	// OfGuarantee is empty for a queue with no guarantee.
	OfGuarantee string
}

func queuesPage(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	queues, err := c.Loop.QueueTotals()
	if err != nil {
		return err
	}
	page := queueTree{Search: newSearch(c, "Filter queues")}
	if page.Index, err = cluster.Types.Lookup(cmp.Or(c.Query("resource"), resource.MemoryName)); err != nil {
		return httpx.BadRequest(err)
	}
	partition := c.Query("partition")
	if queues[0].In(partition) == nil {
		return httpx.Refuse(http.StatusNotFound, "there is no partition %q", partition)
	}
	page.Partition = newChoice(c, "partition", partition, partitionOptions(cluster))
	page.Resource = newChoice(c, "resource", cluster.Types[page.Index].Name, resourceOptions(cluster.Types))
	queues, page.Pager = paged(c, depthFirst(queues, partition, page.Search), rowsPerPage)
	page.Rows = queueRows(queues, partition, page.Index)
	return render(c, frame{Template: "queues", Tab: "queues", Title: "Queues", Page: page})
}

func partitionOptions(cluster *view.Cluster) []option {
	var options []option
	for _, p := range cluster.Partitions {
		options = append(options, option{Value: p.Name, Label: view.PartitionName(p.Name)})
	}
	return options
}

func resourceOptions(types resource.Types) []option {
	var options []option
	for _, t := range types {
		options = append(options, option{Value: t.Name, Label: resourceName(t)})
	}
	return options
}

// depthFirst returns the partition's queues that match, with their ancestors, in the order of a tree.
func depthFirst(queues []*view.Queue, partition string, s search) []*view.Queue {
	byPath := make(map[string]*view.Queue, len(queues))
	for _, q := range queues {
		byPath[q.Path] = q
	}
	matches := s.matcher()
	var rows []*view.Queue
	var visit func(*view.Queue)
	visit = func(q *view.Queue) {
		if q.In(partition) == nil {
			return
		}
		at := len(rows)
		rows = append(rows, q)
		for _, child := range q.Children {
			visit(byPath[child])
		}
		if len(rows) == at+1 && !matches(q.Path) {
			rows = rows[:at]
		}
	}
	visit(queues[0])
	return rows
}

// queueRows draws all bars to one scale, so that they can be compared.
func queueRows(queues []*view.Queue, partition string, i int) []queueRow {
	var scale int64
	for _, q := range queues {
		p := q.In(partition)
		scale = max(scale, p.Maximum.Vector[i], p.Used().Vector[i])
	}
	rows := make([]queueRow, len(queues))
	for n, q := range queues {
		p := q.In(partition)
		rows[n] = queueRow{q, p, make([]struct{}, strings.Count(q.Path, ".")), queueBar(p, i, scale), ofGuarantee(p, i)}
	}
	return rows
}

func ofGuarantee(p *view.QueuePartition, i int) string {
	if p.Guaranteed.Vector[i] == 0 {
		return ""
	}
	return percent(100 * float64(p.Used().Vector[i]) / float64(p.Guaranteed.Vector[i]))
}

type queueDetail struct {
	*view.Queue
	// Ancestors are links, root first.
	Ancestors []option
	Dominant  bool
	Panels    []queuePanel
	Apps      appTable
	Form      *queueForm
}

// A queuePanel is a queue in one partition.
type queuePanel struct {
	*view.QueuePartition
	Shown []int
	Users []view.User
	Pager pager
}

// Bar draws type i.
func (p queuePanel) Bar(i int) template.HTML {
	return queueBar(p.QueuePartition, i, max(p.Maximum.Vector[i], p.Used().Vector[i]))
}

// OfGuarantee is the use of type i as a share of its guarantee.
func (p queuePanel) OfGuarantee(i int) string { return ofGuarantee(p.QueuePartition, i) }

func queuePage(c *service.Call) error {
	q, err := c.Loop.Queue(c.R.PathValue("queue"))
	if err != nil {
		return err
	}
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	apps, err := c.Apps()
	if err != nil {
		return err
	}
	page := queueDetail{Queue: q, Dominant: cluster.Dominant}
	page.Form, _ = newQueueForm(c, q.Path) // One who cannot apply it is not offered it.
	names := strings.Split(q.Path, ".")
	for i, name := range names[:len(names)-1] {
		page.Ancestors = append(page.Ancestors, option{Label: name, Value: strings.Join(names[:i+1], ".")})
	}
	for i := range q.Partitions {
		p := &q.Partitions[i]
		panel := queuePanel{QueuePartition: p, Shown: typesIn(p.Maximum, p.Allocated, p.Pending)}
		panel.Users, panel.Pager = paged(c, p.Users, rowsPerPage)
		page.Panels = append(page.Panels, panel)
	}
	apps = slices.DeleteFunc(apps, func(app *view.App) bool { return app.State.Final() || !service.InQueue(app.Queue, q.Path) })
	page.Apps = newAppTable(c, apps, cluster.Types, appsPerPage)
	return render(c, frame{Template: "queue", Tab: "queues", Title: q.Path, Page: page})
}
