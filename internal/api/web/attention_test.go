package web

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

func TestAttentionIsWorstFirst(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	memory := func(gib int64) view.Resources {
		return view.Resources{Types: resource.Basic(), Vector: resource.Of(gib<<10, 0)}
	}
	var queues []*view.Queue
	var apps []*view.App
	waits := func(name string, held int64, reason string, long time.Duration) {
		queues = append(queues, &view.Queue{Path: name, Partitions: []view.QueuePartition{{Guaranteed: memory(10), Usage: view.Usage{Allocated: memory(held)}}}})
		apps = append(apps, &view.App{Name: name + "-app", Queue: name, State: view.AppRunning, Waits: []view.Wait{{Reason: reason, Size: memory(1), Since: now.Add(-long)}}})
	}
	kinds := func(nodes ...*view.Node) (got []string) {
		for _, kind := range attention(now, queues, nodes, apps, waitersOf(apps, func(*view.App) bool { return false })) {
			line := kind.ID + ":"
			for _, c := range kind.Concerns {
				line += " " + c.Subject.Label
			}
			got = append(got, fmt.Sprint(line, " +", kind.More))
		}
		return got
	}

	waits("at-its-guarantee", 10, "no-room", longWait-time.Second)
	waits("about-to-start", 0, "turn", 0)
	waits("launching", 0, view.WaitMasterLaunch, time.Second)
	apps = append(apps,
		&view.App{Name: "old", State: view.AppFailed, Finished: now.Add(-recentFailure - time.Second)},
		&view.App{Name: "killed", State: view.AppKilled, Finished: now})
	drained := &view.Node{ID: "known", State: view.NodeLost, Outage: &view.Outage{}, Drain: &view.Drain{}}
	if got := kinds(drained, &view.Node{State: view.NodeShutdown, Outage: &view.Outage{}}); got != nil {
		t.Errorf("a calm cluster has %q", got)
	}

	waits("half", 5, "user-limit", time.Hour)
	waits("most", 9, "no-room", 2*time.Hour)
	waits("none", 0, "am-limit", time.Second)
	waits("none-for-long", 0, "no-room", time.Hour)
	waits("beyond", 30, "queue-maximum", 3*time.Hour)
	apps = append(apps,
		&view.App{Name: "earlier", State: view.AppFailed, Finished: now.Add(-time.Hour)},
		&view.App{Name: "by-its-own-word", State: view.AppFinished, FinalStatus: view.StatusFailed, Finished: now})
	got := kinds(drained,
		&view.Node{ID: "sick", State: view.NodeUnhealthy, Outage: &view.Outage{}},
		&view.Node{ID: "idle", State: view.NodeLost, Outage: &view.Outage{Since: now}},
		&view.Node{ID: "busy", State: view.NodeLost, Outage: &view.Outage{Containers: 3}})
	want := []string{
		"starved: none-for-long none half +1", "lost: busy idle +0", "unhealthy: sick +0",
		"failed: by-its-own-word earlier +0", "long-waits: beyond-app most-app +0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
