package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"heddle/internal/manager/record"
)

// The reasons of gaps.
const (
	gapBacklog = "the database was away for longer than the manager could keep its backlog"
	gapBegun   = "the cluster is older than this ledger, and of that time and all before it only the work that was still known is counted"
	gapRestart = "the manager was down, or could not write here; containers that outlasted this time are counted, but other work and waits are not"
)

// quietRestart is the longest orderly restart that is no gap.
const quietRestart = time.Minute

// A transaction keeps its first error, and does nothing after it.
type transaction struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// exec returns the number of rows that a statement changed.
func (t *transaction) exec(query string, args ...any) (changed int64) {
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(t.ctx, query)
	}
	if t.err != nil {
		return 0
	}
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = storable(text)
		}
	}
	// The transaction ends with its context. Watching that here too would cost a goroutine for each row.
	result, err := t.statements[query].ExecContext(context.WithoutCancel(t.ctx), args...)
	if t.err = err; err == nil {
		changed, t.err = result.RowsAffected()
	}
	return changed
}

// storable replaces what PostgreSQL refuses in text, since one such name would stop every later write.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

func (l *Ledger) transact(ctx context.Context, body func(*transaction)) error {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	tx, err := l.begin(ctx)
	if err != nil {
		return err
	}
	t := &transaction{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
	if body(t); t.err != nil {
		_ = tx.Rollback() // the first error says more
		return t.err
	}
	return tx.Commit()
}

// write adds a batch to the database, unless it is there.
func (l *Ledger) write(ctx context.Context, b *batch) error {
	if l.knownTerm != b.term {
		l.known, l.knownTerm = map[record.Series]int64{}, b.term
	}
	l.mu.Lock()
	leads := l.leading == b.term
	l.mu.Unlock()
	err := l.transact(ctx, func(t *transaction) {
		amounts := map[cell]float64{}
		if since, isNew := t.claim(b, leads); isNew {
			maps.Copy(amounts, b.amounts)
			for _, s := range b.stretches {
				if s.Measure == record.Allocated && s.Since.Before(since) {
					s.Since = since
				}
				spread(amounts, s, b.until.Add(-l.config.Retention))
			}
			t.addGap(b.lostSince, b.lostUntil, gapBacklog)
			partitions, _ := json.Marshal(b.partitions) // plain data
			// A term's first sample, of a cluster whose nodes are not yet back, must not replace its predecessor's last.
			t.exec(`INSERT INTO heddle_samples VALUES ($1, $2) ON CONFLICT (at_ms) DO UPDATE SET partitions = excluded.partitions`,
				max(b.until.Truncate(3*sampleEvery).UnixMilli(), b.term), string(partitions))
		}
		for i := range b.apps {
			if app := &b.apps[i]; t.addApp(app) {
				amounts[cell{record.Series{Account: app.account, Measure: record.Applications}, app.finished - app.finished%hour}]++
			}
		}
		l.addAmounts(t, amounts)
	})
	if err != nil {
		clear(l.known)
	}
	return err
}

// claim reports whether a batch's use has yet to be counted, and up to when earlier terms have counted.
//
// A term counts the containers that it adopts back to where its predecessor
// stopped writing. So once it has written, the predecessor's late use is refused.
// A term that still leads has no successor, and its use must not vanish in silence.
func (t *transaction) claim(b *batch, leads bool) (since time.Time, isNew bool) {
	var term, sinceMS, untilMS, number, closed int64
	err := t.tx.QueryRowContext(t.ctx, `SELECT term, since_ms, until_ms, batch, closed FROM heddle_terms ORDER BY term DESC LIMIT 1`).
		Scan(&term, &sinceMS, &untilMS, &number, &closed)
	switch {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		t.err = err
		return since, false
	case term > b.term && leads:
		t.err = fmt.Errorf("a manager that began at %s, later than this one, has written there. Give each cluster a database of its own; "+
			"if that time is wrong, delete its row from heddle_terms", time.UnixMilli(term).UTC().Format(time.RFC3339))
		return since, false
	case term > b.term || term == b.term && number >= b.number:
		return since, false
	case term == 0 && b.previous > 0:
		t.addGap(time.UnixMilli(b.previous), b.since, gapBegun)
	case term < b.term:
		if sinceMS = untilMS; term > 0 && (closed == 0 || term != b.previous || b.since.Sub(time.UnixMilli(untilMS)) > quietRestart) {
			t.addGap(time.UnixMilli(untilMS), b.since, gapRestart)
		}
	}
	if closed = 0; b.closed {
		closed = 1
	}
	t.exec(`INSERT INTO heddle_terms VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (term) DO UPDATE SET until_ms = excluded.until_ms, batch = excluded.batch, closed = excluded.closed`,
		b.term, sinceMS, b.until.UnixMilli(), b.number, closed)
	return time.UnixMilli(sinceMS), true
}

func (t *transaction) addGap(since, until time.Time, reason string) {
	if until.After(since) {
		t.exec(`INSERT INTO heddle_gaps VALUES ($1, $2, $3)`, since.UnixMilli(), until.UnixMilli(), reason)
	}
}

// spread adds a stretch to the hours in which it lies, from oldest on.
func spread(amounts map[cell]float64, s record.Stretch, oldest time.Time) {
	from, until := max(s.Since.UnixMilli(), oldest.UnixMilli()), s.Until.UnixMilli()
	for from < until {
		start := from / 1000 / hour * hour
		to := min((start+hour)*1000, until)
		amounts[cell{s.Series, start}] += s.Rate * float64(to-from) / 1000
		from = to
	}
}

// rowsPerInsert saves round trips to PostgreSQL.
const rowsPerInsert = 32

func (l *Ledger) addAmounts(t *transaction, amounts map[cell]float64) {
	sums := map[[3]int64]float64{}
	for c, amount := range amounts {
		id, known := l.known[c.Series]
		if !known {
			id = seriesID(c.Series)
			l.known[c.Series] = id
			t.exec(`INSERT INTO heddle_series VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, id, c.Queue, c.User, c.Partition, c.Type, c.Measure, c.Item)
		}
		for _, span := range spans {
			sums[[3]int64{span, c.start - c.start%(span*hour), id}] += amount
		}
	}
	var args []any
	var rows []string
	left := len(sums)
	for key, amount := range sums {
		n := len(args)
		args, rows = append(args, key[0], key[1], key[2], amount), append(rows, fmt.Sprintf("($%d, $%d, $%d, $%d)", n+1, n+2, n+3, n+4))
		if left--; left == 0 || len(rows) == rowsPerInsert {
			t.exec(`INSERT INTO heddle_amounts VALUES `+strings.Join(rows, ", ")+
				` ON CONFLICT (hours, start, series) DO UPDATE SET amount = heddle_amounts.amount + excluded.amount`, args...)
			args, rows = args[:0], rows[:0]
		}
	}
}

// seriesID is a hash, so that managers agree on it without asking.
func seriesID(s record.Series) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{s.Queue, s.User, s.Partition, s.Type, s.Measure, s.Item}))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// expire removes what is past its retention, in short transactions. Amounts go
// in whole periods of the longest span, so that all spans keep the same sums.
func (l *Ledger) expire(ctx context.Context, now time.Time) error {
	oldest := now.Add(-l.config.Retention)
	cut := oldest.Unix() - oldest.Unix()%(spans[0]*hour)
	for more, removed := true, int64(0); more; {
		err := l.transact(ctx, func(t *transaction) {
			n := t.exec(`DELETE FROM heddle_applications WHERE id IN (SELECT id FROM heddle_applications WHERE finished < $1 LIMIT 10000)`, oldest.Unix())
			before := removed
			for _, span := range spans {
				removed += t.exec(`DELETE FROM heddle_amounts WHERE hours = $1 AND start < $2
					AND start < (SELECT MIN(start) FROM heddle_amounts WHERE hours = $1) + 86400`, span, cut)
			}
			if more = n > 0 || removed > before; !more && removed > 0 {
				t.exec(`DELETE FROM heddle_series WHERE id IN (SELECT id FROM heddle_series EXCEPT SELECT series FROM heddle_amounts WHERE hours = $1)`, spans[0])
			}
			t.exec(`DELETE FROM heddle_gaps WHERE until_ms < $1`, cut*1000)
			t.exec(`DELETE FROM heddle_samples WHERE at_ms < $1`, now.Add(-24*time.Hour).UnixMilli())
		})
		if clear(l.known); err != nil {
			return err
		}
	}
	return nil
}
