package policy

import (
	"fmt"
	"slices"
	"strings"
)

// creator returns the existing queue that would create a missing path, and the
// rest of the path.
func (p *Policy) creator(path string) (*Queue, string, error) {
	from := p.Nearest(path)
	rest, inside := strings.CutPrefix(path, from.Path)
	rest, below := strings.CutPrefix(rest, ".")
	if !inside || !below || from.Creates == NoCreation {
		return nil, "", &unknownQueueError{p, path}
	}
	depth := strings.Count(rest, ".") + 1
	for q := from; q.Auto != NoCreation; q = q.Parent {
		depth++
	}
	switch most := from.creation.maxDepth; {
	case from.Creates == CreationV1 && depth > 1:
		return nil, "", fmt.Errorf("cannot create %.300s: %s creates only direct children", path, from.Path)
	case depth > most.Value || strings.Count(path, ".") >= MaxDepth:
		return nil, "", fmt.Errorf("cannot create %.300s: it is %d levels below a written queue, too deep for %s (%d)",
			path, depth, most.Source.ShortKey(), most.Value)
	}
	return from, rest, nil
}

// checkCreatable says why a missing path could not be created, leaving aside
// the limits that depend on its siblings.
func (p *Policy) checkCreatable(path string) error {
	from, rest, err := p.creator(path)
	if err != nil {
		return err
	}
	if first, _, _ := strings.Cut(rest, "."); from == p.Root && first == RootPath {
		return fmt.Errorf("cannot create %.300s: a path starts with %s only once", path, RootPath)
	}
	for name := range strings.SplitSeq(rest, ".") {
		if err := checkName(name); err != nil {
			return fmt.Errorf("cannot create %.300q: %w", path, err)
		}
	}
	return nil
}

// WithAuto returns the policy with a leaf at each full path, creating those that
// are missing and their parents. It returns p itself if none is missing.
func (p *Policy) WithAuto(paths ...string) (*Policy, error) {
	return p.grow(paths, true)
}

// Restore is WithAuto for leaves that existed before a restart or a change. It
// waives the limits on their number, and leaves out those that p cannot create.
func (p *Policy) Restore(paths ...string) *Policy {
	next, _ := p.grow(paths, false)
	return next
}

func (p *Policy) grow(paths []string, strict bool) (*Policy, error) {
	if !slices.ContainsFunc(paths, func(path string) bool { return p.byPath[path] == nil }) {
		return p, nil
	}
	next := newPolicy(p.Globals, copyTree(p.Root, nil, func(*Queue) bool { return true }))
	l := newLoader(p.Globals)
	for _, path := range paths {
		if next.byPath[path] != nil {
			continue
		}
		if err := next.create(l, path, strict); err != nil && strict {
			return nil, err
		}
	}
	next.Queues = next.Queues[:0]
	next.number(next.Root)
	return next, nil
}

// create adds a leaf to a policy that nobody else holds yet, or changes nothing.
func (p *Policy) create(l *loader, path string, strict bool) error {
	if err := p.checkCreatable(path); err != nil {
		return err
	}
	from, rest, _ := p.creator(path)
	known := len(l.Problems())
	chain := l.readChain(from, rest)
	for _, q := range chain {
		l.checkAuto(q)
	}
	if err := l.Problems()[known:].Err(); err != nil {
		return fmt.Errorf("cannot create %s: %w", path, err)
	}
	if err := p.checkRoom(chain[0]); err != nil && strict {
		return fmt.Errorf("cannot create %s: %w", path, err)
	}
	for _, q := range chain {
		q.Parent.Children = append(q.Parent.Children, q)
		p.index(q)
	}
	return nil
}

// readChain reads the parents, then the leaf, of a path relative to from.
func (l *loader) readChain(from *Queue, path string) []*Queue {
	names := strings.Split(path, ".")
	chain := make([]*Queue, len(names))
	for i, name := range names {
		from = l.readAuto(from, name, i == len(names)-1)
		chain[i] = from
	}
	return chain
}

// checkRoom says why q's parent can take no further child.
func (p *Policy) checkRoom(q *Queue) error {
	parent := q.Parent
	if len(p.byPath) >= MaxQueues {
		return fmt.Errorf("the cluster has reached the limit of %d queues", MaxQueues)
	}
	if most := parent.creation.maxQueues; len(parent.Children) >= most.Value {
		return fmt.Errorf("%s has %d children, the most that %s allows", parent.Path, len(parent.Children), most.Source.ShortKey())
	}
	if sibling := p.mismatchedSibling(q); sibling != nil {
		return fmt.Errorf("its capacity would be %s and that of %s is not; use weights for both, or %s",
			q.In("").Capacity.Value.Kind, sibling.Path, leaveLegacy)
	}
	if fail := parent.creation.failOnExceeding; fail.Value && p.exceedsParent(q) {
		return fmt.Errorf("the guarantee of %s is used up, and %s is true", parent.Path, fail.Source.ShortKey())
	}
	return nil
}

// exceedsParent compares written capacities, so that the answer does not
// depend on which nodes are up.
func (p *Policy) exceedsParent(q *Queue) bool {
	for r := range p.counted() {
		wanted, whole := q.In("").Capacity.Value.Of(r), q.Parent.In("").Capacity.Value.Of(r)
		if wanted.Kind == Percent {
			whole = Amount{Percent, 100.01}
		}
		sum := wanted.Value
		for _, sibling := range q.Parent.Children {
			if a := sibling.In("").Capacity.Value.Of(r); a.Kind == wanted.Kind {
				sum += a.Value
			}
		}
		if wanted.Kind != Weight && whole.Kind == wanted.Kind && sum > whole.Value {
			return true
		}
	}
	return false
}

// WithoutAuto returns the policy without the auto-created queues at these paths,
// and whatever is below them. It ignores any other path.
func (p *Policy) WithoutAuto(paths ...string) *Policy {
	gone := make(map[string]bool, len(paths))
	for _, path := range paths {
		gone[path] = true
	}
	return newPolicy(p.Globals, copyTree(p.Root, nil, func(q *Queue) bool { return q.Auto == NoCreation || !gone[q.Path] }))
}

// AutoLeaves returns the paths of the auto-created leaves, for Restore.
func (p *Policy) AutoLeaves() []string {
	var paths []string
	for _, q := range p.Queues {
		if q.Leaf && q.Auto != NoCreation {
			paths = append(paths, q.Path)
		}
	}
	return paths
}
