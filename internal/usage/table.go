package usage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/resource"
)

// Resources returns those that any row was allocated or guaranteed, memory and vcores first.
func (r *Report) Resources() []string {
	names := []string{resource.MemoryName, resource.VCoresName}
	for _, name := range r.Names(func(r *Row) Amounts { return r.Allocated }) {
		if !slices.Contains(names, name) && slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Allocated[name]+row.Guaranteed[name] > 0 }) {
			names = append(names, name)
		}
	}
	return names
}

// Unit returns the unit in which people see a resource's use, and how many resource-seconds make one.
func Unit(name string) (label string, seconds float64) {
	switch name {
	case resource.MemoryName:
		return "GiB-hours", 1024 * 3600
	case resource.VCoresName:
		return "vcore-hours", 3600
	case resource.GPUName:
		return "GPU-hours", 3600
	}
	return name + "-hours", 3600
}

// Table returns the report for people, as the command and the page show it.
func (r *Report) Table() (headings []string, rows [][]string) {
	resources := r.Resources()
	guaranteed := len(r.Names(func(r *Row) Amounts { return r.Guaranteed })) > 0
	headings = append(slices.Clone(r.By), "apps")
	for _, name := range resources {
		label, _ := Unit(name)
		if headings = append(headings, label); guaranteed {
			headings = append(headings, "guaranteed")
		}
	}
	headings = append(headings, "preempted", "memory-used", "CPU-used", "waited")
	for i := range r.Rows {
		row := &r.Rows[i]
		var cells []string
		for _, grouping := range r.By {
			cells = append(cells, row.Get(grouping))
		}
		cells = append(cells, fmt.Sprint(row.Applications))
		for _, name := range resources {
			if cells = append(cells, row.Allocated.InHours(name)); guaranteed {
				cells = append(cells, row.Guaranteed.InHours(name))
			}
		}
		rows = append(rows, append(cells, share(row.Preempted, row.Allocated, resource.MemoryName),
			share(row.Used, row.Measured, resource.MemoryName), share(row.Used, row.Measured, resource.VCoresName), row.longestWaits()))
	}
	return headings, rows
}

// InHours writes one amount in its Unit, or nothing if there is none.
func (a Amounts) InHours(name string) string {
	_, unit := Unit(name)
	switch hours := a[name] / unit; {
	case hours == 0:
		return ""
	case hours < 0.001:
		return "<0.001"
	case hours < 1:
		return fmt.Sprintf("%.3f", hours)
	default:
		return fmt.Sprintf("%.1f", hours)
	}
}

func share(part, whole Amounts, name string) string {
	if part[name] == 0 || whole[name] == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*part[name]/whole[name])
}

func (r *Row) longestWaits() string {
	var waits []string
	for _, reason := range r.Waited.Largest() {
		switch seconds := r.Waited[reason]; {
		case len(waits) == 3 || seconds < 1:
		case seconds < 3600:
			waits = append(waits, fmt.Sprint(reason, " ", time.Duration(seconds)*time.Second))
		default:
			waits = append(waits, fmt.Sprintf("%s %.1fh", reason, seconds/3600))
		}
	}
	return strings.Join(waits, ", ")
}

// Notes are what a reader must know before trusting the rows.
func (r *Report) Notes() (notes []string) {
	if r.Partial {
		notes = append(notes, "This is only your own use, and that of the queues that you administer.")
	}
	for _, gap := range r.Gaps {
		notes = append(notes, fmt.Sprintf("Incomplete from %s to %s: %s.", gap.Since.Format(time.RFC3339), gap.Until.Format(time.RFC3339), gap.Reason))
	}
	return notes
}
