package loop

import (
	"context"
	"errors"

	"heddle/internal/manager"
)

// PolicyFile will be {Properties policy.Properties; Site policy.Site}.
type PolicyFile struct{}

// RefreshQueues reads the policy file again, and applies it whole or not at all.
func (l *Loop) RefreshQueues(manager.Caller) error { return errors.New("not built yet") }

func recoverManager(context.Context, Config) (*manager.Manager, error) {
	return nil, errors.New("not built yet")
}
