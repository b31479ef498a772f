package manager

import (
	"slices"
	"time"

	"heddle/internal/manager/record"
)

// journal gathers writes into group commits, one at a time and in order.
type journal struct {
	queued, inFlight []entry
	// failure is why the last commit failed. Facts then rest until retry fires.
	failure error
	resting bool
	retry   timer

	// While an exclusive change is being stored, changes that its validation
	// did not see are deferred.
	exclusive bool
	deferred  []func()
}

// entry is either a request, which takes effect only if it is stored, or a
// fact, which has happened and is retried until it is.
type entry struct {
	records func() []record.Record
	// done hears of every try.
	done func(error)
	fact bool
}

const (
	retryInterval = time.Second
	// A batch stops growing at either bound.
	batchEntries = 512
	batchBytes   = 4 << 20
)

// storeFirst stores records once, and tells done how that went.
func (m *Manager) storeFirst(records []record.Record, done func(error)) {
	m.journal.queued = append(m.journal.queued, entry{records: func() []record.Record { return records }, done: done})
	m.journal.resting = false
}

// remember stores what records returns when its turn comes, however many tries that takes.
func (m *Manager) remember(records func() []record.Record, done func(error)) {
	m.journal.queued = append(m.journal.queued, entry{records: records, done: done, fact: true})
}

func (j *journal) takeBatch() []record.Record {
	if len(j.inFlight) > 0 || len(j.queued) == 0 || j.resting {
		return nil
	}
	var batch []record.Record
	n, size := 0, 0
	for ; n < len(j.queued) && n < batchEntries && size < batchBytes; n++ {
		for _, r := range j.queued[n].records() {
			batch = append(batch, r)
			size += len(r.Value)
		}
	}
	j.inFlight = slices.Clone(j.queued[:n])
	j.queued = slices.Delete(j.queued, 0, n)
	return batch
}

// Committed reports the outcome of Effects.Commit. An error means that none of it was stored.
func (m *Manager) Committed(err error) {
	j := &m.journal
	entries := j.inFlight
	j.inFlight = nil
	switch {
	case err != nil:
		entries = m.commitFailed(entries, err)
		err = m.storeError()
	case j.failure != nil:
		j.failure = nil
		m.note("the store works again")
	}
	for _, e := range entries {
		e.done(err)
	}
}

// commitFailed keeps the facts for another try. It returns every entry, queued
// ones too: behind a batch that keeps failing, those would wait for ever.
func (m *Manager) commitFailed(entries []entry, err error) []entry {
	j := &m.journal
	if j.failure == nil {
		m.warn("the store is failing: running work goes on, but submissions are refused and new ApplicationMasters wait", "error", err.Error())
	}
	entries = append(entries, j.queued...)
	j.queued = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !e.fact })
	j.failure, j.resting = err, true
	if len(j.queued) == 0 {
		// Something has to be tried, to notice that the store is back.
		m.remember(func() []record.Record { return []record.Record{m.termRecord()} }, func(error) {})
	}
	m.setTimer(&j.retry, m.now.Add(retryInterval), expiry(func(m *Manager) { m.journal.resting = false }))
	return entries
}

func (m *Manager) storeError() error {
	if m.journal.failure == nil {
		return nil
	}
	return refuse(ErrStore, "the manager cannot write to its store: %w", m.journal.failure)
}

// afterExclusive runs a change now, or after the exclusive changes ahead of it.
func (m *Manager) afterExclusive(change func()) {
	if m.journal.exclusive {
		m.journal.deferred = append(m.journal.deferred, change)
		return
	}
	change()
}

// storeExclusive is storeFirst for a change that has come through afterExclusive and must
// still be valid once it is stored.
func (m *Manager) storeExclusive(records []record.Record, done func(error)) {
	j := &m.journal
	j.exclusive = true
	m.storeFirst(records, func(err error) {
		done(err)
		j.exclusive = false
		for len(j.deferred) > 0 && !j.exclusive {
			change := j.deferred[0]
			j.deferred[0], j.deferred = nil, j.deferred[1:]
			change()
		}
	})
}
