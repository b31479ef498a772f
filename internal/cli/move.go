package cli

import (
	"github.com/spf13/cobra"

	"heddle/internal/client"
)

func newMove(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "move APP QUEUE",
		Short: "Move an application, with its containers, to another queue",
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(cmd *cobra.Command, args []string) error {
			return appArgs(1)(cmd, args[:1])
		}),
		ValidArgsFunction: g.completeApps,
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
			app, err := c.Move(cmd.Context(), appID(args[0]), args[1])
			return done(cmd, err, "Moved %s to %s.", args[0], app.Queue)
		}),
	}
}
