package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"heddle/internal/daemon"
	"heddle/internal/site"
)

// serving gives cmd the flags of a daemon, and makes it run one.
func serving(g *globals, cmd *cobra.Command, level slog.Level, run func(*site.Site, daemon.Logs) error) *cobra.Command {
	flags := cmd.Flags()
	flags.BoolVar(&g.TrustNetwork, "trust-network", false,
		"listen beyond loopback without Kerberos; whoever can connect can then run commands as anyone")
	flags.TextVar(&level, "log-level", level, "least `level` to log: debug, info, warn or error")
	asJSON := flags.Bool("log-json", false, "log in JSON")
	logger := func(level slog.Level) *slog.Logger {
		if *asJSON {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		}
		return slog.New(newPlainLog(cmd.ErrOrStderr(), level))
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := g.site()
		if err != nil {
			return err
		}
		// No level silences the record of who changed what.
		return run(s, daemon.Logs{Log: logger(level), Audit: logger(slog.LevelInfo)})
	}
	return cmd
}

func newManager(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the manager, in place of Hadoop's ResourceManager",
		Long: `Run the manager in the foreground, logging to stderr.

SIGTERM stops it cleanly; running containers go on. SIGHUP reads the policy file
and the include and exclude files again, as 'yarn rmadmin -refreshQueues' and
'-refreshNodes -g' do.`,
		Args: cobra.NoArgs,
	}
	return serving(g, cmd, slog.LevelInfo, func(s *site.Site, logs daemon.Logs) error {
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		m, err := daemon.NewManager(s, logs)
		if err != nil {
			return err
		}
		go func() {
			for range hangUps {
				m.Refresh()
			}
		}()
		return m.Run(cmd.Context())
	})
}

func newAgent(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run this node's agent, in place of Hadoop's NodeManager",
		Long: `Run this node's agent in the foreground, logging to stderr.

SIGTERM stops it cleanly. Running containers go on, for the next agent to take
over, unless yarn.nodemanager.recovery.supervised is false.`,
		Args: cobra.NoArgs,
	}
	return serving(g, cmd, slog.LevelInfo, func(s *site.Site, logs daemon.Logs) error {
		return daemon.RunAgent(cmd.Context(), s, logs)
	})
}
