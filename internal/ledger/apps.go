package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// appRow is an application as it is written.
type appRow struct {
	id, name, state, status, detail string
	account                         record.Account
	submitted, finished             int64
	seconds                         resource.Vector
}

// appRows leaves out those that ended before oldest, which would be counted again.
func appRows(ended []*record.EndedApp, oldest time.Time) (rows []appRow) {
	for _, a := range ended {
		if s := &a.Submission; !a.End.Time.Before(oldest) {
			detail, _ := json.Marshal(a) // the store has encoded it before
			rows = append(rows, appRow{
				id: s.ID.String(), name: s.Name, state: string(a.End.State), status: string(a.End.Status), detail: string(detail),
				account:   record.Account{Queue: a.Queue, User: a.User, Partition: a.MasterPartition, Type: s.Type},
				submitted: a.Submitted.Unix(), finished: a.End.Time.Unix(), seconds: a.Meter.Seconds.Vector(),
			})
		}
	}
	return rows
}

// addApp reports whether the application is new.
func (t *transaction) addApp(a *appRow) bool {
	return t.exec(`INSERT INTO heddle_applications VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING`,
		a.id, a.name, a.account.User, a.account.Queue, a.account.Type, a.state, a.status, a.submitted, a.finished,
		a.seconds[resource.Memory], a.seconds[resource.VCores], a.detail) > 0
}

// App returns an application that has ended, or nil if the ledger has none of that id.
func (l *Ledger) App(ctx context.Context, id yarnid.App) (*record.EndedApp, error) {
	find := func(ctx context.Context) ([]*record.EndedApp, error) { return l.readApps(ctx, `id = $1`, id.String()) }
	apps, err := read(ctx, l, lookupPatience, func(ctx context.Context) ([]*record.EndedApp, error) {
		if apps, err := find(ctx); err == nil && len(apps) > 0 {
			return apps, nil
		}
		// It may be in the backlog. Taking more would let anyone who asks for unknown ids keep the manager busy.
		if err := l.awaitWrite(ctx, l.lastTaken()); err != nil {
			return nil, err
		}
		return find(ctx)
	})
	if len(apps) == 0 {
		return nil, err
	}
	return apps[0], nil
}

// Search selects applications. Empty fields match all.
type Search struct {
	// Since is the earliest end.
	Since time.Time
	// Queue covers the queues below it, and Name is a part of the name, in any letter case.
	User, Queue, Name string
	States            []string
	Limit             int
}

// Apps returns the applications that match and ended last.
func (l *Ledger) Apps(ctx context.Context, s Search) ([]*record.EndedApp, error) {
	where, args := `finished >= $1`, []any{s.Since.Unix()}
	and := func(condition, value string) {
		if value != "" {
			args = append(args, storable(value))
			where += " AND " + strings.ReplaceAll(condition, "?", fmt.Sprintf("CAST($%d AS TEXT)", len(args)))
		}
	}
	and(`user_name = ?`, s.User)
	and(`SUBSTR(queue || '.', 1, LENGTH(?) + 1) = ? || '.'`, s.Queue)
	and(`REPLACE(LOWER(name), LOWER(?), '') <> LOWER(name)`, s.Name)
	and(`? LIKE '%' || state || '%'`, strings.Join(s.States, ","))
	return readAtLength(ctx, l, func(ctx context.Context) ([]*record.EndedApp, error) {
		return l.readApps(ctx, fmt.Sprintf(`%s ORDER BY finished DESC LIMIT %d`, where, s.Limit), args...)
	})
}

func (l *Ledger) readApps(ctx context.Context, where string, args ...any) (apps []*record.EndedApp, err error) {
	var id, detail string
	err = each(ctx, l.db, `SELECT id, detail FROM heddle_applications WHERE `+where, args, []any{&id, &detail}, func() error {
		app := &record.EndedApp{}
		if err := json.Unmarshal([]byte(detail), app); err != nil || !app.Whole() {
			return fmt.Errorf("the detail of %s is damaged", id)
		}
		apps = append(apps, app)
		return nil
	})
	return apps, err
}

// Sample is the partitions' figures at one time.
type Sample struct {
	At         time.Time
	Partitions []view.Partition
}

// Samples returns those of the last day that are after since, oldest first.
func (l *Ledger) Samples(ctx context.Context, since time.Time) ([]Sample, error) {
	return readAtLength(ctx, l, func(ctx context.Context) (samples []Sample, err error) {
		var at int64
		var text sql.RawBytes
		const query = `SELECT at_ms, partitions FROM heddle_samples WHERE at_ms > $1 ORDER BY at_ms`
		err = each(ctx, l.db, query, []any{since.UnixMilli()}, []any{&at, &text}, func() error {
			samples = append(samples, Sample{At: time.UnixMilli(at)})
			return json.Unmarshal(text, &samples[len(samples)-1].Partitions)
		})
		return samples, err
	})
}
