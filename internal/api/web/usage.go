package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/usage"
)

type usageView struct {
	*usage.Report
	Period, Grouping choice
	// Form has the parameters that the page's form sets.
	Form     map[string]string
	CSV      string
	Charts   []usageChart
	Headings []string
	Cells    [][]string
	Pager    pager
}

// A usageChart has a bar for each hour or day, in a box of 100 by 100.
type usageChart struct {
	Title, Top, First, Last string
	Bars                    []usageBar
	// Guarantee is a path, or empty.
	Guarantee string
}

type usageBar struct {
	X, Y, Width, Height float64
	Label               string
}

func usagePage(c *service.Call) error {
	parameters := c.R.URL.Query()
	q, err := usage.ParseQuery(parameters, time.Now())
	if err != nil {
		return httpx.BadRequest(err)
	}
	page := usageView{Form: map[string]string{}}
	if page.Report, err = c.Loop.Usage(c.R.Context(), c.Caller, q); err != nil {
		return err
	}
	if page.Charts, err = usageCharts(c, q); err != nil {
		return err
	}
	for _, name := range []string{"since", "until", "queue", "user", "zone", "by"} {
		page.Form[name] = c.Query(name)
	}
	parameters.Set("format", "csv")
	page.CSV = "/api/v1/usage?" + parameters.Encode()
	page.Period = newChoice(c, "since", c.Query("since"), []option{
		{Value: "24h", Label: "24 hours"}, {Value: "7d", Label: "7 days"}, {Label: "This month"}, {Value: "30d", Label: "30 days"}, {Value: "365d", Label: "A year"},
	})
	page.Grouping = newChoice(c, "by", c.Query("by"), []option{
		{Label: "By queue"}, {Value: "user", Label: "User"}, {Value: "queue,user", Label: "Queue and user"},
		{Value: "queue,partition", Label: "Queue and partition"}, {Value: "type", Label: "Type"}, {Value: "month,queue", Label: "Month and queue"},
	})
	page.Headings, page.Cells = page.Table()
	page.Cells, page.Pager = paged(c, page.Cells, rowsPerPage)
	return render(c, frame{Template: "usage", Tab: "usage", Title: "Usage", Still: true, Page: page})
}

// usageCharts draws each resource, and the waiting, over the query's time.
func usageCharts(c *service.Call, q usage.Query) (charts []usageChart, err error) {
	if q.Until.After(time.Now()) {
		q.Until = time.Now().In(q.Zone)
	}
	step, layout, length := usage.ByHour, time.RFC3339, time.Hour
	switch span := q.Until.Sub(q.Since); {
	case span > 100*24*time.Hour:
		step, layout, length = usage.ByMonth, "2006-01", 28*24*time.Hour
	case span > 3*24*time.Hour:
		step, layout, length = usage.ByDay, time.DateOnly, 24*time.Hour
	}
	q.By = []string{step}
	report, err := c.Loop.Usage(c.R.Context(), c.Caller, q)
	if err != nil || len(report.Rows) == 0 {
		return nil, err
	}
	t := usageTimes{rows: report.Rows, step: step, length: length}
	for _, row := range report.Rows {
		start, _ := time.ParseInLocation(layout, row.Get(step), q.Zone) // the ledger wrote it so
		t.starts = append(t.starts, start)
	}
	for _, name := range report.Resources() {
		label, unit := usage.Unit(name)
		charts = append(charts, t.chart(label, func(r *usage.Row) (float64, float64) { return r.Allocated[name] / unit, r.Guaranteed[name] / unit }))
	}
	return append(charts, t.chart("Hours waited", func(r *usage.Row) (hours, _ float64) {
		for _, seconds := range r.Waited {
			hours += seconds / 3600
		}
		return hours, 0
	})), nil
}

// usageTimes is a report with one row for each step of time that had any use.
type usageTimes struct {
	rows   []usage.Row
	starts []time.Time
	step   string
	length time.Duration
}

func (t *usageTimes) chart(title string, read func(*usage.Row) (value, guarantee float64)) usageChart {
	var top float64
	for i := range t.rows {
		value, guarantee := read(&t.rows[i])
		top = max(top, value, guarantee)
	}
	first := slices.MinFunc(t.starts, time.Time.Compare)
	whole := slices.MaxFunc(t.starts, time.Time.Compare).Add(t.length).Sub(first).Seconds()
	// A few steps should not fill the box.
	whole = max(whole, 8*t.length.Seconds())
	c := usageChart{Title: title, Top: fmt.Sprintf("%.4g", top), First: t.rows[0].Get(t.step), Last: t.rows[len(t.rows)-1].Get(t.step)}
	var line strings.Builder
	for i := range t.rows {
		value, guarantee := read(&t.rows[i])
		x, width, height := 100*t.starts[i].Sub(first).Seconds()/whole, 100*t.length.Seconds()/whole, 100*value/cmp.Or(top, 1)
		c.Bars = append(c.Bars, usageBar{x, 100 - height, 0.9 * width, height, fmt.Sprintf("%s: %.4g", t.rows[i].Get(t.step), value)})
		if guarantee > 0 {
			fmt.Fprintf(&line, "M%.2f,%.2f h%.2f ", x, 100-100*guarantee/top, width)
		}
	}
	c.Guarantee = line.String()
	return c
}
