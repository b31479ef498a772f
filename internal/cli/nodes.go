package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newNodes(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes [HOST]",
		Short: "List nodes, show one in full, or drain some",
		Long:  "List nodes, with what they offer and hold. With HOST or HOST:PORT, show those in full.",
		Args:  cobra.MaximumNArgs(1),
	}
	cmd.AddCommand(newDrain(g), newResume(g))
	partition := cmd.Flags().String("partition", "", "only the nodes of this `partition`; '' is the default one")
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, args []string) ([]view.Node, error) {
		if len(args) > 0 {
			return fetchNodes(ctx, c, args[0])
		}
		nodes, err := c.Nodes(ctx)
		return slices.DeleteFunc(nodes, func(n view.Node) bool {
			return cmd.Flags().Changed("partition") && n.Partition != partitionArg(*partition)
		}), err
	}, func(w io.Writer, nodes []view.Node) error {
		if cmd.Flags().NArg() > 0 {
			return showNodesInFull(w, nodes)
		}
		return showNodes(w, nodes)
	})
}

// fetchNodes returns the nodes of a host, or one node, in full.
func fetchNodes(ctx context.Context, c *client.Client, name string) ([]view.Node, error) {
	nodes, err := c.Nodes(ctx)
	named := view.NodesNamed([]string{name})
	if nodes = slices.DeleteFunc(nodes, func(n view.Node) bool { return !named(&n) }); err == nil && len(nodes) == 0 {
		return nil, fmt.Errorf("node %q is not known; give a host or host:port as `heddle nodes` shows it", name)
	}
	for i := 0; i < len(nodes) && err == nil; i++ {
		nodes[i], err = c.Node(ctx, nodes[i].ID)
	}
	return nodes, err
}

func showNodes(w io.Writer, nodes []view.Node) error {
	t := newTable(w, "NODE", "STATE", "PARTITION", "RACK", "TOTAL", "CONTAINERS", "ALLOCATED", "RESERVED", "HEALTH")
	for _, n := range nodes {
		note := n.HealthReport
		switch {
		case n.Outage != nil && !n.State.Active():
			note = fmt.Sprintf("%s; gone since %s", n.Outage.Reason, localTime(n.Outage.Since))
		case note == "" && n.Drain != nil:
			note = drainedBy(n.Drain)
		}
		t.row(n.ID, n.Condition(), view.PartitionName(n.Partition), n.Rack, n.Total, n.Containers,
			orNothing(n.Allocated), orNothing(n.Reserved), shorten(note, 100))
	}
	return t.flush()
}

func showNodesInFull(w io.Writer, nodes []view.Node) error {
	t := newTable(w)
	for i, n := range nodes {
		if i > 0 {
			t.row()
		}
		t.fact("Node", n.ID)
		t.fact("State", n.Condition())
		if n.Outage != nil {
			showOutage(t, n.Outage)
		}
		if d := n.Drain; d != nil {
			t.fact("Drain", drainedBy(d))
			t.fact("Since", localTime(d.Since))
			t.fact("Deadline", localTime(d.Deadline))
			t.fact("Waits for", waitsFor(&n))
		}
		t.fact("Leaves by", localTime(n.DecommissionBy))
		t.fact("Partition", view.PartitionName(n.Partition))
		t.fact("Rack", n.Rack)
		t.fact("HTTP address", n.HTTPAddress)
		t.fact("Version", n.Version)
		t.fact("Total", n.Total)
		t.fact("Containers", n.Containers)
		t.fact("Allocated", orNothing(n.Allocated))
		t.fact("Reserved", orNothing(n.Reserved))
		t.fact("Stranded", orNothing(n.Stranded))
		use := n.Utilization.Containers
		t.fact("Really used", fmt.Sprintf("%d MiB, %.1f vcores", use.PhysicalMemoryMB, use.VCores))
		t.fact("Health", n.HealthReport)
		t.fact("Health reported", localTime(n.LastHealthUpdate))
	}
	return t.flush()
}

func showOutage(t table, o *view.Outage) {
	t.fact("Why", "It "+o.Reason)
	t.fact("Out since", localTime(o.Since))
	t.fact("Last heard", localTime(o.LastHeard))
	for _, c := range o.Ran {
		t.fact("Ran there", fmt.Sprintf("%s of %s in %s", c.ID, c.User, c.Queue))
	}
	if more := o.Containers - len(o.Ran); more > 0 {
		t.fact("Ran there", fmt.Sprintf("and %d more", more))
	}
}
