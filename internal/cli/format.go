package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// blank is a cell that is empty on purpose, because the row above speaks for it.
const blank = " "

// partitionArg is the inverse of view.PartitionName.
func partitionArg(text string) string {
	if text = strings.TrimSpace(text); text == view.DefaultPartition {
		return ""
	}
	return text
}

// resourceLabel is the short name of a resource type.
func resourceLabel(t resource.Type) string {
	switch t.Name {
	case resource.MemoryName:
		return "memory"
	case resource.GPUName:
		return "GPUs"
	}
	return t.Name
}

// amount writes one resource of r, for a cell whose heading names it.
func amount(r view.Resources, t resource.Type) string {
	if r.MemoryOnly && t.Name != resource.MemoryName {
		return ""
	}
	if n := r.Get(t.Name); t.Name != resource.MemoryName || n == 0 {
		return strconv.FormatInt(n, 10)
	}
	return t.Format(r.Memory())
}

// orNothing writes r, or nothing if it is zero.
func orNothing(r view.Resources) string {
	if r.Vector.IsZero() {
		return ""
	}
	return r.String()
}

func percent(value float64) string { return fmt.Sprintf("%.1f%%", value) }

// brief writes a length of time in at most two units.
func brief(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return d.Truncate(time.Second).String()
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// shorten cuts text to at most n characters.
func shorten(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return string(runes[:n-3]) + "..."
	}
	return text
}

// paragraph is plain for text of several lines.
func paragraph(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = plain(line)
	}
	return strings.Join(lines, "\n")
}
