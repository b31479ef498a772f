package web

import (
	"strings"
	"testing"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

func memory(mib int64) view.Resources {
	return view.Resources{Types: resource.Basic(), Vector: resource.Of(mib)}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{vector(memory(0)), "none"}, {vector(memory(1000)), "1000 MiB"}, {vector(memory(1536)), "1.5 GiB"},
		{vector(memory(71680 + 100)), "70.1 GiB"}, {vector(memory(5 << 30)), "5 PiB"},
		{number(-123456), "-123,456"}, {number(1234567), "1,234,567"},
		{percent(0), "0%"}, {percent(0.01), "<0.1%"}, {percent(108.33), "108.3%"},
		{seconds(59.9), "59s"}, {seconds(3720), "1h 02m"}, {seconds(90000), "1d 01h"},
	} {
		if got := c[0]; got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}

func TestPlanShowsAChangeThatRoundingWouldHide(t *testing.T) {
	change := view.QueueChange{Before: &view.QueueLimits{Maximum: memory(71680)}, After: &view.QueueLimits{Maximum: memory(71679)}}
	if got := limitChanges(change)[1]; got.Before == got.After {
		t.Errorf("both are shown as %s", got.After)
	}
}

func TestChartKeepsSixHoursAndEveryPeak(t *testing.T) {
	holding := func(mib int64) *view.Cluster {
		return &view.Cluster{Partitions: []view.Partition{{Total: memory(1024), Usage: view.Usage{Allocated: memory(mib)}}}}
	}
	var h History
	now := time.Unix(0, 0)
	for i := range 3000 {
		now = now.Add(SampleEvery)
		h.Record(now, holding(map[int]int64{100: 1024, 2001: 768}[i]))
	}
	c := newChart(h.upTo(now, holding(256)), "", resource.Basic(), resource.Memory)
	if c.Span != "6h 00m" || strings.Count(c.Allocated, ",") > chartPoints+2 {
		t.Errorf("%s in %d points", c.Span, strings.Count(c.Allocated, ","))
	}
	if strings.Contains(c.Allocated, ",0.0") || !strings.Contains(c.Allocated, ",25.0") || !strings.HasSuffix(c.Allocated, "100.0,75.0 V100z") {
		t.Errorf("want the late peak and the present, and not the early peak: %s", c.Allocated)
	}
}
