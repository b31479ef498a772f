package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"heddle/internal/manager"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
)

func recoverManager(ctx context.Context, config Config) (*manager.Manager, error) {
	start := manager.Start{Settings: config.Settings, Partitions: config.Partitions, Events: len(config.Events) > 0, Usage: config.Ledger != nil}
	var err error
	if start.File, err = config.ReadPolicy(); err != nil {
		return nil, err
	}
	if start.Hosts, err = config.ReadHosts(); err != nil {
		return nil, err
	}
	records, err := config.Store.Load(ctx)
	if err != nil {
		return nil, err
	}
	start.Records, start.Now = records, time.Now()
	m, opening, err := manager.Recover(start)
	if err != nil {
		return nil, err
	}
	if err := config.Store.Commit(ctx, opening); err != nil {
		return nil, fmt.Errorf("the manager cannot start without writing to its store: %w", err)
	}
	return m, nil
}

// Restore is store.Restore for a manager's records. It keeps the ids of the next
// term apart from those issued since the backup.
func Restore(ctx context.Context, s store.Store, backup []store.Record, replace bool) error {
	replaced, err := s.Load(ctx)
	if err != nil {
		return err
	}
	if term, ok := record.RestoredTerm(slices.Concat(backup, replaced)); ok {
		backup = append(slices.Clip(backup), term) // the later write wins
	}
	return store.Restore(ctx, s, backup, replace)
}
