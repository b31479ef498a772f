package logs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"heddle/internal/agent/account"
	"heddle/internal/agent/localize"
)

// localFS is a mounted file system, used with an account's rights.
type localFS struct{ account *account.Account }

// makeLocalRoot makes a folder in which every user can make one, as in /tmp.
func makeLocalRoot(path string) error {
	makingRoot.Lock()
	defer makingRoot.Unlock()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := account.MakeShared(filepath.Dir(filepath.Clean(path))); err != nil {
		return err
	}
	// Only a folder made here is opened up: in /tmp the name could be a user's link.
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Chmod(fs.ModeSticky | 0o777)
}

func (l localFS) Stat(path string) (fs.FileInfo, error) {
	return localize.Local{Account: l.account}.Stat(path)
}

func (l localFS) ReadDir(path string) ([]fs.FileInfo, error) {
	return localize.Local{Account: l.account}.ReadDir(path)
}

func (l localFS) Open(path string) (io.ReadSeekCloser, error) { return l.account.Open(path) }

func (l localFS) MkdirAll(path string, perm fs.FileMode) error {
	if l.account != nil { // its group may be one that all users share
		perm &= 0o700
	}
	return l.account.Do(func() error { return os.MkdirAll(path, perm) })
}

func (l localFS) Create(path string, perm fs.FileMode) (file io.WriteCloser, err error) {
	err = l.account.Do(func() error {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		return err
	})
	return file, err
}

func (l localFS) Rename(from, to string) error {
	return l.account.Do(func() error { return os.Rename(from, to) })
}

func (l localFS) RemoveAll(path string) error {
	return l.account.Do(func() error { return os.RemoveAll(path) })
}

func (localFS) Close() error { return nil }

// makingRoot keeps one upload from using the root while another has made it but
// not yet opened it to every user.
var makingRoot sync.Mutex
