package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// status is the cluster on one screen.
type status struct {
	view.Cluster
	// Conditions counts the nodes by state, with those that are drained apart.
	Conditions map[string]int `json:"nodeConditions"`
	// Oldest is the first application that waits for each reason.
	Oldest map[string]yarnid.App `json:"oldestWaiting"`
}

func newStatus(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the leader, the nodes, what is used and what waits", Args: cobra.NoArgs}
	return reporting(g, cmd, fetchStatus, showStatus)
}

func fetchStatus(ctx context.Context, c *client.Client, _ []string) (s status, err error) {
	if s.Cluster, err = c.Cluster(ctx); err != nil {
		return s, err
	}
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return s, err
	}
	s.Conditions, s.Oldest = map[string]int{}, map[string]yarnid.App{}
	for i := range nodes {
		s.Conditions[nodes[i].Condition()]++
	}
	apps, err := c.Apps(ctx, client.AppFilter{States: []string{string(view.AppAccepted), string(view.AppRunning)}})
	for _, app := range slices.Backward(apps) {
		if app.Waiting != "" {
			s.Oldest[app.Waiting] = app.ID
		}
	}
	return s, err
}

func showStatus(w io.Writer, s status) error {
	nodes := []string{fmt.Sprint(s.Conditions[string(view.NodeRunning)], " running")}
	for _, condition := range slices.Sorted(maps.Keys(s.Conditions)) {
		if condition != string(view.NodeRunning) {
			nodes = append(nodes, fmt.Sprint(s.Conditions[condition], " ", strings.ToLower(condition)))
		}
	}
	t := newTable(w)
	t.fact("Leader", fmt.Sprintf("%s, for %s", s.Leader, brief(time.Since(s.Started))))
	t.fact("Policy", fmt.Sprint("version ", s.PolicyVersion))
	t.fact("Windows", strings.Join(s.Windows, ", "))
	t.fact("Nodes", strings.Join(nodes, ", "))
	t.fact("Applications", fmt.Sprintf("%d running, %d not yet started", s.AppsRunning, s.AppsPending))
	t.fact("Store", s.StoreError)
	t.fact("Ledger", s.LedgerError)
	t.row()
	t.row("PARTITION", "RESOURCE", "TOTAL", "ALLOCATED", "%USED", "RESERVED", "PENDING")
	for _, p := range s.Partitions {
		for _, r := range s.Types {
			total, used, share := p.Total.Get(r.Name), p.Used().Get(r.Name), ""
			if total > 0 {
				share = percent(100 * float64(used) / float64(total))
			}
			// Drained nodes hold containers, and are in no total.
			if total+used+p.Pending.Get(r.Name) > 0 {
				t.row(view.PartitionName(p.Name), resourceLabel(r), amount(p.Total, r), amount(p.Allocated, r), share, amount(p.Reserved, r), amount(p.Pending, r))
			}
		}
	}
	if t.row(); len(s.Waiting) == 0 {
		t.row("Nothing waits.")
		return t.flush()
	}
	t.row("WAITING", "APPS", "OLDEST")
	for _, reason := range slices.Sorted(maps.Keys(s.Waiting)) {
		var oldest any = ""
		if id, ok := s.Oldest[reason]; ok {
			oldest = id
		}
		t.row(reason, s.Waiting[reason], oldest)
	}
	return t.flush()
}
