package sched

import (
	"fmt"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

func TestAmongManyEqualLeavesGuaranteesLagByAtMostAHundredthAndAMinute(t *testing.T) {
	const memory, users = 1 << 24, 777
	s := New(mustLoad(t, map[string]string{
		"root.queues": "u", "root.u.capacity": "1w", "root.u.auto-queue-creation-v2.enabled": "true", "maximum-applications": "100000",
	}, false), Options{}, epoch)
	if _, err := s.AddNode(NodeSpec{ID: "n:1", Host: "n", Total: resource.Of(memory, 1000)}); err != nil {
		t.Fatal(err)
	}
	var apps []*App
	lagged := 0
	check := func(tolerance float64) {
		exact := float64(memory / len(apps))
		for _, a := range apps {
			got := float64(a.queue.in(s.partitions[0]).guaranteed[resource.Memory])
			if got < exact || got > exact*(1+tolerance) {
				t.Fatalf("among %d, %s is guaranteed %v, and should be %v", len(apps), a.Queue, got, exact)
			}
			lagged += one(a == apps[0] && got != exact)
		}
	}
	for i := range users {
		s.Advance(epoch.Add(time.Duration(i) * time.Second))
		a, err := s.AddApp(AppSpec{ID: yarnid.App{Seq: int32(i + 1)}, User: "ann", Queue: fmt.Sprint("root.u.q", i), Master: []Ask{{Size: resource.Of(1024, 1)}}})
		if err != nil {
			t.Fatal(err)
		}
		s.StartAttempt(a, 1)
		if apps = append(apps, a); len(s.Schedule().Granted) != 1 {
			t.Fatalf("%s did not start at once: %v", a.Queue, s.Explain(a))
		}
		check(0.0101)
	}
	if lagged < users/2 {
		t.Errorf("only %d creations went without a refresh", lagged)
	}
	s.Advance(epoch.Add(users*time.Second + time.Minute))
	if err := s.SetAsks(apps[0], []Ask{{Size: resource.Of(1024, 1), Count: 1}}); err != nil {
		t.Fatal(err)
	}
	s.Schedule()
	check(0)
}
