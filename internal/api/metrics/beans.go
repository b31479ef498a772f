package metrics

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/jmx"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

type attributes = map[string]any

// beans collects Hadoop's beans. Their attributes are made only if asked for.
type beans struct {
	host string
	list []jmx.Bean
}

func (b *beans) add(name string, get func() attributes) {
	b.list = append(b.list, jmx.Bean{Name: "Hadoop:service=ResourceManager,name=" + name, Attributes: func() attributes {
		a := get()
		a["tag.Context"], a["tag.Hostname"] = "yarn", b.host
		return a
	}})
}

func serveBeans(c *service.Call) error {
	r, err := read(c, (*loop.Loop).Queues)
	if err != nil {
		return err
	}
	var b beans
	b.host, _ = os.Hostname() // Without a name, the tag is empty.
	b.add("JvmMetrics", processBean)
	state := "STANDBY"
	if r != nil {
		nodes, err := c.Loop.Nodes()
		if err != nil {
			return err
		}
		state = "ACTIVE"
		b.add("ClusterMetrics", func() attributes { return clusterBean(r.cluster, nodes) })
		b.add("RMNMInfo", func() attributes { return nodesBean(nodes) })
		b.addQueues(r.queues)
	}
	b.add("RMInfo", func() attributes { return attributes{"State": state} })
	jmx.Respond(c.W, c.R, b.list)
	return nil
}

// processBean gives the Go runtime's figures the names of the JVM's.
func processBean() attributes {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return attributes{
		"tag.ProcessName": "ResourceManager",
		"MemHeapUsedM":    float64(m.HeapAlloc) / (1 << 20), "MemHeapCommittedM": float64(m.HeapSys) / (1 << 20),
		"GcCount": m.NumGC, "GcTimeMillis": m.PauseTotalNs / 1e6,
	}
}

func clusterBean(c *view.Cluster, nodes []*view.Node) attributes {
	total, _ := c.Totals()
	load := view.NodeLoad(nodes)
	a := attributes{
		"tag.ClusterMetrics": "ResourceManager",
		"NumActiveNMs":       c.Nodes[view.NodeRunning], "NumUnhealthyNMs": c.Nodes[view.NodeUnhealthy],
		"NumDecommissioningNMs": c.Nodes[view.NodeDecommissioning], "NumDecommissionedNMs": c.Nodes[view.NodeDecommissioned],
		"NumLostNMs": c.Nodes[view.NodeLost], "NumShutdownNMs": c.Nodes[view.NodeShutdown], "NumRebootedNMs": 0,
		"CapabilityMB": total.Memory(), "CapabilityVirtualCores": total.VCores(),
		"UtilizedMB": load.MemoryMB, "UtilizedVirtualCores": load.VCores,
	}
	putExtra(a, "Capability.", total)
	for name, h := range map[string]*view.Histogram{"AMLaunchDelay": &c.MasterLaunchDelay, "AMRegisterDelay": &c.MasterRegisterDelay} {
		a[name+"NumOps"], a[name+"AvgTime"] = h.Count, 1000*h.SumSeconds/float64(max(h.Count, 1))
	}
	return a
}

// nodesBean holds, as Hadoop's does, a JSON array inside a string.
func nodesBean(nodes []*view.Node) attributes {
	live := []attributes{}
	for _, n := range nodes {
		if n.State.Active() {
			live = append(live, attributes{
				"HostName": n.Host, "Rack": n.Rack, "State": n.State, "NodeId": n.ID, "NodeHTTPAddress": n.HTTPAddress,
				"LastHealthUpdate": n.LastHealthUpdate.UnixMilli(), "HealthReport": n.HealthReport, "NodeManagerVersion": n.Version,
				"NumContainers": n.Containers, "UsedMemoryMB": n.Allocated.Memory(),
				"AvailableMemoryMB": max(n.Total.Memory()-n.Allocated.Memory(), 0),
			})
		}
	}
	text, _ := json.Marshal(live) // Strings and integers always encode.
	return attributes{"LiveNodeManagers": string(text)}
}

func (b *beans) addQueues(queues []*view.Queue) {
	for _, q := range queues {
		var levels string
		for i, name := range strings.Split(q.Path, ".") {
			levels += fmt.Sprintf(",q%d=%s", i, name)
		}
		b.add("QueueMetrics"+levels, func() attributes { return queueBean(q) })
		for i := range q.Partitions {
			p := &q.Partitions[i]
			name := "PartitionQueueMetrics,partition=" + p.Partition
			b.add(name+levels, func() attributes {
				return with(figuresBean(p), attributes{"tag.Partition": p.Partition, "tag.Queue": q.Path})
			})
			if q.Parent == "" {
				b.add(name, func() attributes { return with(figuresBean(p), attributes{"tag.Partition": p.Partition}) })
			}
		}
	}
}

func with(a, more attributes) attributes {
	maps.Copy(a, more)
	return a
}

// queueBean has, as Hadoop's does, the resources of the default partition only.
func queueBean(q *view.Queue) attributes {
	return with(figuresBean(q.In("")), attributes{
		"tag.Queue":     q.Path,
		"AppsSubmitted": q.AppsSubmitted, "AppsPending": q.AppsPending, "AppsRunning": q.AppsRunning,
		"AppsCompleted": q.AppsCompleted, "AppsFailed": q.AppsFailed, "AppsKilled": q.AppsKilled,
		"ActiveApplications":           q.ActiveApps,
		"AggregateContainersAllocated": q.ContainersAllocated, "AggregateContainersReleased": q.ContainersReleased,
		"AggregateContainersPreempted": q.ContainersPreempted,
	})
}

func figuresBean(p *figures) attributes {
	activeUsers := int64(0)
	for i := range p.Users {
		activeUsers += count(p.Users[i].Active)
	}
	a := attributes{
		"AllocatedContainers": p.AllocatedContainers, "ReservedContainers": p.ReservedContainers,
		"PendingContainers": p.PendingContainers, "ActiveUsers": activeUsers,
		"GuaranteedCapacity": p.CapacityPercent / 100, "GuaranteedAbsoluteCapacity": p.AbsoluteCapacityPercent / 100,
		"MaxCapacity": p.MaxCapacityPercent / 100, "MaxAbsoluteCapacity": p.AbsoluteMaxCapacityPercent / 100,
		"UsedCapacity": p.UsedPercent / 100, "AbsoluteUsedCapacity": p.AbsoluteUsedPercent / 100,
	}
	available := view.Resources{Types: p.Guaranteed.Types, Vector: p.Guaranteed.Vector.Beyond(p.Used().Vector)}
	put := func(name, extraPrefix string, r view.Resources) {
		a[name+"MB"], a[name+"VCores"] = r.Memory(), r.VCores()
		putExtra(a, extraPrefix, r)
	}
	put("Guaranteed", "GuaranteedCapacity.", p.Guaranteed)
	put("MaxCapacity", "MaxCapacity.", p.Maximum)
	put("Allocated", "AllocatedResource.", p.Allocated)
	put("Reserved", "ReservedResource.", p.Reserved)
	put("Pending", "PendingResource.", p.Pending)
	put("Available", "AvailableResource.", available)
	put("AMResourceLimit", "AMResourceLimit.", p.AMLimit)
	put("UsedAMResource", "UsedAMResource.", p.AMUsed)
	return a
}

// putExtra adds the types beyond memory and vcores.
func putExtra(a attributes, prefix string, r view.Resources) {
	for i := resource.VCores + 1; i < len(r.Types); i++ {
		a[prefix+r.Types[i].Name] = r.Vector[i]
	}
}
