package main

import (
	"fmt"
	"math"
	"strings"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// A contended cluster is asked for three times what it has, and every kind of
// limit binds. In its turn an application ends a quarter of its containers and
// asks for more. After so many it ends, and another takes its place.
//
// Ten teams have 6% of the default partition each, and a tenth of the two others.
// The rest is for root.users, below which each user gets a queue.
type contended struct {
	nodes, apps, users, shapes int
	// leaves is how many each team has.
	leaves int
	// waiting multiplies the applications without changing what each wants.
	waiting int
}

const (
	teams        = 10
	nodesPerRack = 40
)

func contendedCluster(b *bench) contended {
	return size(b, contended{nodes: 5000, apps: 1000, users: 200, shapes: 50, leaves: 4, waiting: 1}, contended{nodes: 200, apps: 200, users: 20, shapes: 50, leaves: 1, waiting: 1})
}

// A nodeGroup is the nodes of one partition, numbered from first.
type nodeGroup struct {
	partition    string
	first, count int
	size         resource.Vector
}

func (w contended) groups() []nodeGroup {
	fifth, plain := w.nodes/5, resource.Of(64<<10, 32)
	return []nodeGroup{{"", 0, 3 * fifth, plain}, {"batch", 3 * fifth, fifth, plain}, {"gpu", 4 * fifth, fifth, resource.Of(128<<10, 32, 4)}}
}

func rackOf(node int) string { return fmt.Sprint("/rack", node/nodesPerRack) }

// A contender is one application, and each that replaces it.
type contender struct {
	fake.App
	// top is its queue below the root, and nodes those of the partition that it asks in.
	top   string
	nodes nodeGroup
	size  resource.Vector
	// It asks for wanted containers at a time, on hosts if it names any, and ends after tasks.
	wanted, tasks int
	hosts         []int
}

func (w contended) contenders() (all []contender) {
	for i := range w.apps * w.waiting {
		// Of each five, one has its own queue, two use the default partition, and one each of the others.
		kind, n := i%5, i/5
		c := contender{nodes: w.groups()[max(kind-2, 0)]}
		if kind == 0 {
			c.User = fmt.Sprint("solo", n%(w.users/2))
			c.top, c.Queue = "users", "root.users."+c.User
		} else {
			leaf := n / teams % w.leaves
			c.top = fmt.Sprint("team", n%teams)
			c.User, c.Queue = fmt.Sprint("user", (n*2+kind%2)%w.users), fmt.Sprintf("root.%s.%sleaf%d", c.top, c.top, leaf)
		}
		// A fifth of the shapes have GPUs.
		if shape := (i*7 + n) % (w.shapes * 4 / 5); c.nodes.partition != "gpu" {
			c.size = resource.Of(int64(1+shape%10)<<10, int64(1+shape/10%4))
			c.size[resource.Memory] += int64(shape / 40 * 64)
		} else {
			shape = (n + n/teams) % (w.shapes / 5)
			c.size = resource.Of(int64(8+2*(shape%5))<<10+int64(shape/10*64), 4, int64(1+shape/5%2))
		}
		// Three times the partition, divided among its applications.
		rivals := w.apps / 5 * []int{3, 3, 3, 1, 1}[kind]
		calc := resource.NewCalculator(len(withGPUs), c.nodes.size.Times(int64(c.nodes.count)), resource.Vector{})
		c.wanted = int(math.Ceil(300 / calc.Dominant(&c.size).Percent() / float64(rivals)))
		c.tasks = 2 * c.wanted
		for h := 0; h < 3 && i%3 == 0; h++ {
			c.hosts = append(c.hosts, c.nodes.first+(i*31+h*c.nodes.count/3)%c.nodes.count)
		}
		all = append(all, c)
	}
	return all
}

// places returns the rows for hosts and racks that go with an ask for count containers.
func (c *contender) places(count int) map[string]int {
	rows := map[string]int{}
	for _, host := range c.hosts {
		rows[fake.Host(host)], rows[rackOf(host)] = (count+len(c.hosts)-1)/len(c.hosts), count
	}
	return rows
}

// site returns the keys of yarn-site.xml.
func (w contended) site() []string {
	return append([]string{
		"yarn.node-labels.enabled", "true", "yarn.resourcemanager.scheduler.monitor.enable", "true",
		"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", "true",
		"yarn.scheduler.minimum-allocation-mb", "64", "yarn.resourcemanager.max-completed-applications", "1000",
	}, largeContainers...)
}

// policy lets a leaf run 16 of every 20 applications. Every other team is capped at its guarantee.
func (w contended) policy() []string {
	masters := 0.8 * float64(w.apps*4/5) / (0.6 * float64(w.groups()[0].count*32))
	keys := []string{
		"resource-calculator", policy.DominantCalculator, "maximum-applications", "100000000",
		"root.users.capacity", "40", "root.users.accessible-node-labels", " ", "root.users.auto-queue-creation-v2.enabled", "true",
		"root.users.auto-queue-creation-v2.max-queues", "100000", "root.users.auto-queue-creation-v2.leaf-template.user-limit-factor", "2",
		"root.accessible-node-labels.batch.capacity", "100", "root.accessible-node-labels.gpu.capacity", "100",
	}
	capacities := func(path, own, labelled string) {
		keys = append(keys, path+".capacity", own, path+".accessible-node-labels.batch.capacity", labelled, path+".accessible-node-labels.gpu.capacity", labelled)
	}
	tops := []string{"users"}
	for team := range teams {
		name, leaves := fmt.Sprint("team", team), []string{}
		tops = append(tops, name)
		capacities("root."+name, "6", "10")
		if team%2 == 0 {
			keys = append(keys, "root."+name+".maximum-capacity", "6", "root."+name+".accessible-node-labels.batch.maximum-capacity", "10")
		}
		for leaf := range w.leaves {
			leaves = append(leaves, fmt.Sprint(name, "leaf", leaf))
			path, part := "root."+name+"."+leaves[leaf], fmt.Sprint(100/float64(w.leaves))
			capacities(path, part, part)
			keys = append(keys, path+".minimum-user-limit-percent", "25", path+".user-limit-factor", "2",
				path+".maximum-am-resource-percent", fmt.Sprint(masters), path+".ordering-policy", []string{"fifo", "fair"}[leaf%2])
		}
		keys = append(keys, "root."+name+".queues", strings.Join(leaves, ","))
	}
	return append(keys, "root.queues", strings.Join(tops, ","))
}

// configure writes the site's keys and racks, and a policy that stands until the nodes have registered.
func (w contended) configure(c *harness.Cluster, settings []string) {
	var table strings.Builder
	for node := range w.nodes {
		fmt.Fprintln(&table, fake.Host(node), rackOf(node))
	}
	c.Set(w.site()...)
	c.Set("yarn.node-labels.fs-store.root-dir", "file://"+c.Dir+"/labels")
	c.SetIn(harness.CoreSite, "net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name", c.WriteFile("racks.txt", table.String()))
	c.SetPolicy(append([]string{"resource-calculator", policy.DominantCalculator, "root.queues", "team0", "root.team0.capacity", "100",
		"root.team0.queues", "team0leaf0", "root.team0.team0leaf0.capacity", "100"}, settings...)...)
}

// holdings adds up what the queues below the root hold, over several looks.
type holdings struct {
	sums  map[[2]string]resource.Vector // by queue and partition
	looks int64
}

func (h *holdings) add(all []contender, held func(i int) int) {
	if h.sums == nil {
		h.sums = map[[2]string]resource.Vector{}
	}
	h.looks++
	for i, c := range all {
		key := [2]string{c.top, c.nodes.partition}
		h.sums[key] = h.sums[key].Add(c.size.Times(int64(held(i))))
	}
}

// guaranteedPart is the fraction of a partition that a queue below the root is promised.
func guaranteedPart(key [2]string) float64 {
	switch queue, partition := key[0], key[1]; {
	case queue == "users":
		return 0.4
	case partition == "":
		return 0.06
	}
	return 0.1
}

// leastServed is the percentage of its guarantee below which a queue counts as not served.
const leastServed = 70

// check returns the least percentage of its guarantee that any of them held in
// any partition, in its dominant resource. It fails the row if that is too little.
func (h *holdings) check(b *bench, w contended, who string) samples {
	least, where := 1000.0, [2]string{}
	for _, g := range w.groups() {
		for key, sum := range h.sums {
			calc := resource.NewCalculator(len(withGPUs), g.size.Times(int64(g.count)*h.looks), resource.Vector{})
			if held := calc.Dominant(&sum).Percent() / guaranteedPart(key); key[1] == g.partition && held < least {
				least, where = held, key
			}
		}
	}
	if least < size(b, leastServed, 1.0) {
		b.Fatalf("under %s, root.%s held only %.0f%% of its guarantee in partition %q, so its rate would mean nothing", who, where[0], least, where[1])
	}
	return samples{least}
}
