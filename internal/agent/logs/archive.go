package logs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/tfile"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// Archive holds aggregated logs: a file for each application and node, on a file
// system that all share. A nil *Archive holds nothing.
type Archive struct {
	Formats     []Format // the first is written
	OlderLayout bool
	KeepParts   int // of an application on one node, in the TFile format
	Compress    bool
	DFS         *dfs.Connector
	Kerberos    bool
	Users       account.Rules // give the rights with which a mounted file system is read
}

// App says whose logs are wanted, and for whom.
type App struct {
	ID      yarnid.App
	Owner   string
	Account *account.Account
	// Permit is asked before anything of an aggregated file is shown.
	Permit func(owner, viewACL string) error
}

// Save copies an application's logs from the node, as the application's owner.
// The file gets its name only once it is whole.
func (a *Archive) Save(ctx context.Context, local Local, upload Upload) error {
	files, err := upload.choose(local)
	inParts := upload.Rolled.Include != ""
	if err != nil || len(files) == 0 && (inParts || len(local.Containers(upload.ID)) == 0) {
		return err
	}
	remote, err := a.openToWrite(ctx, a.Formats[0].Root, upload)
	if err != nil {
		return err
	}
	defer remote.Close()
	folder := a.Formats[0].folder(upload.Owner, upload.ID)
	if a.OlderLayout {
		folder = a.Formats[0].olderFolder(upload.Owner, upload.ID)
	}
	if err := remote.MkdirAll(folder, 0o770); err != nil {
		return err
	}
	name := path.Join(folder, tfile.FileName(local.Node))
	_ = remote.RemoveAll(name + ".tmp") // an earlier agent's; if it stays, Create says so
	if err := a.write(remote, name+".tmp", local, upload, files); err != nil {
		return errors.Join(err, remote.RemoveAll(name+".tmp"))
	}
	if !inParts {
		return remote.Rename(name+".tmp", name)
	}
	if err := remote.Rename(name+".tmp", fmt.Sprint(name, "_", time.Now().UnixMilli())); err != nil {
		return err
	}
	a.dropOldParts(remote, folder, local.Node)
	if upload.Ended == nil {
		return nil
	}
	return upload.removeUploaded(local, files)
}

// dropOldParts leaves what it cannot remove to the next upload. As in Hadoop, the indexed format has no limit.
func (a *Archive) dropOldParts(remote dfs.FS, folder, node string) {
	if a.Formats[0].Indexed {
		return
	}
	entries, _ := remote.ReadDir(folder)
	var parts []string
	for _, entry := range entries {
		if nodeOf(entry.Name()) == node {
			parts = append(parts, entry.Name())
		}
	}
	slices.Sort(parts)
	for _, name := range parts[:max(0, len(parts)-a.KeepParts)] {
		_ = remote.RemoveAll(path.Join(folder, name))
	}
}

func (a *Archive) openToWrite(ctx context.Context, root *url.URL, upload Upload) (dfs.FS, error) {
	if root.Scheme == "file" {
		return localFS{upload.Account}, makeLocalRoot(root.Path)
	}
	// Every user makes a folder in the root. If the agent may not create it, the owner still might.
	if own, err := a.DFS.OpenAsSelf(ctx, root); err == nil {
		if _, err := own.Stat(root.Path); errors.Is(err, fs.ErrNotExist) {
			_ = own.MkdirAll(root.Path, fs.ModeSticky|0o777)
		}
		own.Close()
	}
	credentials, err := token.ParseCredentials(upload.Credentials)
	if err != nil {
		return nil, err
	}
	return a.DFS.Open(ctx, root, upload.Owner, credentials)
}

func (a *Archive) write(remote dfs.FS, name string, local Local, upload Upload, files []chosen) (err error) {
	file, err := remote.Create(name, 0o640)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out, err := a.Formats[0].newWriter(file, upload, local.Node, a.Compress)
	if err != nil {
		return err
	}
	for i, f := range files {
		content, err := local.Read(f.container, f.Name, upload.Account)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) { // hidden, or rolled away, by its container
			files[i].Size = -1 // so that it is not taken for uploaded
			continue
		} else if err != nil {
			return err
		}
		log := tfile.Log{Container: f.container.String(), Name: f.Name, Size: content.Size, Modified: content.Modified}
		if err := errors.Join(out.Add(log, content), content.Close()); err != nil {
			return err
		}
	}
	return out.Close()
}
