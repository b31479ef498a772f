package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newNodes(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "List nodes, with what they offer and hold", Args: cobra.NoArgs}
	partition := cmd.Flags().String("partition", "", "only the nodes of this `partition`; '' is the default one")
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, _ []string) ([]view.Node, error) {
		nodes, err := c.Nodes(ctx)
		return slices.DeleteFunc(nodes, func(n view.Node) bool {
			return cmd.Flags().Changed("partition") && n.Partition != partitionArg(*partition)
		}), err
	}, showNodes)
}

func showNodes(w io.Writer, nodes []view.Node) error {
	t := newTable(w, "NODE", "STATE", "PARTITION", "RACK", "TOTAL", "CONTAINERS", "ALLOCATED", "RESERVED", "HEALTH")
	for _, n := range nodes {
		t.row(n.ID, n.State, view.PartitionName(n.Partition), n.Rack, n.Total, n.Containers,
			orNothing(n.Allocated), orNothing(n.Reserved), shorten(n.HealthReport, 100))
	}
	return t.flush()
}
