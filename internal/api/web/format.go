package web

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var functions = template.FuncMap{
	"amount": amount, "vector": vector, "number": number, "percent": percent, "ratio": func(r float64) string { return percent(100 * r) },
	"when": when, "since": func(t time.Time) string { return span(t, time.Time{}) }, "span": span, "seconds": seconds, "bar": newBar,
	"resourceName": resourceName, "partitionName": view.PartitionName, "reasonName": reasonName, "outcome": outcome,
	"appPath": appPath, "logsPath": logsPath, "keyPath": keyPath, "keyHint": keyHint, "shortKey": shortKey,
	"queuePath": queuePath, "nodePath": nodePath, "holderPath": holderPath, "whyOut": whyOut, "plural": plural,
	"containerLabel": containerLabel, "fileSize": fileSize,
	"place": place, "firstChanges": firstChanges, "limitChanges": limitChanges,
	"lower": func(v any) string { return strings.ToLower(fmt.Sprint(v)) },
}

func appPath(id yarnid.App) string { return "/cluster/app/" + id.String() }

// queuePath escapes the path, since an auto-created queue is named by its user.
func queuePath(path string) string { return "/cluster/queue/" + url.PathEscape(path) }

func nodePath(id string) string { return "/cluster/node/" + url.PathEscape(id) }

// holderPath leads to an application, a leaf, or a user's applications.
func holderPath(h view.Holder) string {
	if id, err := yarnid.ParseApp(h.Name); err == nil {
		return appPath(id)
	}
	if strings.HasPrefix(h.Name, policy.RootPath+".") {
		return queuePath(h.Name)
	}
	return "/cluster/apps?user=" + url.QueryEscape(h.Name)
}

func logsPath(id yarnid.Container) string { return appPath(id.Attempt.App) + "/logs/" + id.String() }

func keyPath(s view.Setting) string { return "/cluster/policy?q=" + url.QueryEscape(shortKey(s.Key)) }

func shortKey(key string) string { return strings.TrimPrefix(key, policy.Prefix) }

// keyHint says which key set a limit, and where.
func keyHint(s view.Setting) string {
	return fmt.Sprintf("%s = %s (%s)", shortKey(s.Key), s.Value, place(s.File, s.Line))
}

func place(file string, line int) string {
	switch {
	case file == "":
		return "the default"
	case line == 0:
		return file
	}
	return path.Base(file) + ":" + strconv.Itoa(line)
}

func resourceName(t resource.Type) string {
	names := map[string]string{resource.MemoryName: "Memory", resource.VCoresName: "vCores", resource.GPUName: "GPUs"}
	return cmp.Or(names[t.Name], t.Name)
}

// reasonNames spells out the codes that do not speak for themselves.
var reasonNames = map[string]string{
	"am-limit": "AM limit", "user-am-limit": "User AM limit", "reserved": "Reserved node", "behind": "Behind a larger ask",
	"turn": "Next in turn", view.WaitMasterLocalize: "AM localizing", view.WaitMasterRegisters: "AM starting",
}

// reasonName turns a code such as "user-limit" into "User limit".
func reasonName(code string) string {
	name := cmp.Or(reasonNames[code], strings.ReplaceAll(code, "-", " "), "?")
	return strings.ToUpper(name[:1]) + name[1:]
}

// outcome is the state, or for a finished application its own verdict.
func outcome(app *view.App) string {
	if app.State == view.AppFinished && app.FinalStatus != view.StatusUndefined {
		return strings.ToLower(string(app.FinalStatus))
	}
	return strings.ToLower(string(app.State))
}

// amount shows one type of a vector. The element keeps the exact value.
func amount(r view.Resources, i int) template.HTML {
	if !r.Counts(i) {
		return `<span class="zero" title="The resource calculator counts only memory">not counted</span>`
	}
	if i >= len(r.Types) || r.Vector[i] == 0 {
		return `<data value="0" class="zero">0</data>`
	}
	n, t := r.Vector[i], r.Types[i]
	if i == resource.Memory {
		return template.HTML(fmt.Sprintf(`<data value="%d" title="%s MiB">%s</data>`, n, number(n), brief(t, n)))
	}
	return template.HTML(fmt.Sprintf(`<data value="%d">%s</data>`, n, template.HTMLEscapeString(brief(t, n))))
}

// brief rounds memory to three or four digits.
func brief(t resource.Type, n int64) string {
	if n >= resource.Unlimited {
		return "no limit"
	}
	if t.Name != resource.MemoryName {
		return strings.TrimSpace(number(n) + " " + string(t.Unit))
	}
	size, units := float64(n), []string{"MiB", "GiB", "TiB", "PiB"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	if size < 10 {
		return trimmed(size, 2) + " " + units[0]
	}
	return trimmed(size, 1) + " " + units[0]
}

// vector shows every type that is not zero: "4 GiB, 2 vcores, 1 GPU".
func vector(r view.Resources) string {
	var parts []string
	for i, t := range r.Types {
		if n := r.Vector[i]; n != 0 && n < resource.Unlimited && r.Counts(i) {
			parts = append(parts, oneType(t, n))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// oneType shows an amount with its unit.
func oneType(t resource.Type, n int64) string {
	if t.Name == resource.MemoryName {
		return brief(t, n)
	}
	return t.Format(n)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// shorten cuts users' text to a few lines of a summary.
func shorten(text string) string {
	if short := fmt.Sprintf("%.300s", text); short != text {
		return short + "…"
	}
	return text
}

// number groups the digits of a count.
func number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func percent(p float64) string {
	if p > 0 && p < 0.05 {
		return "<0.1%"
	}
	if p >= 1000 {
		return number(int64(math.Round(p))) + "%"
	}
	return trimmed(p, 1) + "%"
}

func trimmed(v float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(v*scale)/scale, 'f', -1, 64)
}

// when shows how long ago, or how soon, with the exact time on hover.
func when(t time.Time) template.HTML {
	if t.IsZero() {
		return ""
	}
	text := span(t, time.Time{}) + " ago"
	if wait := time.Until(t); wait > time.Second {
		text = "in " + seconds(wait.Seconds())
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`,
		t.UTC().Format(time.RFC3339), t.Format("2006-01-02 15:04:05 MST"), text))
}

// span shows the time from start to end, or to now if there is no end yet.
func span(start, end time.Time) string {
	if end.IsZero() {
		end = time.Now()
	}
	return seconds(end.Sub(start).Seconds())
}

func seconds(s float64) string {
	switch n := int64(max(s, 0)); {
	case n < 60:
		return fmt.Sprintf("%ds", n)
	case n < 3600:
		return fmt.Sprintf("%dm %02ds", n/60, n%60)
	case n < 86400:
		return fmt.Sprintf("%dh %02dm", n/3600, n%3600/60)
	default:
		return fmt.Sprintf("%dd %02dh", n/86400, n%86400/3600)
	}
}
