package policy

import (
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// Conflict is a key that two sides changed in different ways. A nil value is an absent key.
type Conflict struct {
	Key                 string
	Base, Theirs, Yours *string
	// Source is where yours is written.
	Source conf.Source
}

// Merge returns yours with the changes that theirs has made to base. Where both
// changed a key differently, keepYours decides. The keys that come from theirs
// get the given source, since their lines are those of another text.
func Merge(base, yours, theirs *conf.Config, source conf.Source, keepYours func(Conflict) bool) *conf.Config {
	merged := yours.Clone()
	var removed []string
	for _, change := range Compare(base, theirs) {
		own, _ := yours.Lookup(change.Key)
		c := Conflict{change.Key, valueIn(base, change.Key), valueIn(theirs, change.Key), valueIn(yours, change.Key), own.Source}
		if sameValue(c.Yours, c.Theirs) || !sameValue(c.Yours, c.Base) && keepYours(c) {
			continue
		}
		if p, present := theirs.Lookup(c.Key); present {
			p.Source = source
			merged.Put(p)
		} else {
			removed = append(removed, c.Key)
		}
	}
	merged.Delete(removed...)
	// An exported text does not say how a value was first written.
	for p := range theirs.All() {
		if own, _ := merged.Lookup(p.Key); p.Written != "" && own.Key == p.Key && own.Value == p.Value {
			own.Written = p.Written
			merged.Put(own)
		}
	}
	return merged
}

// Merge is [Merge] for the updates of a change that was written against base. It
// returns the change without those that give way to theirs.
func (c Change) Merge(base, theirs *conf.Config, keepYours func(Conflict) bool) Change {
	c.Update = slices.Clone(c.Update)
	for i, q := range c.Update {
		c.Update[i].Set = slices.DeleteFunc(slices.Clone(q.Set), func(kv KeyValue) bool {
			key := Prefix + q.Path + "." + kv.Key
			conflict := Conflict{Key: key, Base: valueIn(base, key), Theirs: valueIn(theirs, key)}
			if kv.Value != nil && *kv.Value != "" {
				conflict.Yours = kv.Value
			}
			return !sameValue(conflict.Base, conflict.Theirs) && !sameValue(conflict.Yours, conflict.Theirs) && !keepYours(conflict)
		})
	}
	return c
}

func valueIn(document *conf.Config, key string) *string {
	if p, ok := document.Lookup(key); ok {
		return &p.Value
	}
	return nil
}

func sameValue(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// StaleReferences warns of each value that was written as a reference to a key
// which the diff changes, and that stays as it was.
func StaleReferences(before *conf.Config, diff Diff) (problems Problems) {
	changed := make(map[string]bool, len(diff))
	for _, c := range diff {
		changed[c.Key] = true
	}
	for p := range before.All() {
		if p.Written == "" || changed[p.Key] {
			continue
		}
		for _, part := range strings.Split(p.Written, "${")[1:] {
			if name, _, _ := strings.Cut(part, "}"); changed[name] {
				p.Source = conf.Source{}
				problems = append(problems, p.Warnf("was written as %s, but is stored as %s and does not follow %s; change it too",
					shown(p.Written), shown(p.Value), name))
			}
		}
	}
	return problems
}

// Warnings returns, in no order, those with which the policy was loaded.
func (p *Policy) Warnings() (problems Problems) {
	for warning := range p.warnings {
		problems = append(problems, warning)
	}
	return problems
}
