package policy

import (
	"fmt"
	"slices"
	"strings"
)

// creationSettings govern the children that a queue creates.
type creationSettings struct {
	enabled         Source
	maxQueues       Setting[int]
	maxDepth        Setting[int] // levels below the nearest written queue
	failOnExceeding Setting[bool]
}

// readCreation reads whether and how a queue creates children.
func (s scope) readCreation(q *Queue) {
	v1, v2 := s.flag(keyV1Enabled, false), s.flag(keyV2Enabled, false)
	switch {
	case v1.Value && q.Auto == NoCreation:
		q.Creates = CreationV1
		q.creation = creationSettings{v1.Source, s.integer(keyV1MaxQueues, unwritten(1000), 0), unwritten(1), s.flag(keyV1FailOnExceeding, false)}
		if v2.Value {
			s.Report(v2.Source.warnf("has no effect, since %s is also true; keep one of the two", v1.Source.ShortKey()))
		}
		const guaranteedOrZero = "GuaranteedOrZeroCapacityOverTimePolicy"
		if class := s.text(keyV1ManagementPolicy, guaranteedOrZero); !strings.HasSuffix(class.Value, guaranteedOrZero) {
			s.Report(class.Source.errorf("heddle cannot run the Java class %s; delete the key to get %s", class.Value, guaranteedOrZero))
		}
	case v2.Value || q.Auto == CreationV2:
		q.Creates = CreationV2
		q.creation = creationSettings{enabled: v2.Source, maxQueues: s.integer(keyV2MaxQueues, unwritten(1000), 0)}
		if q.Auto == NoCreation {
			q.creation.maxDepth = s.integer(keyV2MaxDepth, s.defaults.maxDepth, 0)
		} else {
			q.creation.maxDepth = q.Parent.creation.maxDepth
		}
	}
}

// readAuto reads a queue that parent creates. It does not add it to parent.
func (l *loader) readAuto(parent *Queue, name string, leaf bool) *Queue {
	q := &Queue{Parent: parent, Settings: &Settings{
		Path: parent.Path + "." + name, Name: name, Leaf: leaf, Auto: parent.Creates, listed: parent.listed,
	}}
	s := l.templateScope(q)
	if !leaf {
		s.readCreation(q)
	}
	s.readSettings(q)
	q.Expires = q.Auto == CreationV2 && s.flag(keyV2Removal, true).Value
	return q
}

// templateScope lists the prefixes of an auto-created queue, strongest first.
func (l *loader) templateScope(q *Queue) scope {
	var own []string
	if !strings.Contains(q.Path, "."+wildcard) {
		own = []string{Prefix + q.Path + "."}
	}
	if q.Auto == CreationV1 {
		home := Prefix + q.Parent.Path + "." + templateV1
		return scope{l, append([]string{home}, own...), home}
	}
	specific := templateV2Parent
	if q.Leaf {
		specific = templateV2Leaf
	}
	s := scope{l, own, Prefix + q.Parent.Path + "." + specific}
	for _, template := range []string{specific, templateV2} {
		parts := strings.Split(q.Parent.Path, ".")
		for wildcards := 0; wildcards < len(parts) && wildcards <= q.Parent.creation.maxDepth.Value; wildcards++ {
			if wildcards > 0 {
				parts[len(parts)-wildcards] = wildcard
			}
			s.prefixes = append(s.prefixes, Prefix+strings.Join(parts, ".")+"."+template)
		}
	}
	return s
}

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

// Succeed returns p with the auto-created queues of the policy that it replaces,
// as far as it can create them. busy says whether a leaf of previous has
// applications: such a leaf must remain one, or the change is refused.
func (p *Policy) Succeed(previous *Policy, busy func(path string) bool) (*Policy, Problems) {
	next := p.Restore(previous.AutoLeaves()...)
	var problems Problems
	for _, old := range previous.Queues {
		q := next.byPath[old.Path]
		if !old.Leaf || q != nil && q.Leaf || !busy(old.Path) {
			continue
		}
		const remedy = "set its state to STOPPED, and let them finish, move them or kill them first"
		nearest := next.Nearest(old.Path)
		at := newLoader(p.Globals).scope(Prefix + nearest.Path + ".").find(keyQueues).near(nearest.listed)
		if q == nil {
			problems = append(problems, at.errorf("would remove %s, which has applications; %s", old.Path, remedy))
		} else {
			problems = append(problems, at.errorf("would make a parent of %s, which has applications; %s", old.Path, remedy))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return next, nil
}
