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
	if !slices.ContainsFunc(paths, func(path string) bool { return p.Queue(path) == nil }) {
		return p, nil
	}
	next := p.copyTree(nil, len(paths))
	l := newLoader(p.Globals)
	for _, path := range paths {
		if next.Queue(path) != nil {
			continue
		}
		chain, err := next.newChain(l, path, strict)
		if err != nil && strict {
			return nil, err
		}
		for _, q := range chain {
			q.Parent.Children, next.Queues = append(q.Parent.Children, q), append(next.Queues, q)
			next.index(q)
		}
	}
	next.Queues = next.Queues[:0]
	next.number(next.Root)
	return next, nil
}

// QueueOrNew returns the queue at a full path or, if there is none, the leaf that WithAuto
// would create. That leaf has its parents, but is not in the policy.
func (p *Policy) QueueOrNew(path string) (*Queue, error) {
	if q := p.Queue(path); q != nil {
		return q, nil
	}
	chain, err := p.newChain(newLoader(p.Globals), path, true)
	if err != nil {
		return nil, err
	}
	return chain[len(chain)-1], nil
}

// newChain reads the missing parents of a path, and then its leaf.
func (p *Policy) newChain(l *loader, path string, strict bool) ([]*Queue, error) {
	if err := p.checkCreatable(path); err != nil {
		return nil, err
	}
	from, rest, _ := p.creator(path)
	known := len(l.Problems())
	chain := l.readChain(from, rest)
	for _, q := range chain {
		l.checkAuto(q)
	}
	if err := l.Problems()[known:].Err(); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", path, err)
	}
	if err := p.checkRoom(chain[0]); err != nil && strict {
		return nil, fmt.Errorf("cannot create %s: %w", path, err)
	}
	return chain, nil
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
	if len(p.Queues) >= MaxQueues {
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
	gone := make([]bool, len(p.byID))
	for _, path := range paths {
		if q := p.Queue(path); q != nil {
			gone[q.id] = true
		}
	}
	return p.copyTree(func(q *Queue) bool { return q.Auto != NoCreation && gone[q.id] }, 0)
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
