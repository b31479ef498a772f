package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"heddle/internal/api/server/servertest"
	"heddle/internal/manager"
	"heddle/internal/resource"
)

// A large cluster has 2,000 leaves in two partitions, 5,000 nodes, and 10,000
// applications, of which a fifth wait.
type large struct {
	*servertest.Cluster
	apps []*servertest.App
	held [][]manager.Grant
	turn int
}

var container = resource.Of(4096, 1)

func newLarge(b *testing.B) *large {
	l := &large{Cluster: servertest.New(b, largePolicy(), "gpu")}
	for i := range 4500 {
		l.AddNode(fmt.Sprint("n", i), "", resource.Of(256*1024, 64))
	}
	for i := range 500 {
		l.AddNode(fmt.Sprint("g", i), "gpu", resource.Of(256*1024, 64, 8))
	}
	for i := range 10_000 {
		app := l.Submit(fmt.Sprint("user", i%3001), fmt.Sprintf("root.p%d.q%d", i%40, i/40%50), fmt.Sprint("job ", i)).Start("")
		if i%5 == 0 {
			app.Ask(8, resource.Of(4096, 1, 1), "gpu")
		} else {
			l.apps, l.held = append(l.apps, app), append(l.held, app.Ask(5, container, ""))
		}
	}
	return l
}

func largePolicy() string {
	var text strings.Builder
	children := func(parent, prefix string, count int) (paths []string) {
		var names []string
		for i := range count {
			names, paths = append(names, fmt.Sprint(prefix, i)), append(paths, fmt.Sprint(parent, ".", prefix, i))
			fmt.Fprintf(&text, "%s.capacity=1w\n%[1]s.accessible-node-labels.gpu.capacity=1w\n", paths[i])
		}
		fmt.Fprintf(&text, "%s.queues=%s\n", parent, strings.Join(names, ","))
		return paths
	}
	for _, parent := range children("root", "p", 40) {
		children(parent, "q", 50)
	}
	return text.String() + "maximum-applications=1000000\nglobal-queue-max-application=1000\nroot.accessible-node-labels.gpu.capacity=100"
}

// churn has the next application give back its containers and get as many again.
func (l *large) churn() int {
	l.turn = (l.turn + 1) % len(l.apps)
	l.held[l.turn] = l.apps[l.turn].Ask(5, container, "", l.held[l.turn]...)
	return len(l.held[l.turn])
}

func (l *large) fetch(path string) error {
	response, err := http.Get(l.URL + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return err
}

// BenchmarkPages serves each page after a tenth of the applications, in most of the queues, have changed.
func BenchmarkPages(b *testing.B) {
	l := newLarge(b)
	for _, page := range [][2]string{
		{"overview", "/cluster"}, {"queues", "/cluster/scheduler"}, {"queue", "/cluster/queue/root.p1.q1"}, {"root", "/cluster/queue/root"},
		{"apps", "/cluster/apps?sort=-of-queue"}, {"app", "/cluster/app/" + l.apps[0].ID.String()},
		{"nodes", "/cluster/nodes?sort=-memory-mb"}, {"node", "/cluster/node/n1:8041"},
		{"policy", "/cluster/policy"}, {"history", "/cluster/policy/history"}, {"edit", "/cluster/policy/edit"}, {"metrics", "/metrics"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				for range 1000 {
					l.churn()
				}
				b.StartTimer()
				if err := l.fetch(page[1]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkScrapeCost schedules flat out for seconds in turn, with and without
// one scrape in each, and reports how many fewer containers the scrape leaves.
func BenchmarkScrapeCost(b *testing.B) {
	l := newLarge(b)
	second := func(scrape bool) (granted float64) {
		done := make(chan error, 1)
		go func() {
			defer close(done)
			if scrape {
				done <- l.fetch("/metrics")
			}
		}()
		for end := time.Now().Add(time.Second); time.Now().Before(end); {
			granted += float64(l.churn())
		}
		l.Must(<-done)
		return granted
	}
	var quiet, scraped float64
	for b.Loop() {
		quiet += second(false)
		scraped += second(true)
	}
	b.ReportMetric(quiet/float64(b.N), "containers/s")
	b.ReportMetric(100*(1-scraped/quiet), "%lost")
}
