package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/client/job"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

const (
	// outagePatience is how long a job is followed while no manager answers.
	outagePatience = 15 * time.Minute
	// quietWait is the longest wait that is not worth explaining, and
	// explainEvery how often new figures for the same reason are.
	quietWait    = time.Second
	explainEvery = 30 * time.Second
)

// Viewer receives what happens to a job. Its methods are called concurrently.
type Viewer interface {
	// Output returns where a rank's "stdout" or "stderr" goes.
	Output(rank int, file string) io.WriteCloser
	// Notice tells of a wait or a mishap.
	Notice(text string)
}

type follower struct {
	*Client
	viewer  Viewer
	streams sync.WaitGroup
	// news is poked when a container ends, since the job may then end too.
	news     chan struct{}
	followed map[yarnid.Attempt]bool
	blind    bool // the submitter knows that no output will come

	waiting          string // the current reason
	since, explained time.Time
	said             string
}

// Follow passes on the output of a job until it has ended, and returns its last state.
func (c *Client) Follow(ctx context.Context, id yarnid.App, viewer Viewer) (view.App, error) {
	f := &follower{Client: c, viewer: viewer, news: make(chan struct{}, 1), followed: map[yarnid.Attempt]bool{}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changed := time.Now(); ; {
		app, err := f.poll(ctx, id)
		if err != nil {
			cancel()
		}
		f.followMasters(ctx, app)
		if err != nil || app.State.Final() {
			f.streams.Wait()
			return app, cmp.Or(err, ctx.Err())
		}
		f.explain(app)
		select {
		case <-ctx.Done():
		case <-f.news:
			changed = time.Now()
		case <-time.After(job.Pause(changed)):
		}
	}
}

func (f *follower) poll(ctx context.Context, id yarnid.App) (view.App, error) {
	for began, told := time.Now(), false; ; told = true {
		app, err := f.read(ctx, id)
		if !errors.Is(err, ErrUnreachable) || time.Since(began) > outagePatience {
			return app, err
		}
		if !told {
			f.viewer.Notice("The manager does not answer. Running containers go on; waiting for it to return.")
		}
		if !sleep(ctx, 500*time.Millisecond) {
			return app, ctx.Err()
		}
	}
}

// read falls back on the report that any manager gives, Hadoop's included. It
// does not say where the master is, so there is no output.
func (f *follower) read(ctx context.Context, id yarnid.App) (view.App, error) {
	app, err := f.App(ctx, id)
	if !hasStatus(err, http.StatusNotFound) {
		return app, err
	}
	report, err := f.report(ctx, id)
	if err == nil && !f.blind {
		f.blind = true
		f.viewer.Notice("The manager is not heddle's, so output is not streamed. Read it with: yarn logs -applicationId " + id.String())
	}
	return view.App{
		ID: id, State: view.AppState(report.GetYarnApplicationState().String()), Diagnostics: report.GetDiagnostics(),
		FinalStatus: view.FinalStatus(strings.TrimPrefix(report.GetFinalApplicationStatus().String(), "APP_")),
	}, err
}

func (f *follower) explain(app view.App) {
	if app.Waiting != f.waiting {
		f.waiting, f.since, f.explained = app.Waiting, time.Now(), time.Time{}
	}
	if f.waiting != "" && app.Diagnostics != f.said && time.Since(f.since) > quietWait && time.Since(f.explained) > explainEvery {
		f.said, f.explained = app.Diagnostics, time.Now()
		f.viewer.Notice(app.Diagnostics)
	}
}

// followMasters reads the events of each master that has been launched.
func (f *follower) followMasters(ctx context.Context, app view.App) {
	for _, attempt := range app.Attempts {
		if attempt.NodeHTTPAddress == "" || attempt.State == view.AttemptAllocated || f.followed[attempt.ID] {
			continue
		}
		f.followed[attempt.ID] = true
		events, w := io.Pipe()
		f.stream(ctx, app, attempt.NodeHTTPAddress, attempt.Master, "stdout", w)
		f.streams.Go(func() {
			f.readEvents(ctx, app, events)
			_, _ = io.Copy(io.Discard, events)
		})
	}
}

// IsEventLog reports whether log holds the events of a job's master, which are
// for [Client.Follow] rather than for people.
func IsEventLog(app view.App, log Log) bool {
	return app.Type == jobType && log.File == "stdout" &&
		slices.ContainsFunc(app.Attempts, func(a view.Attempt) bool { return a.Master == log.Container })
}

func (f *follower) readEvents(ctx context.Context, app view.App, r io.Reader) {
	for decoder := json.NewDecoder(r); ; {
		var event job.Event
		if decoder.Decode(&event) != nil {
			return
		}
		if event.Notice != "" {
			f.viewer.Notice(event.Notice)
			continue
		}
		for _, file := range []string{"stdout", "stderr"} {
			f.stream(ctx, app, event.Node, event.Container, file, f.viewer.Output(event.Rank, file))
		}
	}
}

// stream follows one file of a container that has been started.
func (f *follower) stream(ctx context.Context, app view.App, server string, container yarnid.Container, file string, w io.WriteCloser) {
	f.streams.Go(func() {
		err := f.CopyLog(ctx, w, Log{Container: container, File: file, server: server, owner: app.User}, 0, true)
		w.Close()
		if hasStatus(err, http.StatusNotFound) {
			// Either it ended before it could write, or the node has no such route.
			_, err = f.listLogs(ctx, server, app, false)
		}
		if err != nil && ctx.Err() == nil {
			f.viewer.Notice("The " + file + " of " + container.String() + " is incomplete here: " + err.Error())
		}
		select {
		case f.news <- struct{}{}:
		default:
		}
	})
}
