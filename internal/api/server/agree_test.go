package server_test

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"heddle/internal/api/server/servertest"
	"heddle/internal/manager/view"
)

// A figure is one number of one queue. Each API is read into a map of them.
type figure struct{ queue, partition, resource, name string }

type figures map[figure]int64

// names holds what each API calls a figure. JMX has one name for memory and vcores, and one for the rest.
var names = []struct{ ui, metric, jmx, jmxOther string }{
	{"Guaranteed", "guaranteed", "Guaranteed", "GuaranteedCapacity."},
	{"Maximum", "maximum", "MaxCapacity", "MaxCapacity."},
	{"Allocated", "allocated", "Allocated", "AllocatedResource."},
	{"Reserved", "reserved", "Reserved", "ReservedResource."},
	{"Pending", "pending", "Pending", "PendingResource."},
	{"AM limit", "am_limit", "AMResourceLimit", "AMResourceLimit."},
	{"AM use", "am_used", "UsedAMResource", "UsedAMResource."},
}

func TestEveryAPIShowsTheSameFigures(t *testing.T) {
	c := servertest.NewBusy(t, "").Cluster
	want := fromCLI(c)
	for f, n := range map[figure]int64{
		{"root.etl", "", "memory-mb", "Guaranteed"}:             128 * servertest.GiB,
		{"root.etl", "gpu", "yarn.io/gpu", "Maximum"}:           4,
		{"root.research.ml", "gpu", "yarn.io/gpu", "Allocated"}: 6,
		{"root.research.ml", "gpu", "yarn.io/gpu", "Pending"}:   2,
		{"root.research.ml", "", "memory-mb", "Reserved"}:       48 * servertest.GiB,
	} {
		if want[f] != n {
			t.Errorf("%v is %d, want %d", f, want[f], n)
		}
	}
	// Hadoop's shape gives parents no AM figures.
	wantOfREST := maps.Clone(want)
	maps.DeleteFunc(wantOfREST, func(f figure, _ int64) bool {
		return f.queue == "root" || f.queue == "root.research" && strings.HasPrefix(f.name, "AM")
	})
	compare(t, "the UI", fromUI(c), want)
	compare(t, "/metrics", fromMetrics(c), want)
	compare(t, "/jmx", fromJMX(c), want)
	compare(t, "REST", fromREST(c), wantOfREST)
}

func compare(t *testing.T, api string, got, want figures) {
	for f, n := range want {
		if m, ok := got[f]; !ok || m != n {
			t.Errorf("%s: %v is %d (present: %t), and %d in the CLI", api, f, m, ok, n)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%s has %d figures, and the CLI %d", api, len(got), len(want))
	}
}

func heddle[T any](c *servertest.Cluster, command string) T {
	return decode[T](c, printed(c, command, "--json"))
}

func fromCLI(c *servertest.Cluster) figures {
	all := figures{}
	for _, q := range heddle[[]view.Queue](c, "queues") {
		for _, p := range q.Partitions {
			for i, r := range []view.Resources{p.Guaranteed, p.Maximum, p.Allocated, p.Reserved, p.Pending, p.AMLimit, p.AMUsed} {
				for _, resource := range servertest.Types.Names() {
					all[figure{q.Path, p.Partition, resource, names[i].ui}] = r.Get(resource)
				}
			}
		}
	}
	return all
}

func fromUI(c *servertest.Cluster) figures {
	paths := map[string]string{}
	for _, q := range decode[[]view.Queue](c, c.Get("/api/v1/queues")) {
		paths[q.Name] = q.Path
	}
	all := figures{}
	for _, partition := range []string{"", "gpu"} {
		for _, resource := range servertest.Types.Names() {
			for name, row := range servertest.Table(c.Get("/cluster/scheduler?partition="+partition+"&resource="+resource), "queues") {
				for _, n := range names {
					value, err := strconv.ParseInt(row[n.ui], 10, 64)
					c.Must(err)
					all[figure{paths[name], partition, resource, n.ui}] = value
				}
			}
		}
	}
	return all
}

func fromMetrics(c *servertest.Cluster) figures {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(c.Get("/metrics")))
	c.Must(err)
	all := figures{}
	for _, n := range names {
		for _, m := range families["heddle_queue_"+n.metric].GetMetric() {
			labels := map[string]string{}
			for _, pair := range m.GetLabel() {
				labels[pair.GetName()] = pair.GetValue()
			}
			all[figure{labels["queue"], labels["partition"], labels["resource"], n.ui}] = int64(m.GetGauge().GetValue())
		}
	}
	return all
}

func fromJMX(c *servertest.Cluster) figures {
	all := figures{}
	for _, bean := range decode[struct{ Beans []map[string]any }](c, c.Get("/jmx?qry=Hadoop:name=PartitionQueueMetrics,q0=root,*")).Beans {
		for _, n := range names {
			for i, attribute := range []string{n.jmx + "MB", n.jmx + "VCores", n.jmxOther + "yarn.io/gpu"} {
				if value, ok := bean[attribute].(float64); ok {
					all[figure{fmt.Sprint(bean["tag.Queue"]), fmt.Sprint(bean["tag.Partition"]), servertest.Types[i].Name, n.ui}] = int64(value)
				}
			}
		}
	}
	return all
}

type restQueue struct {
	QueuePath  string
	Queues     struct{ Queue []restQueue }
	Capacities struct{ QueueCapacitiesByPartition []restPartition }
	Resources  struct{ ResourceUsagesByPartition []restPartition }
}

type restPartition struct {
	PartitionName                              string
	EffectiveMinResource, EffectiveMaxResource restResource
	Used, Reserved, Pending, AMLimit, AMUsed   restResource
}

type restResource struct {
	ResourceInformations struct {
		ResourceInformation []struct {
			Name  string
			Value int64
		}
	}
}

func fromREST(c *servertest.Cluster) figures {
	all := figures{}
	root := decode[struct {
		Scheduler struct{ SchedulerInfo restQueue }
	}](c, c.Get(ws+"/scheduler")).Scheduler.SchedulerInfo
	for next := root.Queues.Queue; len(next) > 0; next = append(next[1:], next[0].Queues.Queue...) {
		q := next[0]
		for _, p := range append(q.Capacities.QueueCapacitiesByPartition, q.Resources.ResourceUsagesByPartition...) {
			for i, info := range []restResource{p.EffectiveMinResource, p.EffectiveMaxResource, p.Used, p.Reserved, p.Pending, p.AMLimit, p.AMUsed} {
				for _, r := range info.ResourceInformations.ResourceInformation {
					all[figure{q.QueuePath, p.PartitionName, r.Name, names[i].ui}] += r.Value
					// Hadoop's shape has used, which is allocated plus reserved.
					if names[i].ui == "Reserved" {
						all[figure{q.QueuePath, p.PartitionName, r.Name, "Allocated"}] -= r.Value
					}
				}
			}
		}
	}
	return all
}

func TestEveryAPIShowsTheSameSharesOfApps(t *testing.T) {
	c := servertest.NewBusy(t, "").Cluster
	type place struct{ queue, partition string }
	mixed := place{"root.research.ml", ""}
	ofQueue, ofCluster := map[place]float64{}, map[place]float64{}
	ui := servertest.Table(c.Get("/cluster/apps?state=running"), "apps")
	for _, app := range heddle[[]view.App](c, "apps") {
		for _, p := range app.Partitions {
			ofQueue[place{app.Queue, p.Partition}] += p.PercentOfQueue
			ofCluster[place{app.Queue, p.Partition}] += p.PercentOfCluster
		}
		if app.State != view.AppRunning {
			continue
		}
		rest := decode[struct {
			App struct{ QueueUsagePercentage, ClusterUsagePercentage float64 }
		}](c, c.Get(ws+"/apps/"+app.ID.String())).App
		row := ui[fmt.Sprintf("%04d", app.ID.Seq)]
		if row["% of queue"] != fmt.Sprint(app.PercentOfQueue) || row["% of cluster"] != fmt.Sprint(app.PercentOfCluster) ||
			!near(rest.QueueUsagePercentage, app.PercentOfQueue) || !near(rest.ClusterUsagePercentage, app.PercentOfCluster) {
			t.Errorf("%s: the CLI has %v and %v, REST %v, the UI %v", app.Name, app.PercentOfQueue, app.PercentOfCluster, rest, row)
		}
	}
	for _, q := range heddle[[]view.Queue](c, "queues") {
		for _, p := range q.Partitions {
			at := place{q.Path, p.Partition}
			// They add up where one resource dominates in all.
			if q.Leaf && at != mixed && !(near(ofQueue[at], p.UsedPercent) && near(ofCluster[at], p.AbsoluteUsedPercent)) {
				t.Errorf("%v: its applications have %v and %v, and it has %v and %v", at, ofQueue[at], ofCluster[at], p.UsedPercent, p.AbsoluteUsedPercent)
			}
		}
	}
	// One holds 1 vcore of the 18 that are guaranteed, and the other 50 GiB of 72.
	if got := ofQueue[mixed]; !near(got, 100*(1.0/18+50.0/72)) {
		t.Errorf("ml's applications have %v%% of it", got)
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-4 }

func TestSeriesStayBounded(t *testing.T) {
	b := servertest.NewBusy(t, "")
	play(b.Cluster,
		step{"GET /metrics", "", 200, `heddle_apps_waiting{reason="am-limit"} 1`},
		step{"GET /metrics", "", 200, `heddle_queue_max_am_ratio{partition="gpu",queue="root.research.ml"} 0.5`},
		step{"GET /metrics", "", 200, "!application_"},
		step{"GET /metrics", "", 200, "root.reports"},
		step{"POST /api/v1/policy/edit", `{"remove":["root.reports"],"update":[{"path":"root.etl","set":[{"key":"capacity","value":"62.5"}]}]}`, 200, ""},
		step{"GET /metrics", "", 200, "!root.reports"},
		step{"GET /jmx", "", 200, "!root.reports"},
	)
}
