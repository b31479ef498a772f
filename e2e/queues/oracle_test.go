//go:build interop

// Package queues compares heddle's reading of policies with Hadoop's.
package queues

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// groups are the users that both sides know.
var groups = map[string][]string{"alice": {"eng", "ops"}, "bob": {"ops"}, "carol.x": {"sales", "web", "eng"}, "dave": {"web"}}

// trial is a policy and what is done under it.
type trial struct {
	name        string
	files       map[string][]byte
	site        map[string]string
	gpus        bool
	nodes       []node
	created     []string
	submissions []policy.Submission

	// Hadoop's answers.
	refusal string
	shares  map[cell]policy.Share
	placed  []string
}

type node struct {
	partition string
	size      resource.Vector
}

// cell is a queue in a partition.
type cell struct{ path, partition string }

func (tr *trial) totals() map[string]resource.Vector {
	totals := map[string]resource.Vector{}
	for _, n := range tr.nodes {
		totals[n.partition] = totals[n.partition].Add(n.size)
	}
	return totals
}

func (tr *trial) policySite() policy.Site {
	site := policy.Site{Config: conf.FromMap(tr.site), Types: resource.Basic()}
	site.Config.Set("yarn.node-labels.enabled", "true")
	if tr.gpus {
		site.Config.Set("yarn.resource-types", resource.GPUName)
		site.Types = append(site.Types, resource.Type{Name: resource.GPUName})
	}
	return site
}

func (tr *trial) load(t *testing.T) (*policy.Policy, policy.Problems) {
	document, problems := conf.Parse(harness.CapacityScheduler, tr.files[harness.CapacityScheduler])
	must(t, problems.Err())
	return policy.Load(document, tr.policySite())
}

// askHadoop fills in the answers of every trial, with one JVM.
func askHadoop(t *testing.T, trials []*trial) {
	c := harness.New(t)
	c.SetPolicy() // Hadoop lays the class path's policy over a trial's
	var static []string
	for user, names := range groups {
		static = append(static, user+"="+strings.Join(names, ","))
	}
	c.SetIn(harness.CoreSite, "hadoop.user.group.static.mapping.overrides", strings.Join(static, ";"))
	folders := make([]string, len(trials))
	for i, tr := range trials {
		folders[i] = filepath.Join(c.Dir, "trial-"+strconv.Itoa(i))
		tr.write(t, folders[i])
	}
	c.Program("testdata/Oracle.java", folders...).OK()
	for i, tr := range trials {
		answers, err := os.ReadFile(filepath.Join(folders[i], "answers"))
		must(t, err)
		tr.read(t, string(answers))
	}
}

func (tr *trial) write(t *testing.T, folder string) {
	var steps strings.Builder
	for _, n := range tr.nodes {
		fmt.Fprintf(&steps, "node\t%s\t%d\t%d\t%d\n", n.partition, n.size[0], n.size[1], n.size[2])
	}
	for _, s := range tr.submissions {
		fmt.Fprintf(&steps, "place\t%s\t%s\t%s\n", s.User.Name, s.Name, s.Queue)
	}
	for _, path := range tr.created {
		fmt.Fprintf(&steps, "create\t%s\n", path)
	}
	site := tr.policySite().Config
	site.Set("yarn.scheduler.fair.allocation.file", filepath.Join(folder, fairFile))
	must(t, os.Mkdir(folder, 0o755))
	must(t, os.WriteFile(filepath.Join(folder, "steps"), []byte(steps.String()), 0o644))
	for _, name := range []string{harness.YarnSite, harness.ResourceTypes} {
		must(t, os.WriteFile(filepath.Join(folder, name), site.XML(), 0o644))
	}
	for name, content := range tr.files {
		must(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
}

const fairFile = "fair-scheduler.xml"

func (tr *trial) read(t *testing.T, answers string) {
	tr.shares = map[cell]policy.Share{}
	for line := range strings.Lines(answers) {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); fields[0] {
		case "refused":
			tr.refusal = fields[1]
		case "place":
			tr.placed = append(tr.placed, fields[1])
		default:
			tr.shares[cell{fields[1], fields[2]}] = policy.Share{Guaranteed: vector(t, fields[3]), Maximum: vector(t, fields[4])}
		}
	}
}

func vector(t *testing.T, text string) (v resource.Vector) {
	for r, field := range strings.Fields(text) {
		var err error
		v[r], err = strconv.ParseInt(field, 10, 64)
		must(t, err)
	}
	return v
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// near reports whether two amounts agree to within units, or one in a million.
func near(a, b, units int64) bool { return max(a-b, b-a) <= max(units, a/1_000_000) }
