package servertest

import (
	"fmt"
	"testing"
	"time"

	"heddle/internal/manager"
	"heddle/internal/resource"
)

// GiB is a gibibyte in the unit of memory.
const GiB = 1024

const busyPolicy = `
root.queues=etl,research,reports
root.etl.capacity=50
root.etl.maximum-capacity=75
root.etl.minimum-user-limit-percent=25
root.etl.maximum-am-resource-percent=0.25
root.etl.accessible-node-labels=gpu
root.etl.accessible-node-labels.gpu.capacity=25
root.etl.accessible-node-labels.gpu.maximum-capacity=50
root.research.capacity=37.5
root.research.queues=ml,adhoc
root.research.accessible-node-labels=gpu
root.research.accessible-node-labels.gpu.capacity=75
root.research.ml.capacity=75
root.research.ml.user-limit-factor=2
root.research.ml.maximum-am-resource-percent=0.25
root.research.ml.accessible-node-labels.gpu.capacity=100
root.research.ml.accessible-node-labels.gpu.maximum-capacity=75
root.research.ml.accessible-node-labels.gpu.maximum-am-resource-percent=0.5
root.research.adhoc.capacity=25
root.research.adhoc.maximum-capacity=50
root.research.adhoc.maximum-am-resource-percent=0.02
root.reports.capacity=12.5
root.reports.maximum-capacity=25
root.accessible-node-labels.gpu.capacity=100
`

// Busy is a cluster with something of everything: two partitions, GPUs, a
// reservation, and leaves with no user (reports), one (ml) and several (etl).
//
// The default partition has 256 GiB and 64 vcores on four nodes, and a fifth
// that is unhealthy. Partition gpu has 256 GiB, 64 vcores and 8 GPUs on two.
type Busy struct {
	*Cluster
	// Train holds six GPUs and wants two more. Index has 48 GiB reserved.
	// Held waits on an AM limit.
	Train, Index, Held *App
}

// NewBusy starts a Busy cluster, with further settings as for [New].
func NewBusy(t testing.TB, settings string) *Busy {
	t.Helper()
	b := &Busy{Cluster: New(t, busyPolicy+settings, "gpu")}
	for i := 1; i <= 5; i++ {
		b.AddNode(fmt.Sprintf("worker%d", i), "", resource.Of(64*GiB, 16))
	}
	_, err := b.Loop.Heartbeat(&manager.Heartbeat{
		Node: "worker5:8041", Unhealthy: true, HealthReport: "1/1 local-dirs are full: /data/1", HealthTime: time.Now(),
	})
	b.Must(err)
	b.AddNode("gpu1", "gpu", resource.Of(128*GiB, 32, 4))
	b.AddNode("gpu2", "gpu", resource.Of(128*GiB, 32, 4))

	killed := b.Submit("bob", "etl", "orders-dry-run").Start("")
	b.Must(b.Loop.Kill(manager.Caller{User: "bob"}, killed.ID, "Wrong date range."))
	b.Submit("alice", "etl", "nightly-load", "nightly").Start("").Ask(6, resource.Of(8*GiB, 2), "")
	b.Submit("bob", "etl", "orders-backfill").Start("").Ask(8, resource.Of(4*GiB, 1), "")
	b.Submit("carol", "etl", "clickstream-sessions").Start("").Ask(4, resource.Of(4*GiB, 1), "")
	b.Submit("erin", "adhoc", "notebook").Start("").Ask(12, resource.Of(4*GiB, 1), "")
	b.Held = b.Submit("frank", "adhoc", "cohort-query")
	b.Train = b.Submit("dave", "ml", "train-ranker").Start("")
	b.Train.Ask(8, resource.Of(24*GiB, 4, 1), "gpu")
	b.Index = b.Submit("dave", "ml", "embedding-index").Start("")
	b.Index.Ask(1, resource.Of(48*GiB, 4), "")
	return b
}
