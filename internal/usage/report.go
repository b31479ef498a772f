package usage

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Report is the answer to a Query.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	By    []string  `json:"by"`
	// Partial is set if ACLs hid some of the use from the caller.
	Partial bool  `json:"partial,omitempty"`
	Gaps    []Gap `json:"gaps"`
	Rows    []Row `json:"rows"`
}

// Gap is a time for which the ledger is incomplete.
type Gap struct {
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
}

// Group names a row. Only what the report is grouped by is set.
type Group struct {
	Queue string `json:"queue,omitempty"`
	User  string `json:"user,omitempty"`
	// Partition is "(default)" for the default one.
	Partition string `json:"partition,omitempty"`
	Type      string `json:"type,omitempty"`
	Hour      string `json:"hour,omitempty"`
	Day       string `json:"day,omitempty"`
	Month     string `json:"month,omitempty"`
}

// Get returns the group's value for one of Groupings.
func (g *Group) Get(grouping string) string {
	return [...]string{g.Queue, g.User, g.Partition, g.Type, g.Hour, g.Day, g.Month}[slices.Index(Groupings, grouping)]
}

// Amounts are seconds, or Hadoop's units times seconds, by resource or by reason.
type Amounts map[string]float64

// Row is the use of one group.
type Row struct {
	Group
	// Applications counts each in the hour and queue in which it ended, or in the present if it has not.
	Applications int64   `json:"applications"`
	Allocated    Amounts `json:"allocatedSeconds"`
	Reserved     Amounts `json:"reservedSeconds"`
	Preempted    Amounts `json:"preemptedSeconds"`
	// Guaranteed is left out of rows that hold only a part of a queue's use.
	Guaranteed Amounts `json:"guaranteedSeconds,omitempty"`
	// Measured is the part of Allocated that agents measured, and Used is their peak memory and processor time.
	Measured Amounts `json:"measuredSeconds,omitempty"`
	Used     Amounts `json:"usedSeconds,omitempty"`
	Waited   Amounts `json:"waitSeconds"`
}

// Largest returns the names of the amounts that are not zero, largest first.
func (a Amounts) Largest() []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return a[name] == 0 })
	slices.SortStableFunc(names, func(x, y string) int { return int(1000 * (a[y] - a[x])) })
	return names
}

// Names returns, sorted, the names that any row has in one of its Amounts.
func (r *Report) Names(of func(*Row) Amounts) []string {
	names := Amounts{}
	for i := range r.Rows {
		maps.Copy(names, of(&r.Rows[i]))
	}
	return slices.Sorted(maps.Keys(names))
}

var csvColumns = []struct {
	prefix string
	of     func(*Row) Amounts
}{
	{"allocatedSeconds", func(r *Row) Amounts { return r.Allocated }},
	{"guaranteedSeconds", func(r *Row) Amounts { return r.Guaranteed }},
	{"reservedSeconds", func(r *Row) Amounts { return r.Reserved }},
	{"preemptedSeconds", func(r *Row) Amounts { return r.Preempted }},
	{"measuredSeconds", func(r *Row) Amounts { return r.Measured }},
	{"usedSeconds", func(r *Row) Amounts { return r.Used }},
	{"waitSeconds", func(r *Row) Amounts { return r.Waited }},
}

// WriteCSV writes the rows under a line of headings.
func (r *Report) WriteCSV(w io.Writer) error {
	headings, names := append(slices.Clone(r.By), "applications"), make([][]string, len(csvColumns))
	for i, column := range csvColumns {
		names[i] = r.Names(column.of)
		for _, name := range names[i] {
			headings = append(headings, column.prefix+":"+name)
		}
	}
	lines := [][]string{headings}
	for i := range r.Rows {
		row := &r.Rows[i]
		var cells []string
		for _, grouping := range r.By {
			cells = append(cells, asText(row.Get(grouping)))
		}
		cells = append(cells, strconv.FormatInt(row.Applications, 10))
		for i, column := range csvColumns {
			for _, name := range names[i] {
				cells = append(cells, strconv.FormatFloat(column.of(row)[name], 'f', -1, 64))
			}
		}
		lines = append(lines, cells)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// asText keeps a spreadsheet from taking a name for a formula.
func asText(name string) string {
	if strings.IndexAny(strings.TrimLeft(name, " "), "=+-@\t\r\n") == 0 {
		return "'" + name
	}
	return name
}
