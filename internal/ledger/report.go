package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

const maxRows = 100_000

// ErrTooLarge refuses a report.
var ErrTooLarge = fmt.Errorf("the report would have more than %d rows; ask for a shorter time, fewer groupings, or one queue or user", maxRows)

// Visible reports whether the caller may see a user's use of a queue. With no user, it asks about all of the queue.
type Visible func(user, queue string) bool

// Report answers a query, up to this moment. Every row has an amount for each of resources.
func (l *Ledger) Report(ctx context.Context, q usage.Query, resources []string, visible Visible) (*usage.Report, error) {
	return readAtLength(ctx, l, func(ctx context.Context) (*usage.Report, error) {
		l.mu.Lock()
		open := l.open
		l.mu.Unlock()
		// One snapshot, or a write between two queries would be counted in part.
		tx, err := l.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
		if err != nil {
			return nil, err
		}
		defer func() { _ = tx.Rollback() }() // nothing was written
		r := &reporter{Query: q, tx: tx, visible: visible, rows: map[usage.Group]*usage.Row{}}
		return r.report(ctx, open, resources)
	})
}

type reporter struct {
	usage.Query
	tx      *sql.Tx
	visible Visible
	partial bool
	// series are those that the query selects, by id.
	series map[int64]*seriesSum
	rows   map[usage.Group]*usage.Row
}

type seriesSum struct {
	record.Series
	sum float64
}

func (r *reporter) report(ctx context.Context, open map[record.Account]int, resources []string) (*usage.Report, error) {
	var first, last int64
	const bounds = `SELECT COALESCE((SELECT MIN(start) FROM heddle_amounts WHERE hours = 1), 0), COALESCE((SELECT MAX(until_ms) FROM heddle_terms), 0) / 1000`
	if err := r.tx.QueryRowContext(ctx, bounds).Scan(&first, &last); err != nil {
		return nil, err
	}
	if err := r.readSeries(ctx); err != nil {
		return nil, err
	}
	// Whole periods are cheaper than their parts, and nothing lies beyond the present.
	present := last - last%hour
	until := (r.Until.Unix() + hour - 1) / hour * hour
	for start := max(r.Since.Unix(), first); first > 0 && start < min(until, present+hour); {
		group, end := r.period(start, min(until, present+hour))
		if end > present && !r.Has(usage.ByHour) {
			end += spans[0]*hour - 1 - (end-1)%(spans[0]*hour)
		}
		if err := r.sumPeriod(ctx, group, start, end); err != nil {
			return nil, err
		}
		start = end
	}
	now, _ := r.period(present, present+hour)
	for account, count := range open {
		if s := (record.Series{Account: account, Measure: record.Applications}); r.Since.Unix() <= present && present < until && r.selects(&s) {
			r.add(now, &s, float64(count))
		}
	}
	gaps, err := r.gaps(ctx)
	return &usage.Report{Since: r.Since, Until: r.Until.Truncate(time.Second), By: r.By, Partial: r.partial, Gaps: gaps, Rows: r.sortedRows(resources)}, err
}

func (r *reporter) selects(s *record.Series) bool {
	switch {
	case r.User != "" && s.User != r.User, r.Queue != "" && !strings.HasPrefix(s.Queue+".", r.Queue+"."):
		return false
	case s.Measure == record.Guaranteed && (r.Has(usage.ByUser) || r.Has(usage.ByType)):
		return false
	case !r.visible(s.User, s.Queue):
		r.partial = true
		return false
	}
	return true
}

func (r *reporter) readSeries(ctx context.Context) error {
	var id int64
	var s record.Series
	r.series = map[int64]*seriesSum{}
	return each(ctx, r.tx, `SELECT id, queue, user_name, partition_name, app_type, measure, item FROM heddle_series`, nil,
		[]any{&id, &s.Queue, &s.User, &s.Partition, &s.Type, &s.Measure, &s.Item}, func() error {
			if r.selects(&s) {
				r.series[id] = &seriesSum{Series: s}
			}
			return nil
		})
}

// period names the hour, day and month of the hour at start, as far as the report
// is grouped by them, and returns when one of those names changes.
func (r *reporter) period(start, limit int64) (g usage.Group, end int64) {
	name := func(start int64) (g usage.Group) {
		// Where midnight falls within an hour, the hour goes to the new day.
		last := time.Unix(start+hour-1, 0).In(r.Zone)
		if r.Has(usage.ByHour) {
			g.Hour = time.Unix(start, 0).In(r.Zone).Format(time.RFC3339)
		}
		if r.Has(usage.ByDay) {
			g.Day = last.Format(time.DateOnly)
		}
		if r.Has(usage.ByMonth) {
			g.Month = last.Format("2006-01")
		}
		return g
	}
	g, end = name(start), start+hour
	for end < limit && name(end) == g {
		end += hour
	}
	return g, end
}

// sumPeriod adds the hours from start to end to the rows of a period.
func (r *reporter) sumPeriod(ctx context.Context, period usage.Group, start, end int64) error {
	var touched []*seriesSum
	var id int64
	var amount float64
	for _, p := range cover(start, end, spans[:]) {
		const query = `SELECT series, amount FROM heddle_amounts WHERE hours = $1 AND start >= $2 AND start < $3`
		err := each(ctx, r.tx, query, []any{p.span, p.start, p.end}, []any{&id, &amount}, func() error {
			if s := r.series[id]; s != nil && amount > 0 {
				if s.sum == 0 {
					touched = append(touched, s)
				}
				s.sum += amount
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, s := range touched {
		r.add(period, &s.Series, s.sum)
		s.sum = 0
	}
	if len(r.rows) > maxRows {
		return ErrTooLarge
	}
	return nil
}

type piece struct{ span, start, end int64 }

// cover divides a time into as few stored periods as it can.
func cover(start, end int64, spans []int64) []piece {
	if start >= end {
		return nil
	}
	length := spans[0] * hour
	from, to := (start+length-1)/length*length, end/length*length
	if from >= to {
		return cover(start, end, spans[1:])
	}
	return slices.Concat(cover(start, from, spans[1:]), []piece{{spans[0], from, to}}, cover(to, end, spans[1:]))
}

func (r *reporter) add(g usage.Group, s *record.Series, amount float64) {
	for _, grouping := range r.By {
		switch grouping {
		case usage.ByQueue:
			g.Queue = s.Queue
		case usage.ByUser:
			g.User = s.User
		case usage.ByPartition:
			g.Partition = view.PartitionName(s.Partition)
		case usage.ByType:
			g.Type = s.Type
		}
	}
	row := r.rows[g]
	if row == nil {
		row = &usage.Row{Group: g, Allocated: usage.Amounts{}, Reserved: usage.Amounts{}, Preempted: usage.Amounts{}, Waited: usage.Amounts{}}
		r.rows[g] = row
	}
	if s.Measure == record.Applications {
		row.Applications += int64(amount)
	} else if i := slices.Index(measures, s.Measure); i >= 0 {
		amounts := amountsOf(row)[i]
		if *amounts == nil {
			*amounts = usage.Amounts{}
		}
		(*amounts)[s.Item] += amount
	}
}

// measures are in the order of amountsOf.
var measures = []string{record.Allocated, record.Reserved, record.Preempted, record.Guaranteed, record.Measured, record.Used, record.Waited}

func amountsOf(row *usage.Row) [7]*usage.Amounts {
	return [...]*usage.Amounts{&row.Allocated, &row.Reserved, &row.Preempted, &row.Guaranteed, &row.Measured, &row.Used, &row.Waited}
}

func (r *reporter) sortedRows(resources []string) []usage.Row {
	rows := make([]usage.Row, 0, len(r.rows))
	for _, row := range r.rows {
		for _, name := range resources {
			row.Allocated[name] += 0
			row.Reserved[name] += 0
			row.Preempted[name] += 0
		}
		for _, amounts := range amountsOf(row) {
			for item, amount := range *amounts {
				(*amounts)[item] = math.Round(amount)
			}
		}
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b usage.Row) int {
		for _, grouping := range r.By {
			if order := cmp.Compare(a.Get(grouping), b.Get(grouping)); order != 0 {
				return order
			}
		}
		return 0
	})
	return rows
}

func (r *reporter) gaps(ctx context.Context) ([]usage.Gap, error) {
	gaps := []usage.Gap{}
	var since, until int64
	var reason string
	err := each(ctx, r.tx, `SELECT since_ms, until_ms, reason FROM heddle_gaps WHERE until_ms > $1 AND since_ms < $2 ORDER BY since_ms`,
		[]any{r.Since.UnixMilli(), r.Until.UnixMilli()}, []any{&since, &until, &reason}, func() error {
			gaps = append(gaps, usage.Gap{Since: time.UnixMilli(since).In(r.Zone), Until: time.UnixMilli(until).In(r.Zone), Reason: reason})
			return nil
		})
	return gaps, err
}
