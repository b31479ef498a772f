package daemon

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"time"

	"heddle/internal/hadoop/dfs"
)

// folderPatience bounds one use of a file in HDFS.
const folderPatience = 30 * time.Second

// localFolder is Hadoop's folder of node labels on a mounted file system.
type localFolder string

func (f localFolder) ReadFile(name string) ([]byte, error) {
	return os.ReadFile(path.Join(string(f), name))
}

func (f localFolder) ReplaceFile(name string, data []byte) error {
	file := path.Join(string(f), name)
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	draft, err := os.Create(file + ".writing")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}

// remoteFolder is the same in HDFS.
type remoteFolder struct {
	hdfs *dfs.Connector
	url  *url.URL
}

func (f remoteFolder) with(use func(dfs.FS) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), folderPatience)
	defer cancel()
	remote, err := f.hdfs.OpenAsSelf(ctx, f.url)
	if err != nil {
		return err
	}
	defer remote.Close()
	return use(remote)
}

func (f remoteFolder) ReadFile(name string) (data []byte, err error) {
	err = f.with(func(remote dfs.FS) error {
		file, err := remote.Open(path.Join(f.url.Path, name))
		if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(file)
		return err
	})
	return data, err
}

func (f remoteFolder) ReplaceFile(name string, data []byte) error {
	file := path.Join(f.url.Path, name)
	return f.with(func(remote dfs.FS) error {
		if err := errors.Join(remote.MkdirAll(f.url.Path, 0o755), remote.RemoveAll(file+".writing")); err != nil {
			return err
		}
		draft, err := remote.Create(file+".writing", 0o644)
		if err != nil {
			return err
		}
		_, err = draft.Write(data)
		if err := errors.Join(err, draft.Close()); err != nil {
			return err
		}
		return remote.Rename(file+".writing", file)
	})
}
