// Package sim replays a workload through the real scheduler on a virtual clock.
//
// It stands in for the manager, the masters and the nodes, and for nothing that
// decides: placement, limits and preemption are those of policy and sched. The
// same input gives the same report.
package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heddle/internal/resource"
	"heddle/internal/site"
)

// Limits on a workload.
const (
	MaxBytes      = 1 << 30
	MaxApps       = 2_000_000
	MaxContainers = 100_000_000
	MaxNodes      = site.MaxNodes
	// MaxTime bounds each time in a workload, and the simulation as a whole.
	MaxTime = 10 * 365 * 24 * time.Hour
)

// A Workload is a cluster and the work that arrives at it.
type Workload struct {
	Types resource.Types
	Nodes []site.NodeGroup
	// Shared names the partitions that are not exclusive.
	Shared []string
	Apps   []App
	// Notes say what of the file is not simulated.
	Notes []string

	containers int
}

// An App is one application.
type App struct {
	Name, User, Queue string
	Priority          *int32 // nil takes the queue's default
	// At is when it is submitted.
	At time.Duration
	// Master is the size of the master's container, in Partition; zero if it is unmanaged.
	Master    resource.Vector
	Partition string
	// Gang is how many of its first containers start together; see sched.AppSpec.
	Gang        int
	GangTimeout time.Duration
	// Lifetime is the one that it asks for; 0 takes the queue's default.
	Lifetime time.Duration
	// Stages run one after another, once the master has started.
	Stages []Stage
	// Linger is how long the master stays after the last stage.
	Linger time.Duration
}

// A Stage ends when all its tasks have.
type Stage []Tasks

// Tasks are a number of like containers.
type Tasks struct {
	Count     int
	Size      resource.Vector
	Partition string
	Priority  int32
	// After is the time from the start of the stage to the ask.
	After time.Duration
	// Each runs for Shortest to Longest, evenly spread.
	Shortest, Longest time.Duration
}

// Read reads a workload file, a trace of Hadoop's Scheduler Load Simulator, or a
// trace from a live manager, and tells them apart by their content. Its Types are
// the given ones, plus any that its nodes have. name goes in front of errors.
func Read(name string, r io.Reader, types resource.Types) (*Workload, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxBytes>>20)
	}
	w := &Workload{Types: types}
	switch start := bytes.TrimSpace(data); {
	case !bytes.HasPrefix(start, []byte("{")):
		err = w.readText(string(data))
	case bytes.Contains(data, []byte(`"heddleTrace"`)):
		err = w.readLive(data)
	default:
		err = w.readSLS(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if len(w.Apps) == 0 {
		return nil, fmt.Errorf("%s has no application", name)
	}
	return w, nil
}

func atLine(line int, err error) error { return fmt.Errorf("%d: %w", line, err) }

// add adds copies of an application, submitted at an interval by the users in turn.
func (w *Workload) add(app App, copies int, every time.Duration, users ...string) error {
	each := 0
	for _, stage := range app.Stages {
		for _, tasks := range stage {
			each += tasks.Count
		}
	}
	switch {
	case copies > MaxApps-len(w.Apps):
		return fmt.Errorf("more than the limit of %d applications", MaxApps)
	case each > (MaxContainers-w.containers)/copies:
		return fmt.Errorf("more than the limit of %d containers", MaxContainers)
	case every > MaxTime/time.Duration(copies):
		return errors.New("the applications arrive over more than the limit of ten years")
	}
	w.containers += each * copies
	for i := range copies {
		app.User = users[i%len(users)]
		w.Apps = append(w.Apps, app)
		app.At += every
	}
	return nil
}

func (w *Workload) note(format string, args ...any) {
	const most = 20
	if note := fmt.Sprintf(format, args...); len(w.Notes) < most && !slices.Contains(w.Notes, note) {
		w.Notes = append(w.Notes, note)
	}
}

// defaultSize is that of a master or task that states none.
var defaultSize = resource.Of(1024, 1)
