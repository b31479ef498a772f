package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newPartitions(g *globals) *cobra.Command {
	listing := func(cmd *cobra.Command) *cobra.Command {
		return reporting(g, cmd, func(ctx context.Context, c *client.Client, _ []string) (view.Labels, error) {
			return c.Partitions(ctx)
		}, showPartitions)
	}
	cmd := listing(&cobra.Command{
		Use:     "partitions",
		Short:   "List and change partitions (Hadoop's node labels)",
		Example: "  heddle partitions add gpu\n  heddle partitions assign gpu node7 node8",
		Args:    cobra.NoArgs,
	})
	cmd.AddCommand(listing(&cobra.Command{Use: "list", Short: "List partitions", Args: cobra.NoArgs}),
		newPartitionsAdd(g), newPartitionsRemove(g), newPartitionsAssign(g), newPartitionsUnassign(g))
	return cmd
}

func showPartitions(w io.Writer, labels view.Labels) error {
	assigned := map[string][]string{}
	for _, node := range slices.Sorted(maps.Keys(labels.Nodes)) {
		assigned[labels.Nodes[node]] = append(assigned[labels.Nodes[node]], node)
	}
	t := newTable(w, "PARTITION", "EXCLUSIVE", "NODES", "TOTAL", "ALLOCATED", "RESERVED", "PENDING", "ASSIGNED")
	for _, p := range labels.Partitions {
		t.row(view.PartitionName(p.Name), p.Exclusive, p.Nodes, orNothing(p.Total), orNothing(p.Allocated),
			orNothing(p.Reserved), orNothing(p.Pending), shorten(strings.Join(assigned[p.Name], ","), 60))
	}
	return t.flush()
}

func newPartitionsAdd(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME...", Short: "Declare partitions", Args: cobra.MinimumNArgs(1)}
	exclusive := cmd.Flags().Bool("exclusive", true, "with --exclusive=false, idle nodes also serve the default partition")
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, names []string) error {
		return done(cmd, c.AddPartitions(cmd.Context(), names, *exclusive), "Added %s.", strings.Join(names, ", "))
	})
	return cmd
}

func newPartitionsRemove(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a partition; its nodes go to the default one", Args: cobra.ExactArgs(1),
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return done(cmd, c.RemovePartition(cmd.Context(), args[0]), "Removed %s.", args[0])
		}),
	}
}

func newPartitionsAssign(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "assign NAME NODE...", Short: "Put nodes, each a host or host:port, in a partition", Args: cobra.MinimumNArgs(2),
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return assign(cmd, c, partitionArg(args[0]), args[1:])
		}),
	}
}

func newPartitionsUnassign(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "unassign NODE...", Short: "Put nodes back in the default partition", Args: cobra.MinimumNArgs(1),
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, nodes []string) error { return assign(cmd, c, "", nodes) }),
	}
}

func assign(cmd *cobra.Command, c *client.Client, partition string, nodes []string) error {
	registered, err := c.Nodes(cmd.Context())
	if err == nil {
		err = c.AssignNodes(cmd.Context(), partition, nodes)
	}
	if err != nil {
		return err
	}
	for _, name := range nodes {
		note := " (no node of that name is registered now)"
		if slices.ContainsFunc(registered, func(n view.Node) bool {
			return n.ID == name || strings.EqualFold(n.Host, strings.TrimSuffix(name, ":0"))
		}) {
			note = ""
		}
		cmd.PrintErrf("Put %s in %s%s.\n", name, view.PartitionName(partition), note)
	}
	return nil
}
