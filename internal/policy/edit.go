package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"heddle/internal/hadoop/conf"
)

// EditedFile is the File of the properties that a Change sets.
const EditedFile = "API edit"

// Change is an edit of a policy. Its parts apply in the order of the fields, as one unit.
type Change struct {
	// Remove has the full paths of queues to remove, with all their keys.
	Remove []string      `json:"remove,omitempty"`
	Add    []QueueChange `json:"add,omitempty"`
	Update []QueueChange `json:"update,omitempty"`
	// Global has full keys.
	Global   []KeyValue      `json:"global,omitempty"`
	Mappings []MappingChange `json:"mappings,omitempty"`
}

// QueueChange sets keys, given relative to a queue's full path.
type QueueChange struct {
	Path string     `json:"path"`
	Set  []KeyValue `json:"set,omitempty"`
}

// KeyValue sets a key. A nil Value deletes it, and so does "" for a queue's key.
type KeyValue struct {
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

// Queues returns the paths of the queues that c touches, and whether it touches
// anything else. Policy.Nearest gives the queue whose ACL governs a path.
func (c Change) Queues() (paths []string, global bool) {
	paths = slices.Clone(c.Remove)
	for _, q := range slices.Concat(c.Add, c.Update) {
		paths = append(paths, q.Path)
	}
	return paths, len(c.Global)+len(c.Mappings) > 0
}

// Edit returns the policy that results from a change, or nil if that has errors.
// Like a loaded one, it has no auto-created queues until Succeed. The warnings
// that p had already are left out, so that those of the change stand out.
func (p *Policy) Edit(c Change) (*Policy, Problems) {
	e := &editor{Policy: p, draft: p.document.Clone(), known: p.placement.json}
	e.beneath, _ = layer(&conf.Config{}, p.site)
	for _, path := range c.Remove {
		e.removeQueue(path)
	}
	for _, q := range c.Add {
		e.addQueue(q)
	}
	for _, q := range c.Update {
		// Hadoop's way to remove a running queue is to stop it in the same request.
		if !slices.Contains(c.Remove, q.Path) || e.listed(q.Path) {
			e.updateQueue(q)
		}
	}
	for _, kv := range c.Global {
		e.setGlobal(strings.TrimSpace(kv.Key), kv.Value)
	}
	e.editMappings(c.Mappings)
	if e.problems.HasErrors() {
		return nil, e.problems
	}
	next, problems := load(e.draft, p.site, e.known)
	problems = slices.DeleteFunc(problems, func(problem conf.Problem) bool { return p.warnings[problem] })
	return next, append(problems, e.problems...)
}

// editor is a change in progress.
type editor struct {
	*Policy
	draft    *conf.Config
	beneath  *conf.Config // the site's keys, which show wherever the draft has none
	known    *ruleList
	problems Problems
}

func (e *editor) fail(key, format string, args ...any) {
	e.problems = append(e.problems, Source{Key: key}.errorf(format, args...))
}

func (e *editor) value(key string) string {
	p, ok := e.draft.Lookup(key)
	if !ok {
		p, _ = e.beneath.Lookup(key)
	}
	return strings.TrimSpace(p.Value)
}

// writable reports whether XML can hold the text, so that an export reads back the same.
func writable(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\n' && c != '\t' && c != '\r' {
			return false
		}
	}
	return utf8.ValidString(text) && !strings.Contains(text, "\ufffe") && !strings.Contains(text, "\uffff")
}

// setGlobal refuses a short key, which a diff would show exactly like the full one.
func (e *editor) setGlobal(key string, value *string) {
	if _, present := e.draft.Lookup(key); !present && lacksPrefix(key) {
		e.fail(key, "is not a full key; write %s", Prefix+key)
		return
	}
	e.set(key, value)
}

func (e *editor) set(key string, value *string) {
	old, present := e.draft.Lookup(key)
	site, inSite := e.beneath.Lookup(key)
	switch {
	case key == "" || !writable(key) || strings.ContainsFunc(key, unicode.IsControl):
		e.fail("", "%.200q is not a key", key)
	case inSite && site.Final:
		e.fail(key, "is final in %s; change it there", site.Source)
	case value == nil && inSite && !present:
		e.fail(key, "is set in %s, not in the policy; delete it there, or give it another value", site.Source)
	case value == nil:
		e.draft.Delete(key)
	case !writable(*value):
		e.fail(key, "has characters that XML cannot hold; remove the control characters")
	case !present || old.Value != *value:
		e.draft.Put(conf.Property{Key: key, Value: *value, Source: conf.Source{File: EditedFile}})
	}
}

// setList writes a list, leaving no key for an empty one unless the site's would show.
func (e *editor) setList(key string, items []string) {
	text := strings.Join(items, ",")
	if _, inSite := e.beneath.Lookup(key); len(items) == 0 && !inSite {
		e.set(key, nil)
	} else {
		e.set(key, &text)
	}
}

func splitPath(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '.')
	return path[:max(i, 0)], path[i+1:]
}

func queuesKey(path string) string { return Prefix + path + "." + keyQueues }

func (e *editor) children(path string) []string { return conf.SplitList(e.value(queuesKey(path))) }

// listed reports whether the draft has a written queue at path.
func (e *editor) listed(path string) bool {
	for depth := 0; path != RootPath; depth++ {
		parent, name := splitPath(path)
		if depth == MaxDepth || !slices.Contains(e.children(parent), name) {
			return false
		}
		path = parent
	}
	return true
}

// setChildren also drops an ordering that no longer suits a queue, since leaves
// and parents have different ones.
func (e *editor) setChildren(path string, names []string) {
	q := e.Queue(path)
	if wasEmpty := len(e.children(path)) == 0; wasEmpty != (len(names) == 0) && (q == nil || q.Creates == NoCreation) {
		e.draft.Delete(Prefix+path+"."+keyOrdering, Prefix+path+"."+keySizeBasedWeight)
	}
	e.setList(queuesKey(path), names)
}

func (e *editor) removeQueue(path string) {
	parent, name := splitPath(path)
	if err := e.checkRemovable(path); err != nil {
		e.fail("", "cannot remove %s: %v", path, err)
		return
	}
	e.setChildren(parent, slices.DeleteFunc(e.children(parent), func(child string) bool { return child == name }))
	prefix := Prefix + path + "."
	e.draft.DeleteFunc(func(p conf.Property) bool { return strings.HasPrefix(p.Key, prefix) })
}

func (e *editor) checkRemovable(path string) error {
	switch q := e.Queue(path); {
	case path == RootPath:
		return fmt.Errorf("%s holds the whole cluster", RootPath)
	case q != nil && q.Auto != NoCreation:
		return fmt.Errorf("it was created on demand under %s, and is not in the policy", q.Parent.Path)
	case q == nil && !e.listed(path):
		return fmt.Errorf("there is no such queue; give a full path, such as %s.a", RootPath)
	}
	return nil
}

func (e *editor) addQueue(q QueueChange) {
	parent, name := splitPath(q.Path)
	switch err := checkName(name); {
	case e.listed(q.Path):
		e.fail("", "cannot add %s: it already exists; update it instead", q.Path)
	case !e.listed(parent):
		e.fail("", "cannot add %s: its parent %q does not exist; give a full path, and add parents first", q.Path, parent)
	case err != nil:
		e.fail("", "cannot add %s: %v", q.Path, err)
	case strings.Contains(name, ","):
		e.fail("", "cannot add %s: a name cannot have a comma", q.Path)
	default:
		e.setChildren(parent, append(e.children(parent), name))
		e.updateQueue(q)
	}
}

func (e *editor) updateQueue(q QueueChange) {
	if q.Path != RootPath && !strings.HasPrefix(q.Path, RootPath+".") {
		e.fail("", "cannot update %s: give a full path, such as %s.%[1]s", q.Path, RootPath)
		return
	}
	for _, kv := range q.Set {
		if kv.Value != nil && *kv.Value == "" {
			kv.Value = nil
		}
		e.set(Prefix+q.Path+"."+strings.TrimSpace(kv.Key), kv.Value)
	}
}
