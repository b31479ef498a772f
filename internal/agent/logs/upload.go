package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"heddle/internal/hadoop/yarnid"
)

// Patterns are what a log file's name must, and must not, contain. An empty one does not apply.
type Patterns struct{ Include, Exclude string }

func (p Patterns) compile() (func(name string) bool, error) {
	include, includeErr := regexp.Compile(p.Include)
	exclude, excludeErr := regexp.Compile(p.Exclude)
	if err := errors.Join(includeErr, excludeErr); err != nil {
		return nil, fmt.Errorf("the application's patterns for log files: %w", err)
	}
	return func(name string) bool {
		return include.MatchString(name) && (p.Exclude == "" || !exclude.MatchString(name))
	}, nil
}

// Upload describes the logs to aggregate.
type Upload struct {
	App
	ViewACL, ModifyACL string
	Credentials        []byte

	// Final chooses among the files of a container that has ended.
	Final Patterns
	// Rolled, unless it includes nothing, has the application's logs uploaded in parts. It
	// chooses the files that leave the node while the application runs.
	Rolled Patterns
	// Ended holds the containers that have ended, or is nil once the application has.
	Ended map[yarnid.Container]bool
}

// chosen is a file that is to be uploaded.
type chosen struct {
	container yarnid.Container
	File
}

// choose leaves out what a container has made unreadable, so that it cannot cost the others their logs.
func (u Upload) choose(local Local) (files []chosen, err error) {
	final, finalErr := u.Final.compile()
	rolled, rolledErr := u.Rolled.compile()
	if err := errors.Join(finalErr, rolledErr); err != nil {
		return nil, err
	}
	for _, id := range local.Containers(u.ID) {
		described, err := local.Describe(id, u.Account)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		for _, file := range described.Files {
			if running := u.Ended != nil; running && rolled(file.Name) || (!running || u.Ended[id]) && final(file.Name) {
				files = append(files, chosen{id, file})
			}
		}
	}
	return files, nil
}

// removeUploaded frees the node's disks. A file that has changed since it was chosen stays for the next upload.
func (u Upload) removeUploaded(local Local, files []chosen) error {
	var errs []error
	for _, f := range files {
		folder, found := local.Folder(f.container)
		errs = append(errs, u.Account.Do(func() error {
			path := filepath.Join(folder, f.Name)
			if info, err := os.Lstat(path); !found || err != nil || info.Size() != f.Size || info.ModTime().UnixMilli() != f.Modified {
				return nil
			}
			return os.Remove(path)
		}))
	}
	return errors.Join(errs...)
}
