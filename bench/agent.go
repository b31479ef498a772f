package main

import (
	"fmt"
	"path/filepath"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// Both agents work for heddle's manager, so that only the agent differs. Each runs
// `true` in 16 containers at a time, and a container counts once its master has
// heard that it succeeded.
func agentRow(b *bench) []line {
	count := size(b, 1000, 20)
	var rates [2]samples
	for i, start := range sides((*harness.Cluster).Agent, (*harness.Cluster).NodeManager) {
		b.alone(func(b *bench) {
			c := newCluster(b)
			c.Set("yarn.nodemanager.resource.memory-mb", "16384", "yarn.nodemanager.resource.cpu-vcores", "16",
				"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100")
			c.Manager()
			agent := start(c)
			m := fake.New(b, c, resource.Basic()).Run(fake.App{Command: "true"})
			pass(b, m, count/5) // to warm up
			for range windows {
				rates[i] = append(rates[i], pass(b, m, count/windows))
			}
			b.must(m.Finish())
			harness.Eventually(b, "the agent to clean up", func() error { return leftovers(agent) })
		})
	}
	return []line{{measure: fmt.Sprintf("%d short containers through one agent: containers a second", count), heddle: rates[0], hadoop: rates[1], more: true, ratio: 5}}
}

// pass runs containers to their end, and returns how many that was a second.
func pass(b *bench, m *fake.Master, count int) float64 {
	start := time.Now()
	m.Ask(fake.Ask{Size: resource.Of(1024, 1), Count: count})
	for ended := 0; ended < count; time.Sleep(3 * time.Millisecond) {
		reply, err := m.Allocate()
		b.must(err)
		for _, status := range reply.GetCompletedContainerStatuses() {
			if ended++; status.GetExitStatus() != 0 {
				b.Fatalf("a container ended with %d: %s", status.GetExitStatus(), status.GetDiagnostics())
			}
		}
		if time.Since(start) > harness.Patience {
			b.Fatalf("only %d of %d containers have ended", ended, count)
		}
	}
	return float64(count) / time.Since(start).Seconds()
}

func leftovers(agent *harness.Process) error {
	local := agent.Cluster.Get("yarn.nodemanager.local-dirs")
	folders, _ := filepath.Glob(filepath.Join(local, "usercache", "*", "appcache", "*"))
	if pids := harness.ProcessesIn(local); len(pids)+len(folders) > 0 {
		return fmt.Errorf("it has left the processes %v and the folders %v", pids, folders)
	}
	return nil
}
