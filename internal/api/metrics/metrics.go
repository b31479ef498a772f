// Package metrics shows the manager's views to monitoring systems: as /metrics
// for Prometheus, and as the /jmx beans that Hadoop's exporters scrape.
package metrics

import (
	"bufio"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/version"
)

// Metrics holds what the manager's views do not: the process, and its RPC calls.
type Metrics struct {
	registry  *prometheus.Registry
	rpcTime   *prometheus.HistogramVec
	rpcTimes  sync.Map // *ipc.Method -> its series of rpcTime
	rpcErrors *prometheus.CounterVec
}

// New returns the metrics of one process.
func New() *Metrics {
	labels := []string{"protocol", "method"}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		rpcTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "heddle_rpc_duration_seconds", Help: "Time to answer an RPC call.",
			Buckets: []float64{.0001, .0005, .001, .005, .01, .05, .25, 1, 5},
		}, labels),
		rpcErrors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "heddle_rpc_errors_total", Help: "RPC calls answered with an error.",
		}, labels),
	}
	m.registry.MustRegister(m.rpcTime, m.rpcErrors,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// ObserveRPC counts one answered call of a known method.
func (m *Metrics) ObserveRPC(method *ipc.Method, took time.Duration, err error) {
	protocol := method.Protocol[strings.LastIndexByte(method.Protocol, '.')+1:]
	times, known := m.rpcTimes.Load(method)
	if !known {
		times = m.rpcTime.WithLabelValues(protocol, method.Name)
		m.rpcTimes.Store(method, times)
	}
	times.(prometheus.Observer).Observe(took.Seconds())
	if err != nil {
		m.rpcErrors.WithLabelValues(protocol, method.Name).Inc()
	}
}

// Routes lists /metrics and /jmx. A standby serves both, without the cluster's figures.
func (m *Metrics) Routes() []service.Route {
	return []service.Route{
		service.Get("/metrics", m.scrape).AlsoOnStandby(),
		service.Get("/jmx", serveBeans).AlsoOnStandby(),
	}
}

// A reading is what one scrape shows of the active manager.
type reading struct {
	cluster *view.Cluster
	queues  []*view.Queue
	loop    view.Loop
}

// read returns nil on a standby.
func read(c *service.Call, queues func(*loop.Loop) ([]*view.Queue, error)) (r *reading, err error) {
	if c.Loop == nil {
		return nil, nil //nolint:nilnil // a standby has nothing to read, and that is no failure
	}
	r = new(reading)
	if r.cluster, err = c.Loop.Cluster(); err != nil {
		return nil, err
	}
	if r.queues, err = queues(c.Loop); err != nil {
		return nil, err
	}
	r.loop, err = c.Loop.Stats()
	return r, err
}

func (m *Metrics) scrape(c *service.Call) error {
	r, err := read(c, (*loop.Loop).QueueTotals)
	if err != nil {
		return err
	}
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	c.W.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	out := &exposition{out: bufio.NewWriterSize(c.W, 64<<10)}
	out.gauge("build_info", "Always 1, labelled with heddle's version.").sample(1, label("version", version.String()))
	out.gauge("active", "1 on the active manager, 0 on a standby.").sample(count(r != nil))
	if r != nil {
		out.cluster(r.cluster)
		out.loop(&r.loop)
		out.queues(r.cluster.Types, r.queues)
	}
	// Writing fails only if the caller has gone.
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(out.out, family)
	}
	_ = out.out.Flush()
	return nil
}

func count(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
