package logs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/tfile"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// Archive holds aggregated logs: a file for each application and node, on a file
// system that all share. A nil *Archive holds nothing.
type Archive struct {
	Root     *url.URL
	Suffix   string
	Compress bool
	DFS      *dfs.Connector
	Kerberos bool
	Users    account.Rules // give the rights with which a mounted file system is read
}

// App says whose logs are wanted, and for whom.
type App struct {
	ID      yarnid.App
	Owner   string
	Account *account.Account
	// Permit is asked before anything of an aggregated file is shown.
	Permit func(owner, viewACL string) error
}

// Upload describes the logs to aggregate.
type Upload struct {
	App
	ViewACL, ModifyACL string
	Include, Exclude   string // patterns that a file's name must, and must not, contain
	Credentials        []byte
}

// ParseRoot returns the URL of the archive's folder, which may be given as a path on defaultFS.
func ParseRoot(folder, defaultFS string) (*url.URL, error) {
	base, err := url.Parse(defaultFS)
	if err != nil {
		return nil, fmt.Errorf("fs.defaultFS: %w", err)
	}
	root, err := base.Parse(folder)
	if err != nil {
		return nil, err
	}
	if root.Scheme != "file" && !dfs.Serves(root.Scheme) {
		return nil, fmt.Errorf("heddle's agent cannot aggregate logs to %s: it writes only to hdfs:, webhdfs:, swebhdfs: and file:", root)
	}
	return root, nil
}

func (a *Archive) folder(app App) string {
	return tfile.AppDir(a.Root.Path, a.Suffix, app.Owner, app.ID)
}

// Save copies an application's logs from the node, as the application's owner.
// The file gets its name only once it is whole.
func (a *Archive) Save(ctx context.Context, local Local, upload Upload) error {
	if len(local.Containers(upload.ID)) == 0 {
		return nil
	}
	remote, err := a.openToWrite(ctx, upload)
	if err != nil {
		return err
	}
	defer remote.Close()
	if err := remote.MkdirAll(a.folder(upload.App), 0o770); err != nil {
		return err
	}
	name := path.Join(a.folder(upload.App), tfile.FileName(local.Node))
	_ = remote.RemoveAll(name + ".tmp") // an earlier agent's; if it stays, Create says so
	if err := a.write(remote, name+".tmp", local, upload); err != nil {
		return errors.Join(err, remote.RemoveAll(name+".tmp"))
	}
	return remote.Rename(name+".tmp", name)
}

func (a *Archive) openToWrite(ctx context.Context, upload Upload) (dfs.FS, error) {
	if a.Root.Scheme == "file" {
		return localFS{upload.Account}, makeLocalRoot(a.Root.Path)
	}
	// Every user makes a folder in the root. If the agent may not create it, the owner still might.
	if own, err := a.DFS.OpenAsSelf(ctx, a.Root); err == nil {
		if _, err := own.Stat(a.Root.Path); errors.Is(err, fs.ErrNotExist) {
			_ = own.MkdirAll(a.Root.Path, fs.ModeSticky|0o777)
		}
		own.Close()
	}
	credentials, err := token.ParseCredentials(upload.Credentials)
	if err != nil {
		return nil, err
	}
	return a.DFS.Open(ctx, a.Root, upload.Owner, credentials)
}

func (a *Archive) write(remote dfs.FS, name string, local Local, upload Upload) (err error) {
	wanted, err := upload.filter()
	if err != nil {
		return err
	}
	file, err := remote.Create(name, 0o640)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out, err := tfile.NewWriter(file, tfile.Header{Owner: upload.Owner, ViewACL: upload.ViewACL, ModifyACL: upload.ModifyACL}, a.Compress)
	if err != nil {
		return err
	}
	for _, id := range local.Containers(upload.ID) {
		if err := addContainer(out, local, id, upload.Account, wanted); err != nil {
			return err
		}
	}
	return out.Close()
}

func (u Upload) filter() (func(name string) bool, error) {
	include, includeErr := regexp.Compile(u.Include)
	exclude, excludeErr := regexp.Compile(u.Exclude)
	if err := errors.Join(includeErr, excludeErr); err != nil {
		return nil, fmt.Errorf("the application's patterns for log files: %w", err)
	}
	return func(name string) bool {
		return include.MatchString(name) && (u.Exclude == "" || !exclude.MatchString(name))
	}, nil
}

// addContainer leaves out what the container has made unreadable, so that it
// cannot cost the others their logs.
func addContainer(out *tfile.Writer, local Local, id yarnid.Container, owner *account.Account, wanted func(string) bool) error {
	described, err := local.Describe(id, owner)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, file := range described.Files {
		if !wanted(file.Name) {
			continue
		}
		content, err := local.Read(id, file.Name, owner)
		if err == nil {
			err = errors.Join(out.Add(tfile.Log{Container: id.String(), Name: file.Name, Size: content.Size}, content), content.Close())
		} else if errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
