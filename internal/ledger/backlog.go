package ledger

import (
	"time"

	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
)

const (
	// backlogBytes is about the most memory that waits for a database that is down.
	backlogBytes = 128 << 20
	amountBytes  = 160
	// batchBytes keeps transactions short when a backlog is caught up with.
	batchBytes = 8 << 20
)

// A batch is one transaction: a part of one term.
type batch struct {
	term, previous, number int64
	since, until           time.Time
	// closed says that the term ended in good order.
	closed bool
	// sent is set once it may have been written, so that it must not change.
	sent bool

	amounts   map[cell]float64
	stretches []record.Stretch
	apps      []appRow
	// lostSince and lostUntil bound what did not fit in the backlog.
	lostSince, lostUntil time.Time
	partitions           []view.Partition
	bytes                int
}

// A cell is a series in the hour that starts at a Unix time.
type cell struct {
	record.Series
	start int64
}

// backlog holds the batches that have yet to be written, oldest first.
type backlog struct {
	batches           []*batch
	bytes, limit      int
	numbered, written int64
}

func (q *backlog) add(u *record.Usage, apps []appRow, closed bool) {
	full := q.bytes >= q.limit
	var b *batch
	if n := len(q.batches); n > 0 {
		b = q.batches[n-1]
	}
	if b == nil || b.sent || b.term != u.Term || !full && (b.bytes > batchBytes || !b.lostSince.IsZero()) {
		q.numbered++
		b = &batch{term: u.Term, previous: u.Previous, number: q.numbered, since: u.Since, amounts: map[cell]float64{}}
		q.batches = append(q.batches, b)
	}
	b.until, b.closed, b.partitions = u.Until, closed, u.Partitions
	if full {
		if b.lostUntil = u.Until; b.lostSince.IsZero() {
			b.lostSince = u.Since
		}
		return
	}
	before := len(b.amounts)
	for _, a := range u.Amounts {
		b.amounts[cell{a.Series, a.Hour}] += a.Value
	}
	bytes := amountBytes * (len(b.amounts) - before + len(u.Stretches))
	for _, app := range apps {
		bytes += len(app.detail) + 4*amountBytes
	}
	b.stretches, b.apps = append(b.stretches, u.Stretches...), append(b.apps, apps...)
	b.bytes, q.bytes = b.bytes+bytes, q.bytes+bytes
}

// next returns the oldest batch, or nil.
func (q *backlog) next() *batch {
	if len(q.batches) == 0 {
		return nil
	}
	q.batches[0].sent = true
	return q.batches[0]
}

// done drops the batch that next returned.
func (q *backlog) done() {
	b := q.batches[0]
	q.batches[0], q.batches = nil, q.batches[1:]
	q.bytes, q.written = q.bytes-b.bytes, b.number
}
