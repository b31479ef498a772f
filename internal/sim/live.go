package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// readLive reads a view.Trace. It decodes the lists an item at a time, so that an
// error has a line.
func (w *Workload) readLive(data []byte) error {
	var trace struct {
		view.Trace
		Nodes []json.RawMessage `json:"nodes"`
		Apps  []json.RawMessage `json:"apps"`
	}
	if err := json.Unmarshal(data, &trace); err != nil {
		if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return jsonError(data, wrongType.Offset, err)
		}
		return jsonError(data, 0, err)
	}
	if trace.Format != view.TraceFormat {
		return atLine(1, fmt.Errorf("this is a trace of format %d, and this heddle reads format %d", trace.Format, view.TraceFormat))
	}
	w.Shared = trace.Shared
	err := cmp.Or(
		eachItem(data, trace.Nodes, w.addLiveNode),
		eachItem(data, trace.Apps, func(a view.TraceApp) error { return w.addLiveApp(a, trace.Taken) }),
	)
	w.startAtZero()
	return err
}

func eachItem[T any](data []byte, items []json.RawMessage, use func(T) error) error {
	for _, raw := range items {
		var item T
		err := json.Unmarshal(raw, &item)
		if err == nil {
			err = use(item)
		}
		if err != nil {
			return jsonError(data, int64(bytes.Index(data, raw)), err)
		}
	}
	return nil
}

func (w *Workload) addLiveNode(n view.TraceNode) error {
	size, err := w.vector(n.Total)
	w.Nodes = append(w.Nodes, site.NodeGroup{Count: 1, Size: size, Partition: n.Partition})
	return err
}

// vector restates amounts in the workload's types, to which it adds any that are new.
func (w *Workload) vector(r view.Resources) (v resource.Vector, err error) {
	for _, t := range r.Types {
		if _, known := w.Types.Index(t.Name); !known {
			if w.Types, err = resource.NewTypes(append(slices.Clone(w.Types[len(resource.Basic()):]), t)...); err != nil {
				return v, err
			}
		}
		i, _ := w.Types.Index(t.Name)
		v[i] = r.Get(t.Name)
	}
	return v, nil
}

// addLiveApp keeps when an application asked for each container, counted from its
// start, and how long each ran. When they are granted is for the simulation to say.
func (w *Workload) addLiveApp(a view.TraceApp, taken int64) (err error) {
	if a.Submitted <= 0 || a.Submitted > latestMillis {
		return fmt.Errorf("application %q has no valid time of submission", a.Name)
	}
	app := App{Name: a.Name, Queue: a.Queue, Priority: &a.Priority, Partition: a.Partition, Gang: min(max(a.Gang, 0), len(a.Containers)), At: time.Duration(a.Submitted) * time.Millisecond}
	if a.Master != nil {
		if app.Master, err = w.vector(*a.Master); err != nil {
			return err
		}
	}
	if a.Finished == 0 {
		w.note("applications that had not finished are replayed as far as they had come")
	}
	end := cmp.Or(a.Finished, taken)
	idleSince := cmp.Or(a.Started, end)
	var stage Stage
	for _, c := range a.Containers {
		size, err := w.vector(c.Size)
		if err != nil {
			return err
		}
		ended := cmp.Or(c.Ended, end)
		length := max(between(c.Granted, ended), time.Millisecond)
		stage = append(stage, Tasks{
			Count: 1, Size: size, Partition: c.Partition, Priority: c.Priority,
			After: between(a.Started, c.Asked), Shortest: length, Longest: length,
		})
		idleSince = max(idleSince, ended)
	}
	if app.Linger = between(idleSince, end); stage != nil {
		app.Stages = []Stage{stage}
	}
	return w.add(app, 1, 0, a.User)
}

func between(fromMillis, toMillis int64) time.Duration {
	return time.Duration(min(max(toMillis-fromMillis, 0), MaxTime.Milliseconds())) * time.Millisecond
}
