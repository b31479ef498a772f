package cli

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/client/job"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// interrupted is the status that a shell gives a command ended by Ctrl-C.
const interrupted = exitStatus(130)

type runFlags struct {
	client.Submission
	job.Job
	memory, vcores   string
	resources, files []string
	priority         int32
	detach, label    bool
}

func newRun(g *globals) *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command on the cluster",
		Long: `Run a command in containers, as an ordinary application.

The arguments arrive as given; no shell expands them. Each copy of the command
gets $HEDDLE_RANK, from 0, and $HEDDLE_COUNT. heddle streams their output, says
why they wait, and exits with the status of the lowest rank that failed. A rank
that is preempted, or whose node is lost, runs again. Ctrl-C kills them all.

With --gang the ranks start together or not at all, and all stop when one fails
or is lost. Each also gets $HEDDLE_HOSTS, and PyTorch's $RANK, $WORLD_SIZE,
$LOCAL_RANK, $MASTER_ADDR and $MASTER_PORT.`,
		Example: `  heddle run -- echo hello
  heddle run -n 4 --label -- sh -c 'echo $HEDDLE_RANK of $HEDDLE_COUNT'
  heddle run --queue ml --partition gpu --resource yarn.io/gpu=2 --file train.py -- python3 train.py
  heddle run --gang -n 8 --retries 2 --resource yarn.io/gpu=1 --file train.py -- python3 train.py`,
		Args: f.check,
		RunE: g.connected(f.run),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&f.Queue, "queue", "q", "default", "`queue` to submit to; placement rules may choose another")
	flags.StringVar(&f.memory, "memory", "1Gi", "memory `amount` for each container; a bare number is MiB")
	flags.StringVar(&f.vcores, "vcores", "1", "`number` of vcores for each container")
	flags.StringArrayVar(&f.resources, "resource", nil, "`NAME=N` of another resource for each container")
	flags.StringVar(&f.Partition, "partition", "", "`partition` to run in")
	flags.IntVarP(&f.Count, "count", "n", 1, "`number` of containers")
	flags.BoolVar(&f.Gang, "gang", false, "start the containers together, and stop all when one fails")
	flags.IntVar(&f.Retries, "retries", 0, "`number` of times that a gang starts again after a failure")
	flags.DurationVar(&f.Lifetime, "lifetime", 0, "`time` from submission after which it is killed; lets it use room that is kept for a gang")
	flags.StringArrayVar(&f.files, "file", nil, "`path` to copy into the working folder; nodes must be able to read it there")
	flags.StringArrayVarP(&f.Env, "env", "e", nil, "`NAME=VALUE` to set in the environment")
	flags.StringVar(&f.Name, "name", "", "`name` of the application (default: that of the command)")
	flags.StringArrayVar(&f.Tags, "tag", nil, "`tag` for the application")
	flags.Int32Var(&f.priority, "priority", 0, "application `priority`; higher goes first")
	flags.BoolVarP(&f.detach, "detach", "d", false, "print the application's id, and leave it running")
	flags.BoolVar(&f.label, "label", false, "start each line of output with its rank")
	return cmd
}

func (f *runFlags) check(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("name a command to run, as in: heddle run -- echo hello")
	case f.Count < 1 || f.Count > job.MaxCount:
		return fmt.Errorf("-n must be from 1 to %d", job.MaxCount)
	case f.Gang && f.Count > job.MaxGang:
		return fmt.Errorf("-n must be at most %d with --gang", job.MaxGang)
	case f.Retries < 0 || f.Lifetime < 0:
		return errors.New("--retries and --lifetime cannot be negative")
	case f.Retries > 0 && !f.Gang:
		return errors.New("--retries starts a gang again; add --gang")
	}
	for _, pair := range f.Env {
		if name, _, ok := strings.Cut(pair, "="); !ok || name == "" {
			return fmt.Errorf("--env %q is not NAME=VALUE", pair)
		}
	}
	for _, pair := range f.resources {
		if !strings.Contains(pair, "=") {
			return fmt.Errorf("--resource %q is not NAME=N, as in %s=1", pair, resource.GPUName)
		}
	}
	return f.setSize(resource.Basic(), nil)
}

func (f *runFlags) setSize(types resource.Types, others []string) error {
	f.Types = types
	for _, pair := range append([]string{"memory=" + f.memory, "vcores=" + f.vcores}, others...) {
		name, text, _ := strings.Cut(pair, "=")
		i, err := types.Lookup(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		if f.Size[i], err = types[i].ParseAmount(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (f *runFlags) addFiles() error {
	for _, path := range f.files {
		file, err := job.NewFile(path)
		if err != nil {
			return fmt.Errorf("--file %s: %w", path, errors.Unwrap(err))
		}
		if slices.ContainsFunc(f.Files, func(other job.File) bool { return other.Name() == file.Name() }) {
			return usagef("two --file paths end in %s, and the working folder can hold only one", file.Name())
		}
		f.Files = append(f.Files, file)
	}
	return nil
}

func (f *runFlags) submit(cmd *cobra.Command, c *client.Client, args []string) (yarnid.App, error) {
	f.Args, f.Partition = args, partitionArg(f.Partition)
	if f.Name == "" {
		f.Name = strings.ToValidUTF8(filepath.Base(args[0]), "?")
	}
	if cmd.Flags().Changed("priority") {
		f.Priority = &f.priority
	}
	if err := f.addFiles(); err != nil {
		return yarnid.App{}, err
	}
	types, err := c.ResourceTypes(cmd.Context())
	if err == nil {
		err = f.setSize(types, f.resources)
	}
	if err != nil {
		return yarnid.App{}, err
	}
	return c.Submit(cmd.Context(), f.Submission, f.Job)
}

func (f *runFlags) run(cmd *cobra.Command, c *client.Client, args []string) error {
	id, err := f.submit(cmd, c, args)
	switch {
	case cmd.Context().Err() != nil && id != (yarnid.App{}):
		return abandon(cmd, c, id)
	case err != nil:
		return err
	case f.detach:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), id)
		return err
	}
	// A reader that has gone, as under `| head`, ends the job instead of orphaning it.
	signal.Ignore(syscall.SIGPIPE)
	ctx, cancel := untilHangUp(cmd.Context())
	defer cancel()
	app, err := c.Follow(ctx, id, &console{cmd: cmd, label: f.label, byLine: f.label || f.Count > 1, broken: cancel})
	if ctx.Err() != nil {
		return abandon(cmd, c, id)
	}
	if err != nil {
		return fmt.Errorf("lost sight of %s, which may still be running: %w", id, err)
	}
	return f.outcome(cmd, app)
}

func abandon(cmd *cobra.Command, c *client.Client, id yarnid.App) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), 30*time.Second)
	defer cancel()
	if _, err := c.Kill(ctx, id, "heddle run was interrupted"); err != nil {
		return fmt.Errorf("%s may still be running; end it with `heddle kill`: %w", id, err)
	}
	cmd.PrintErrf("heddle: killed %s\n", id)
	return interrupted
}

func (f *runFlags) outcome(cmd *cobra.Command, app view.App) error {
	if app.FinalStatus == view.StatusSucceeded {
		return nil
	}
	status, exited := job.ExitStatus(app.Diagnostics)
	if !exited {
		return fmt.Errorf("%s ended as %s: %s", app.ID, app.FinalStatus, paragraph(app.Diagnostics))
	}
	if f.Count > 1 {
		cmd.PrintErrf("heddle: %s\n", plain(app.Diagnostics))
	}
	return exitStatus(status)
}
