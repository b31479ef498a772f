package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newDrain(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain HOST...",
		Short: "Stop new work from going to nodes",
		Long: `Stop new work from going to nodes, each a HOST or HOST:PORT, until they are resumed.

A node has drained once every application that ran there has ended, since those
may still need its shuffle files. Its agent stays up, and no file is edited.`,
		Example: "  heddle nodes drain worker7 --reason 'new disk' --timeout 1h --wait",
		Args:    cobra.MinimumNArgs(1),
	}
	reason := cmd.Flags().String("reason", "", "`text` for others to read")
	timeout := cmd.Flags().Duration("timeout", 0, "end the containers that still run after this `time` (default: never)")
	wait := cmd.Flags().Bool("wait", false, "return only when the nodes have drained")
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		var limit string
		if *timeout < 0 {
			return usagef("--timeout cannot be negative")
		} else if cmd.Flags().Changed("timeout") {
			limit = timeout.String()
		}
		nodes, err := c.Drain(cmd.Context(), args, *reason, limit)
		for i := 0; i < len(nodes) && err == nil; i++ {
			err = reportDrain(cmd, c, nodes[i].ID, *wait)
		}
		return err
	})
	return cmd
}

// reportDrain says what a node waits for and, with wait, each change of that until it has drained.
func reportDrain(cmd *cobra.Command, c *client.Client, id string, wait bool) error {
	for said, heard := "", time.Now(); ; {
		n, err := c.Node(cmd.Context(), id)
		switch {
		case err != nil && (said == "" || time.Since(heard) > time.Minute):
			return err
		case err != nil: // after a restart, the manager does not know the node until it registers
		case n.Drain == nil:
			return fmt.Errorf("%s was resumed before it had drained", id)
		case n.Drain.Done:
			cmd.PrintErrf("%s has drained.\n", id)
			return nil
		default:
			if heard = time.Now(); waitsFor(&n) != said {
				said = waitsFor(&n)
				cmd.PrintErrf("%s is draining, and waits for %s.\n", id, said)
			}
		}
		if !wait {
			return nil
		}
		select {
		case <-cmd.Context().Done():
			return fmt.Errorf("interrupted; %s goes on draining", id)
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func newResume(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "resume HOST...",
		Short: "Let drained nodes take work again",
		Args:  cobra.MinimumNArgs(1),
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
			_, err := c.Resume(cmd.Context(), args)
			return done(cmd, err, "Resumed %s.", strings.Join(args, ", "))
		}),
	}
}

func drainedBy(d *view.Drain) string {
	return strings.TrimSuffix("drained by "+d.By+": "+d.Reason, ": ")
}

func waitsFor(n *view.Node) string {
	if n.Drain.Done {
		return ""
	}
	var names []string
	for _, id := range n.Drain.WaitsFor[:min(len(n.Drain.WaitsFor), 5)] {
		names = append(names, id.String())
	}
	if len(names) < n.Drain.Apps {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s and the end of %s (%s)", count(n.Containers, "container"), count(n.Drain.Apps, "application"), strings.Join(names, ", "))
}
