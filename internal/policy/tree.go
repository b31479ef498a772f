package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// newPolicy numbers and indexes a tree that nobody else holds yet.
func newPolicy(g *Globals, root *Queue) *Policy {
	p := &Policy{Root: root, Globals: g}
	p.number(root)
	p.reindex()
	return p
}

func (p *Policy) number(q *Queue) {
	q.Index = len(p.Queues)
	p.Queues = append(p.Queues, q)
	for _, child := range q.Children {
		p.number(child)
	}
}

// copyTree copies the queues, but not those that gone accepts, nor what is below them.
// Settings and the index stay shared. The caller may add room more queues.
func (p *Policy) copyTree(gone func(*Queue) bool, room int) *Policy {
	next := &Policy{Globals: p.Globals, Queues: make([]*Queue, 0, len(p.Queues)+room), queueIndex: queueIndex{names: p.names, byID: make([]*Queue, len(p.byID), len(p.byID)+room)}}
	twins, children := make([]Queue, len(p.Queues)), make([]*Queue, len(p.Queues))
	for i, q := range p.Queues {
		twin := &twins[i]
		if q.Parent != nil {
			twin.Parent = next.byID[q.Parent.id]
			if twin.Parent == nil || gone != nil && gone(q) {
				continue
			}
			twin.Parent.Children = append(twin.Parent.Children, twin)
		}
		twin.Settings, twin.id, twin.Index = q.Settings, q.id, len(next.Queues)
		if n := len(q.Children); n > 0 {
			twin.Children, children = children[:0:n], children[n:]
		}
		next.Queues, next.byID[q.id] = append(next.Queues, twin), twin
	}
	next.Root = next.Queues[0]
	if len(next.byID)+room-min(len(next.names.previous), len(next.Queues)) > fewUnindexed {
		next.reindex()
	}
	return next
}

// Find returns the queue with a full path, or with a last name that no other
// queue has.
func (p *Policy) Find(name string) (*Queue, error) {
	if q := p.lookup(name); q != nil {
		return q, nil
	}
	if _, shared := p.named(name); shared {
		return nil, &ambiguousError{p, name}
	}
	return nil, &unknownQueueError{p, name}
}

func (p *Policy) lookup(name string) *Queue {
	if q := p.Queue(name); q != nil {
		return q
	}
	q, _ := p.named(name)
	return q
}

// The two errors of Find word themselves on demand, since placement discards most of them.
type (
	ambiguousError struct {
		policy *Policy
		name   string
	}
	unknownQueueError ambiguousError
)

func (e *ambiguousError) Error() string {
	return fmt.Sprintf("the queue name %q is ambiguous; give a full path: %s", e.name,
		e.policy.somePaths(func(q *Queue) bool { return q.Name == e.name }))
}

func (e *unknownQueueError) Error() string {
	leaves := e.policy.somePaths(func(q *Queue) bool { return q.Leaf && q.Auto == NoCreation })
	if leaves == "" {
		return "unknown queue: " + e.name
	}
	return fmt.Sprintf("unknown queue: %s; the leaf queues are %s", e.name, leaves)
}

func (p *Policy) somePaths(match func(*Queue) bool) string {
	const most = 8
	var paths []string
	for _, q := range p.Queues {
		if !match(q) {
			continue
		}
		if len(paths) == most {
			return strings.Join(paths, ", ") + " and more"
		}
		paths = append(paths, q.Path)
	}
	return strings.Join(paths, ", ")
}

// Nearest returns the queue at path or, failing that, its nearest ancestor
// that exists; root if there is none.
func (p *Policy) Nearest(path string) *Queue {
	q := p.Root
	for end := len(RootPath); end < len(path); {
		if next := strings.IndexByte(path[end+1:], '.'); next >= 0 {
			end += 1 + next
		} else {
			end = len(path)
		}
		child := p.Queue(path[:end])
		if child == nil {
			break
		}
		q = child
	}
	return q
}

// reservedNames would make a queue's keys collide with its parent's.
var reservedNames = []string{keyLabels, keyUserSettings, keyUserMaximum, keyGroupMaximum, "leaf-queue-template", "auto-queue-creation-v2", "auto-create-child-queue", wildcard}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("a queue name is empty; remove the stray dot")
	case len(name) > MaxNameLength:
		return fmt.Errorf("the queue name %.40q... is longer than the limit of %d bytes", name, MaxNameLength)
	case strings.Contains(name, "."):
		return fmt.Errorf("the queue name %q has a dot; list only direct children, by their last name", name)
	case slices.Contains(reservedNames, name):
		return fmt.Errorf("%q has a meaning in keys and cannot name a queue; choose another name", name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name):
		return fmt.Errorf("the queue name %q has control characters or surrounding spaces; remove them", name)
	}
	return nil
}
