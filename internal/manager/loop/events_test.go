package loop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"heddle/internal/manager"
	"heddle/internal/manager/event"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

func TestEventsTellAnApplicationsLife(t *testing.T) {
	roomy, full := event.NewBuffer(100), event.NewBuffer(2)
	config := configOf(store.NewMemory(), "root.queues=default,b", "root.default.capacity=50", "root.b.capacity=50")
	config.Events = []*event.Buffer{roomy, full}
	l := start(t, config)
	addNode(t, l, "n1", resource.Of(8192, 8))
	must(t, l.AddPartitions(alice, []manager.Partition{{Name: "gpu"}}))
	id, err := submit(l, alice, "default", []byte("credentials"))
	must(t, err)
	masters, _ := config.Masters.(launches)
	must(t, l.MasterLaunched((<-masters).Container.ID.Attempt, nil))
	must(t, l.Move(alice, id, "b"))
	must(t, l.AssignNodes(alice, map[string]string{"n1": "gpu"}, false))
	must(t, l.Kill(alice, id, ""))
	l.Close()

	<-roomy.Ready()
	var got []string
	events := roomy.Take()
	for _, e := range events {
		line := fmt.Sprint(e.Kind, ": ", e.User, " ", e.From, ">", e.Queue)
		if c := e.Container; c != nil {
			line += fmt.Sprintf(" %d MB in %q, status %d", c.Size[resource.Memory], c.Partition, c.ExitStatus)
		}
		if r := e.Record; r != nil && len(r.Submission.Launch)+len(r.Submission.Secret) > 0 {
			t.Errorf("%q holds secrets", e.Kind)
		}
		got = append(got, line)
	}
	want := []string{
		"application submitted: alice >root.default",
		"attempt started: alice >root.default",
		`container started: alice >root.default 1024 MB in "", status 0`,
		"application started: alice >root.default",
		"application moved: alice root.default>root.b",
		`container changed: alice >root.b 1024 MB in "gpu", status 0`,
		`container ended: alice >root.b 1024 MB in "gpu", status -100`,
		"attempt ended: alice >root.b",
		"application ended: alice >root.b",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the events are\n%s", strings.Join(got, "\n"))
	}
	if started, ended := events[3].Record, events[8].Record; started.Attempts[0].State != view.AttemptLaunched || ended.End.State != view.AppKilled {
		t.Errorf("the records went from %+v to %+v", started.Attempts[0], ended.End)
	}
	// Nobody took from the small buffer, and the manager did not wait for it.
	if kept := full.Take(); len(kept) != 3 || kept[2].Kind != event.Gap || kept[2].Lost != len(want)-2 || !kept[2].Time.Equal(events[2].Time) {
		t.Errorf("the full buffer holds %+v", kept)
	}
}
