package logs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/yarnid"
)

// Expire removes, as this process's own user, the aggregated logs that were last written before cutoff.
// Of an application that runs, it removes the old files; of one that has ended, all or none.
func (a *Archive) Expire(ctx context.Context, cutoff time.Time, running func(yarnid.App) bool) error {
	var errs []error
	for _, format := range a.Formats {
		var remote dfs.FS = localFS{}
		if format.Root.Scheme != "file" {
			var err error
			if remote, err = a.DFS.OpenAsSelf(ctx, format.Root); err != nil {
				return err
			}
		}
		e := expiry{ctx: ctx, remote: remote, cutoff: cutoff, running: running}
		for _, user := range e.folders(format.Root.Path) {
			// Each level is found by listing the one above, so that no link is followed.
			for _, layout := range e.folders(user) {
				switch path.Base(layout) {
				case format.Suffix:
					e.expireApps(layout)
				case "bucket-" + format.Suffix:
					for _, bucket := range e.folders(layout) {
						e.expireApps(bucket)
					}
				}
			}
		}
		errs = append(errs, e.first, remote.Close())
	}
	return errors.Join(errs...)
}

// expiry goes on after a failure, so that one user's folder cannot keep the others'.
type expiry struct {
	ctx     context.Context
	remote  dfs.FS
	cutoff  time.Time
	running func(yarnid.App) bool
	first   error
}

func (e *expiry) note(err error) {
	if e.first == nil && !errors.Is(err, fs.ErrNotExist) {
		e.first = err
	}
}

func (e *expiry) list(folder string) []fs.FileInfo {
	if e.ctx.Err() != nil {
		return nil
	}
	entries, err := e.remote.ReadDir(folder)
	e.note(err)
	return entries
}

func (e *expiry) folders(parent string) (paths []string) {
	for _, entry := range e.list(parent) {
		if entry.IsDir() {
			paths = append(paths, path.Join(parent, entry.Name()))
		}
	}
	return paths
}

func (e *expiry) expireApps(parent string) {
	isNew := func(entry fs.FileInfo) bool { return !entry.ModTime().Before(e.cutoff) }
	for _, entry := range e.list(parent) {
		app, err := yarnid.ParseApp(entry.Name())
		if err != nil || !entry.IsDir() {
			continue
		}
		folder := path.Join(parent, entry.Name())
		if e.running(app) {
			for _, file := range slices.DeleteFunc(e.list(folder), isNew) {
				e.note(e.remote.RemoveAll(path.Join(folder, file.Name())))
			}
		} else if !isNew(entry) {
			// Adding to a file does not change its folder's time.
			files, err := e.remote.ReadDir(folder)
			if e.note(err); err == nil && !slices.ContainsFunc(files, isNew) {
				e.note(e.remote.RemoveAll(folder))
			}
		}
	}
}
