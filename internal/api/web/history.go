package web

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

const (
	// SampleEvery is how often a History wants the cluster.
	SampleEvery = 15 * time.Second
	historySpan = 6 * time.Hour
	// chartPoints is about as many as a chart has room for.
	chartPoints = 180
)

// History remembers the partitions' figures of the last hours, for the overview's
// charts. The zero value is empty.
type History struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at         time.Time
	partitions []view.Partition
}

// Record adds a sample.
func (h *History) Record(at time.Time, cluster *view.Cluster) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.samples) > 0 && at.Sub(h.samples[0].at) > historySpan {
		h.samples = h.samples[1:]
	}
	h.samples = append(h.samples, sample{at, cluster.Partitions})
}

// upTo returns the samples, ending with the present.
func (h *History) upTo(now time.Time, cluster *view.Cluster) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append(slices.Clone(h.samples), sample{now, cluster.Partitions})
}

// A chart is one resource of one partition over time, as paths in a box of 100 by 100.
type chart struct {
	Title, Top, Span                 string
	Allocated, Used, Pending, Limits string
}

type point struct {
	at                              time.Time
	allocated, used, pending, total int64
}

func newChart(samples []sample, partition string, types resource.Types, i int) chart {
	points := pointsOf(samples, partition, i)
	end := points[len(points)-1].at
	if len(points) == 1 {
		points = slices.Repeat(points, 2)
		points[0].at = end.Add(-time.Second)
	}
	length := max(end.Sub(points[0].at), time.Millisecond)
	top := int64(1)
	for _, p := range points {
		// Demand can dwarf the partition, and must not flatten what runs.
		top = max(top, p.total, p.used, min(p.allocated+p.pending, 2*p.total))
	}
	x := func(p point) float64 { return 100 - 100*end.Sub(p.at).Seconds()/length.Seconds() }
	line := func(value func(point) int64) string {
		var d strings.Builder
		for _, p := range points {
			fmt.Fprintf(&d, " %.1f,%.1f", x(p), 100-100*float64(min(value(p), top))/float64(top))
		}
		return d.String()
	}
	area := func(value func(point) int64) string {
		return fmt.Sprintf("M%.1f,100%s V100z", x(points[0]), line(value))
	}
	c := chart{
		Title: resourceName(types[i]), Top: brief(types[i], top), Span: seconds(length.Seconds()),
		Allocated: area(func(p point) int64 { return p.allocated }),
		Used:      area(func(p point) int64 { return p.used }),
		Limits:    "M" + line(func(p point) int64 { return p.total }),
	}
	if slices.ContainsFunc(points, func(p point) bool { return p.pending > 0 }) {
		c.Pending = "M" + line(func(p point) int64 { return p.allocated + p.pending })
	}
	return c
}

// pointsOf thins the samples, keeping the busiest of each stretch, and the last.
func pointsOf(samples []sample, partition string, i int) []point {
	read := func(s sample) point {
		for j := range s.partitions {
			if p := &s.partitions[j]; p.Name == partition {
				return point{s.at, p.Allocated.Vector[i], p.Allocated.Vector[i] + p.Reserved.Vector[i], p.Pending.Vector[i], p.Total.Vector[i]}
			}
		}
		return point{at: s.at}
	}
	var points []point
	last := len(samples) - 1
	for stretch := range slices.Chunk(samples[:last], last/chartPoints+1) {
		busiest := read(stretch[0])
		for _, s := range stretch[1:] {
			if p := read(s); p.used+p.pending > busiest.used+busiest.pending {
				busiest = p
			}
		}
		points = append(points, busiest)
	}
	return append(points, read(samples[last]))
}
