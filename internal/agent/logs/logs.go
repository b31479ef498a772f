// Package logs keeps containers' log files: on the node while an application
// runs, and afterwards either there for a while, or aggregated on a shared file
// system in the format that "yarn logs" reads.
package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/yarnid"
)

// Listing is the JSON that describes an application's logs.
type Listing struct {
	Containers []Container `json:"containers"`
}

// Container describes the logs of one container.
type Container struct {
	ID         yarnid.Container `json:"containerId"`
	Node       string           `json:"nodeId"`
	Running    bool             `json:"running"`
	Aggregated bool             `json:"aggregated"`
	Files      []File           `json:"files"`
}

// AddUploaded puts the container's files that have already left the node before those that are there.
func (c *Container) AddUploaded(uploaded []Container) {
	if i := slices.IndexFunc(uploaded, func(other Container) bool { return other.ID == c.ID }); i >= 0 {
		gone := slices.DeleteFunc(uploaded[i].Files, func(f File) bool {
			return slices.ContainsFunc(c.Files, func(here File) bool { return here.Name == f.Name })
		})
		c.Files = append(gone, c.Files...)
	}
}

// File describes one log file.
type File struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in Unix milliseconds
}

// Local holds the logs on this node's disks, as DIR/APPLICATION/CONTAINER/FILE.
// A container could put a link among them, so they are read with its rights.
type Local struct {
	Dirs []string
	Node string
}

// Create makes a container's log folder below dir, which is one of Dirs.
func Create(dir string, id yarnid.Container, owner *account.Account) (string, error) {
	folder := filepath.Join(dir, id.Attempt.App.String(), id.String())
	if err := account.MakeShared(filepath.Dir(folder)); err != nil {
		return "", err
	}
	return folder, owner.MakeHome(folder)
}

// Folder returns a container's log folder, if it has one.
func (l Local) Folder(id yarnid.Container) (string, bool) {
	for _, dir := range l.Dirs {
		folder := filepath.Join(dir, id.Attempt.App.String(), id.String())
		if _, err := os.Lstat(folder); err == nil {
			return folder, true
		}
	}
	return "", false
}

// Containers returns the containers of an application that have logs, oldest first.
func (l Local) Containers(app yarnid.App) []yarnid.Container {
	var ids []yarnid.Container
	for _, dir := range l.Dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, app.String()))
		for _, entry := range entries {
			if id, err := yarnid.ParseContainer(entry.Name()); err == nil {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, yarnid.Container.Compare)
	return slices.Compact(ids)
}

// Describe lists a container's log files, by name.
func (l Local) Describe(id yarnid.Container, owner *account.Account) (Container, error) {
	folder, found := l.Folder(id)
	if !found {
		return Container{}, missing("container %s has no logs on %s", id, l.Node)
	}
	described := Container{ID: id, Node: l.Node, Files: []File{}}
	err := owner.Do(func() error {
		entries, err := os.ReadDir(folder)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				described.Files = append(described.Files, File{info.Name(), info.Size(), info.ModTime().UnixMilli()})
			}
		}
		return err
	})
	return described, err
}

func (l Local) open(id yarnid.Container, name string, owner *account.Account) (*os.File, error) {
	folder, found := l.Folder(id)
	if !found {
		return nil, missing("container %s has no logs on %s", id, l.Node)
	}
	path := filepath.Join(folder, name)
	if info, err := os.Lstat(path); filepath.Base(name) != name || err != nil || !info.Mode().IsRegular() {
		return nil, missing("container %s has no log file %q", id, name)
	}
	return owner.Open(path)
}

// Remove deletes an application's logs.
func (l Local) Remove(app yarnid.App) error {
	var errs []error
	for _, dir := range l.Dirs {
		errs = append(errs, account.RemoveAll(filepath.Join(dir, app.String())))
	}
	return errors.Join(errs...)
}

// missingError is an fs.ErrNotExist that says what is missing.
type missingError string

func missing(format string, args ...any) error { return missingError(fmt.Sprintf(format, args...)) }

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }
