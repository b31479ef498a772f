package localize

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/agent/account"
)

// Local is the node's own file system, read with an account's rights.
type Local struct{ Account *account.Account }

// Stat implements Source.
func (l Local) Stat(path string) (info fs.FileInfo, err error) {
	err = l.Account.Do(func() error {
		info, err = os.Stat(path)
		return err
	})
	return info, err
}

// ReadDir implements Source. Like Hadoop, it follows links.
func (l Local) ReadDir(path string) (infos []fs.FileInfo, err error) {
	err = l.Account.Do(func() error {
		entries, err := os.ReadDir(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			info, err := os.Stat(filepath.Join(path, entry.Name()))
			if err != nil {
				return err
			}
			infos = append(infos, info)
		}
		return nil
	})
	return infos, err
}

// Open implements Source.
func (l Local) Open(path string) (io.ReadCloser, error) { return l.Account.Open(path) }

// Close implements Source.
func (Local) Close() error { return nil }
