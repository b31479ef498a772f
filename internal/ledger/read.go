package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

const (
	lookupPatience = 3 * time.Second
	reportPatience = 45 * time.Second
)

// ErrUnavailable marks every failure of the database to answer a read.
var ErrUnavailable = errors.New("the ledger is not available")

// read returns within patience, even if the driver hangs on a server that has stopped.
func read[T any](ctx context.Context, l *Ledger, patience time.Duration, query func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = query(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return none, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("%w: %s did not answer within %v", ErrUnavailable, l.config, patience)
	}
}

// readAtLength is read for a query that may be long, and must see all that has happened.
func readAtLength[T any](ctx context.Context, l *Ledger, query func(context.Context) (T, error)) (T, error) {
	return read(ctx, l, reportPatience, func(ctx context.Context) (none T, _ error) {
		select {
		case l.reports <- struct{}{}:
			defer func() { <-l.reports }()
		case <-ctx.Done():
			return none, ctx.Err()
		}
		if err := l.awaitWrite(ctx, l.take(false)); err != nil {
			return none, err
		}
		return query(ctx)
	})
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each scans every row of a query into columns, and then calls row.
func each(ctx context.Context, db querier, query string, args, columns []any, row func() error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := row(); err != nil {
			return err
		}
	}
	return rows.Err()
}
