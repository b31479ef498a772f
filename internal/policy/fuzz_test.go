package policy

import (
	"reflect"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// FuzzCapacity loads any pair of values, and checks the shares of those that pass.
func FuzzCapacity(f *testing.F) {
	for _, seed := range []string{
		"30", "2.5w", "-1", "1e2", "NaN", "[memory=10Gi,vcores=4]", "memory-mb=50.0%, vcores=50.0%",
		"[memory=1w,vcores=2,yarn.io/gpu=0]", "memory=5% of partition", "[memory=1,fpga=2,]", "[=]",
	} {
		f.Add(seed, seed, false)
		f.Add("1w", seed, true)
	}
	f.Fuzz(func(t *testing.T, capacity, maximum string, legacy bool) {
		written, _ := document("resource-calculator = dominant\nroot.queues = a,b\nroot.a.capacity = 1w\nroot.b.queues = x")
		for _, queue := range []string{"root.b.", "root.b.x."} {
			written.Set(Prefix+queue+keyCapacity, capacity)
			written.Set(Prefix+queue+keyMaximum, maximum)
		}
		if !legacy {
			written.Set(keyLegacy, "false")
		}
		p, problems := Load(written, Site{Types: withGPUs})
		if (p == nil) != problems.HasErrors() {
			t.Fatalf("the policy is %v, with %v", p, problems)
		}
		if p != nil {
			checkShares(t, p, resource.Of(1_000_003, 97, 7))
		}
	})
}

func checkShares(t *testing.T, p *Policy, total resource.Vector) {
	shares := p.Shares("", total, nil)
	for _, q := range p.Queues {
		var sum resource.Vector
		for _, child := range q.Children {
			s := shares[child.Index]
			if sum = sum.Add(s.Guaranteed); !(resource.Vector{}).Fits(s.Guaranteed) || !s.Guaranteed.Fits(s.Maximum) || !s.Maximum.Fits(shares[q.Index].Maximum) {
				t.Errorf("%s has %+v under %+v", child.Path, s, shares[q.Index])
			}
		}
		// Legacy mode lets percentages add up to 100.05.
		if slack := resource.Of(total[0]/2000 + 1); !sum.Fits(shares[q.Index].Guaranteed.Add(slack)) {
			t.Errorf("the children of %s are guaranteed %v of %v", q.Path, sum, shares[q.Index].Guaranteed)
		}
	}
}

// FuzzMappings adds any rules; those that pass must survive an export, and place only in leaves.
func FuzzMappings(f *testing.F) {
	for _, seed := range []string{
		"u:alice:a", "g:eng:b.%primary_group.%user, u:%user:%specified", "job:root.b.%application", "u:a", "::",
		`{"type":"user","matches":"*","policy":"secondaryGroupUser","parentQueue":"b","fallbackResult":"placeDefault"}`,
		`[{"type":"group","matches":"%primary_group","policy":"setDefaultQueue","value":"a"},{"type":"user","matches":"*","policy":"defaultQueue"}]`,
	} {
		f.Add(seed, "job", "default")
	}
	written, _ := document("root.queues = a,b\nroot.a.capacity = 1w\nroot.b.capacity = 1w\nroot.b.auto-queue-creation-v2.enabled = true")
	base, _ := Load(written, Site{})
	f.Fuzz(func(t *testing.T, rules, name, queue string) {
		p, _ := base.Edit(Change{Mappings: []MappingChange{{Op: AddMappings, Rules: []string{rules}}}})
		if p == nil || strings.Contains(rules, "${") {
			return
		}
		exported, _ := conf.Parse("export", p.Export())
		if again, problems := Load(exported, Site{}); again == nil || !reflect.DeepEqual(again.Rules(), p.Rules()) {
			t.Fatalf("the export reads back differently: %v\n%s", problems, p.Export())
		}
		placement, err := p.Place(Submission{User{Name: "alice", Groups: []string{"eng", "a"}}, name, queue})
		if err != nil {
			return
		}
		if grown, err := p.WithAuto(placement.Queue); err != nil || !grown.Queue(placement.Queue).Leaf {
			t.Errorf("placed in %s, which is no leaf: %v", placement.Queue, err)
		}
	})
}

// FuzzSchedulerconf parses any argument, and applies those that parse.
func FuzzSchedulerconf(f *testing.F) {
	for _, seed := range []string{
		"root.a:acl_administer_queue=user1,user2 group1,group2", `root.a:acl_administer_queue=a\,b,state=`, "root.a:capacity=[memory=1,vcores=1];root.c",
		"root.a:leaf-queue-template.capacity=memory-mb=50.0%, vcores=50.0%", "yarn.scheduler.capacity.queue-mappings=u:a:a,u:b:a",
		`yarn.scheduler.capacity.mapping-rule-json={"rules":[{"matches":"]"}]}`, "root.a:[", `\`,
	} {
		f.Add(seed)
	}
	written, _ := document("root.queues = a,b\nroot.a.capacity = 1w\nroot.b.capacity = 1w")
	base, _ := Load(written, Site{})
	f.Fuzz(func(t *testing.T, argument string) {
		for _, flag := range []string{"-add", "-update", "-remove", "-global"} {
			var c Change
			if c.addArgument(flag, argument, true) != nil {
				continue
			}
			if p, _ := base.Edit(c); p != nil {
				checkPatch(t, base.Document(), p.Document())
			}
		}
	})
}
