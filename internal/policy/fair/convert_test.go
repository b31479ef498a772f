package fair

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// TestConvert runs the files of testdata; -rewrite updates their results.
//
//	convert [total=(M,V)] [show=(TEXT,...)] [site=(KEY:VALUE,...)]   the keys that end in a TEXT, and the problems
//	forecast total=(M,V)                                             what the leaves get under the result
//	place                                                            USER GROUP QUEUE on each line
func TestConvert(t *testing.T) {
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		var p *policy.Policy
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			amounts := []int{0, 0}
			d.MaybeScanArgs(t, "total", &amounts)
			total := resource.Of(int64(amounts[0]), int64(amounts[1]))
			switch d.Cmd {
			case "convert":
				p = convert(t, d, total, &out)
			case "forecast":
				rows, _ := p.Forecast(map[string]resource.Vector{"": total})
				for _, row := range rows[1:] {
					fmt.Fprintf(&out, "%-16s %v up to %v\n", row.Queue.Path, row.Guaranteed[:2], row.Maximum[:2])
				}
			case "place":
				for line := range strings.Lines(d.Input) {
					f := strings.Fields(line)
					placement, err := p.Place(policy.Submission{User: policy.User{Name: f[0], Groups: f[1:2]}, Queue: f[2]})
					fmt.Fprintf(&out, "%s: %s %v\n", f[0], placement.Queue, err)
				}
			}
			return out.String()
		})
	})
}

func convert(t *testing.T, d *datadriven.TestData, total resource.Vector, out *strings.Builder) *policy.Policy {
	var show, settings []string
	d.MaybeScanArgs(t, "show", &show)
	d.MaybeScanArgs(t, "site", &settings)
	site := policy.Site{Config: conf.New()}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, ":")
		site.Config.Set(sitePrefix+key, value)
	}
	document, problems := Convert("line", []byte(d.Input), Options{site, total})
	for _, problem := range problems {
		fmt.Fprintln(out, problem)
	}
	if document == nil {
		return nil
	}
	for p := range document.All() {
		for _, text := range show {
			if strings.HasSuffix(p.Key, text) {
				fmt.Fprintf(out, "%s = %q\n", strings.TrimPrefix(p.Key, policy.Prefix), p.Value)
				break
			}
		}
	}
	written, _ := conf.Parse("converted", document.XML())
	p, problems := policy.Load(written, policy.Site{})
	if p == nil {
		t.Fatal(problems)
	}
	return p
}

func FuzzAmounts(f *testing.F) {
	for _, seed := range []string{"1024 mb, 2 vcores", "2vcores 1024.5MB", "50% memory, 25% cpu", "50%", "memory-mb=50.0%, vcores=50.0%", "vcores=2"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, outer, inner string) {
		_, errOuter := parseAmounts(outer, resource.Basic())
		if _, errInner := parseAmounts(inner, resource.Basic()); errOuter != nil || errInner != nil || strings.ContainsAny(outer+inner, "\v\f") {
			return
		}
		file := fmt.Sprintf(`<allocations><queue name="a"><maxResources>%s</maxResources><maxChildResources>%s</maxChildResources>
			<queue name="b"><maxResources>%[2]s</maxResources><minResources>%[1]s</minResources></queue></queue></allocations>`, outer, inner)
		if document, problems := Convert("fuzz", []byte(file), Options{}); document == nil {
			t.Errorf("readable maximums do not carry over: %v", problems)
		}
	})
}
