package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"strconv"
	"time"

	"heddle/internal/agent/logs"
	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/yarnid"
)

// followPause is how often a followed file is looked at.
const followPause = 100 * time.Millisecond

// subject is an application whose logs a request is for.
type subject struct {
	logs.App
	here    bool // the node remembers it, and the caller may see it
	inParts bool // some of its logs may have been aggregated while it ran
}

func (d *Server) subject(r *http.Request, id yarnid.App) (subject, error) {
	v := d.viewer(r)
	s := subject{App: logs.App{ID: id, Owner: cmp.Or(r.FormValue("owner"), r.PathValue("owner"), v.name)}}
	s.Permit = func(owner, viewACL string) error { return v.check(id, owner, viewACL) }
	app, known := d.Node.App(id)
	if !known {
		return s, nil
	}
	s.Owner, s.Account, s.here, s.inParts = app.User, app.Account, true, app.RolledInclude != ""
	return s, s.Permit(app.User, app.ViewACL)
}

// ended returns a channel that is closed once a container has ended, or if it is not here.
func (d *Server) ended(id yarnid.Container) <-chan struct{} {
	if status, err := d.Node.Status(id); err == nil {
		return status.Done
	}
	closed := make(chan struct{})
	close(closed)
	return closed
}

func (d *Server) listLogs(w http.ResponseWriter, r *http.Request) error {
	id, err := pathApp(r)
	if err != nil {
		return err
	}
	s, err := d.subject(r, id)
	if err != nil {
		return err
	}
	containers, err := d.findLogs(r.Context(), s, r.FormValue("aggregated") == "true")
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(logs.Listing{Containers: append([]logs.Container{}, containers...)})
	return nil
}

// findLogs describes the logs of the application's containers on this node, or
// else those that every node has aggregated.
func (d *Server) findLogs(ctx context.Context, s subject, everyNode bool) ([]logs.Container, error) {
	if everyNode {
		return d.Archive.List(ctx, s.App, "")
	}
	var found []logs.Container
	if s.here {
		for _, id := range d.Node.Logs.Containers(s.ID) {
			running := !isClosed(d.ended(id)) // asked first, so that the sizes of one that has ended are final
			if described, err := d.Node.Logs.Describe(id, s.Account); err == nil {
				described.Running = running
				found = append(found, described)
			}
		}
	}
	if app, _ := d.Node.App(s.ID); !s.here || app.Aggregation.Done && app.Aggregation.Error == "" {
		return d.Archive.List(ctx, s.App, d.Node.ID())
	}
	uploaded := d.uploadedEarly(ctx, s)
	for i := range found {
		found[i].AddUploaded(uploaded)
	}
	return found, nil
}

// uploadedEarly describes the logs that have left this node while their application runs.
func (d *Server) uploadedEarly(ctx context.Context, s subject) []logs.Container {
	if !s.inParts {
		return nil
	}
	uploaded, _ := d.Archive.List(ctx, s.App, d.Node.ID()) // the files that are here can be read without HDFS
	return uploaded
}

// describeLogs finds one container's logs, wherever they are.
func (d *Server) describeLogs(r *http.Request) (logs.Container, subject, error) {
	id, s, err := d.containerSubject(r)
	if err != nil {
		return logs.Container{}, s, err
	}
	if s.here {
		if described, err := d.Node.Logs.Describe(id, s.Account); !errors.Is(err, fs.ErrNotExist) {
			described.Running = !isClosed(d.ended(id))
			described.AddUploaded(d.uploadedEarly(r.Context(), s))
			return described, s, err
		}
	}
	described, err := d.Archive.Describe(r.Context(), s.App, id)
	return described, s, err
}

func (d *Server) containerSubject(r *http.Request) (yarnid.Container, subject, error) {
	id, err := pathContainer(r)
	if err != nil {
		return id, subject{}, err
	}
	s, err := d.subject(r, id.Attempt.App)
	return id, s, err
}

// openLog opens the file that a request names, on the node or else in the archive.
func (d *Server) openLog(r *http.Request, id yarnid.Container, s subject) (*logs.Reader, error) {
	name := r.PathValue("file")
	if _, local := d.Node.Logs.Folder(id); s.here && local {
		reader, err := d.Node.Logs.Read(id, name, s.Account)
		if app, _ := d.Node.App(s.ID); !errors.Is(err, fs.ErrNotExist) || !app.Aggregation.Done && !s.inParts {
			return reader, err
		}
	}
	return d.Archive.Read(r.Context(), s.App, id, name)
}

// awaitLog opens a log file, waiting for a container that has yet to create it.
func (d *Server) awaitLog(r *http.Request, id yarnid.Container, s subject, ended <-chan struct{}) (*logs.Reader, error) {
	if s.inParts {
		if reader, err := d.openLog(r, id, s); err == nil {
			return reader, nil
		}
	}
	for pause := 5 * time.Millisecond; !isClosed(ended); pause = min(2*pause, followPause) {
		if reader, err := d.Node.Logs.Read(id, r.PathValue("file"), s.Account); !errors.Is(err, fs.ErrNotExist) {
			return reader, err
		}
		if err := pauseUnless(r.Context(), pause, ended); err != nil {
			return nil, err
		}
	}
	return d.openLog(r, id, s)
}

func pauseUnless(ctx context.Context, pause time.Duration, ended <-chan struct{}) error {
	select {
	case <-ctx.Done():
	case <-ended:
	case <-time.After(pause):
	}
	return ctx.Err()
}

func queryNumber(r *http.Request, name string, fallback int64) (int64, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, httpx.Refuse(http.StatusBadRequest, "%s must be a whole number of bytes, not %q", name, text)
	}
	return number, nil
}

// readLog sends a log file's bytes as they are, and can follow it to its end.
func (d *Server) readLog(w http.ResponseWriter, r *http.Request) error {
	id, s, err := d.containerSubject(r)
	offset, offsetErr := queryNumber(r, "offset", 0)
	limit, limitErr := queryNumber(r, "limit", math.MaxInt64)
	if err := cmp.Or(err, offsetErr, limitErr); err != nil {
		return err
	}
	follow, ended := s.here && r.FormValue("follow") == "true", d.ended(id)
	var file *logs.Reader
	if follow {
		file, err = d.awaitLog(r, id, s, ended)
	} else {
		file, err = d.openLog(r, id, s)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if offset, err = file.Skip(offset); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Heddle-Log-Offset", strconv.FormatInt(offset, 10))
	w.Header().Set("Heddle-Log-Size", strconv.FormatInt(file.Size, 10))
	w.Header().Set("Heddle-Container-Running", strconv.FormatBool(!isClosed(ended)))
	for rest := (&io.LimitedReader{R: file, N: limit}); ; {
		last := !follow || isClosed(ended)
		_, err := io.Copy(w, rest)
		if err == nil && (last || rest.N <= 0) {
			return nil
		}
		// Only a broken connection can tell the caller that this is not the whole file.
		if err != nil || http.NewResponseController(w).Flush() != nil || pauseUnless(r.Context(), followPause, ended) != nil {
			panic(http.ErrAbortHandler)
		}
	}
}
