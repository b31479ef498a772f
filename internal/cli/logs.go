package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// launchFiles are the agent's own record of a launch, shown only when named.
var launchFiles = []string{"launch_container.sh", "directory.info", "prelaunch.out"}

type logsFlags struct {
	container    string
	files        []string
	tail         int64
	follow, list bool
	asJSON       *bool
}

func newLogs(g *globals) *cobra.Command {
	f := &logsFlags{}
	cmd := &cobra.Command{
		Use:   "logs APP",
		Short: "Print an application's logs",
		Long: `Print the logs of an application's containers, while it runs or afterwards.

Each file that is not empty follows a heading. Headings go to stderr, so stdout
holds only what the containers wrote.`,
		Example:           "  heddle logs application_1700000000000_0007 --file stderr --follow",
		Args:              appArgs(1),
		ValidArgsFunction: g.completeApps,
		RunE:              g.connected(f.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.container, "container", "c", "", "only the container with this `id`, or the end of it, such as 000002")
	flags.StringSliceVar(&f.files, "file", nil, "only the files of these `names`, such as stdout")
	flags.Int64Var(&f.tail, "tail", 0, "only the last `bytes` of each file")
	flags.BoolVarP(&f.follow, "follow", "f", false, "go on printing until the application ends")
	flags.BoolVar(&f.list, "list", false, "list the files instead")
	f.asJSON = jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("follow", "list")
	cmd.MarkFlagsMutuallyExclusive("follow", "json")
	return cmd
}

// find returns the logs that the flags select, and whether more can come.
func (f *logsFlags) find(ctx context.Context, c *client.Client, id yarnid.App) (logs []client.Log, running bool, err error) {
	app, err := c.App(ctx, id)
	if err != nil {
		return nil, false, err
	}
	logs, err = c.Logs(ctx, app)
	return slices.DeleteFunc(logs, func(log client.Log) bool { return !f.selects(app, log) }), !app.State.Final(), err
}

func (f *logsFlags) selects(app view.App, log client.Log) bool {
	switch {
	case !strings.HasSuffix(log.Container.String(), f.container), f.files != nil && !slices.Contains(f.files, log.File):
		return false
	case f.list:
		return true
	case f.container == "" && client.IsEventLog(app, log):
		return false
	}
	return f.files != nil || !slices.Contains(launchFiles, log.File)
}

func (f *logsFlags) offset(log client.Log) int64 {
	if f.tail <= 0 {
		return 0
	}
	return max(log.Size-f.tail, 0)
}

func (f *logsFlags) run(cmd *cobra.Command, c *client.Client, args []string) error {
	if f.follow {
		return f.followAll(cmd, c, appID(args[0]))
	}
	logs, _, failures := f.find(cmd.Context(), c, appID(args[0]))
	switch {
	case len(logs) == 0 && failures != nil:
		return failures
	case len(logs) == 0:
		return fmt.Errorf("no such log of %s is on any node: no container has started, the logs have expired, "+
			"or --container or --file matches nothing", args[0])
	case *f.asJSON:
		return errors.Join(printJSON(cmd.OutOrStdout(), logs), failures)
	case f.list:
		t := newTable(cmd.OutOrStdout(), "CONTAINER", "NODE", "FILE", "BYTES")
		for _, log := range logs {
			t.row(log.Container, log.Node, log.File, log.Size)
		}
		return errors.Join(t.flush(), failures)
	}
	for _, log := range logs {
		if log.Size > 0 {
			cmd.PrintErrf("==> %s/%s on %s <==\n", log.Container, plain(log.File), plain(log.Node))
			failures = errors.Join(failures, c.CopyLog(cmd.Context(), cmd.OutOrStdout(), log, f.offset(log), false))
		}
	}
	return failures
}

// followAll prints each line under its container's number, and looks for new
// files until the application ends.
func (f *logsFlags) followAll(cmd *cobra.Command, c *client.Client, id yarnid.App) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	out := &console{cmd: cmd, byLine: true, broken: cancel}
	var streams sync.WaitGroup
	defer streams.Wait()
	seen := map[string]bool{}
	for ctx.Err() == nil {
		logs, running, err := f.find(ctx, c, id)
		for _, log := range logs {
			name := fmt.Sprintf("%06d/%s", log.Container.Seq(), plain(log.File))
			if key := log.Container.String() + name; !seen[key] {
				seen[key] = true
				streams.Go(func() {
					w := &stream{console: out, w: cmd.OutOrStdout(), prefix: name + ": "}
					if err := errors.Join(c.CopyLog(ctx, w, log, f.offset(log), true), w.Close()); err != nil && ctx.Err() == nil {
						out.Notice(name + ": " + err.Error())
					}
				})
			}
		}
		if !running && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return nil
}
