package cli

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newKill(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "kill APP...",
		Short:             "Kill applications",
		Args:              appArgs(math.MaxInt),
		ValidArgsFunction: g.completeApps,
	}
	reason := cmd.Flags().String("reason", "", "`text` for the application's owner to find in its diagnostics")
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		var failures error
		for _, arg := range args {
			switch state, err := c.Kill(cmd.Context(), appID(arg), *reason); {
			case err != nil:
				failures = errors.Join(failures, err)
			case state == view.AppKilled:
				cmd.PrintErrf("Killed %s.\n", arg)
			default:
				cmd.PrintErrf("%s had already ended, as %s.\n", arg, state)
			}
		}
		return failures
	})
	return cmd
}
