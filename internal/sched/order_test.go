package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// YARN-11745: siblings that tie in every way are still served in one order,
// however they are listed and in whatever order their applications come.
func TestSiblingsHaveOneOrder(t *testing.T) {
	const siblings = 40
	var guaranteed, others []string
	for i := range siblings {
		list := pick(i%4 == 0, &others, &guaranteed)
		*list = append(*list, fmt.Sprintf("q%02d", i))
	}
	want := slices.Concat(guaranteed, others)
	for seed := range uint64(20) {
		names := slices.Clone(want)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(siblings, func(i, j int) { names[i], names[j] = names[j], names[i] })
		keys := map[string]string{"root.queues": strings.Join(names, ","), "root.ordering-policy": "priority-utilization", "global-queue-max-application": "1"}
		for _, name := range names {
			keys["root."+name+".capacity"] = pick(slices.Contains(others, name), "0w", "1w")
		}
		b := &bench{TB: t, s: New(mustLoad(t, keys, false), Options{}, epoch)}
		b.addNode("n1", "", resource.Of(100<<10, 100))
		for i, name := range names {
			a, err := b.s.AddApp(AppSpec{ID: yarnid.App{Seq: int32(i)}, User: "ann", Queue: "root." + name})
			b.must(err)
			b.s.StartAttempt(a, 1)
			b.must(b.s.SetAsks(a, []Ask{{Size: resource.Of(1024, 1), Count: 1}}))
		}
		var got []string
		for _, c := range b.s.Schedule().Granted {
			got = append(got, c.App.queue.Name)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("listed as %v, they were served as %v", names, got)
		}
	}
}
