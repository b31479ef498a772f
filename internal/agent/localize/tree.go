package localize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Limits on one resource, well above what a Python environment or a JDK needs.
const (
	maxEntries = 2_000_000
	maxDepth   = 256
)

// tree writes the files of one resource, within limits and never outside root.
// As in Hadoop, every file becomes read-only and executable.
type tree struct {
	ctx      context.Context
	root     *os.Root
	public   bool
	maxBytes int64

	bytes, entries int64
	made           map[string]bool // folders
}

// admit checks the name of a new entry, and makes its folder.
func (t *tree) admit(name string) (string, error) {
	switch t.entries++; {
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("the entry %q would be written outside the archive's folder", name)
	case t.entries > maxEntries:
		return "", fmt.Errorf("it has more than %d entries", maxEntries)
	case strings.Count(name, "/") > maxDepth:
		return "", fmt.Errorf("its folders are nested more than %d deep", maxDepth)
	case t.ctx.Err() != nil:
		return "", t.ctx.Err()
	}
	name = path.Clean(name)
	return name, t.mkdirAll(path.Dir(name))
}

func (t *tree) folder(name string) error {
	name, err := t.admit(name)
	if err != nil {
		return err
	}
	return t.mkdirAll(name)
}

func (t *tree) mkdirAll(name string) error {
	if name == "." || t.made[name] {
		return nil
	}
	if err := t.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if t.made == nil {
		t.made = map[string]bool{}
	}
	t.made[name] = true
	err := t.root.Mkdir(name, 0o700)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err == nil && t.public:
		return t.root.Chmod(name, 0o755)
	}
	return err
}

// create calls makeEntry with the checked name. A later entry replaces an earlier one.
func (t *tree) create(name string, makeEntry func(name string) error) error {
	name, err := t.admit(name)
	if err != nil {
		return err
	}
	if err = makeEntry(name); errors.Is(err, fs.ErrExist) && t.root.Remove(name) == nil {
		err = makeEntry(name)
	}
	return err
}

func (t *tree) file(name string, content io.Reader) error {
	return t.create(name, func(name string) error {
		file, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
		if err != nil {
			return err
		}
		err = t.copy(file, content)
		if err == nil && t.public {
			err = file.Chmod(0o555)
		}
		return errors.Join(err, file.Close())
	})
}

// copy works in pieces, so that it notices a cancellation and the size limit.
func (t *tree) copy(to *os.File, from io.Reader) error {
	for t.ctx.Err() == nil {
		n, err := io.CopyN(to, from, min(8<<20, t.maxBytes-t.bytes+1))
		if t.bytes += n; t.bytes > t.maxBytes {
			return fmt.Errorf("it takes more than %d MiB on disk; raise heddle.agent.max-resource-size-mb", t.maxBytes>>20)
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			return nil
		}
		if err != nil {
			return err
		}
	}
	return t.ctx.Err()
}

// symlink allows any target, since a Python environment links to the system's
// interpreter. Nothing is written through a link that leads outside.
func (t *tree) symlink(name, target string) error {
	return t.create(name, func(name string) error { return t.root.Symlink(target, name) })
}

func (t *tree) hardLink(name, target string) error {
	return t.create(name, func(name string) error { return t.root.Link(target, name) })
}
