package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/manager/view"
)

// A Table is part of a report as people read it.
type Table struct {
	Title    string
	Headings []string
	Rows     [][]string
}

// Tables lays out one report, or two side by side: a figure that differs between
// them reads "before → after".
func Tables(runs []*Report) []Table {
	groupHeadings := []string{"APPS", "FINISHED", "SHARE", "START P50", "START P95", "WAIT P50", "WAIT P95", "WAIT MAX", "RUNTIME P50", "RUNTIME P95", "PREEMPTED"}
	tables := []Table{
		compare(runs, "Utilization", []string{"PARTITION", "RESOURCE", "MEAN"}, 2, utilizationRows),
		compare(runs, "Queues", append([]string{"QUEUE"}, groupHeadings...), 1, func(r *Report) [][]string { return groupRows(r.Queues) }),
		compare(runs, "Users", append([]string{"USER"}, groupHeadings...), 1, func(r *Report) [][]string { return groupRows(r.Users) }),
		compare(runs, "Why applications waited", []string{"REASON", "APPS", "TOTAL", "P50", "P95", "MAX"}, 1, reasonRows),
	}
	for _, r := range runs {
		t := Table{Title: "Not finished under " + r.Policy, Headings: []string{"NAME", "APPS", "OUTCOME", "REASON"}}
		for _, u := range r.Unfinished {
			t.Rows = append(t.Rows, []string{u.Name, strconv.Itoa(u.Apps), string(u.Outcome), u.Reason})
		}
		tables = append(tables, t)
	}
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
}

// Summary says in a line what was simulated.
func (r *Report) Summary() string {
	var finished, unfinished, containers int
	for _, q := range r.Queues {
		finished, containers = finished+q.Finished, containers+q.Containers
	}
	for _, u := range r.Unfinished {
		unfinished += u.Apps
	}
	return fmt.Sprintf("%s: %d of %d applications finished in %s, with %d containers", r.Policy, finished, finished+unfinished, clock(r.Seconds), containers)
}

// compare joins the rows of the runs on their first keys cells.
func compare(runs []*Report, title string, headings []string, keys int, rowsOf func(*Report) [][]string) Table {
	var order []string
	joined := map[string][][]string{} // by key, then run
	for i, r := range runs {
		for _, row := range rowsOf(r) {
			key := strings.Join(row[:keys], "\x00")
			if joined[key] == nil {
				order, joined[key] = append(order, key), make([][]string, len(runs))
			}
			joined[key][i] = row
		}
	}
	t := Table{Title: title, Headings: headings}
	for _, key := range order {
		row := strings.SplitN(key, "\x00", keys)
		for column := keys; column < len(headings); column++ {
			var cells []string
			for _, each := range joined[key] {
				if each == nil {
					cells = append(cells, "-")
				} else {
					cells = append(cells, each[column])
				}
			}
			row = append(row, strings.Join(slices.Compact(cells), " → "))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func utilizationRows(r *Report) (rows [][]string) {
	for _, u := range r.Utilization {
		rows = append(rows, []string{view.PartitionName(u.Partition), u.Resource, percent(u.Percent)})
	}
	return rows
}

func groupRows(groups []Group) (rows [][]string) {
	for _, g := range groups {
		rows = append(rows, []string{
			g.Name, strconv.Itoa(g.Apps), strconv.Itoa(g.Finished), percent(g.largestShare()),
			measured(g.Started, g.StartWait.P50), measured(g.Started, g.StartWait.P95),
			measured(g.Containers, g.ContainerWait.P50), measured(g.Containers, g.ContainerWait.P95), measured(g.Containers, g.ContainerWait.Max),
			measured(g.Finished, g.Runtime.P50), measured(g.Finished, g.Runtime.P95), strconv.Itoa(g.Preempted),
		})
	}
	return rows
}

// measured keeps work that never ran from looking as if it had not waited.
func measured(count int, seconds float64) string {
	if count == 0 {
		return "-"
	}
	return clock(seconds)
}

func (g Group) largestShare() (largest float64) {
	for _, s := range g.Shares {
		largest = max(largest, s.Percent)
	}
	return largest
}

func reasonRows(r *Report) (rows [][]string) {
	for _, w := range r.Reasons {
		rows = append(rows, []string{w.Reason, strconv.Itoa(w.Apps), clock(w.Seconds), clock(w.Wait.P50), clock(w.Wait.P95), clock(w.Wait.Max)})
	}
	return rows
}

func percent(p float64) string { return fmt.Sprintf("%.1f%%", p) }

// clock writes seconds in their two largest units.
func clock(seconds float64) string {
	switch whole := int64(seconds + 0.5); {
	case seconds < 10:
		return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	default:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	}
}
