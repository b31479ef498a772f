package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newHistory(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [VERSION]",
		Short: "List the versions of the policy",
		Long:  "List the versions of the policy, newest first. Given a version, show the keys that it changed.",
		Args:  cobra.MatchAll(cobra.MaximumNArgs(1), versionArg),
	}
	diff := cmd.Flags().BoolP("diff", "p", false, "show the keys that each version changed")
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, args []string) ([]view.Version, error) {
		versions, err := c.History(ctx)
		if err != nil || len(args) == 0 {
			return versions, err
		}
		*diff = true
		versions = slices.DeleteFunc(versions, func(v view.Version) bool { return v.Version != versionNumber(args) })
		if len(versions) == 0 {
			return nil, fmt.Errorf("version %s is not in the history; `heddle history` lists those that are", args[0])
		}
		return versions, nil
	}, func(w io.Writer, versions []view.Version) error {
		if *diff {
			showDiffs(w, versions)
			return nil
		}
		t := newTable(w, "VERSION", "TIME", "AUTHOR", "ROUTE", "KEYS", "MESSAGE")
		for _, v := range versions {
			t.row(v.Version, v.Time.Local().Format(time.DateTime), v.Author, v.Route, len(v.Changes), shorten(v.Comment, 80))
		}
		return t.flush()
	})
}

func showDiffs(w io.Writer, versions []view.Version) {
	for _, v := range versions {
		fmt.Fprintf(w, "Version %d, %s, by %s (%s)\n", v.Version, v.Time.Local().Format(time.DateTime), plain(v.Author), v.Route)
		if v.Comment != "" {
			fmt.Fprintf(w, "  %s\n", plain(v.Comment))
		}
		showChanges(w, v.Changes)
	}
}

func newRollback(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback VERSION",
		Short: "Bring back an earlier policy, as a new version",
		Args:  cobra.MatchAll(cobra.ExactArgs(1), versionArg),
	}
	e := editFlags(cmd)
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		plan, err := c.Rollback(cmd.Context(), versionNumber(args), e.options)
		return e.show(cmd, plan, err)
	})
	return cmd
}

func newExport(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "export [VERSION]",
		Short:   "Print the live policy, or an earlier one, as capacity-scheduler.xml",
		Example: "  heddle export > capacity-scheduler.xml",
		Args:    cobra.MatchAll(cobra.MaximumNArgs(1), versionArg),
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return export(cmd, c, versionNumber(args))
		}),
	}
}

func export(cmd *cobra.Command, c *client.Client, version int64) error {
	document, err := c.Export(cmd.Context(), version)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(document)
	}
	return err
}

func versionArg(_ *cobra.Command, args []string) error {
	if len(args) > 0 && versionNumber(args) < 1 {
		return fmt.Errorf("%q is not a version; `heddle history` lists them", args[0])
	}
	return nil
}

// versionNumber reads the first argument, and gives 0 if it is none or no number.
func versionNumber(args []string) int64 {
	if len(args) == 0 {
		return 0
	}
	n, _ := strconv.ParseInt(args[0], 10, 64)
	return n
}
