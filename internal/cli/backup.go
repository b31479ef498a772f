package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/daemon"
	"heddle/internal/ledger"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/site"
)

func newBackup(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the manager's state to a file",
		Long: `Save the manager's state to FILE, or to stdout if FILE is "-".

Run it with the manager's own --conf and --data. The manager may be running.
A file of that name is replaced once the new one is whole, unless --no-clobber is given.
The file includes the ledger, unless that is in PostgreSQL.
The file holds secret keys and users' tokens, so only its owner can read it.`,
		Args: cobra.ExactArgs(1),
	}
	noLedger := cmd.Flags().Bool("no-ledger", false, "leave out the ledger, which may be far larger than the rest")
	keep := cmd.Flags().BoolP("no-clobber", "n", false, "refuse to replace a file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		old, _ := os.Stat(args[0])
		if *keep && old != nil && args[0] != "-" {
			return fmt.Errorf("%s exists; choose another name, or drop --no-clobber to replace it", args[0])
		}
		s, err := g.site()
		if err != nil {
			return err
		}
		records, err := daemon.Snapshot(cmd.Context(), s)
		if err != nil {
			return err
		}
		settings, _ := s.Store() // Snapshot has reported its problems
		withLedger := false
		write := func(w io.Writer) (err error) {
			if err = store.WriteBackup(w, records); err != nil || *noLedger {
				return err
			}
			if withLedger, err = ledger.Backup(cmd.Context(), settings.Ledger, w); err != nil {
				return fmt.Errorf("%w; --no-ledger saves the rest", err)
			}
			return nil
		}
		if args[0] == "-" {
			return write(cmd.OutOrStdout())
		}
		if err := replaceFile(args[0], 0o600, write); err != nil {
			return err
		}
		cmd.PrintErrf("Saved %s to %s.\n", count(len(records), "record"), args[0])
		if old != nil {
			cmd.PrintErrf("It replaced a file of %s, last written %s.\n", count(int(old.Size()), "byte"), localTime(old.ModTime()))
		}
		if withLedger {
			cmd.PrintErrln("The file also holds the ledger.")
		}
		return nil
	}
	return cmd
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
	replace := cmd.Flags().Bool("replace", false, "discard what the store and the embedded ledger hold now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := g.site()
		if err != nil {
			return err
		}
		if args[0] == "-" {
			return restore(cmd, s, bufio.NewReader(cmd.InOrStdin()), "stdin", *replace)
		}
		f, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer f.Close()
		return restore(cmd, s, bufio.NewReader(f), args[0], *replace)
	}
	return cmd
}

// restore changes nothing until it has read the whole backup.
func restore(cmd *cobra.Command, s *site.Site, backup *bufio.Reader, name string, replace bool) error {
	records, taken, err := store.ReadDatedBackup(backup, name)
	if err == nil {
		err = record.AgeBackup(records, taken, time.Now())
	}
	if err != nil {
		return err
	}
	settings, _ := s.Store() // Restore reports its problems
	unpacked, err := ledger.Unpack(settings.Ledger, backup)
	if err != nil {
		return fmt.Errorf("%s is not a whole heddle backup, or its ledger cannot be unpacked: %w", name, err)
	}
	defer os.Remove(unpacked)
	if err := daemon.Restore(cmd.Context(), s, records, replace); errors.Is(err, store.ErrNotEmpty) {
		return fmt.Errorf("%w; pass --replace to discard it", err)
	} else if err != nil {
		return err
	}
	if cmd.PrintErrf("Restored %s.\n", count(len(records), "record")); unpacked == "" {
		return nil
	}
	installed, err := ledger.Install(settings.Ledger, unpacked, replace)
	if !installed {
		return done(cmd, err, "Kept the ledger in %s; --replace would put the backup's in its place.", settings.Ledger.Path)
	}
	return done(cmd, err, "Restored the ledger to %s.", settings.Ledger.Path)
}
