package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// printJSON writes a line for each problem and each queue. It encodes a vector
// only once, since a large tree has very many rows and few different vectors.
func (c *checkResult) printJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	amounts := memoized(func(v resource.Vector) string { return compactJSON(c.types.Map(v)) })
	text := memoized(func(s string) string { return compactJSON(s) })
	list := func(n int, item func(i int)) {
		for i := range n {
			if i > 0 {
				write(out, ",")
			}
			write(out, "\n  ")
			item(i)
		}
	}
	fmt.Fprint(out, `{"problems": [`)
	list(len(c.problems), func(i int) { fmt.Fprint(out, compactJSON(c.problems[i])) })
	queue := func(row *policy.Forecast) {
		write(out, `{"path":`, text(row.Queue.Path), `,"partition":`, text(row.Partition),
			`,"guaranteed":`, amounts(row.Guaranteed), `,"maximum":`, amounts(row.Maximum))
		if row.Queue.Leaf {
			write(out, `,"amLimit":`, amounts(row.AMLimit), `,"userCeiling":`, amounts(row.UserCeiling))
		}
		write(out, "}")
	}
	fmt.Fprint(out, "],\n "+`"queues": [`)
	list(len(c.rows), func(i int) { queue(&c.rows[i]) })
	if len(c.windows) > 0 {
		fmt.Fprint(out, "],\n "+`"windows": [`)
	}
	list(len(c.windows), func(i int) {
		w := &c.windows[i]
		write(out, `{"names":`, compactJSON(w.names), `,"queues":[`)
		list(len(w.rows), func(i int) { queue(&w.rows[i]) })
		write(out, "]}")
	})
	fmt.Fprintln(out, "]}")
	return out.Flush()
}

func write(out *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = out.WriteString(part) // Flush reports the error
	}
}

func compactJSON(value any) string {
	text, _ := json.Marshal(value) // strings, numbers and maps of them cannot fail
	return string(text)
}

func memoized[K comparable](f func(K) string) func(K) string {
	known := map[K]string{}
	return func(key K) string {
		text, ok := known[key]
		if !ok {
			text = f(key)
			known[key] = text
		}
		return text
	}
}

func (c *checkResult) print(stdout, stderr io.Writer) error {
	out := bufio.NewWriter(stderr)
	for _, problem := range c.problems {
		fmt.Fprintln(out, plain(problem.String()))
	}
	errs := len(c.problems.Only(conf.Error))
	fmt.Fprintf(out, "%s, %s\n", count(errs, "error"), count(len(c.problems)-errs, "warning"))
	if err := out.Flush(); err != nil {
		return err
	}
	out.Reset(stdout)
	c.printRows(out, c.rows)
	for _, w := range c.windows {
		fmt.Fprintf(out, "\nIn %s:\n", windowNames(w.names))
		c.printRows(out, w.rows)
	}
	return out.Flush()
}

func (c *checkResult) printRows(out *bufio.Writer, rows []policy.Forecast) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Partition == rows[0].Partition {
			n++
		}
		c.printPartition(out, rows[:n])
		rows = rows[n:]
	}
}

func (c *checkResult) printPartition(w *bufio.Writer, rows []policy.Forecast) {
	partition := rows[0].Partition
	total, title := c.totals[partition], "Default partition"
	if partition != "" {
		title = "Partition " + plain(partition)
	}
	lines, cells := [][]string{{"QUEUE", "CAPACITY", "GUARANTEED", "MAXIMUM", "AM LIMIT", "ONE USER"}}, c.amountCells
	if total.IsZero() {
		fmt.Fprintf(w, "\n%s, in shares (give --nodes for amounts)\n", title)
		lines[0], cells = []string{"QUEUE", "CAPACITY", "MAXIMUM-CAPACITY", "GUARANTEED", "MAXIMUM"}, shareCells
	} else {
		fmt.Fprintf(w, "\n%s: %s\n", title, c.types.Format(total))
	}
	for i := range rows {
		if limits := rows[i].Limits; limits.Configured {
			lines = append(lines, append([]string{treeName(rows[i].Queue), written(limits.Capacity.Value)}, cells(&rows[i])...))
		}
	}
	printAligned(w, lines)
}

// printAligned stands in for table, which takes longer over 50,000 rows than the check itself.
func printAligned(w *bufio.Writer, lines [][]string) {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	spaces := strings.Repeat(" ", slices.Max(widths)+2)
	for _, line := range lines {
		for i, cell := range line[:len(line)-1] {
			write(w, cell, spaces[:widths[i]+2-utf8.RuneCountInString(cell)])
		}
		write(w, line[len(line)-1], "\n")
	}
}

func treeName(q *policy.Queue) string {
	name := strings.Repeat("  ", strings.Count(q.Path, ".")) + q.Name
	if q.Auto != policy.NoCreation {
		if q.Parent.Auto != policy.NoCreation { // a created parent has no row
			name = strings.Repeat("  ", strings.Count(q.Parent.Path, ".")) + q.Parent.Name + "." + q.Name
		}
		name += " (each created)"
	}
	if q.Stopped.Value {
		name += " (stopped)"
	}
	return name
}

func written(c policy.Capacity) string {
	if c.Text == "" {
		return "-"
	}
	return plain(c.Text)
}

func shareCells(row *policy.Forecast) []string {
	cells := []string{written(row.Limits.Maximum.Value), "-", "-"}
	if !row.Queue.DependsOnSize(row.Partition) {
		cells[1], cells[2] = fmt.Sprintf("%.4g%%", row.AbsCapacity*100), fmt.Sprintf("%.4g%%", row.AbsMaxCapacity*100)
	}
	return cells
}

func (c *checkResult) amountCells(row *policy.Forecast) []string {
	cells := []string{c.counted(row.Guaranteed), c.counted(row.Maximum), "-", "-"}
	if row.Queue.Leaf {
		cells[2], cells[3] = c.counted(row.AMLimit), c.counted(row.UserCeiling)
	}
	return cells
}
