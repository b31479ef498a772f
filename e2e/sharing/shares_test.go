//go:build interop

// Package sharing tests who gets what, with fake nodes and masters on a real manager.
package sharing

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

var control = flag.Bool("control", false, "test Hadoop's ResourceManager in place of heddle, to check the tests")

func startManager(c *harness.Cluster) {
	if *control {
		c.ResourceManager()
	} else {
		c.Manager()
	}
}

// The file gives default 60% and fruit 40%, at most 50%. Of fruit, apples have half,
// bananas a quarter (at most half), and oranges a quarter (at most 60%).
func TestRealPolicySettlesAtItsShares(t *testing.T) {
	c := harness.New(t)
	c.CopyFile(harness.CapacityScheduler, harness.Corpus(t, "cs-18.xml"))
	startManager(c)
	f := fake.New(t, c, resource.Basic())
	f.AddAgents(25, resource.Of(8192, 8), "") // room for 200 containers

	for _, step := range []struct {
		join, leave string
		want        map[string]int
	}{
		{join: "bananas", want: map[string]int{"bananas": 50}},
		{join: "default", want: map[string]int{"default": 150, "bananas": 50}},
		{join: "apples", want: map[string]int{"default": 120, "apples": 53, "bananas": 27}},
		{join: "oranges", want: map[string]int{"default": 120, "apples": 40, "bananas": 20, "oranges": 20}},
		{leave: "default", want: map[string]int{"apples": 50, "bananas": 25, "oranges": 25}},
	} {
		for _, m := range f.Masters() {
			if m.Queue == step.leave {
				must(t, m.Kill())
			}
		}
		for user := 0; step.join != "" && user < 6; user++ {
			_, err := f.Submit(fake.App{User: fmt.Sprintf("%s%d", step.join, user), Queue: step.join, Master: resource.Of(1024, 1)})
			must(t, err)
		}
		steady := 0
		harness.Eventually(t, fmt.Sprintf("shares of %v", step.want), func() error {
			for ; steady < 10; steady++ {
				if err := near(churn(f), step.want); err != nil {
					steady = 0
					return err
				}
			}
			return nil
		})
	}
}

// churn ends each master's oldest containers, asks for plenty more, and returns how
// many each queue then holds.
func churn(f *fake.Cluster) map[string]int {
	for _, m := range f.Masters() {
		held := m.Containers()
		for _, c := range held[:(len(held)+3)/4] {
			c.Exit()
		}
		m.Ask(fake.Ask{Size: resource.Of(1024, 1), Count: 200})
	}
	f.Settle()
	held := map[string]int{}
	for _, m := range f.Masters() {
		if m.Launched() {
			held[m.Queue] += 1 + m.Held()
		}
	}
	return held
}

func near(got, want map[string]int) error {
	for queue := range want {
		if math.Abs(float64(got[queue]-want[queue])) > 1 {
			return fmt.Errorf("the queues hold %v", got)
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
