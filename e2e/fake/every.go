package fake

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Every calls step for each item once every interval, spread evenly over the
// interval, until stop is called or a step fails. With no interval it calls as
// often as it can. stop waits for the calls in progress, and returns the first error.
func Every[T any](interval time.Duration, items []T, step func(item T, due time.Time) error) (stop func() error) {
	const workers = 512
	ctx, cancel := context.WithCancel(context.Background())
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for w := range min(workers, len(items)) {
		group.Go(func() error {
			for round := start; ; round = round.Add(interval) {
				for i := w; i < len(items); i += workers {
					due := round.Add(interval * time.Duration(i) / time.Duration(len(items)))
					for wait := time.Until(due); wait > 0 && ctx.Err() == nil; wait = time.Until(due) {
						time.Sleep(min(wait, time.Second))
					}
					if ctx.Err() != nil {
						return nil
					}
					if err := step(items[i], due); err != nil {
						return err
					}
				}
			}
		})
	}
	return func() error {
		cancel()
		return group.Wait()
	}
}

// Each calls step for every item, some at a time, and returns the first error.
func Each[T any](items []T, step func(T) error) error {
	var group errgroup.Group
	group.SetLimit(32)
	for _, item := range items {
		group.Go(func() error { return step(item) })
	}
	return group.Wait()
}
