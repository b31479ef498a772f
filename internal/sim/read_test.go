package sim

import (
	"strings"
	"testing"
	"time"

	"heddle/internal/resource"
)

const (
	textSample = `nodes 2x memory=8Gi,vcores=8,yarn.io/gpu=2,partition=gpu
app train user=ana,bo queue=a master=2Gi at=1m every=1h times=2 # twice
  run 3x memory=4Gi,yarn.io/gpu=1 partition=gpu for=1m..2m
  run for=5s after=1s priority=2
  then 1x for=1h
`
	slsSample = `{"num.nodes": 3, "num.racks": 1}
{"am.type": "mapreduce", "job.id": "job_1", "job.start.ms": 5000, "job.end.ms": 9000,
 "job.queue.name": "a", "job.user": "ana", "am.memory-mb": "2048", "job.count": 2,
 "job.tasks": [
  {"container.type": "reduce", "container.duration.ms": 3000, "container.priority": 10},
  {"count": "4", "container.start.ms": 100, "container.end.ms": 600, "container.vcores": 2, "container.request.delay": 7,
   "container.execution.type": "OPPORTUNISTIC"}]}
`
	liveSample = `{"heddleTrace": 1, "taken": 9000, "sharedPartitions": ["gpu"],
"nodes": [{"partition": "gpu", "total": {"memory-mb": 8192, "vcores": 8, "yarn.io/gpu": 2}}],
"apps": [
 {"name": "x", "user": "ana", "queue": "root.a", "submitted": 1000, "started": 2000, "finished": 8000,
  "containers": [{"size": {"memory-mb": 1024, "vcores": 1}, "asked": 2500, "granted": 4000, "ended": 7000}]}]}
`
)

func TestReadText(t *testing.T) {
	w := read(t, textSample)
	equal(t, "second application", w.Apps[1], App{
		Name: "train", User: "bo", Queue: "a", At: 61 * time.Minute, Master: resource.Of(2048, 1),
		Stages: []Stage{
			{
				{Count: 3, Size: resource.Of(4096, 1, 1), Partition: "gpu", Shortest: time.Minute, Longest: 2 * time.Minute},
				{Count: 1, Size: defaultSize, Priority: 2, After: time.Second, Shortest: 5 * time.Second, Longest: 5 * time.Second},
			},
			{{Count: 1, Size: defaultSize, Shortest: time.Hour, Longest: time.Hour}},
		},
	})
}

func TestReadSLS(t *testing.T) {
	w := read(t, slsSample)
	const ms = time.Millisecond
	app := App{Name: "job_1", User: "ana", Queue: "a", Master: resource.Of(2048, 1), Stages: []Stage{
		{{Count: 4, Size: resource.Of(1024, 2), Priority: 20, After: 7 * ms, Shortest: 500 * ms, Longest: 500 * ms}},
		{{Count: 1, Size: defaultSize, Priority: 10, Shortest: 3000 * ms, Longest: 3000 * ms}},
	}}
	equal(t, "applications", w.Apps, []App{app, app})
	equal(t, "nodes", w.Nodes[0].Count, 3)
	equal(t, "notes", w.Notes, []string{"container.execution.type is not simulated"})
}

func TestReadLive(t *testing.T) {
	w := read(t, liveSample)
	equal(t, "applications", w.Apps, []App{{
		Name: "x", User: "ana", Queue: "root.a", Priority: new(int32), Linger: time.Second,
		Stages: []Stage{{{Count: 1, Size: defaultSize, After: 500 * time.Millisecond, Shortest: 3 * time.Second, Longest: 3 * time.Second}}},
	}})
	equal(t, "node", w.Nodes[0].Size, resource.Of(8192, 8, 2))
	equal(t, "shared", w.Shared, []string{"gpu"})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, sample := range []string{textSample, slsSample, liveSample} {
		equal(t, "with a byte-order mark and CRLF", read(t, "\ufeff"+strings.ReplaceAll(sample, "\n", " \t\r\n")), read(t, sample))
	}
	shouted := strings.NewReplacer("app", "APP", "run", "Run", "for=1h", "FOR=1H", "memory", "Memory", "3x", "3X")
	equal(t, "in capitals", read(t, shouted.Replace(textSample)), read(t, textSample))
}

func TestMalformedInputIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "w has no application"},
		{"\nrun for=1m", `w:2: "run" needs an "app" line`},
		{"app a\napp b\nrun for=1m", `w:1: app a has no "run" line`},
		{"app a\nrun 3x", "w:2: say how long"},
		{"app a\nrun for=5", "w:2: for=5: not a time"},
		{"app a\nrun for=2m..1m", "w:2: for=2m..1m: the shorter time comes first"},
		{"app a\nrun gpus=1 for=1m", "w:2: gpus=1: "},
		{"app a qeue=b", "w:1: qeue=b: an app takes"},
		{"app a times=3000000\nrun for=1s", "w:1: more than the limit of 2000000 applications"},
		{"app a times=1000\nrun 1000000x for=1s", "w:1: more than the limit of 100000000 containers"},
		{"nodes 0x memory=1Gi,vcores=1", "w:1: the count must be"},
		{strings.Replace(slsSample, `"ana",`, `"ana"`, 1), "w:3: invalid character"},
		{strings.Replace(slsSample, "3000", "-3", 1), "w:2: job_1: task 1: container.duration.ms is \"-3\""},
		{slsSample[:len(slsSample)-9], "w:2: the file ends inside"},
		{slsSample + "}", "w:8: a bracket closes nothing"},
		{`{"num_jobs": 3}`, `w:1: a job needs a list of "job.tasks"`},
		{strings.Replace(liveSample, "2500", `"soon"`, 1), "w:4: "},
		{strings.Replace(liveSample, `"apps":`, `"apps"`, 1), "w:3: invalid character"},
		{strings.Replace(liveSample, `": 1,`, `": 2,`, 1), "w:1: this is a trace of format 2"},
	} {
		_, err := Read("w", strings.NewReader(c.text), resource.Basic())
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q:\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, sample := range []string{textSample, slsSample, liveSample} {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Read("w", strings.NewReader(text), resource.Basic())
		if err != nil {
			return
		}
		for _, app := range w.Apps[:min(len(w.Apps), 100)] {
			for _, stage := range app.Stages {
				for _, tasks := range stage {
					if app.At < 0 || tasks.Count < 1 || tasks.After < 0 || tasks.Shortest < 0 || tasks.Longest < tasks.Shortest || tasks.Longest > MaxTime {
						t.Fatalf("accepted %+v", app)
					}
				}
			}
		}
	})
}
