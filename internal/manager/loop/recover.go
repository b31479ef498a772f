package loop

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/manager"
)

func recoverManager(ctx context.Context, config Config) (*manager.Manager, error) {
	start := manager.Start{Settings: config.Settings, Partitions: config.Partitions}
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
	for _, r := range records {
		start.Records = append(start.Records, manager.Record{Kind: string(r.Kind), Key: r.Key, Value: r.Value})
	}
	start.Now = time.Now()
	m, opening, err := manager.Recover(start)
	if err != nil {
		return nil, err
	}
	if err := config.Store.Commit(ctx, storeWrites(opening)); err != nil {
		return nil, fmt.Errorf("the manager cannot start without writing to its store: %w", err)
	}
	return m, nil
}
