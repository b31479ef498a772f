package web

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"

	"heddle/internal/manager/view"
)

// A bar shows allocated and reserved side by side, on a track as long as scale.
type bar struct {
	allocated, reserved, scale int64
	// A queue's bar has marks, and its track ends at the maximum.
	marked              bool
	guaranteed, maximum int64
}

// newBar draws type i of what is held, against a total.
func newBar(allocated, reserved, total view.Resources, i int) template.HTML {
	return bar{allocated: allocated.Vector[i], reserved: reserved.Vector[i], scale: total.Vector[i]}.svg()
}

// queueBar draws a queue against its own guarantee, which is at the middle unless the queue
// uses more than twice that. One with no guarantee is drawn against its maximum.
func queueBar(p *view.QueuePartition, i int) template.HTML {
	if !p.Binding(p.Maximum).Counts(i) {
		return ""
	}
	guaranteed, maximum := p.Guaranteed.Vector[i], p.Maximum.Vector[i]
	scale := max(cmp.Or(2*guaranteed, maximum), p.Used().Vector[i])
	return bar{p.Allocated.Vector[i], p.Reserved.Vector[i], scale, true, guaranteed, maximum}.svg()
}

// svg is hidden from screen readers, since the figures stand beside it.
func (b bar) svg() template.HTML {
	scale := float64(max(b.scale, 1))
	at := func(n int64) float64 { return 100 * min(float64(n)/scale, 1) }
	var out strings.Builder
	rect := func(class string, from, length int64) {
		// A reservation counts at its full size, so it can reach past a node's total.
		if length = min(length, b.scale-from); length > 0 {
			fmt.Fprintf(&out, `<rect class="%s" x="%.2f%%" y="3" width="%.2f%%" height="10"/>`, class, at(from), at(length))
		}
	}
	mark := func(class string, n int64) {
		fmt.Fprintf(&out, `<line class="%s" x1="%.2f%%" x2="%.2[2]f%%" y1="0" y2="16"/>`, class, at(n))
	}
	out.WriteString(`<svg class="bar" aria-hidden="true">`)
	if b.marked {
		rect("track", 0, b.maximum)
	} else {
		rect("track", 0, b.scale)
	}
	rect("allocated", 0, b.allocated)
	rect("reserved", b.allocated, b.reserved)
	if b.marked && b.maximum > 0 {
		mark("guaranteed", b.guaranteed)
		if b.maximum <= b.scale {
			mark("maximum", b.maximum)
		}
	}
	return template.HTML(out.String() + "</svg>")
}
