package policy

// Succeed returns p with the auto-created queues of the policy that it replaces,
// as far as it can create them. busy says whether a leaf of previous has
// applications: such a leaf must remain one, or the change is refused.
func (p *Policy) Succeed(previous *Policy, busy func(path string) bool) (*Policy, Problems) {
	next := p.Restore(previous.AutoLeaves()...)
	keys := newLoader(p.Globals)
	var problems Problems
	for _, old := range previous.Queues {
		q := next.Queue(old.Path)
		if !old.Leaf || q != nil && q.Leaf || !busy(old.Path) {
			continue
		}
		const remedy = "set its state to STOPPED, and let them finish, move them or kill them first"
		nearest := next.Nearest(old.Path)
		at := keys.scope(Prefix + nearest.Path + ".").find(keyQueues).near(nearest.listed)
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
