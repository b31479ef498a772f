package loop

import (
	"fmt"

	"heddle/internal/manager"
	"heddle/internal/policy"
)

// Place says where an application with this name, asking for this queue, would
// go if user submitted it now. It changes nothing.
func (l *Loop) Place(user manager.Caller, name, queue string) (policy.Placement, error) {
	p, _, err := l.Policy()
	if err != nil {
		return policy.Placement{}, err
	}
	if err := l.findGroups(&user); err != nil && p.NeedsGroups() {
		return policy.Placement{}, err
	}
	placement, err := p.Place(policy.Submission{User: policy.User{Name: user.User, Groups: user.Groups}, Name: name, Queue: queue})
	if err != nil {
		return placement, fmt.Errorf("%w: %w", manager.ErrInvalid, err)
	}
	return placement, nil
}
