package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

// recentApps is how many ended applications the table shows unasked.
const recentApps = 10

var appStates = []view.AppState{view.AppAccepted, view.AppRunning, view.AppFinished, view.AppFailed, view.AppKilled}

// appOrders are the values of --sort. Amounts and times come largest first.
var appOrders = map[string]func(a, b *view.App) int{
	"id":    func(a, b *view.App) int { return a.ID.Compare(b.ID) },
	"name":  func(a, b *view.App) int { return cmp.Compare(a.Name, b.Name) },
	"user":  func(a, b *view.App) int { return cmp.Compare(a.User, b.User) },
	"queue": func(a, b *view.App) int { return cmp.Compare(a.Queue, b.Queue) },
	"state": func(a, b *view.App) int { return cmp.Compare(a.State, b.State) },
	"start": func(a, b *view.App) int { return a.Submitted.Compare(b.Submitted) },
	"time": func(a, b *view.App) int {
		now := time.Now()
		return cmp.Compare(elapsed(b, now), elapsed(a, now))
	},
	"memory": func(a, b *view.App) int { return cmp.Compare(b.Allocated.Memory(), a.Allocated.Memory()) },
	"vcores": func(a, b *view.App) int { return cmp.Compare(b.Allocated.VCores(), a.Allocated.VCores()) },
	"usage":  func(a, b *view.App) int { return cmp.Compare(b.ResourceSeconds.Memory(), a.ResourceSeconds.Memory()) },
}

func elapsed(app *view.App, now time.Time) time.Duration {
	return cmp.Or(app.Finished, now).Sub(app.Submitted)
}

func newApps(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apps [APP]",
		Short: "List applications, or show one in full",
		Long: `List the applications that wait or run, and the latest that have ended.
With APP, show that one in full, however long ago it ended.

%QUEUE and %CLUSTER count what is allocated and what is reserved.
--json lists every application that matches.
--since also searches the ledger, for the latest 1,000 that match.`,
		Example: `  heddle apps --queue root.etl --state running --watch
  heddle apps --since 30d --name nightly --sort usage`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return appArgs(1)(cmd, args)
		},
		ValidArgsFunction: g.completeApps,
	}
	var filter client.AppFilter
	flags := cmd.Flags()
	flags.StringVar(&filter.User, "user", "", "only this `user`'s")
	flags.StringVar(&filter.Queue, "queue", "", "only those in this `queue`")
	flags.StringSliceVar(&filter.States, "state", nil, "only those in these `states`: accepted, running, finished, failed, killed")
	flags.StringVar(&filter.Name, "name", "", "only those with this `text` in their name, in any letter case")
	flags.StringVar(&filter.Since, "since", "", "only those that were open at or after this `time`, such as 2026-11-01 or 12h")
	order := flags.String("sort", "id", "order by this `column`: "+strings.Join(slices.Sorted(maps.Keys(appOrders)), ", "))
	all := flags.BoolP("all", "a", false, "show every application that has ended")
	fetch := func(ctx context.Context, c *client.Client, args []string) (any, error) {
		if len(args) == 1 {
			return fetchApp(ctx, c, appID(args[0]))
		}
		return fetchApps(ctx, c, filter, *order)
	}
	return reporting(g, cmd, fetch, func(w io.Writer, value any) error {
		if one, ok := value.(*fullApp); ok {
			return showApp(w, one)
		}
		apps, _ := value.([]view.App)
		if filter.Since != "" && len(apps) >= usage.MaxSearchedApps {
			cmd.PrintErrln("Older matches may be left out; narrow the search with --name, --user, --queue or --state.")
		}
		if filter.Since == "" && filter.Name != "" && len(apps) == 0 {
			cmd.PrintErrln("Only recent applications were searched; add --since, such as --since 90d, for older ones.")
		}
		shown := apps
		if !*all && filter.States == nil && filter.Since+filter.Name == "" && !flags.Changed("sort") {
			shown = withoutOld(apps)
		}
		if err := showApps(w, shown, time.Now()); err != nil || len(shown) == len(apps) {
			return err
		}
		_, err := fmt.Fprintf(w, "... and %d more that have ended; --all shows them.\n", len(apps)-len(shown))
		return err
	})
}

func fetchApps(ctx context.Context, c *client.Client, filter client.AppFilter, order string) ([]view.App, error) {
	for i, state := range filter.States {
		if filter.States[i] = strings.ToUpper(strings.TrimSpace(state)); !slices.Contains(appStates, view.AppState(filter.States[i])) {
			return nil, usagef("--state %q is not one of %v", state, appStates)
		}
	}
	compare := appOrders[strings.ToLower(strings.TrimSpace(order))]
	if compare == nil {
		return nil, usagef("--sort %q is not one of %v", order, slices.Sorted(maps.Keys(appOrders)))
	}
	if filter.Since != "" {
		since, err := usage.ParseTime("--since", filter.Since, time.Now())
		if err != nil {
			return nil, usageError{err}
		}
		filter.Since = since.Format(time.RFC3339)
	}
	apps, err := c.Apps(ctx, filter)
	slices.SortStableFunc(apps, func(a, b view.App) int { return compare(&a, &b) })
	return apps, err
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
	t := newTable(w, "ID", "NAME", "USER", "QUEUE", "STATE", "TIME", "ALLOCATED", "RESERVED", "%QUEUE", "%CLUSTER", "START", "NOTE")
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
		if app.ShareNote != "" {
			note = strings.TrimPrefix(note+"; over 100%: "+app.ShareNote, "; ")
		}
		t.row(app.ID, shorten(app.Name, 32), app.User, app.Queue, app.State, brief(elapsed(&app, now)),
			orNothing(app.Allocated), orNothing(app.Reserved), ofQueue, ofCluster, app.Submitted.Local().Format("2006-01-02T15:04"), note)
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
