package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// importRules say what a package may not import, directly or through others.
// Each pattern matches a path below internal/ and all that lies below it, unless it ends in $.
var importRules = []struct{ from, to, why string }{
	{`.*`, `heddle/e2e|heddle/bench`, "the product does not import its tests or benchmarks"},
	{`.*`, `cli`, "only cmd/heddle imports cli"},
	{`agent|api|auth|client|manager|policy|sched|sim|site`, `daemon`, "only cli imports daemon"},
	{`auth|manager|policy|sched|sim|site`, `api|agent`, "the APIs and the agent are above the core"},
	{`agent|site|client`, `manager$|manager/(loop|store|tokens|masters)|sched`, "agents and clients reach the manager only over the network"},
	{`api/(rest|web|metrics|service|server)`, `api/rpc`, "no API is built on another"},
	{`policy|sched`, `manager`, "manager imports sched and policy, and not the reverse"},
	{`policy`, `sched`, "sched imports policy, and not the reverse"},
	{`manager$|sched`, `hadoop/(yarnpb|ipc)|google.golang.org/protobuf`, "the core sees no wire type"},
	{`manager$`, `manager/(loop|store|masters)`, "the core does no I/O; return an effect"},
	{`resource`, `hadoop`, "resource is the bottom layer"},
	{`hadoop|resource`, `agent|api|auth|client|daemon|manager|policy|sched|sim|site|version`, "hadoop and resource are below everything else"},
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{if .Module}}{{if .Module.Main}}{{.ImportPath}} {{join .Deps " "}}{{end}}{{end}}`, "heddle/internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	listing := strings.ReplaceAll(string(out), "heddle/internal/", "")
	pattern := func(paths string) *regexp.Regexp { return regexp.MustCompile(`^(` + paths + `)(/|$)`) }
	for _, rule := range importRules {
		from, to, applied := pattern(rule.from), pattern(rule.to), false
		for line := range strings.Lines(listing) {
			pkg, deps, _ := strings.Cut(strings.TrimSpace(line), " ")
			if !from.MatchString(pkg) {
				continue
			}
			applied = true
			for dep := range strings.FieldsSeq(deps) {
				if to.MatchString(dep) {
					t.Errorf("%s depends on %s: %s", pkg, dep, rule.why)
				}
			}
		}
		if !applied {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}
