package policy

import (
	"testing"

	"heddle/internal/hadoop/conf"
)

// TestMerge tries every way in which two sides can add, change or remove one key.
func TestMerge(t *testing.T) {
	const key = Prefix + "root.a.k"
	document := func(value string) *conf.Config {
		if value == "" {
			return conf.New()
		}
		return conf.FromMap(map[string]string{key: value})
	}
	values := []string{"", "1", "2", "3"}
	for i := range 4 * 4 * 4 * 2 {
		base, yours, theirs, keep := values[i%4], values[i/4%4], values[i/16%4], i >= 64
		want, conflict := yours, yours != base && theirs != base && yours != theirs
		if yours == base || conflict && !keep {
			want = theirs
		}
		check := func(what, got string, asked bool) {
			if got != want || asked != conflict {
				t.Errorf("%s of %q, %q and %q, keeping yours: %t; got %q and a conflict: %t", what, base, yours, theirs, keep, got, asked)
			}
		}
		asked := false
		choose := func(Conflict) bool { asked = true; return keep }
		merged, _ := Merge(document(base), document(yours), document(theirs), conf.Source{}, choose).Lookup(key)
		if check("a text", merged.Value, asked); yours == base {
			continue // an edit names only the keys that it changes
		}
		asked = false
		edit := Change{Update: []QueueChange{{Path: "root.a", Set: []KeyValue{{"k", &yours}}}}}.Merge(document(base), document(theirs), choose)
		if set := edit.Update[0].Set; len(set) == 0 {
			check("an edit", theirs, asked)
		} else {
			check("an edit", *set[0].Value, asked)
		}
	}
}
