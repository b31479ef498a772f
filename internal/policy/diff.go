package policy

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// Diff is how one document differs from another in its values. It is stored, so
// its JSON form is fixed.
type Diff []KeyChange

// KeyChange is the change of one key: either Old and New, or Splices.
type KeyChange struct {
	Key string `json:"key"`
	// Old is nil for an added key, and New for a removed one.
	Old *string `json:"old,omitempty"`
	New *string `json:"new,omitempty"`
	// Splices change single items of a long list, whose items Separator divides.
	Splices   []Splice `json:"splices,omitempty"`
	Separator string   `json:"separator,omitempty"`
	// Source is where the new value was written.
	Source conf.Source `json:"source,omitzero"`
}

// Splice replaces the items from index At of the old list.
type Splice struct {
	At      int      `json:"at"`
	Removed []string `json:"removed,omitempty"`
	Added   []string `json:"added,omitempty"`
}

// longValue is the length from which a list is compared item by item.
const longValue = 200

// Compare returns the Diff that Patch needs to turn before into after.
func Compare(before, after *conf.Config) Diff {
	var diff Diff
	for p := range before.All() {
		if _, kept := after.Lookup(p.Key); !kept {
			diff = append(diff, KeyChange{Key: p.Key, Old: new(p.Value)})
		}
	}
	for p := range after.All() {
		old, existed := before.Lookup(p.Key)
		if existed && old.Value == p.Value {
			continue
		}
		change := KeyChange{Key: p.Key, Source: p.Source}
		switch {
		case !existed:
			change.New = new(p.Value)
		case max(len(old.Value), len(p.Value)) < longValue || !strings.Contains(old.Value, ",") && !strings.Contains(p.Value, ","):
			change.Old, change.New = new(old.Value), new(p.Value)
		default:
			change.Separator = ","
			if strings.Contains(old.Value, jsonSeparator) && strings.Contains(p.Value, jsonSeparator) {
				change.Separator = jsonSeparator
			}
			change.Splices = splices(strings.Split(old.Value, change.Separator), strings.Split(p.Value, change.Separator))
		}
		diff = append(diff, change)
	}
	return diff
}

// splices takes linear time. It is minimal for lists whose items are unique and
// keep their order, and correct for any.
func splices(before, after []string) []Splice {
	i := 0
	for i < min(len(before), len(after)) && before[i] == after[i] {
		i++
	}
	for i < min(len(before), len(after)) && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	inBefore, inAfter := lastIndexes(before, i), lastIndexes(after, i)
	var all []Splice
	for j := i; i < len(before) || j < len(after); {
		if i < len(before) && j < len(after) && before[i] == after[j] {
			i, j = i+1, j+1
			continue
		}
		if n := len(all); n == 0 || all[n-1].At+len(all[n-1].Removed) != i {
			all = append(all, Splice{At: i})
		}
		// Clones, or a stored diff would keep the whole list alive.
		last := &all[len(all)-1]
		if j == len(after) || i < len(before) && ahead(inAfter, before[i], j) >= ahead(inBefore, after[j], i) {
			last.Removed, i = append(last.Removed, strings.Clone(before[i])), i+1
		} else {
			last.Added, j = append(last.Added, strings.Clone(after[j])), j+1
		}
	}
	return all
}

func lastIndexes(items []string, from int) map[string]int {
	indexes := make(map[string]int, len(items)-from)
	for i := from; i < len(items); i++ {
		indexes[items[i]] = i
	}
	return indexes
}

// ahead returns how far beyond from an item lies; Unlimited if it does not.
func ahead(indexes map[string]int, item string, from int) int {
	if i, ok := indexes[item]; ok && i >= from {
		return i - from
	}
	return Unlimited
}

// Patch returns a copy of document with a Diff applied. It fails if document is
// not what the Diff was made from.
func Patch(document *conf.Config, diff Diff) (*conf.Config, error) {
	patched := document.Clone()
	var removed []string
	for _, change := range diff {
		old, present := document.Lookup(change.Key)
		value, ok := change.apply(old.Value, present)
		switch {
		case !ok:
			return nil, fmt.Errorf("the change of %s was not made from this version of the policy", change.Key)
		case value == nil:
			removed = append(removed, change.Key)
		default:
			patched.Put(conf.Property{Key: change.Key, Value: *value, Source: change.Source})
		}
	}
	patched.Delete(removed...)
	return patched, nil
}

func (c KeyChange) apply(old string, present bool) (*string, bool) {
	if c.Splices == nil {
		return c.New, present == (c.Old != nil) && (!present || old == *c.Old)
	}
	before, next := strings.Split(old, c.Separator), 0
	after := make([]string, 0, len(before)+1)
	for _, s := range c.Splices {
		end := s.At + len(s.Removed)
		if s.At < next || s.At > len(before) || end > len(before) || !slices.Equal(before[s.At:end], s.Removed) {
			return nil, false
		}
		after, next = append(append(after, before[next:s.At]...), s.Added...), end
	}
	return new(strings.Join(append(after, before[next:]...), c.Separator)), present
}

// String gives a line for each key: "+ key = new", "- key = old" or
// "~ key: old -> new". A long list has an indented line for each item that changed.
func (d Diff) String() string {
	lines := make([]string, len(d))
	for i, change := range d {
		lines[i] = change.String()
	}
	return strings.Join(lines, "\n")
}

func (c KeyChange) String() string {
	key, shown := strings.TrimPrefix(c.Key, Prefix), shown
	if c.Key == keyRuleJSON {
		shown = shownAsJSON
	}
	switch {
	case c.Splices != nil:
		return "~ " + key + ":" + c.itemLines()
	case c.Old == nil && c.New != nil:
		return "+ " + key + " = " + shown(*c.New)
	case c.Old != nil && c.New != nil:
		return "~ " + key + ": " + shown(*c.Old) + " -> " + shown(*c.New)
	case c.Old != nil:
		return "- " + key + " = " + shown(*c.Old)
	}
	return "~ " + key
}

func (c KeyChange) itemLines() string {
	const most = 100
	var lines []string
	for _, s := range c.Splices {
		removed, added := bareItems(s.Removed), bareItems(s.Added)
		// A rule that only gained or lost the bracket that ends or opens the list has not changed.
		for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
			removed, added = removed[1:], added[1:]
		}
		for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
			removed, added = removed[:len(removed)-1], added[:len(added)-1]
		}
		for _, item := range removed {
			lines = append(lines, "\n    - "+shown(item))
		}
		for _, item := range added {
			lines = append(lines, "\n    + "+shown(item))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("\n    and %d more", len(lines)-most))
	}
	return strings.Join(lines, "")
}

func bareItems(items []string) []string {
	bare := make([]string, len(items))
	for i, item := range items {
		bare[i] = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(item, jsonOpen), jsonClose))
	}
	return bare
}

// shownAsJSON drops the line breaks, which would get every quotation mark escaped.
func shownAsJSON(value string) string { return shown(strings.Join(strings.Fields(value), " ")) }

// shown keeps a value to one line, quoting it where spaces or emptiness would not show.
func shown(value string) string {
	const most = 400
	if len(value) > most {
		return fmt.Sprintf("%s... (%d bytes)", shown(strings.ToValidUTF8(value[:most], "")), len(value))
	}
	if value == "" || value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }) {
		return fmt.Sprintf("%q", value)
	}
	return value
}
