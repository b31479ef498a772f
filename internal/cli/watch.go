package cli

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
)

const (
	watchInterval = 2 * time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

// reporting makes cmd fetch a value and show it: once or with --watch, as text
// or with --json.
func reporting[T any](g *globals, cmd *cobra.Command,
	fetch func(context.Context, *client.Client, []string) (T, error), show func(io.Writer, T) error,
) *cobra.Command {
	asJSON := jsonFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "show it again every 2 seconds, until interrupted")
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		render := func(w io.Writer) error {
			value, err := fetch(cmd.Context(), c, args)
			switch {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(w, value)
			}
			return show(w, value)
		}
		if *watch {
			return repeat(cmd, render)
		}
		return render(cmd.OutOrStdout())
	})
	return cmd
}

// repeat renders until interrupted. Once it has worked, it outlasts a manager's restart.
func repeat(cmd *cobra.Command, render func(io.Writer) error) error {
	out := cmd.OutOrStdout()
	for first := true; ; first = false {
		var frame bytes.Buffer
		if isTerminal(out) {
			frame.WriteString(clearScreen)
		} else if !first {
			frame.WriteString("\n")
		}
		switch err := render(&frame); {
		case cmd.Context().Err() != nil:
			return nil
		case err != nil && first:
			return err
		case err != nil:
			cmd.PrintErrf("heddle: %v\n", err)
		default:
			if _, err := frame.WriteTo(out); err != nil {
				return err
			}
		}
		select {
		case <-cmd.Context().Done():
			return nil
		case <-time.After(watchInterval):
		}
	}
}
