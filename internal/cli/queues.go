package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newQueues(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queues [QUEUE]",
		Short: "Show what each queue is promised and what it holds",
		Long: `Show what each queue is promised and what it holds, for every partition and
resource. Given a queue, show that part of the tree; for a leaf, also its users
and the keys that set its limits. Where the resource calculator counts only
memory, the other resources have no limits, and show a dash.`,
		Example: "  heddle queues --partition gpu\n  heddle queues root.etl --watch",
		Args:    cobra.MaximumNArgs(1),
	}
	partition := cmd.Flags().String("partition", "", "only this `partition`; '' is the default one")
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, args []string) ([]view.Queue, error) {
		queues, err := c.Queues(ctx)
		if err == nil && len(args) == 1 {
			queues, err = subtree(queues, args[0])
		}
		if err == nil && cmd.Flags().Changed("partition") {
			queues, err = inPartition(queues, partitionArg(*partition))
		}
		return queues, err
	}, showQueues)
}

// subtree keeps one queue, given by its path or its unique name, and those below it.
func subtree(queues []view.Queue, name string) ([]view.Queue, error) {
	var paths []string
	for _, q := range queues {
		if q.Path == name || q.Name == name {
			paths = append(paths, q.Path)
		}
	}
	switch {
	case len(paths) == 0:
		return nil, fmt.Errorf("there is no queue %q; `heddle queues` lists them", name)
	case len(paths) > 1:
		return nil, fmt.Errorf("several queues are named %q; give one of %s", name, strings.Join(paths, ", "))
	}
	return slices.DeleteFunc(queues, func(q view.Queue) bool { return !strings.HasPrefix(q.Path+".", paths[0]+".") }), nil
}

func inPartition(queues []view.Queue, partition string) ([]view.Queue, error) {
	var kept []view.Queue
	for _, q := range queues {
		if p := q.In(partition); p != nil {
			q.Partitions = []view.QueuePartition{*p}
			kept = append(kept, q)
		}
	}
	if kept == nil {
		return nil, fmt.Errorf("no such queue can use a partition %q; `heddle partitions` lists them", partition)
	}
	return kept, nil
}

func showQueues(w io.Writer, queues []view.Queue) error {
	t := newTable(w, "QUEUE", "STATE", "APPS", "PARTITION", "RESOURCE",
		"GUARANTEED", "MAXIMUM", "ALLOCATED", "RESERVED", "PENDING", "AM USED", "AM LIMIT")
	for _, q := range queues {
		lead := []any{q.Path, q.State, q.AppsRunning + q.AppsPending, blank}
		for _, p := range q.Partitions {
			lead[3] = view.PartitionName(p.Partition)
			t.resourceRows(lead, p.Binding(p.Guaranteed), p.Binding(p.Maximum), p.Allocated, p.Reserved, p.Pending, p.AMUsed, p.AMLimit)
		}
	}
	if err := t.flush(); err != nil || len(queues) != 1 || !queues[0].Leaf {
		return err
	}
	if err := showUsers(w, queues[0]); err != nil {
		return err
	}
	return showSettings(w, queues[0])
}

// resourceRows adds a row for each resource type. Only the first has the
// leading cells, which are left blank for the next call too.
func (t table) resourceRows(lead []any, columns ...view.Resources) {
	for _, resourceType := range columns[0].Types {
		cells := append(slices.Clone(lead), resourceLabel(resourceType))
		for _, column := range columns {
			cells = append(cells, amount(column, resourceType))
		}
		t.row(cells...)
		for i := range lead {
			lead[i] = blank
		}
	}
}

func showUsers(w io.Writer, q view.Queue) error {
	fmt.Fprintln(w)
	t := newTable(w, "USER", "PARTITION", "RESOURCE", "LIMIT", "ALLOCATED", "RESERVED", "AM USED", "AM LIMIT")
	for _, p := range q.Partitions {
		for _, u := range append(slices.Clone(p.Users), view.User{Name: "(a new user)", UserLimits: p.NewUser}) {
			t.resourceRows([]any{u.Name, view.PartitionName(p.Partition)}, u.Limit, u.Allocated, u.Reserved, u.AMUsed, u.AMLimit)
		}
	}
	return t.flush()
}

func showSettings(w io.Writer, q view.Queue) error {
	fmt.Fprintln(w)
	t := newTable(w, "PARTITION", "KEY", "VALUE", "SET AT")
	for _, p := range q.Partitions {
		s := p.Settings
		settings := []view.Setting{s.Capacity, s.Maximum, s.MaxAMPercent, s.MinUserLimitPercent, s.UserLimitFactor}
		for _, u := range append(slices.Clone(p.Users), view.User{UserLimits: p.NewUser}) {
			if u.HardLimit.Key != "" && !slices.Contains(settings, u.HardLimit) {
				settings = append(settings, u.HardLimit)
			}
		}
		for _, setting := range settings {
			t.row(view.PartitionName(p.Partition), shortKey(setting.Key), setting.Value, setAt(setting))
		}
	}
	return t.flush()
}

func shortKey(key string) string { return strings.TrimPrefix(key, "yarn.scheduler.capacity.") }

func setAt(s view.Setting) string {
	switch {
	case s.File == "":
		return "default"
	case s.Line == 0:
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}
