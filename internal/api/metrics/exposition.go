package metrics

import (
	"bufio"
	"strconv"
	"strings"

	"heddle/internal/manager/view"
)

// An exposition writes Prometheus's text format straight from the views. A large
// cluster has over 100,000 series, for each of which the client library would
// allocate, check and sort an object at every scrape.
type exposition struct {
	out  *bufio.Writer
	name string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "?")) + `"`
}

// family starts the samples of heddle_name.
func (e *exposition) family(kind, name, help string) *exposition {
	e.name = "heddle_" + name
	_, _ = e.out.WriteString("# HELP " + e.name + " " + help + "\n# TYPE " + e.name + " " + kind + "\n")
	return e
}

func (e *exposition) gauge(name, help string) *exposition { return e.family("gauge", name, help) }

func (e *exposition) counter(name, help string) *exposition {
	return e.family("counter", name+"_total", help)
}

func (e *exposition) sample(value int64, labels ...string) {
	e.end(strconv.AppendInt(e.start("", labels), value, 10))
}

func (e *exposition) fraction(value float64, labels ...string) {
	e.end(strconv.AppendFloat(e.start("", labels), value, 'g', -1, 64))
}

func (e *exposition) histogram(name, help string, h *view.Histogram) {
	e.family("histogram", name+"_seconds", help)
	bucket := func(bound string, n uint64) {
		e.end(strconv.AppendUint(e.start("_bucket", []string{label("le", bound)}), n, 10))
	}
	var below uint64
	for i, bound := range view.HistogramBounds {
		below += h.Buckets[i]
		bucket(strconv.FormatFloat(bound.Seconds(), 'g', -1, 64), below)
	}
	bucket("+Inf", h.Count)
	e.end(strconv.AppendFloat(e.start("_sum", nil), h.SumSeconds, 'g', -1, 64))
	e.end(strconv.AppendUint(e.start("_count", nil), h.Count, 10))
}

func (e *exposition) start(suffix string, labels []string) []byte {
	line := append(append(e.out.AvailableBuffer(), e.name...), suffix...)
	before := byte('{')
	for _, l := range labels {
		line, before = append(append(line, before), l...), ','
	}
	if len(labels) > 0 {
		line = append(line, '}')
	}
	return append(line, ' ')
}

func (e *exposition) end(line []byte) { _, _ = e.out.Write(append(line, '\n')) }
