package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// The Scheduler Load Simulator's defaults.
var slsNodeSize = resource.Of(10240, 10)

const slsPriority = 20

// slsReader reads a trace of Hadoop's Scheduler Load Simulator: a series of JSON
// objects, each a job or a number of nodes.
type slsReader struct {
	*Workload
	nodes int64
	hosts map[string]bool
}

func (w *Workload) readSLS(data []byte) error {
	r := slsReader{Workload: w, hosts: map[string]bool{}}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for decoder.More() {
		start := int64(len(data) - len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")))
		var fields map[string]any
		err := decoder.Decode(&fields)
		if err == nil {
			err = r.entry(&object{fields: fields})
		}
		if err != nil {
			return jsonError(data, start, err)
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return jsonError(data, decoder.InputOffset(), errors.New("a bracket closes nothing"))
	}
	if count := int(r.nodes) + len(r.hosts); count > 0 {
		w.Nodes = []site.NodeGroup{{Count: count, Size: slsNodeSize}}
	}
	w.startAtZero()
	return nil
}

// jsonError gives err the line of the syntax error, or else that of offset.
func jsonError(data []byte, offset int64, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// A Decoder's own offsets leave out what it skipped between values.
		_ = errors.As(json.Unmarshal(data[offset:], new(json.RawMessage)), &syntax)
		offset += syntax.Offset - 1
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends inside this object")
	}
	offset = min(max(offset, 0), int64(len(data)))
	return atLine(1+bytes.Count(data[:offset], []byte("\n")), err)
}

func (r *slsReader) entry(o *object) error {
	if _, isNodes := o.fields["num.nodes"]; isNodes {
		r.nodes += o.number("num.nodes", 0, MaxNodes)
		o.text("num.racks")
		if _, isJob := o.fields["job.tasks"]; !isJob {
			return r.finish(o)
		}
	}
	app := App{
		Name: cmp.Or(o.text("job.id"), "job"), Queue: cmp.Or(o.text("job.queue.name"), policy.DefaultQueue),
		Partition: o.text("job.label.expression"), At: o.moment("job.start.ms"), Master: o.size("am.", r.Types),
	}
	user, copies := cmp.Or(o.text("job.user"), "default"), max(1, o.number("job.count", 1, MaxApps))
	o.text("job.end.ms") // an outcome, which the simulation works out anew
	o.text("am.type")
	list, _ := o.fields["job.tasks"].([]any)
	delete(o.fields, "job.tasks")
	if len(list) == 0 {
		return errors.New(`a job needs a list of "job.tasks" (SYNTH and Rumen files are not read)`)
	}
	var err error
	if app.Stages, err = r.stages(list); err == nil {
		err = r.finish(o)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", app.Name, err)
	}
	return r.add(app, int(copies), 0, user)
}

// stages puts the reduce tasks after the others, as the Scheduler Load Simulator does.
func (r *slsReader) stages(list []any) ([]Stage, error) {
	var first, reduces Stage
	for i, item := range list {
		fields, _ := item.(map[string]any)
		o := &object{fields: fields}
		kind := strings.ToLower(cmp.Or(o.text("container.type"), "map"))
		if kind != "map" && kind != "reduce" {
			r.note("a container.type of %.60q is taken as map", kind)
		}
		tasks := r.tasks(o)
		if err := r.finish(o); err != nil {
			return nil, fmt.Errorf("task %d: %w", i+1, err)
		}
		if kind == "reduce" {
			reduces = append(reduces, tasks)
		} else {
			first = append(first, tasks)
		}
	}
	return slices.DeleteFunc([]Stage{first, reduces}, func(s Stage) bool { return s == nil }), nil
}

func (r *slsReader) tasks(o *object) Tasks {
	start, end := o.moment("container.start.ms"), o.moment("container.end.ms")
	length := cmp.Or(o.moment("container.duration.ms"), o.moment("duration.ms"), end-start)
	if (length <= 0 || length > MaxTime) && o.err == nil {
		o.err = errors.New("it needs container.duration.ms, or container.start.ms and a later container.end.ms")
	}
	if host := o.text("container.host"); host != "" {
		r.hosts[host] = true
		r.note("container.host counts towards the nodes, but locality is not simulated")
	}
	return Tasks{
		Count: int(max(1, o.number("count", 1, MaxContainers))), Size: o.size("container.", r.Types),
		Priority: int32(o.number("container.priority", slsPriority, 1<<31-1)),
		After:    min(o.moment("container.request.delay"), MaxTime), Shortest: length, Longest: length,
	}
}

// finish notes the keys that nothing has read.
func (r *slsReader) finish(o *object) error {
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		r.note("%.60s is not simulated", key)
	}
	return o.err
}

// startAtZero shifts the applications so that the first arrives at once.
func (w *Workload) startAtZero() {
	if len(w.Apps) > 0 {
		first := slices.MinFunc(w.Apps, func(a, b App) int { return cmp.Compare(a.At, b.At) }).At
		for i := range w.Apps {
			w.Apps[i].At -= first
		}
	}
}

// object hands out each field of a JSON object once, and keeps the first error.
// Numbers may be quoted, as some versions of Hadoop need.
type object struct {
	fields map[string]any
	err    error
}

func (o *object) text(key string) string {
	value := o.fields[key]
	delete(o.fields, key)
	if value == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

func (o *object) number(key string, otherwise, most int64) int64 {
	text := o.text(key)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if (err != nil || n < 0 || n > most) && o.err == nil {
		o.err = fmt.Errorf("%s is %.40q, not a whole number from 0 to %d", key, text, most)
	}
	return min(max(n, 0), most)
}

// latestMillis lets a time be a Unix time, up to the year 2100.
const latestMillis = 4_102_444_800_000

func (o *object) moment(key string) time.Duration {
	return time.Duration(o.number(key, 0, latestMillis)) * time.Millisecond
}

func (o *object) size(prefix string, types resource.Types) (v resource.Vector) {
	for i, t := range types {
		v[i] = o.number(prefix+t.Name, defaultSize[i], resource.MaxAmount)
	}
	return v
}
