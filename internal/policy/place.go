package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DefaultQueue is the name that stands for no choice of queue.
const DefaultQueue = "default"

// Submission is what placement knows of an application.
type Submission struct {
	User User
	// Name is the application's name.
	Name string
	// Queue is the queue that it asked for; "" and DefaultQueue are no choice.
	Queue string
}

// Placement is where an application goes, and why.
type Placement struct {
	// Queue is the full path of a leaf.
	Queue string `json:"queue"`
	// Create says that the leaf is missing; WithAuto creates it.
	Create bool `json:"create"`
	// Rule decided, at this 1-based Position in Rules. It is nil if none did.
	Rule     *Rule `json:"rule,omitempty"`
	Position int   `json:"position,omitempty"`
	// Fallback, if set, is why the rule fell back on the default queue.
	Fallback string `json:"fallback,omitempty"`
}

// Place chooses an application's leaf. It checks neither ACLs nor the queue's
// state. With an error, the Placement still names the rule that refused, if one did.
func (p *Policy) Place(s Submission) (Placement, error) {
	s.Queue = cmp.Or(strings.TrimSpace(s.Queue), DefaultQueue)
	if s.Queue == DefaultQueue || p.placement.override {
		e := evaluation{p, s, RootPath + "." + DefaultQueue}
		for _, i := range p.placement.candidates(s) {
			if placement, err := e.apply(i); placement.Rule != nil {
				return placement, err
			}
		}
	}
	path, err := p.resolve(s.Queue, true)
	if err != nil {
		return Placement{}, err
	}
	q := p.Queue(path)
	if parent := p.Nearest(path); parent.Creates == CreationV1 && q == nil || q != nil && q.Auto == CreationV1 {
		return Placement{}, fmt.Errorf("%s is a queue that only a mapping rule can place applications in; ask for no queue, or add a rule", path)
	}
	return Placement{Queue: path, Create: q == nil}, nil
}

// candidates returns, in order, the rules that may match a submission.
func (pl *placement) candidates(s Submission) []int {
	matchers := []matcher{{}, {byUser, s.User.Name}, {byName, s.Name}}
	for _, group := range s.User.Groups {
		matchers = append(matchers, matcher{byGroup, group})
	}
	var found []int
	for _, m := range matchers {
		for i, ok := pl.first[m.subject][m.name]; ok; i, ok = pl.next[i], pl.next[i] != 0 {
			found = append(found, i)
			if r := &pl.rules[i]; r.match == m && r.alwaysDecides() {
				break
			}
		}
	}
	slices.Sort(found)
	return found
}

// evaluation is one application's way through the rules.
type evaluation struct {
	*Policy
	Submission
	defaultQueue string
}

// apply runs one rule. The Placement has no Rule if it did not decide.
func (e *evaluation) apply(i int) (Placement, error) {
	r := &e.placement.rules[i]
	if !e.matches(r.match) {
		return Placement{}, nil
	}
	decided := Placement{Rule: r, Position: i + 1}
	if r.action == setDefault {
		e.defaultQueue = e.expand(r.target)
		return Placement{}, nil
	}
	if r.action == reject {
		return decided, fmt.Errorf("rejected by mapping rule %d, %s", i+1, r.Text)
	}
	path, err := e.resolve(e.expand(r.target), r.create)
	if err != nil && r.fallback == skip {
		return Placement{}, nil
	}
	if err != nil && r.fallback == placeDefault {
		decided.Fallback = err.Error()
		if path, err = e.resolve(e.defaultQueue, false); err != nil {
			err = fmt.Errorf("%s; and its fallback failed too: %w", decided.Fallback, err)
		}
	}
	if err != nil {
		return decided, fmt.Errorf("rejected by mapping rule %d, %s: %w", i+1, r.Text, err)
	}
	decided.Queue, decided.Create = path, e.Policy.Queue(path) == nil
	return decided, nil
}

func (e *evaluation) matches(m matcher) bool {
	name := e.value(m.name, "")
	switch m.subject {
	case byUser:
		return name == e.User.Name
	case byGroup:
		return slices.Contains(e.User.Groups, name)
	case byName:
		return name == e.Name
	default:
		return true
	}
}

func (e *evaluation) expand(target string) string {
	parts := strings.Split(target, ".")
	before := ""
	for i, part := range parts {
		parts[i] = e.value(part, before)
		before += parts[i] + "."
	}
	return strings.Join(parts, ".")
}

// value returns what a part of a path stands for, after the given parts.
func (e *evaluation) value(part, before string) string {
	switch part {
	case varUser:
		return withoutDots(e.User.Name)
	case varPrimary:
		if len(e.User.Groups) == 0 {
			return ""
		}
		return withoutDots(e.User.Groups[0])
	case varSecondary:
		return e.secondaryGroup(before)
	case varName:
		return e.Name
	case varSpecified:
		if e.Submission.Queue == DefaultQueue {
			return ""
		}
		return e.Submission.Queue
	case varDefault:
		return e.defaultQueue
	}
	return part
}

// secondaryGroup returns the first further group that has a queue at this point of the path.
func (e *evaluation) secondaryGroup(before string) string {
	for _, group := range e.User.Groups[min(1, len(e.User.Groups)):] {
		if path, err := e.fullPath(before + withoutDots(group)); err == nil && e.Policy.Queue(path) != nil {
			return withoutDots(group)
		}
	}
	return ""
}

func withoutDots(name string) string { return strings.ReplaceAll(name, ".", "_dot_") }

var errEmptyTarget = errors.New("the queue's name comes to nothing, as when a user has no such group")

// fullPath replaces the first part of a name by the full path of that queue.
func (p *Policy) fullPath(name string) (string, error) {
	first, rest, nested := strings.Cut(name, ".")
	if first == "" {
		return "", errEmptyTarget
	}
	if first == RootPath {
		return name, nil
	}
	q, err := p.Find(first)
	if err != nil {
		if _, shared := p.named(first); !shared {
			err = &unknownQueueError{p, name}
		}
		return "", err
	}
	if nested {
		return q.Path + "." + rest, nil
	}
	return q.Path, nil
}

// resolve returns the full path of the leaf that name means, existing or creatable.
func (p *Policy) resolve(name string, create bool) (string, error) {
	path, err := p.fullPath(name)
	if err != nil {
		return "", err
	}
	switch q := p.Queue(path); {
	case q == nil && create:
		return path, p.checkCreatable(path)
	case q == nil:
		return "", &unknownQueueError{p, name}
	case !q.Leaf:
		return "", fmt.Errorf("%s is a parent queue; applications run only in leaf queues", path)
	}
	return path, nil
}
