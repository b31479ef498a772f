// Package cli is heddle's command line: one file for each command.
//
// Results go to stdout and messages to stderr. The exit status is 0 when done,
// 1 when refused or failed, and 2 for wrong usage.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

// section is a heading of the help, with its commands.
type section struct {
	title    string
	commands []func(*globals) *cobra.Command
}

func sections() []section {
	type commands = []func(*globals) *cobra.Command
	return []section{
		{"Run a cluster:", commands{
			newUp,
			newManager,
			newAgent,
			newBackup,
			newRestore,
			newVersion,
		}},
		{"Run and watch applications:", commands{
			newRun,
			newStatus,
			newApps,
			newExplain,
			newLogs,
			newKill,
			newMove,
			newQueues,
			newNodes,
			newUsage,
		}},
		{"Change the live cluster:", commands{
			newPlan,
			newApply,
			newExport,
			newHistory,
			newRollback,
			newSchedulerConf,
			newMappings,
			newPartitions,
			newImport,
		}},
		{"Try a policy offline:", commands{
			newCheck,
			newSimulate,
			newTrace,
			newConvert,
		}},
	}
}

// globals are the flags that every command takes.
type globals struct {
	site.Options
}

// site loads the configuration folder.
func (g *globals) site() (*site.Site, error) { return site.Load(g.Options) }

// connected adapts a command that talks to the manager.
func (g *globals) connected(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := g.site()
		if err != nil {
			return err
		}
		c, err := client.New(s)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd, c, args)
	}
}

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	ctx, stop := untilSignal(time.Second)
	defer stop()
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// untilSignal ends at SIGINT or SIGTERM. Another one, after grace, ends the
// process at once. Not sooner: timeout(1) signals its child and then its whole
// group, and a run must still get to kill its application.
func untilSignal(grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })
	return ctx, stop
}

// untilHangUp also ends when the terminal closes, except under nohup.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(withHadoopFlags(root, args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Whatever fails before a command begins is a matter of usage.
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !begun {
		err = usageError{err}
	}
	return report(cmd, err)
}

func newRoot() *cobra.Command {
	g := &globals{}
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "heddle",
		Short: "Share a cluster among teams, in place of Hadoop YARN",
		Long: `heddle shares a cluster among teams. It speaks Hadoop YARN's protocols and reads
its files, so Spark, MapReduce and the yarn command run on it unchanged.`,
		Example: `  heddle up                  # a cluster on this machine
  heddle run -- echo hello   # in another terminal`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.ConfDir, "conf", site.DefaultConfDir(),
		"`folder` of Hadoop's XML files: $HADOOP_CONF_DIR, $YARN_CONF_DIR, or else settings for one machine")
	flags.StringVar(&g.DataDir, "data", "", "`folder` for state, containers and logs (default ~/.local/state/heddle)")
	for _, s := range sections() {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title})
		for _, build := range s.commands {
			cmd := build(g)
			cmd.GroupID = s.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(containerCommands()...)
	return root
}

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus ends a command that has already said all it has to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func report(cmd *cobra.Command, err error) int {
	var (
		status   exitStatus
		usage    usageError
		problems conf.Problems
	)
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, &usage):
		cmd.PrintErrf("heddle: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return 2
	case errors.As(err, &problems):
		cmd.PrintErrln(err)
	default:
		cmd.PrintErrf("heddle: %v\n", err)
	}
	return 1
}
