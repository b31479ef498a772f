package loop

import (
	"context"
	"time"

	"heddle/internal/manager"
)

// groupReview is how often the groups of users with applications are looked up again.
const groupReview = time.Minute

// followGroups keeps hard limits on the right users, as people join and leave groups. It
// begins at once, since an application that Hadoop or an older heddle stored has none.
func (l *Loop) followGroups(ctx context.Context) {
	for ctx.Err() == nil {
		l.reviewGroups(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(groupReview):
		}
	}
}

func (l *Loop) reviewGroups(ctx context.Context) {
	users, _ := read(l, (*manager.Manager).UsersUnderGroupLimits)
	found := map[string][]string{}
	for _, user := range users {
		if groups, err := l.config.Groups(ctx, user); err == nil {
			found[user] = groups
		} else if ctx.Err() == nil {
			l.config.Log.Warn("hard limits go by the groups that the user last had", "user", user, "reason", err)
		}
	}
	if len(found) > 0 {
		_ = l.do(l.requests, func(m *manager.Manager) { m.SetGroups(found) }) // the next review tries again
	}
}
