//go:build interop

package etcd

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

const lease = 6 * time.Second

// A witness uses a pair of managers without a pause, and holds them to two promises:
// nothing acknowledged is lost, and no two answer at once.
type witness struct {
	t        *testing.T
	conf     *harness.Cluster
	managers map[string]*harness.Process

	submitting sync.Mutex // a test holds it to keep the leader from writing

	mu           sync.Mutex
	acknowledged []string // the ids of applications
	last         time.Time
	longestPause time.Duration
	refusal      error
	newestTerm   int64 // a term is known by the time in its applications' ids
	newestBy     string
}

func watch(d *deployment) *witness {
	t := d.t
	w := &witness{t: t, conf: d.Cluster, managers: map[string]*harness.Process{}, last: time.Now()}
	d.Set("heddle.ha.etcd.lease", lease.String(), "heddle.ha.etcd.ca-file", d.file("ca.crt"))
	rm1, rm2 := d.HA("each has its own")
	for id, conf := range map[string]*harness.Cluster{"rm1": rm1, "rm2": rm2} {
		var endpoints []string
		for _, m := range d.members {
			endpoints = append(endpoints, d.clientRelay(id, m))
		}
		conf.Set("heddle.ha.etcd.endpoints", strings.Join(endpoints, ","), "heddle.ha.etcd.cert-file", d.file(id+".crt"), "heddle.ha.etcd.key-file", d.file(id+".key"))
		w.managers[id] = conf.Manager()
	}

	var running sync.WaitGroup
	users := fake.New(t, d.Cluster, resource.Basic())
	users.Patience = 0
	t.Cleanup(func() {
		users.Close()
		running.Wait()
	})
	running.Go(func() { every(t.Context(), 50*time.Millisecond, func() { w.submit(users) }) })
	for id, manager := range w.managers {
		client := ipc.NewClient(ipc.ClientConfig{Addresses: manager.Cluster.Addrs(harness.ClientAddress), Protocol: yarnpb.ClientProtocol, Login: ipc.Login{User: "alice"}})
		t.Cleanup(func() { _ = client.Close() })
		running.Go(func() { every(t.Context(), 10*time.Millisecond, func() { w.ask(id, client) }) })
	}
	w.progress()
	return w
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
		do()
	}
}

func (w *witness) submit(users *fake.Cluster) {
	w.submitting.Lock()
	defer w.submitting.Unlock()
	master, err := users.Submit(fake.App{User: "alice"})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusal = err; err == nil {
		w.acknowledged = append(w.acknowledged, master.ID.String())
		w.longestPause, w.last = max(w.longestPause, time.Since(w.last)), time.Now()
	}
}

// ask fails the test if a manager answers a call that was made after its successor had answered one.
func (w *witness) ask(id string, client *ipc.Client) {
	w.mu.Lock()
	newest, by := w.newestTerm, w.newestBy
	w.mu.Unlock()
	var answer yarnpb.GetNewApplicationResponseProto
	if client.Call(w.t.Context(), "getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, &answer) != nil {
		return
	}
	term := answer.GetApplicationId().GetClusterTimestamp()
	w.mu.Lock()
	defer w.mu.Unlock()
	if term < newest || term == newest && id != by {
		w.t.Errorf("%s answered in its term %d, after %s had in %d", id, term, by, newest)
	}
	if term > w.newestTerm {
		w.newestTerm, w.newestBy = term, id
	}
}

func (w *witness) until(what string, holds func() bool) {
	w.t.Helper()
	harness.Eventually(w.t, what, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !holds() {
			return fmt.Errorf("%s leads, and the last submission ended with: %w", w.newestBy, w.refusal)
		}
		return nil
	})
}

// progress waits for more submissions, and returns the longest pause since it last returned.
func (w *witness) progress() (pause time.Duration) {
	w.t.Helper()
	before := -1
	w.until("submissions to be acknowledged", func() bool {
		if before < 0 {
			before = len(w.acknowledged)
		}
		if len(w.acknowledged) < before+10 {
			return false
		}
		pause, w.longestPause = w.longestPause, 0
		return true
	})
	return pause.Round(10 * time.Millisecond)
}

func (w *witness) leader() (id string) {
	w.until("a manager to answer", func() bool { id = w.newestBy; return id != "" })
	return id
}

// nothingIsLost has the state read from etcd again, by a manager that has just been elected.
func (w *witness) nothingIsLost() {
	w.progress()
	w.mu.Lock()
	acknowledged, term, leader := w.acknowledged, w.newestTerm, w.managers[w.newestBy]
	w.mu.Unlock()
	leader.Stop()
	leader.Restart()
	w.until("another term", func() bool { return w.newestTerm > term })
	var reply struct {
		Apps struct{ App []struct{ ID string } }
	}
	harness.Eventually(w.t, "the list of applications", func() error { return harness.GetJSON(w.conf.URL("/ws/v1/cluster/apps"), &reply) })
	known := map[string]bool{}
	for _, app := range reply.Apps.App {
		known[app.ID] = true
	}
	for _, id := range acknowledged {
		if !known[id] {
			w.t.Errorf("%s was acknowledged, and is lost", id)
		}
	}
	w.progress()
}
