package policy

import (
	"fmt"
	"testing"
)

func BenchmarkEditOneMapping(b *testing.B) {
	for _, format := range []RuleFormat{UserRule, JSONRule} {
		b.Run(fmt.Sprintf("%s/rules=50000", format), func(b *testing.B) {
			p := withRules(b, format, 50_000)
			change := Change{Mappings: []MappingChange{{Op: AddMappings, Rules: []string{ruleFor(format, -1)}, Position: 25_000}}}
			for b.Loop() {
				next, problems := p.Edit(change)
				if next == nil || len(Compare(p.Document(), next.Document())) != 1 {
					b.Fatal(problems)
				}
			}
		})
	}
}

func BenchmarkPlace(b *testing.B) {
	for _, n := range []int{50, 50_000} {
		b.Run(fmt.Sprint("rules=", n), func(b *testing.B) {
			p := withRules(b, UserRule, n)
			last := Submission{User: User{Name: fmt.Sprint("user", n-1), Groups: []string{"staff"}}}
			for b.Loop() {
				if placement, err := p.Place(last); placement.Position != n {
					b.Fatal(placement, err)
				}
			}
		})
	}
}
