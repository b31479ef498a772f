//go:build interop

package web

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/api/server/servertest"
	"heddle/internal/hadoop/ipc"
)

func expect(got, want string) error {
	if !strings.Contains(got, want) {
		return fmt.Errorf("%q is not in %q", want, got)
	}
	return nil
}

func TestYarnAPIClient(t *testing.T) {
	c := harness.New(t)
	c.Up()
	script, err := filepath.Abs("testdata/client.py")
	if err != nil {
		t.Fatal(err)
	}
	got := c.Command(harness.Peer(t, "python/bin/python"), script, c.URL(""), filepath.Join(c.Dir, "proof")).OK()
	want := "scheduler capacityScheduler root.default\nran hello\nlisted ['by-python']\nallocated 1024\nqueue root.default\nended KILLED\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

var metricName = regexp.MustCompile(`heddle_[a-z_]+`)

func TestPromtool(t *testing.T) {
	c := servertest.NewBusy(t, "")
	c.Server.ObserveRPC(&ipc.Method{Protocol: "a.B", Name: "c"}, time.Millisecond, os.ErrClosed)
	metrics := c.Get("/metrics")
	dir := filepath.Join(harness.Root(), "deploy", "monitoring")
	promtool := func(args ...string) {
		cmd := exec.Command("promtool", args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(dir, path))
		c.Must(err)
		return string(text)
	}
	promtool("check", "metrics")
	promtool("check", "rules", "alerts.yml")
	promtool("test", "rules", "alerts_test.yml")

	queries := filepath.Join(t.TempDir(), "dashboard.yml")
	c.Must(os.WriteFile(queries, asRules(c.Cluster, read("dashboard.json")), 0o644))
	promtool("check", "rules", queries)
	for _, name := range metricName.FindAllString(read("alerts.yml")+read("dashboard.json"), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(metrics) {
			t.Errorf("%s is used in deploy/monitoring, but not served", name)
		}
	}
}

// asRules wraps a dashboard's queries in a rule file, so that promtool parses them.
func asRules(c *servertest.Cluster, text string) []byte {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	c.Must(json.Unmarshal([]byte(strings.ReplaceAll(text, "$__rate_interval", "1m")), &dashboard))
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules = fmt.Appendf(rules, "  - {record: q%d_%d, expr: %q}\n", i, j, target.Expr)
		}
	}
	return rules
}
