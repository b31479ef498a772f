package sim

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"heddle/internal/manager/view"
)

//go:embed page.html
var pageText string

// The size of a chart's plot, and how many queues get a colour of their own.
const (
	plotWidth, plotHeight = 560, 160
	colours               = 8
)

type chart struct {
	Title, Policy, End string
	Bands              []band
}

// A band is one queue's part of a stacked chart.
type band struct {
	Colour       int
	Name, Points string
}

// WritePage writes the runs as one HTML page that needs nothing from elsewhere.
func WritePage(w io.Writer, runs []*Report) error {
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	legend := largestQueues(runs)
	longest := slices.MaxFunc(runs, func(a, b *Report) int { return cmp.Compare(a.Seconds, b.Seconds) }).Seconds
	var charts [][]chart
	for _, u := range runs[0].Utilization {
		var sideBySide []chart
		for _, r := range runs {
			title := fmt.Sprintf("%s in partition %s", u.Resource, view.PartitionName(u.Partition))
			sideBySide = append(sideBySide, chart{title, r.Policy, clock(longest), stack(r, u, legend, longest)})
		}
		charts = append(charts, sideBySide)
	}
	return page.Execute(w, map[string]any{"Runs": runs, "Tables": Tables(runs), "Legend": legend, "Charts": charts})
}

// largestQueues names the bands. The last stands for the rest, if there are too many.
func largestQueues(runs []*Report) []string {
	share := map[string]float64{}
	for _, r := range runs {
		for _, q := range r.Queues {
			share[q.Name] += q.largestShare()
		}
	}
	names := slices.SortedFunc(maps.Keys(share), func(a, b string) int { return cmp.Or(cmp.Compare(share[b], share[a]), cmp.Compare(a, b)) })
	if len(names) > colours {
		names = append(names[:colours-1], "other queues")
	}
	return names
}

// stack piles up the queues' timelines of one resource. Each band is drawn from the
// axis up, so the highest comes first.
func stack(r *Report, of Share, legend []string, longest float64) []band {
	var bands []band
	var tops []float64
	for colour, name := range legend {
		for _, q := range r.Queues {
			isRest := colour == len(legend)-1 && !slices.Contains(legend, q.Name)
			i := slices.IndexFunc(q.Shares, func(s Share) bool { return s.Partition == of.Partition && s.Resource == of.Resource })
			if i >= 0 && (q.Name == name || isRest) {
				tops = pile(tops, q.Shares[i].timeline)
			}
		}
		if len(tops) > 0 {
			bands = append(bands, band{colour, name, outline(tops, plotWidth*r.Seconds/longest)})
		}
	}
	slices.Reverse(bands)
	return bands
}

func pile(tops, more []float64) []float64 {
	if tops == nil {
		tops = make([]float64, len(more))
	}
	for i := range more {
		tops[i] += more[i]
	}
	return tops
}

func outline(percents []float64, width float64) string {
	var points strings.Builder
	step := width / float64(len(percents))
	fmt.Fprintf(&points, "0,%d", plotHeight)
	for i, p := range percents {
		y := plotHeight * (1 - min(p, 100)/100)
		fmt.Fprintf(&points, " %.1f,%.1f %.1f,%.1f", float64(i)*step, y, float64(i+1)*step, y)
	}
	fmt.Fprintf(&points, " %.1f,%d", width, plotHeight)
	return points.String()
}
