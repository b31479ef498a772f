package main

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

const gpus = resource.VCores + 1 // their index in a vector

// Tasks are drawn from a production trace until they ask for 130% of the GPUs.
// They come a second apart, each as an application, and none ends.
func packingRow(b *bench) (lines []line) {
	nodes := readTrace(b, "openb_node_list_gpu_node.csv")
	nodes = nodes[len(nodes)-size(b, len(nodes), 20):]
	for _, trace := range size(b, []string{"default", "cpu250"}, []string{"cpu250"}) {
		pool := readTrace(b, "openb_pod_list_"+trace+".csv")
		l := line{measure: fmt.Sprintf("Packing the %s trace on %d nodes: %% of the GPUs held", trace, len(nodes)), more: true, bound: 99}
		for seed := range uint64(size(b, 5, 1)) {
			tasks := draw(pool, sum(nodes)[gpus]*130/100, seed)
			percent := func(held int64) float64 { return 100 * float64(held) / float64(sum(nodes)[gpus]) }
			l.heddle = append(l.heddle, percent(pack(b, nodes, tasks)))
			if *withHadoop && seed == 0 {
				l.hadoop = append(l.hadoop, percent(hadoopPack(b, nodes, tasks)))
			}
		}
		lines = append(lines, l)
	}
	return lines
}

// readTrace returns the sizes of nodes or tasks, whose files begin with the same four columns.
func readTrace(b *bench, name string) (sizes []resource.Vector) {
	file, err := os.Open(filepath.Join(harness.Root(), "..", "shared", "traces", name))
	b.must(err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	b.must(err)
	for _, row := range rows[1:] {
		var milliCores, memory, count int64
		_, err := fmt.Sscan(strings.Join(row[1:4], " "), &milliCores, &memory, &count)
		b.must(err)
		sizes = append(sizes, resource.Of(memory, (milliCores+999)/1000, count))
	}
	return sizes
}

func sum(sizes []resource.Vector) (total resource.Vector) {
	for i := range sizes {
		total.Grow(&sizes[i])
	}
	return total
}

func draw(pool []resource.Vector, wanted int64, seed uint64) (tasks []resource.Vector) {
	for random := rand.New(rand.NewPCG(seed, 0)); wanted > 0; wanted -= tasks[len(tasks)-1][gpus] {
		tasks = append(tasks, pool[random.IntN(len(pool))])
	}
	return tasks
}

// unlimited is one queue in which no limit binds.
var unlimited = []string{
	"resource-calculator", policy.DominantCalculator, "root.queues", "all", "root.all.capacity", "100",
	"maximum-applications", "1000000", "maximum-am-resource-percent", "1",
}

func pack(b *bench, nodes, tasks []resource.Vector) int64 {
	now := time.Now()
	s := sched.New(loadPolicy(b, unlimited, largeContainers), sched.Options{}, now)
	for i, total := range nodes {
		_, err := s.AddNode(sched.NodeSpec{ID: strconv.Itoa(i), Host: strconv.Itoa(i), Rack: "/default-rack", Total: total})
		b.must(err)
	}
	for i, task := range tasks {
		now = now.Add(time.Second)
		s.Advance(now)
		app, err := s.AddApp(sched.AppSpec{ID: yarnid.App{ClusterTime: 1, Seq: int32(i + 1)}, User: "user", Queue: "root.all"})
		b.must(err)
		s.StartAttempt(app, 1)
		b.must(s.SetAsks(app, []sched.Ask{{Size: task, Count: 1}}))
		s.Schedule()
	}
	b.must(s.Check())
	return s.Partitions()[0].Allocated[gpus]
}

func hadoopPack(b *bench, nodes, tasks []resource.Vector) int64 {
	c := newCluster(b)
	c.Set(largeContainers...)
	c.SetPolicy(unlimited...)
	var input strings.Builder
	for i, total := range nodes {
		fmt.Fprintln(&input, "node", fake.Host(i), "-", total[0], total[1], total[gpus])
	}
	for _, task := range tasks {
		fmt.Fprintln(&input, "pack", task[0], task[1], task[gpus])
	}
	return int64(hadoopAlone(b, c, input.String()+"held-gpus\n")[0][0])
}
