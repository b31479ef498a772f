package main

import (
	"fmt"
	"slices"
	"strings"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// A busy cluster is the workload of the throughput rows. Each application keeps
// perApp containers of its own size. Whenever it has them all, it releases the older
// half and asks for as many again.
type busy struct {
	nodes, apps, users, perApp int
	nodeSize                   resource.Vector
	// tree is the number of children at each level of queues.
	tree [3]int
}

// busyCluster is five sixths full when every application has all its containers.
func busyCluster(b *bench) busy {
	return size(b,
		busy{nodes: 5000, apps: 1000, users: 200, perApp: 40, nodeSize: resource.Of(24<<10, 16), tree: [3]int{5, 4, 5}},
		busy{nodes: 100, apps: 20, users: 8, perApp: 40, nodeSize: resource.Of(24<<10, 16), tree: [3]int{2, 1, 2}})
}

var containerSizes = []resource.Vector{
	resource.Of(1024, 1), resource.Of(4096, 2), resource.Of(2048, 1), resource.Of(3072, 2),
	resource.Of(2048, 2), resource.Of(4096, 1), resource.Of(1024, 2), resource.Of(3072, 1),
}

// app returns the ith application, and the size of its containers.
func (w busy) app(i int) (fake.App, resource.Vector) {
	leaves := w.tree[0] * w.tree[1] * w.tree[2]
	leaf := i % leaves
	queue := fmt.Sprintf("root.a%d.b%d.c%d", leaf%w.tree[0], leaf/w.tree[0]%w.tree[1], leaf/w.tree[0]/w.tree[1])
	// Each queue has a mix of sizes.
	return fake.App{User: fmt.Sprint("user", i%w.users), Queue: queue}, containerSizes[(i+i/leaves)%len(containerSizes)]
}

// policy returns keys and values for harness.Cluster.SetPolicy.
func (w busy) policy() []string {
	keys := []string{"resource-calculator", policy.DominantCalculator, "maximum-applications", "1000000"}
	var grow func(path string, level int)
	grow = func(path string, level int) {
		if level == len(w.tree) {
			// With less than a half for each of a leaf's two users, both can be over their
			// limits at once, in different resources, and then neither is ever served.
			keys = append(keys, path+".minimum-user-limit-percent", "50", path+".user-limit-factor", "2")
			return
		}
		var names []string
		for i := range w.tree[level] {
			name := fmt.Sprintf("%c%d", 'a'+level, i)
			names = append(names, name)
			keys = append(keys, path+"."+name+".capacity", fmt.Sprint(100/float64(w.tree[level])))
			grow(path+"."+name, level+1)
		}
		keys = append(keys, path+".queues", strings.Join(names, ","))
	}
	grow("root", 0)
	return keys
}

// firstPolicy has only the first queue, and stands until the nodes have registered:
// Hadoop recomputes every queue for each new node, which would take minutes.
func (w busy) firstPolicy() []string {
	w.tree = [3]int{1, 1, 1}
	return w.policy()
}

// Settings of Hadoop's scheduler. By default it places one container for each heartbeat.
var (
	manyPerHeartbeat = []string{"per-node-heartbeat.maximum-offswitch-assignments", "100"}
	asynchronous     = append([]string{"schedule-asynchronously.enable", "true"}, manyPerHeartbeat...)
)

// newCluster returns a conf folder under which Hadoop is at its best: the full
// compiler, the collector with the highest throughput, ample heap and quiet logs.
func newCluster(b *bench) *harness.Cluster {
	c := harness.New(b)
	if !b.quick {
		c.JVM = []string{"-Xms4g", "-Xmx8g", "-XX:+UseParallelGC"}
	}
	c.JVM = append(c.JVM, "-Dharness.log=ERROR")
	return c
}

// largeContainers are site settings that add GPUs, and let a container be as large as any node.
var largeContainers = []string{
	"yarn.resource-types", resource.GPUName, "yarn.scheduler.maximum-allocation-mb", "2097152", "yarn.scheduler.maximum-allocation-vcores", "256",
}

// loadPolicy takes keys and values as harness.Cluster's SetPolicy and Set do.
func loadPolicy(b *bench, keys, siteKeys []string) *policy.Policy {
	document, site := conf.New(), policy.Site{}
	for i := 0; i < len(keys); i += 2 {
		document.Set(policy.Prefix+keys[i], keys[i+1])
	}
	for i := 0; i < len(siteKeys); i += 2 {
		document.Set(siteKeys[i], siteKeys[i+1])
	}
	if slices.Contains(siteKeys, resource.GPUName) {
		site.Types = withGPUs
	}
	p, problems := policy.Load(document, site)
	b.must(problems.Err())
	return p
}

var withGPUs, _ = resource.NewTypes(resource.Type{Name: resource.GPUName})
