package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

func read(t testing.TB, text string) *Workload {
	t.Helper()
	w, err := Read("w", strings.NewReader(text), resource.Basic())
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// run plays a workload on queues a and b, of half the cluster each, with further keys.
func run(t testing.TB, workload string, options Options, keys ...string) *Report {
	t.Helper()
	document := conf.New()
	keys = append([]string{"root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50", "user-limit-factor=10", "maximum-am-resource-percent=1"}, keys...)
	for _, pair := range keys {
		key, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(key, "yarn.") {
			key = policy.Prefix + key
		}
		document.Set(key, value)
	}
	w := read(t, workload)
	p, problems := policy.Load(document, policy.Site{Types: w.Types})
	if p == nil {
		t.Fatal(problems.Err())
	}
	report, err := Run(t.Context(), w, p, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Beside the master there is room for three tasks, so six take two waves.
func TestWavesAndStages(t *testing.T) {
	r := run(t, `
		nodes memory=4Gi,vcores=4
		app job queue=a at=10s
		  run 6x memory=1Gi for=20s
		  then 1x memory=2Gi for=50s`, Options{})
	q := r.Queues[0]
	equal(t, "end", r.Seconds, 100.0)
	equal(t, "runtime", q.Runtime.Max, 90.0)
	equal(t, "waits", q.ContainerWait, Percentiles{P50: 0, P95: 20, P99: 20, Max: 20})
	equal(t, "memory", r.Utilization[0].Percent, 100*(90+6*20+2*50)/400.0)
	equal(t, "reasons", len(r.Reasons), 1)
	equal(t, "waited", r.Reasons[0].Seconds, 20.0)
}

func TestContendedQueuesGetTheirShares(t *testing.T) {
	r := run(t, `
		nodes 10x memory=10Gi,vcores=10
		app one queue=a
		  run 100000x for=10s..50s
		app two queue=b
		  run 100000x for=10s..50s`, Options{Until: time.Hour}, "root.a.capacity=70", "root.b.capacity=30")
	for i, want := range []float64{70, 30} {
		if got := r.Queues[i].Shares[0].Percent; got < want-1 || got > want+1 {
			t.Errorf("%s held %v%%, want %v%%", r.Queues[i].Name, got, want)
		}
	}
	equal(t, "outcome", r.Unfinished[0].Outcome, CutOff)
}

func TestWorkThatNeverStartedDoesNotLookPrompt(t *testing.T) {
	r := run(t, `
		nodes memory=4Gi,vcores=4
		app first queue=a master=none
		  run 4x for=1m
		app second queue=b at=5s
		  run 1x for=1s`, Options{Until: 7 * time.Second})
	equal(t, "waited", r.Reasons[0].Seconds, 2.0)
	equal(t, "row", strings.Join(groupRows(r.Queues)[1], " "), "root.b 1 0 0.0% - - - - - - - 0")
}

func TestTheTypeOfAnSLSTask(t *testing.T) {
	w := read(t, `{"job.tasks": [
		{"container.type": " Reduce", "duration.ms": 3}, {"container.type": "MAP", "duration.ms": 1}, {"container.type": "sort", "duration.ms": 2}]}`)
	stages := w.Apps[0].Stages
	equal(t, "stages", []int{len(stages), len(stages[0])}, []int{2, 2})
	equal(t, "notes", w.Notes, []string{`a container.type of "sort" is taken as map`})
}

func TestWorkThatCannotRunIsReported(t *testing.T) {
	r := run(t, `
		nodes 2x memory=8Gi,vcores=8
		app fine queue=a
		  run 3x for=1m
		app lost queue=nowhere times=2
		  run for=1m
		app huge queue=a
		  run memory=1Ti for=1m
		app capped queue=b
		  run memory=6Gi for=1m
		app slow queue=a
		  run for=2h`, Options{}, "root.b.capacity=25", "root.a.capacity=75", "root.b.maximum-capacity=25", "root.a.maximum-application-lifetime=3600",
		"yarn.resourcemanager.scheduler.monitor.enable=true")
	var got []string
	for _, u := range r.Unfinished {
		got = append(got, fmt.Sprint(u.Name, " ", u.Apps, " ", u.Outcome))
	}
	equal(t, "unfinished", got, []string{"lost 2 refused", "huge 1 refused", "slow 1 killed", "capped 1 stuck"})
	if why := r.Unfinished[3].Reason; !strings.Contains(why, "root.b.maximum-capacity") {
		t.Errorf("the reason does not name the key: %s", why)
	}
	equal(t, "end", r.Seconds, 3600.0)
}

func TestPreemptedTasksRunAgain(t *testing.T) {
	r := run(t, `
		nodes 2x memory=10Gi,vcores=10
		app early queue=a
		  run 19x for=1h
		app late queue=b at=1m
		  run 9x for=10m`, Options{}, "yarn.resourcemanager.scheduler.monitor.enable=true")
	a, b := r.Queues[0], r.Queues[1]
	if a.Preempted == 0 || a.Containers != 19+a.Preempted || a.Finished != 1 || b.Runtime.Max > 30*60 {
		t.Errorf("a: %+v\nb: %+v", a, b)
	}
}

const busyDay = `
	nodes 8x memory=16Gi,vcores=16
	app <b>one</b> user=<script>,bo queue=a every=3m times=40
	  run 80x memory=2Gi for=30s..5m
	  then 5x memory=8Gi for=1m
	app two user=cy,di,ed queue=b every=2m times=50
	  run 40x memory=3Gi for=1m..3m`

func TestSameInputSameBytes(t *testing.T) {
	var first string
	for range 3 {
		var out bytes.Buffer
		runs := []*Report{run(t, busyDay, Options{}, "yarn.resourcemanager.scheduler.monitor.enable=true"), run(t, busyDay, Options{})}
		if err := WritePage(&out, runs); err != nil {
			t.Fatal(err)
		}
		if page := out.String(); strings.Contains(page, "<script>") || !strings.Contains(page, "&lt;script&gt;") || !strings.Contains(page, " → ") {
			t.Fatalf("the page does not show names as text, or compares nothing:\n%s", page)
		}
		if err := json.NewEncoder(&out).Encode(runs); err != nil {
			t.Fatal(err)
		}
		if first != "" && out.String() != first {
			t.Fatal("two runs differ")
		}
		first = out.String()
	}
}
