package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/daemon"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
)

func newBackup(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the manager's state to a file",
		Long: `Save the manager's state to FILE, or to stdout if FILE is "-".

Run it with the manager's own --conf and --data. The manager may be running.
The file holds secret keys and users' tokens, so only its owner can read it.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := g.site()
			if err != nil {
				return err
			}
			records, err := daemon.Snapshot(cmd.Context(), s)
			if err != nil {
				return err
			}
			write := func(w io.Writer) error { return store.WriteBackup(w, records) }
			if args[0] == "-" {
				return write(cmd.OutOrStdout())
			}
			if err := replaceFile(args[0], 0o600, write); err != nil {
				return err
			}
			cmd.PrintErrf("Saved %s to %s.\n", count(len(records), "record"), args[0])
			return nil
		},
	}
}

func newRestore(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into the manager's store",
		Long: `Load a backup from FILE, or from stdin if FILE is "-", while no manager runs.

The store is the one that --conf and --data select, so a backup of one
manager's file can be restored into ZooKeeper or etcd, and the reverse.`,
		Args: cobra.ExactArgs(1),
	}
	replace := cmd.Flags().Bool("replace", false, "discard what the store holds now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := g.site()
		if err != nil {
			return err
		}
		records, taken, err := readBackup(cmd, args[0])
		if err == nil {
			err = record.AgeBackup(records, taken, time.Now())
		}
		if err != nil {
			return err
		}
		err = daemon.Restore(cmd.Context(), s, records, *replace)
		if errors.Is(err, store.ErrNotEmpty) {
			return fmt.Errorf("%w; pass --replace to discard it", err)
		}
		if err == nil {
			cmd.PrintErrf("Restored %s.\n", count(len(records), "record"))
		}
		return err
	}
	return cmd
}

func readBackup(cmd *cobra.Command, path string) ([]store.Record, time.Time, error) {
	if path == "-" {
		return store.ReadDatedBackup(cmd.InOrStdin(), "stdin")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer f.Close()
	return store.ReadDatedBackup(f, path)
}
