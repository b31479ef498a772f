//go:build interop

package queues

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

var (
	policies  = flag.Int("policies", 40, "how many random policies to give to heddle and to Hadoop")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random policy")
)

// tally counts what was compared, and what a listed difference excused.
type tally struct{ valid, verdictsExcused, cells, cellsExcused, placements int }

func TestRandomPoliciesAgainstHadoop(t *testing.T) {
	trials := make([]*trial, *policies)
	for i := range trials {
		trials[i] = randomTrial(*firstSeed + uint64(i))
	}
	askHadoop(t, trials)
	var n tally
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) { n.compare(t, tr) })
	}
	t.Logf("%d policies: %+v", len(trials), n)
	if len(trials) >= 20 && (n.valid*2 < len(trials) || n.cellsExcused*10 > n.cells) {
		t.Errorf("too little was compared: %+v", n)
	}
}

func TestCorpusGetsHadoopsVerdict(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(harness.Corpus(t, ""), "cs-*.xml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	var trials []*trial
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		trials = append(trials, &trial{
			name: filepath.Base(file), files: map[string][]byte{harness.CapacityScheduler: content},
			nodes: []node{{"", resource.Of(1<<20, 500)}},
		})
	}
	askHadoop(t, trials)
	var n tally
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) { n.compare(t, tr) })
	}
	if t.Logf("%d files: %+v", len(trials), n); n.verdictsExcused > 0 {
		t.Errorf("%d files do not get Hadoop's verdict", n.verdictsExcused)
	}
}

func (n *tally) compare(t *testing.T, tr *trial) {
	p, problems := tr.load(t)
	defer func() {
		if t.Failed() {
			t.Logf("nodes: %v\n%s\n%v", tr.nodes, listing(tr), problems)
		}
	}()
	if p == nil || tr.refusal != "" {
		n.compareVerdicts(t, tr, problems)
		return
	}
	n.valid++
	n.comparePlacements(t, tr, p)
	p, err := p.WithAuto(tr.created...)
	must(t, err)
	for partition, total := range tr.totals() {
		n.compareShares(t, tr, p, partition, p.Shares(partition, total, nil))
	}
}

func listing(tr *trial) string {
	text := strings.NewReplacer("  <property>\n    <name>"+policy.Prefix, "", "</name>\n    <value>", " = ", "</value>\n  </property>", "")
	return text.Replace(string(tr.files[harness.CapacityScheduler]))
}

func (n *tally) compareVerdicts(t *testing.T, tr *trial, problems policy.Problems) {
	switch errs := problems.Only(conf.Error); {
	case len(errs) == 0 && acceptedOnPurpose(tr.refusal, problems):
		n.verdictsExcused++
	case len(errs) == 0:
		t.Errorf("heddle accepts what Hadoop refuses: %s", tr.refusal)
	case tr.refusal != "":
	case !slices.ContainsFunc(errs, func(p conf.Problem) bool { return !refusedOnPurpose(p.Message) }):
		n.verdictsExcused++
	default:
		t.Errorf("heddle refuses what Hadoop accepts: %v", errs)
	}
}

func (n *tally) comparePlacements(t *testing.T, tr *trial, p *policy.Policy) {
	for i, s := range tr.submissions {
		placement, err := p.Place(s)
		got := placement.Queue
		if placement.Rule == nil {
			got = "none"
		} else if err != nil {
			got = "rejected"
		}
		if n.placements++; got != tr.placed[i] {
			t.Errorf("%+v: heddle places it in %s (%v), Hadoop in %s", s, got, err, tr.placed[i])
		}
	}
}

func (n *tally) compareShares(t *testing.T, tr *trial, p *policy.Policy, partition string, shares []policy.Share) {
	c := comparison{tr, p, partition, shares}
	excused := make([][2]resource.Vector, len(p.Queues)) // 1 where a guarantee or a maximum differs on purpose
	for _, q := range p.Queues {
		ours := shares[q.Index]
		theirs, ok := tr.shares[cell{q.Path, partition}]
		if !ok {
			t.Errorf("Hadoop has no queue %s", q.Path)
		}
		for r, name := range p.Types.Names() {
			for i, amounts := range [][2]int64{{ours.Guaranteed[r], theirs.Guaranteed[r]}, {ours.Maximum[r], theirs.Maximum[r]}} {
				if n.cells++; near(amounts[0], amounts[1], 1) {
					continue
				}
				if q.Parent != nil && excused[q.Parent.Index][0][r]+excused[q.Parent.Index][1][r] > 0 || c.differsOnPurpose(q, r, i == 1) {
					excused[q.Index][i][r] = 1
					n.cellsExcused++
					continue
				}
				t.Errorf("%s of %s in %s: heddle has %d, Hadoop %d", []string{"guarantee", "maximum"}[i], name,
					fmt.Sprint(cell{q.Path, partition}), amounts[0], amounts[1])
			}
		}
	}
}
