//go:build interop

package queues

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/policy/fair"
	"heddle/internal/resource"
)

// fairCases are allocation files, and the leaves that are created under them.
var fairCases = []struct {
	name, queues string
	created      []string
}{
	{"flat", `
		<queue name="a"><weight>3</weight><maxResources>30% memory, 30% cpu</maxResources></queue>
		<queue name="b"><weight>2</weight></queue>
		<queue name="c"><maxResources>102400 mb, 100 vcores</maxResources></queue>
		<queue name="d"><weight>0.5</weight><maxResources>50%</maxResources></queue>`, nil},
	{"minimums", `
		<queue name="a"><minResources>307200 mb, 300 vcores</minResources><weight>1</weight></queue>
		<queue name="b"><minResources>4096 mb, 4 vcores</minResources><weight>3</weight></queue>
		<queue name="c"><weight>2</weight></queue>`, nil},
	{"nested percentages", `
		<queue name="a"><weight>4</weight><maxResources>60%</maxResources>
			<maxChildResources>memory-mb=10.0%, vcores=15.0%</maxChildResources>
			<queue name="x"><weight>2</weight><maxResources>memory-mb=20.0%, vcores=45.0%</maxResources></queue>
			<queue name="y"><maxResources>90%</maxResources><queue name="deep"><maxResources>35%</maxResources></queue></queue>
		</queue>
		<queue name="b"/>`, []string{"root.a.alice", "root.a.bob"}},
	{"nested amounts", `
		<queue name="a"><maxResources>memory-mb=256000, vcores=250</maxResources>
			<maxChildResources>40960 mb, 40 vcores</maxChildResources>
			<queue name="x"><weight>3</weight><maxResources>10%</maxResources></queue>
			<queue name="y"><maxResources>memory-mb=512000, vcores=500</maxResources></queue>
		</queue>
		<queue name="b" type="parent"><maxResources>vcores=400</maxResources><maxChildResources>25%</maxChildResources></queue>
		<queue name="c"/>`, []string{"root.a.alice", "root.b.bob", "root.b.carol", "root.dave"}},
}

func TestConvertedPoliciesAgainstTheFairScheduler(t *testing.T) {
	var trials []*trial
	add := func(name string, file []byte, created []string) {
		trials = append(trials, &trial{
			name: name, files: map[string][]byte{fairFile: file}, created: created,
			nodes: slices.Repeat([]node{{"", resource.Of(102400, 100)}}, 8),
			site: map[string]string{
				"yarn.resourcemanager.scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
			},
		})
	}
	for _, c := range fairCases {
		add(c.name, []byte("<allocations><defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>"+c.queues+"</allocations>"), c.created)
	}
	files, _ := filepath.Glob(filepath.Join(harness.Corpus(t, ""), "fs-*.xml"))
	if len(files) == 0 {
		t.Fatal("the corpus has no allocation files")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		add(filepath.Base(file), content, []string{"root.admins.carol", "root.users.dave"})
	}
	askHadoop(t, trials)
	for i, tr := range trials {
		// The corpus caps all the leaves of a parent, so that they cannot take up its share.
		t.Run(tr.name, func(t *testing.T) { compareWithFair(t, tr, i < len(fairCases)) })
	}
}

func compareWithFair(t *testing.T, tr *trial, underLoad bool) {
	if tr.refusal != "" {
		t.Fatal(tr.refusal)
	}
	total := tr.totals()[""]
	document, problems := fair.Convert(tr.name, tr.files[fairFile], fair.Options{Total: total})
	must(t, problems.Err())
	written, _ := conf.Parse(harness.CapacityScheduler, document.XML())
	p, problems := policy.Load(written, policy.Site{})
	must(t, problems.Err())
	p, err := p.WithAuto(tr.created...)
	must(t, err)

	var leaves []string
	for _, q := range p.Queues {
		if q.Leaf {
			leaves = append(leaves, q.Path)
		}
	}
	size := resource.Of(1024, 1)
	held, shares := newCluster(t, p, tr.nodes).saturate(size, leaves...), p.Shares("", total, nil)
	for _, q := range p.Queues {
		theirs := tr.shares[cell{q.Path, ""}]
		for r, name := range p.Types.Names() {
			if ours := shares[q.Index].Maximum[r]; !near(ours, theirs.Maximum[r], 1) {
				t.Errorf("%s has a maximum of %d %s; the Fair Scheduler gives %d", q.Path, ours, name, theirs.Maximum[r])
			}
		}
		// The Fair Scheduler divides each resource on its own, and in every case memory runs out first.
		ours, want := held[q.Path][resource.VCores], theirs.Guaranteed[resource.Memory]/size[resource.Memory]
		if underLoad && !near(ours, want, 2) {
			t.Errorf("under full load %s holds %d containers; the Fair Scheduler's share is %d, %v", q.Path, ours, want, theirs.Guaranteed[:2])
		}
	}
}
