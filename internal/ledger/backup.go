package ledger

import (
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/manager/settings"
)

// Backup writes the embedded ledger as of one moment, gzipped, whether or not a
// manager runs. It writes nothing, and returns false, if there is no such ledger.
func Backup(ctx context.Context, config settings.Ledger, w io.Writer) (bool, error) {
	if _, err := os.Stat(config.Path); config.URL != "" || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	db, err := sql.Open("sqlite", sqliteName(config.Path, "mode=rw"))
	if err != nil {
		return false, err
	}
	defer db.Close()
	snapshot, err := os.CreateTemp(filepath.Dir(config.Path), "ledger-backup-")
	if err != nil {
		return false, err
	}
	defer os.Remove(snapshot.Name())
	defer snapshot.Close()
	if _, err := db.ExecContext(ctx, `VACUUM INTO $1`, snapshot.Name()); err != nil {
		return false, fmt.Errorf("copying the ledger at %s: %w", config, err)
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	if _, err := io.Copy(zipped, snapshot); err != nil {
		return false, err
	}
	return true, zipped.Close()
}

// Unpack puts what Backup wrote in a new file beside the ledger, for Install. It returns "" if r is empty.
func Unpack(config settings.Ledger, r io.Reader) (path string, err error) {
	zipped, err := gzip.NewReader(r)
	if errors.Is(err, io.EOF) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(config.Path), 0o700); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(filepath.Dir(config.Path), "ledger-restore-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, zipped)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// Install makes an unpacked file the ledger, while no manager runs. Unless
// replace is set, it leaves a ledger that is there, and returns false.
func Install(config settings.Ledger, unpacked string, replace bool) (bool, error) {
	if _, err := os.Stat(config.Path); err == nil && !replace {
		return false, nil
	}
	// SQLite would apply the old file's log to the new one.
	if err := errors.Join(os.RemoveAll(config.Path+"-wal"), os.RemoveAll(config.Path+"-shm")); err != nil {
		return false, err
	}
	return true, os.Rename(unpacked, config.Path)
}
