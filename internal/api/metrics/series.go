package metrics

import (
	"maps"
	"slices"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

var nodeStates = []view.NodeState{
	view.NodeRunning, view.NodeUnhealthy, view.NodeDecommissioning, view.NodeDecommissioned, view.NodeLost, view.NodeShutdown,
}

func (e *exposition) cluster(c *view.Cluster) {
	e.gauge("policy_version", "The version of the policy in force.").sample(c.PolicyVersion)
	e.gauge("store_failing", "1 while writes to the store fail.").sample(count(c.StoreError != ""))
	e.gauge("ledger_failing", "1 while writes to the ledger fail.").sample(count(c.LedgerError != ""))
	e.gauge("nodes", "Nodes in each state.")
	for _, state := range nodeStates {
		e.sample(int64(c.Nodes[state]), label("state", string(state)))
	}
	e.gauge("partition_nodes", "Nodes that take containers in a partition.")
	for i := range c.Partitions {
		e.sample(int64(c.Partitions[i].Nodes), label("partition", c.Partitions[i].Name))
	}
	e.gauge("partition_stranded", "Free GPUs, and other added types, whose nodes have no memory or vcores left for them.")
	for i := range c.Partitions {
		stranded := &c.Partitions[i].Stranded
		for j := resource.VCores + 1; j < len(stranded.Types); j++ {
			e.sample(stranded.Vector[j], label("partition", c.Partitions[i].Name), label("resource", stranded.Types[j].Name))
		}
	}
	e.gauge("partition_size", "What a partition's nodes offer.")
	for i := range c.Partitions {
		for j, t := range c.Types {
			e.sample(c.Partitions[i].Total.Vector[j], label("partition", c.Partitions[i].Name), label("resource", t.Name))
		}
	}
	e.gauge("apps_waiting", "Applications that wait, by reason.")
	for _, reason := range slices.Sorted(maps.Keys(c.Waiting)) {
		e.sample(int64(c.Waiting[reason]), label("reason", reason))
	}
	e.histogram("allocation_latency", "Time from an ask to its first container.", &c.GrantLatency)
	e.histogram("master_launch_delay", "Time from an ApplicationMaster's grant to its start.", &c.MasterLaunchDelay)
	e.histogram("master_register_delay", "Time from an ApplicationMaster's start to its registration.", &c.MasterRegisterDelay)
}

func (e *exposition) loop(l *view.Loop) {
	e.histogram("loop_lag", "Time that a call waited for its turn on the loop.", &l.Lag)
	e.histogram("loop_step", "Time that one turn of the loop took.", &l.Step)
	e.histogram("store_commit", "Time that one group commit took.", &l.Commit)
	e.counter("loop_refused", "Calls turned away because too many were waiting.").sample(int64(l.Refused))
}

type figures = view.QueuePartition

var queueVectors = []struct {
	name, help string
	get        func(*figures) view.Resources
}{
	{"guaranteed", "What a queue is promised.", func(p *figures) view.Resources { return p.Guaranteed }},
	{"maximum", "What a queue may reach.", func(p *figures) view.Resources { return p.Maximum }},
	{"allocated", "What a queue's containers hold.", func(p *figures) view.Resources { return p.Allocated }},
	{"reserved", "What is held on nodes for a queue's asks.", func(p *figures) view.Resources { return p.Reserved }},
	{"used", "Allocated plus reserved.", func(p *figures) view.Resources { return p.Used() }},
	{"pending", "What a queue's applications ask for and lack.", func(p *figures) view.Resources { return p.Pending }},
	{"am_limit", "What a queue's ApplicationMasters may hold.", func(p *figures) view.Resources { return p.AMLimit }},
	{"am_used", "What counts against a queue's AM limit.", func(p *figures) view.Resources { return p.AMUsed }},
}

var queueCounts = []struct {
	kind, name, help string
	get              func(*view.Queue) int64
}{
	{"gauge", "apps_pending", "Applications with no registered ApplicationMaster yet.", func(q *view.Queue) int64 { return int64(q.AppsPending) }},
	{"gauge", "apps_running", "Applications that run.", func(q *view.Queue) int64 { return int64(q.AppsRunning) }},
	{"counter", "apps_submitted_total", "Applications accepted.", func(q *view.Queue) int64 { return q.AppsSubmitted }},
	{"counter", "apps_completed_total", "Applications that finished.", func(q *view.Queue) int64 { return q.AppsCompleted }},
	{"counter", "apps_failed_total", "Applications that failed.", func(q *view.Queue) int64 { return q.AppsFailed }},
	{"counter", "apps_killed_total", "Applications that were killed.", func(q *view.Queue) int64 { return q.AppsKilled }},
	{"counter", "containers_allocated_total", "Containers granted.", func(q *view.Queue) int64 { return q.ContainersAllocated }},
	{"counter", "containers_preempted_total", "Containers lost to preemption.", func(q *view.Queue) int64 { return q.ContainersPreempted }},
}

// A cell is one queue in one partition, with its labels written once for all gauges.
type cell struct {
	queue, partition string
	*figures
}

func (e *exposition) queues(types resource.Types, queues []*view.Queue) {
	paths, resources := make([]string, len(queues)), make([]string, len(types))
	var cells []cell
	for i, q := range queues {
		paths[i] = label("queue", q.Path)
		for j := range q.Partitions {
			cells = append(cells, cell{paths[i], label("partition", q.Partitions[j].Partition), &q.Partitions[j]})
		}
	}
	for i, t := range types {
		resources[i] = label("resource", t.Name)
	}
	for _, g := range queueVectors {
		e.gauge("queue_"+g.name, g.help)
		for _, c := range cells {
			amounts := g.get(c.figures)
			for i, resource := range resources {
				if amounts.Counts(i) {
					e.sample(amounts.Vector[i], c.partition, c.queue, resource)
				}
			}
		}
	}
	e.gauge("queue_max_am_ratio", "The fraction of a queue that ApplicationMasters may hold.")
	for _, c := range cells {
		e.fraction(c.MaxAMRatio, c.partition, c.queue)
	}
	for _, g := range queueCounts {
		e.family(g.kind, "queue_"+g.name, g.help)
		for i, q := range queues {
			e.sample(g.get(q), paths[i])
		}
	}
}
