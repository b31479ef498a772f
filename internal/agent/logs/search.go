package logs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/tfile"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// List describes an application's aggregated logs from one node, or from all if node is empty.
func (a *Archive) List(ctx context.Context, app App, node string) ([]Container, error) {
	s, err := a.scan(ctx, app, node)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var found []Container
	at := map[yarnid.Container]int{} // a container may be in several parts
	for s.next() {
		if _, known := at[s.container]; !known {
			at[s.container], found = len(found), append(found, Container{ID: s.container, Node: s.node, Aggregated: true})
		}
		c := &found[at[s.container]]
		if !slices.ContainsFunc(c.Files, func(f File) bool { return f.Name == s.file.Name }) {
			c.Files = append(c.Files, s.file)
		}
	}
	slices.SortStableFunc(found, func(a, b Container) int { return a.ID.Compare(b.ID) })
	return found, s.err
}

// Describe lists one container's aggregated logs.
func (a *Archive) Describe(ctx context.Context, app App, id yarnid.Container) (Container, error) {
	all, err := a.List(ctx, app, "")
	if err != nil {
		return Container{}, err
	}
	if i := slices.IndexFunc(all, func(c Container) bool { return c.ID == id }); i >= 0 {
		return all[i], nil
	}
	return Container{}, missing("there are no logs of container %s here", id)
}

// Read opens one aggregated log: the latest, if several of that name were uploaded.
func (a *Archive) Read(ctx context.Context, app App, id yarnid.Container, name string) (*Reader, error) {
	s, err := a.scan(ctx, app, "")
	if err != nil {
		return nil, err
	}
	for s.next() {
		if s.container == id && s.file.Name == name {
			return &Reader{File: s.file, Node: s.node, Aggregated: true, Reader: s.logs, Closer: s}, nil
		}
	}
	s.Close()
	if s.err != nil {
		return nil, s.err
	}
	return nil, missing("there is no log %q of container %s here", name, id)
}

// scanner steps through the logs in an application's aggregated files, the latest file first.
type scanner struct {
	app     App
	remotes []dfs.FS
	pending []stored
	path    string
	open    io.ReadSeekCloser
	logs    logReader
	header  *tfile.Header

	node      string
	container yarnid.Container
	file      File
	err       error
}

// stored is an aggregated file.
type stored struct {
	format        Format
	remote        dfs.FS
	path          string
	end, modified int64
}

func (a *Archive) scan(ctx context.Context, app App, node string) (*scanner, error) {
	if a == nil || account.CheckName(app.Owner) != nil {
		return &scanner{}, nil
	}
	s := &scanner{app: app}
	for _, format := range a.Formats {
		remote, err := a.openToRead(ctx, format.Root, app)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.remotes = append(s.remotes, remote)
		for _, folder := range []string{format.folder(app.Owner, app.ID), format.olderFolder(app.Owner, app.ID)} {
			entries, err := remote.ReadDir(folder)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, errors.Join(err, s.Close())
			}
			s.addFiles(format, remote, folder, entries, node)
		}
	}
	slices.SortStableFunc(s.pending, func(a, b stored) int { return strings.Compare(b.path, a.path) })
	return s, nil
}

func (s *scanner) addFiles(format Format, remote dfs.FS, folder string, entries []fs.FileInfo, node string) {
	ends := map[string]int64{}
	for _, info := range entries {
		if strings.HasSuffix(info.Name(), "-checksum") {
			name, end := readUnfinished(remote, path.Join(folder, info.Name()))
			ends[name] = end
		}
	}
	for _, info := range entries {
		end, unfinished := ends[info.Name()]
		if !unfinished {
			end = info.Size()
		}
		if from := nodeOf(info.Name()); !info.IsDir() && end > 0 && from != "" && (node == "" || from == node) {
			s.pending = append(s.pending, stored{format, remote, path.Join(folder, info.Name()), end, info.ModTime().UnixMilli()})
		}
	}
}

// readUnfinished reads the note that Hadoop leaves while it adds to an indexed
// file: the file's name, and where its last whole index ends.
func readUnfinished(remote dfs.FS, note string) (name string, end int64) {
	file, err := remote.Open(note)
	if err != nil {
		return "", 0 // it has finished
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<10))
	if len(text) < 4+8 {
		return "", 0
	}
	return string(text[4 : len(text)-8]), int64(binary.BigEndian.Uint64(text[len(text)-8:]))
}

// openToRead uses the agent's own identity where it has no other: the owner's
// tokens end with the application.
func (a *Archive) openToRead(ctx context.Context, root *url.URL, app App) (dfs.FS, error) {
	switch {
	case root.Scheme == "file" && app.Account == nil:
		// The node has forgotten the application. Its owner may have left links in
		// the archive, which the agent must not follow with its own rights.
		owner, err := a.Users.Resolve(app.Owner)
		if err != nil {
			return nil, missing("the aggregated logs of user %s cannot be read on this node: %v", app.Owner, err)
		}
		return localFS{owner}, nil
	case root.Scheme == "file":
		return localFS{app.Account}, nil
	case a.Kerberos:
		return a.DFS.OpenAsSelf(ctx, root)
	}
	return a.DFS.Open(ctx, root, app.Owner, token.Credentials{})
}

func (s *scanner) next() bool {
	for s.err == nil && (s.logs != nil || len(s.pending) > 0) {
		if s.logs == nil {
			s.err = s.openNext()
			continue
		}
		log, err := s.logs.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			s.closeFile()
			continue
		}
		if err == nil {
			s.container, err = yarnid.ParseContainer(log.Container)
		}
		if err != nil {
			s.err = fmt.Errorf("reading %s: %w", s.path, err)
			break
		}
		s.file.Name, s.file.Size = log.Name, log.Size
		s.err = s.app.Permit(s.header.Owner, s.header.ViewACL)
		return s.err == nil
	}
	return false
}

func (s *scanner) openNext() error {
	next := s.pending[0]
	s.pending, s.path, s.node, s.file.Modified = s.pending[1:], next.path, nodeOf(path.Base(next.path)), next.modified
	file, err := next.remote.Open(next.path)
	if err != nil {
		return err
	}
	s.open = file
	if s.logs, s.header, err = next.format.newReader(file, next.end); err != nil {
		return fmt.Errorf("reading %s: %w", next.path, err)
	}
	return nil
}

func (s *scanner) closeFile() {
	if s.open != nil {
		s.open.Close()
	}
	s.open, s.logs = nil, nil
}

func (s *scanner) Close() (err error) {
	s.closeFile()
	for _, remote := range s.remotes {
		err = errors.Join(err, remote.Close())
	}
	return err
}
