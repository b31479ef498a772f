package web

import (
	"cmp"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// queuesPerPage lets a large site's tree stand on one page.
const queuesPerPage = 500

type queueTree struct {
	Partition, Resource, State choice
	Search                     search
	// Below, if set, is the queue to which the list is confined; its link drops that.
	Below *option
	// TreeLink is set while the rows are a flat list of leaves.
	TreeLink string
	// Index is the chosen resource's.
	Index    int
	Headings []heading
	Rows     []queueRow
	Pager    pager
}

type queueRow struct {
	*view.Queue
	Figures shareOf
	Wait    *queueWait
	// Indent has an element for each ancestor.
	Indent []struct{}
}

// A shareOf is a queue's figures in one partition, for the type of index I.
type shareOf struct {
	*view.QueuePartition
	I int
}

// Bar draws it.
func (s shareOf) Bar() template.HTML { return queueBar(s.QueuePartition, s.I) }

// OfGuarantee is what is used as a percentage of the guarantee, or -1 if there is none.
func (s shareOf) OfGuarantee() float64 {
	if s.limit(s.Guaranteed) == 0 {
		return -1
	}
	return 100 * float64(s.used()) / float64(s.limit(s.Guaranteed))
}

func (s shareOf) used() int64 { return s.Used().Vector[s.I] }

// limit is 0 for a type that the calculator does not count.
func (s shareOf) limit(r view.Resources) int64 {
	if !s.Binding(r).Counts(s.I) {
		return 0
	}
	return r.Vector[s.I]
}

// queueStates are the choices of the parameter state. They select leaves.
var queueStates = []struct {
	value, label string
	has          func(queueRow) bool
}{
	{"", "All", func(queueRow) bool { return true }},
	{"used", "In use", func(q queueRow) bool { return q.Figures.used() > 0 }},
	{"waiting", "Waiting", func(q queueRow) bool { return q.Wait != nil }},
	{"starved", "Waiting below its guarantee", func(q queueRow) bool { return q.Wait != nil && q.Wait.Starved }},
	{"over", "Over its guarantee", func(q queueRow) bool {
		return q.Figures.limit(q.Figures.Maximum) > 0 && q.Figures.used() > q.Figures.limit(q.Figures.Guaranteed)
	}},
	{"full", "At its maximum", func(q queueRow) bool {
		most := q.Figures.limit(q.Figures.Maximum)
		return most > 0 && q.Figures.used() >= most
	}},
	{"stopped", "Stopped", func(q queueRow) bool { return q.State != view.QueueRunning }},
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
	waiters, _, err := readWaiters(c)
	if err != nil {
		return err
	}
	page := queueTree{Search: newSearch(c, "Filter queues")}
	if page.Index, err = cluster.Types.Lookup(cmp.Or(c.Query("resource"), resource.MemoryName)); err != nil {
		return httpx.BadRequest(err)
	}
	partition, below, matches := c.Query("partition"), c.Query("below"), page.Search.matcher()
	if queues[0].In(partition) == nil {
		return httpx.Refuse(http.StatusNotFound, "there is no partition %q", partition)
	}
	if below != "" {
		page.Below = &option{Value: below, Link: with(c, "below", "")}
	}
	page.Partition = newChoice(c, "partition", partition, partitionOptions(cluster))
	page.Resource = newChoice(c, "resource", cluster.Types[page.Index].Name, resourceOptions(cluster.Types))
	waits := queueWaits(queues, waiters)
	var rows []queueRow
	for _, q := range depthFirst(queues, partition, func(path string) bool { return matches(path) && (below == "" || service.InQueue(path, below)) }) {
		rows = append(rows, queueRow{q, shareOf{q.In(partition), page.Index}, waits[leafIn{q.Path, partition}], make([]struct{}, strings.Count(q.Path, "."))})
	}
	if rows, err = page.selectRows(c, rows); err != nil {
		return err
	}
	page.Headings = sortRows(c, rows, queueColumns(page.Index))
	page.Rows, page.Pager = paged(c, rows, queuesPerPage)
	return render(c, frame{Template: "queues", Tab: "queues", Title: "Queues", Page: page})
}

// selectRows counts the leaves in each state. It keeps the tree only if neither a state nor an order is chosen.
func (page *queueTree) selectRows(c *service.Call, tree []queueRow) ([]queueRow, error) {
	chosen := strings.ToLower(c.Query("state"))
	var options []option
	var rows []queueRow
	for _, state := range queueStates {
		var in []queueRow
		for _, row := range tree {
			if row.Leaf && state.has(row) {
				in = append(in, row)
			}
		}
		if len(in) > 0 || state.value == chosen || state.value == "" {
			options = append(options, option{Value: state.value, Label: state.label + " " + number(len(in))})
		}
		if state.value == chosen {
			rows = in
		}
	}
	page.State = newChoice(c, "state", chosen, options)
	switch {
	case !slices.ContainsFunc(page.State.Options, func(o option) bool { return o.Chosen }):
		return nil, httpx.Refuse(http.StatusBadRequest, "%q is not a state of queues; use used, waiting, starved, over, full or stopped", chosen)
	case chosen == "" && c.Query("sort") == "":
		return tree, nil
	}
	query := c.R.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return name == "state" || name == "sort" || name == "page" })
	page.TreeLink = strings.TrimSuffix(c.R.URL.EscapedPath()+"?"+query.Encode(), "?")
	return rows, nil
}

func queueColumns(i int) []column[queueRow] {
	figure := func(key, label string, get func(shareOf) view.Resources) column[queueRow] {
		return numberColumn(key, label, func(q queueRow) int64 { return get(q.Figures).Vector[i] })
	}
	return []column[queueRow]{
		textColumn("path", "Queue", func(q queueRow) string { return q.Path }),
		{heading{Label: "Use, and why it waits"}, "waiting", compareWaits},
		numberColumn("of-guarantee", "Of guarantee", func(q queueRow) float64 { return q.Figures.OfGuarantee() }),
		figure("used", "Used", func(s shareOf) view.Resources { return s.Used() }),
		figure("allocated", "Allocated", func(s shareOf) view.Resources { return s.Allocated }),
		figure("reserved", "Reserved", func(s shareOf) view.Resources { return s.Reserved }),
		figure("pending", "Pending", func(s shareOf) view.Resources { return s.Pending }),
		figure("guaranteed", "Guaranteed", func(s shareOf) view.Resources { return s.Guaranteed }),
		figure("maximum", "Maximum", func(s shareOf) view.Resources { return s.Maximum }),
		figure("am-use", "AM use", func(s shareOf) view.Resources { return s.AMUsed }),
		figure("am-limit", "AM limit", func(s shareOf) view.Resources { return s.AMLimit }),
		numberColumn("running", "Running", func(q queueRow) int { return q.AppsRunning }),
		numberColumn("accepted", "Accepted", func(q queueRow) int { return q.AppsPending }),
	}
}

// compareWaits puts the longest wait first, and last the queues where nothing waits.
func compareWaits(a, b queueRow) int {
	switch {
	case a.Wait != nil && b.Wait != nil:
		return a.Wait.Since.Compare(b.Wait.Since)
	case a.Wait != nil:
		return -1
	case b.Wait != nil:
		return 1
	}
	return 0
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
func depthFirst(queues []*view.Queue, partition string, matches func(path string) bool) []*view.Queue {
	byPath := queuesByPath(queues)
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
