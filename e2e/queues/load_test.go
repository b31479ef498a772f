//go:build interop

package queues

import (
	"fmt"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// cluster is the real scheduler on a trial's nodes.
type cluster struct {
	*sched.Scheduler
	t    *testing.T
	apps int32
}

var epoch = time.Unix(0, 0)

func newCluster(t *testing.T, p *policy.Policy, nodes []node) *cluster {
	c := &cluster{Scheduler: sched.New(p, sched.Options{}, epoch), t: t}
	for i, n := range nodes {
		if n.partition != "" {
			c.SetPartition(n.partition, true)
		}
		_, err := c.AddNode(sched.NodeSpec{ID: fmt.Sprint(i, ":1"), Host: fmt.Sprint(i), Partition: n.partition, Total: n.size})
		must(t, err)
	}
	c.Schedule()
	return c
}

// saturate has one user in each leaf ask for endless containers, and returns what each queue comes to hold.
func (c *cluster) saturate(size resource.Vector, leaves ...string) map[string]resource.Vector {
	for _, leaf := range leaves {
		c.apps++
		app, err := c.AddApp(sched.AppSpec{ID: yarnid.App{ClusterTime: 1, Seq: c.apps}, User: "user", Queue: leaf})
		must(c.t, err)
		c.StartAttempt(app, 1)
		must(c.t, c.SetAsks(app, []sched.Ask{{Size: size, Count: 10_000}}))
	}
	held := map[string]resource.Vector{}
	for more := true; more; {
		for _, granted := range c.Schedule().Granted {
			for q := c.Policy().Queue(granted.App.Queue); q != nil; q = q.Parent {
				held[q.Path] = held[q.Path].Add(size)
			}
		}
		next, waking := c.NextWake()
		more = waking && !next.After(epoch)
	}
	return held
}

// What check foretells of AM limits and of one user is what the scheduler does.
func TestForecastMatchesTheScheduler(t *testing.T) {
	compared := 0
	for seed := range uint64(60) {
		tr := randomTrial(seed)
		p, _ := tr.load(t)
		if p == nil {
			continue
		}
		rows, _ := p.Forecast(tr.totals())
		for _, row := range rows {
			q := row.Queue
			if !q.Leaf || q.Auto != policy.NoCreation || q.Stopped.Value || q.DefaultPartition.Value != "" || row.AbsCapacity < 0.001 {
				continue
			}
			compared++
			c := newCluster(t, p, tr.nodes)
			if got := c.amLimit(q.Path, row.Partition); got[resource.Memory] != row.AMLimit[resource.Memory] || p.Dominant.Value && got != row.AMLimit {
				t.Errorf("%s %s in %q: the AM limit is %v; check says %v", tr.name, q.Path, row.Partition, got, row.AMLimit)
			}
			if row.Partition != "" {
				continue
			}
			size := resource.Of(4096, 1)
			want := row.UserCeiling[resource.Memory] / size[resource.Memory]
			if p.Dominant.Value {
				want = min(want, row.UserCeiling[resource.VCores])
			}
			if got := c.saturate(size, q.Path)[q.Path][resource.VCores]; got < want || got > want+1 {
				t.Errorf("%s %s: one user gets %d containers; check says %d, or one more", tr.name, q.Path, got, want)
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d leaves were compared", compared)
	}
}

func (c *cluster) amLimit(path, partition string) resource.Vector {
	for _, q := range c.Queues() {
		for _, share := range q.Partitions {
			if q.Path == path && share.Partition == partition {
				return share.AMLimit
			}
		}
	}
	return resource.Vector{}
}
