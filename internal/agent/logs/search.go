package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	for s.next() {
		if len(found) == 0 || found[len(found)-1].ID != s.container {
			found = append(found, Container{ID: s.container, Node: s.node, Aggregated: true})
		}
		last := &found[len(found)-1]
		last.Files = append(last.Files, s.file)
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

// Read opens one aggregated log.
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

// scanner steps through the logs in an application's aggregated files.
type scanner struct {
	app     App
	remote  dfs.FS
	folder  string
	pending []fs.FileInfo
	open    io.ReadSeekCloser
	logs    *tfile.Reader

	node      string
	container yarnid.Container
	file      File
	err       error
}

func (a *Archive) scan(ctx context.Context, app App, node string) (*scanner, error) {
	if a == nil || account.CheckName(app.Owner) != nil {
		return &scanner{}, nil
	}
	if a.Root.Scheme == "file" && app.Account == nil {
		// The node has forgotten the application. Its owner may have left links in
		// the archive, which the agent must not follow with its own rights.
		var err error
		if app.Account, err = a.Users.Resolve(app.Owner); err != nil {
			return nil, missing("the aggregated logs of user %s cannot be read on this node: %v", app.Owner, err)
		}
	}
	remote, err := a.openToRead(ctx, app)
	if err != nil {
		return nil, err
	}
	s := &scanner{app: app, remote: remote, folder: a.folder(app)}
	if s.pending, err = remote.ReadDir(s.folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, remote.Close())
	}
	s.pending = slices.DeleteFunc(s.pending, func(info fs.FileInfo) bool {
		return info.IsDir() || strings.HasSuffix(info.Name(), ".tmp") || strings.HasPrefix(info.Name(), ".") || node != "" && info.Name() != tfile.FileName(node)
	})
	return s, nil
}

// openToRead uses the agent's own identity where it has no other: the owner's
// tokens end with the application.
func (a *Archive) openToRead(ctx context.Context, app App) (dfs.FS, error) {
	switch {
	case a.Root.Scheme == "file":
		return localFS{app.Account}, nil
	case a.Kerberos:
		return a.DFS.OpenAsSelf(ctx, a.Root)
	}
	return a.DFS.Open(ctx, a.Root, app.Owner, token.Credentials{})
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
			s.err = fmt.Errorf("reading the logs that %s aggregated in %s: %w", s.node, s.folder, err)
			break
		}
		s.file.Name, s.file.Size = log.Name, log.Size
		s.err = s.app.Permit(s.logs.Header.Owner, s.logs.Header.ViewACL)
		return s.err == nil
	}
	return false
}

func (s *scanner) openNext() error {
	info := s.pending[0]
	s.pending, s.node, s.file.Modified = s.pending[1:], info.Name(), info.ModTime().UnixMilli()
	if at := strings.LastIndexByte(s.node, '_'); at >= 0 {
		s.node = s.node[:at] + ":" + s.node[at+1:]
	}
	name := path.Join(s.folder, info.Name())
	file, err := s.remote.Open(name)
	if err != nil {
		return err
	}
	s.open = file
	if s.logs, err = tfile.NewReader(file); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	return nil
}

func (s *scanner) closeFile() {
	if s.open != nil {
		s.open.Close()
	}
	s.open, s.logs = nil, nil
}

func (s *scanner) Close() error {
	if s.closeFile(); s.remote == nil {
		return nil
	}
	return s.remote.Close()
}
