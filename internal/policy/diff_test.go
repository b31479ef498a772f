package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
)

func values(c *conf.Config) map[string]string {
	all := map[string]string{}
	for p := range c.All() {
		all[p.Key] = p.Value
	}
	return all
}

// checkPatch takes a diff through JSON, as the store does, and returns its size there.
func checkPatch(t *testing.T, before, after *conf.Config) int {
	t.Helper()
	stored, err := json.Marshal(Compare(before, after))
	var diff Diff
	if err != nil || json.Unmarshal(stored, &diff) != nil {
		t.Fatalf("the diff %s cannot be stored: %v", stored, err)
	}
	patched, err := Patch(before, diff)
	if err != nil || !maps.Equal(values(patched), values(after)) {
		t.Fatalf("the diff %.500s does not lead from one document to the other: %v", stored, err)
	}
	return len(stored)
}

func TestPatchUndoesCompare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	document := func() *conf.Config {
		c := conf.New()
		for _, key := range []string{"a", "b", "c"} {
			items := make([]string, random.IntN(150))
			for i := range items {
				items[i] = strings.Repeat("x", random.IntN(6))
			}
			if random.IntN(5) > 0 {
				c.Set(key, strings.Join(items, []string{",", jsonSeparator}[random.IntN(2)]))
			}
		}
		return c
	}
	for range 500 {
		checkPatch(t, document(), document())
	}
}

func TestPatchRefusesAnotherVersion(t *testing.T) {
	list := func(last string) *conf.Config {
		return conf.FromMap(map[string]string{"k": strings.Repeat("item,", longValue) + last})
	}
	short := func(value string) *conf.Config { return conf.FromMap(map[string]string{"k": value}) }
	for _, of := range []func(string) *conf.Config{list, short} {
		if _, err := Patch(of("other"), Compare(of("old"), of("new"))); err == nil {
			t.Error("a diff applied to a document that it was not made from")
		}
	}
}

func TestDiffOfALongListHoldsOnlyWhatChanged(t *testing.T) {
	for _, format := range []RuleFormat{UserRule, JSONRule} {
		p := withRules(t, format, 2000)
		next, problems := p.Edit(Change{Mappings: []MappingChange{
			{Op: RemoveMappings, Rules: []string{ruleFor(format, 0), ruleFor(format, 700), ruleFor(format, 1500)}},
			{Op: AddMappings, Rules: []string{ruleFor(format, 700), ruleFor(format, 5000)}},
		}})
		if next == nil {
			t.Fatal(problems)
		}
		if size := checkPatch(t, p.Document(), next.Document()); size > 1500 {
			t.Errorf("%s: five changes take %d bytes", format, size)
		}
	}
}

func ruleFor(format RuleFormat, i int) string {
	if format == JSONRule {
		return fmt.Sprintf(`{"type":"user","matches":"user%d","policy":"custom","customPlacement":"root.users.q%[1]d"}`, i)
	}
	return fmt.Sprintf("u:user%d:root.users.q%[1]d", i)
}

// withRules returns a policy whose n rules each name a queue of their own.
func withRules(t testing.TB, format RuleFormat, n int) *Policy {
	written, _ := document("root.queues = users\nroot.users.capacity = 100\nroot.users.auto-queue-creation-v2.enabled = true")
	p, _ := Load(written, Site{})
	rules := slices.Grow([]string(nil), n)
	for i := range n {
		rules = append(rules, ruleFor(format, i))
	}
	p, problems := p.Edit(Change{Mappings: []MappingChange{{Op: AddMappings, Rules: rules}}})
	if p == nil {
		t.Fatal(problems)
	}
	return p
}
