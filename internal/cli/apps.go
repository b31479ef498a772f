package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// recentApps is how many ended applications the table shows unasked.
const recentApps = 10

var appStates = []view.AppState{view.AppAccepted, view.AppRunning, view.AppFinished, view.AppFailed, view.AppKilled}

func newApps(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apps",
		Short: "List applications",
		Long: `List the applications that wait or run, and the latest that have ended.

%QUEUE and %CLUSTER count what is allocated and what is reserved.
--json lists every application that matches.`,
		Example: "  heddle apps --queue root.etl --state running --watch",
		Args:    cobra.NoArgs,
	}
	var filter client.AppFilter
	flags := cmd.Flags()
	flags.StringVar(&filter.User, "user", "", "only this `user`'s")
	flags.StringVar(&filter.Queue, "queue", "", "only those in this `queue`")
	flags.StringSliceVar(&filter.States, "state", nil, "only those in these `states`: accepted, running, finished, failed, killed")
	all := flags.BoolP("all", "a", false, "show every application that has ended")
	fetch := func(ctx context.Context, c *client.Client, _ []string) ([]view.App, error) {
		for i, state := range filter.States {
			if filter.States[i] = strings.ToUpper(strings.TrimSpace(state)); !slices.Contains(appStates, view.AppState(filter.States[i])) {
				return nil, usagef("--state %q is not one of %v", state, appStates)
			}
		}
		return c.Apps(ctx, filter)
	}
	return reporting(g, cmd, fetch, func(w io.Writer, apps []view.App) error {
		shown := apps
		if !*all && filter.States == nil {
			shown = withoutOld(apps)
		}
		if err := showApps(w, shown, time.Now()); err != nil || len(shown) == len(apps) {
			return err
		}
		_, err := fmt.Fprintf(w, "... and %d more that have ended; --all shows them.\n", len(apps)-len(shown))
		return err
	})
}

func withoutOld(apps []view.App) []view.App {
	var kept []view.App
	ended := 0
	for _, app := range slices.Backward(apps) {
		if app.State.Final() {
			ended++
		}
		if !app.State.Final() || ended <= recentApps {
			kept = append(kept, app)
		}
	}
	slices.Reverse(kept)
	return kept
}

func showApps(w io.Writer, apps []view.App, now time.Time) error {
	t := newTable(w, "ID", "NAME", "USER", "QUEUE", "STATE", "TIME", "ALLOCATED", "RESERVED", "%QUEUE", "%CLUSTER", "NOTE")
	for _, app := range apps {
		var ofQueue, ofCluster, note string
		if !app.State.Final() {
			ofQueue, ofCluster = percent(app.PercentOfQueue), percent(app.PercentOfCluster)
		}
		if app.Waiting != "" {
			note = "waits: " + app.Waiting
		} else if app.State == view.AppFinished {
			note = strings.ToLower(string(app.FinalStatus))
		}
		t.row(app.ID, shorten(app.Name, 32), app.User, app.Queue, app.State, brief(cmp.Or(app.Finished, now).Sub(app.Submitted)),
			orNothing(app.Allocated), orNothing(app.Reserved), ofQueue, ofCluster, note)
	}
	return t.flush()
}

// appArgs accepts from one to most application ids.
func appArgs(most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return usagef("name an application by its id, as `heddle apps` shows it")
		}
		for _, arg := range args {
			if _, err := yarnid.ParseApp(arg); err != nil {
				return err
			}
		}
		return nil
	}
}

// appID reads an argument that appArgs has accepted.
func appID(arg string) yarnid.App {
	id, _ := yarnid.ParseApp(arg)
	return id
}

// completeApps offers the ids of applications to the shell.
func (g *globals) completeApps(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	// A completion has nowhere to report an error.
	_ = g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		apps, err := c.Apps(ctx, client.AppFilter{})
		for _, app := range withoutOld(apps) {
			ids = append(ids, cobra.CompletionWithDesc(app.ID.String(), plain(app.Name)))
		}
		return err
	})(cmd, nil)
	return ids, cobra.ShellCompDirectiveNoFileComp
}
