package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/api/service"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

type overview struct {
	*view.Cluster
	Usage                      view.Usage
	Healthy, Troubled, Waiters int
	Attention                  []concernKind
	Reasons                    []*waitingGroup
	Panels                     []partitionPanel
}

// A waitingGroup is the applications that wait for one reason.
type waitingGroup struct {
	Reason  string
	Count   int
	Longest waiter
}

type partitionPanel struct {
	*view.Partition
	// Shown are the indexes of the resource types that matter here.
	Shown                 []int
	Free, AMUsed, AMLimit view.Resources
	// Draining is allocated on nodes that the total leaves out.
	Draining view.Resources
	// MaxAMPercent is the range over the partition's leaves.
	MaxAMPercent string
	Charts       []chart
}

func (ui *UI) overview(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	queues, err := c.Loop.QueueTotals()
	if err != nil {
		return err
	}
	nodes, err := c.Loop.Nodes()
	if err != nil {
		return err
	}
	waiters, apps, err := readWaiters(c)
	if err != nil {
		return err
	}
	page := overview{
		Attention: attention(time.Now(), queues, nodes, apps, waiters), Reasons: waitingGroups(waiters),
		Cluster: cluster, Healthy: cluster.Nodes[view.NodeRunning],
		Troubled: cluster.Nodes[view.NodeUnhealthy] + cluster.Nodes[view.NodeLost],
	}
	_, page.Usage = cluster.Totals()
	for _, group := range page.Reasons {
		page.Waiters += group.Count
	}
	samples := ui.History.upTo(time.Now(), cluster)
	for i := range cluster.Partitions {
		page.Panels = append(page.Panels, newPartitionPanel(&cluster.Partitions[i], queues, nodes, samples))
	}
	return render(c, frame{Template: "overview", Tab: "overview", Title: "Overview", Page: page})
}

// waitingGroups returns the commonest reason first.
func waitingGroups(waiters []waiter) []*waitingGroup {
	groups := map[string]*waitingGroup{}
	for _, w := range waiters {
		if w.Unlisted || w.Wait != &w.App.Waits[0] {
			continue
		}
		if groups[w.Reason] == nil {
			groups[w.Reason] = &waitingGroup{Reason: w.Reason, Longest: w}
		}
		groups[w.Reason].Count++
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *waitingGroup) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason))
	})
}

func newPartitionPanel(p *view.Partition, queues []*view.Queue, nodes []*view.Node, samples []sample) partitionPanel {
	panel := partitionPanel{
		Partition: p, Shown: typesIn(p.Total, p.Allocated, p.Pending), MaxAMPercent: maxAMRange(queues, p.Name),
		Free: view.Resources{Types: p.Total.Types, Vector: p.Total.Vector.Beyond(p.Used().Vector)},
	}
	if root := queues[0].In(p.Name); root != nil {
		panel.AMUsed, panel.AMLimit = root.AMUsed, root.AMLimit
	}
	for _, n := range nodes {
		if n.Partition == p.Name && draining(n) {
			panel.Draining = panel.Draining.Add(n.Allocated)
		}
	}
	for _, i := range panel.Shown {
		panel.Charts = append(panel.Charts, newChart(samples, p.Name, p.Total.Types, i))
	}
	return panel
}

// typesIn returns memory, vcores, and each other type of which some vector has any.
func typesIn(vectors ...view.Resources) []int {
	shown := []int{resource.Memory, resource.VCores}
	for i := resource.VCores + 1; i < resource.MaxTypes; i++ {
		if slices.ContainsFunc(vectors, func(r view.Resources) bool { return r.Vector[i] != 0 }) {
			shown = append(shown, i)
		}
	}
	return shown
}

func maxAMRange(queues []*view.Queue, partition string) string {
	var ratios []float64
	for _, q := range queues {
		if p := q.In(partition); p != nil && q.Leaf && !p.Maximum.Vector.IsZero() {
			ratios = append(ratios, p.MaxAMRatio)
		}
	}
	if len(ratios) == 0 {
		return ""
	}
	least, most := slices.Min(ratios), slices.Max(ratios)
	if least == most {
		return percent(100 * most)
	}
	return percent(100*least) + " to " + percent(100*most)
}
