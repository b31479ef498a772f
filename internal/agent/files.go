package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp/syntax"
	"syscall"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/localize"
	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/site"
)

// uploads is how many applications' logs are aggregated at once.
const uploads = 16

// uploadPatience is how long an upload that fails is tried again.
const uploadPatience = time.Hour

// files connects a node to the file systems that resources come from and logs go to.
type files struct {
	dfs     *dfs.Connector
	archive *logs.Archive // nil unless logs are aggregated
	slots   chan struct{}
	log     *slog.Logger
}

func newFiles(settings site.Agent, options Options) (*files, error) {
	connector, problems := settings.Site.DFS(options.Security)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	f := &files{dfs: connector, slots: make(chan struct{}, uploads), log: options.Log}
	if l := settings.Logs; l.Aggregate {
		formats, err := logs.Formats(l)
		if err != nil {
			return nil, err
		}
		f.archive = &logs.Archive{
			Formats: formats, OlderLayout: l.OlderLayout, KeepParts: l.KeepParts,
			Compress: l.Compress, DFS: connector, Kerberos: options.Security.Kerberos(), Users: account.Rules(settings.Users),
		}
	}
	return f, nil
}

// open chooses the source of a resource by its scheme.
func (f *files) open(ctx context.Context, r localize.Resource, owner localize.Owner) (localize.Source, error) {
	switch {
	case r.Scheme == "file":
		return localize.Local{Account: owner.Account}, nil
	case dfs.Serves(r.Scheme):
		credentials, err := token.ParseCredentials(owner.Tokens)
		if err != nil {
			return nil, err
		}
		remote, err := f.dfs.Open(ctx, &url.URL{Scheme: r.Scheme, Host: r.Host}, owner.User, credentials)
		return dfsSource{remote}, err
	}
	hadoop, err := exec.LookPath("hadoop")
	if home := os.Getenv("HADOOP_HOME"); err != nil && home != "" {
		hadoop, err = exec.LookPath(filepath.Join(home, "bin", "hadoop"))
	}
	if err != nil {
		return nil, fmt.Errorf("the scheme %s: needs the hadoop command on the agent's PATH or in $HADOOP_HOME/bin; by itself the agent reads file:, hdfs:, webhdfs: and swebhdfs:", r.Scheme)
	}
	return localize.OpenHadoopFS(ctx, hadoop, r, owner)
}

type dfsSource struct{ dfs.FS }

func (s dfsSource) Open(path string) (io.ReadCloser, error) { return s.FS.Open(path) }

func (f *files) aggregate(ctx context.Context, local logs.Local, app logs.Upload) error {
	deadline := time.Now().Add(uploadPatience)
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := f.upload(ctx, local, app)
		if err == nil || ctx.Err() != nil || isRefusal(err) || app.Ended != nil || time.Now().After(deadline) {
			return err
		}
		if pause == time.Second {
			f.log.Warn("cannot aggregate the logs yet; trying again", "of", app.ID, "until", deadline.Format(time.TimeOnly), "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isRefusal reports whether waiting cannot help. It names those errors and not
// the others, because an HDFS that is restarting fails in too many ways to list.
func isRefusal(err error) bool {
	_, badPattern := errors.AsType[*syntax.Error](err)
	return badPattern || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) ||
		errors.Is(err, ipc.AccessControl) || errors.Is(err, ipc.InvalidToken)
}

func (f *files) upload(ctx context.Context, local logs.Local, app logs.Upload) error {
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return f.archive.Save(ctx, local, app)
}
