package manager

import (
	"errors"
	"slices"
	"time"

	"heddle/internal/sched"
)

type askKey struct {
	priority  int32
	requestID int64
}

// demand is what the manager remembers of an ask, from the moment that it rises
// from nothing until it is met or withdrawn.
type demand struct {
	since time.Time
	left  int
	// The rest restates the ask.
	partition        string
	labelled, strict bool
	served           bool
}

func (m *Manager) noteDemand(t *attempt, rows []sched.Ask) {
	if t.demands == nil {
		t.demands = map[askKey]*demand{}
	}
	for i := range rows {
		row, key := &rows[i], askKey{rows[i].Priority, rows[i].RequestID}
		if row.Place != sched.Anywhere {
			continue
		}
		if row.Count == 0 {
			delete(t.demands, key)
			continue
		}
		d := t.demands[key]
		if d == nil {
			d = &demand{since: m.now}
			t.demands[key] = d
		}
		d.left, d.partition, d.labelled, d.strict = row.Count, row.Partition, row.Labelled, row.Strict
	}
}

func (m *Manager) serveDemand(t *attempt, c *container) {
	key := askKey{c.Priority, c.RequestID}
	d := t.demands[key]
	if c.demand = d; d == nil {
		return
	}
	if !d.served {
		d.served = true
		m.grantLatency.Observe(m.now.Sub(d.since))
	}
	if d.left--; d.left == 0 {
		delete(t.demands, key)
	}
}

// askAgain restores the demand behind a grant that its master never heard of,
// since the master still waits for it.
func (m *Manager) askAgain(c *container) {
	t, d := c.app.attempt, c.demand
	if d == nil {
		return
	}
	rows := []sched.Ask{{
		Priority: c.Priority, RequestID: c.RequestID, Place: sched.Anywhere, Count: 1, Size: c.Size,
		Partition: d.partition, Labelled: d.labelled, Strict: d.strict,
	}}
	if waiting := t.demands[askKey{c.Priority, c.RequestID}]; waiting != nil {
		rows[0].Count += waiting.left
	}
	if err := m.sched.SetAsks(c.app.scheduled, append(rows, c.WishesBack()...)); err != nil {
		m.warn("a lost grant cannot be asked for again", "container", c.ID, "error", err.Error())
		return
	}
	m.noteDemand(t, rows)
}

// withdrawAsks cancels all that an attempt waits for.
func (m *Manager) withdrawAsks(t *attempt) {
	rows := slices.Clone(t.app.scheduled.Asks())
	for i := range rows {
		rows[i].Count = 0
	}
	_ = m.sched.SetAsks(t.app.scheduled, rows) // at worst they last until the attempt ends
	t.demands = nil
}

func schedAsks(asks []Ask) []sched.Ask {
	rows := make([]sched.Ask, len(asks))
	for i := range asks {
		ask := &asks[i]
		rows[i] = sched.Ask{
			Priority: ask.Priority, RequestID: ask.RequestID, Place: ask.Location, Count: int(ask.Count), Size: ask.Size, Strict: ask.Strict,
		}
		if ask.Partition != nil {
			rows[i].Partition, rows[i].Labelled = *ask.Partition, true
		}
	}
	return rows
}

// askRefusal gives the scheduler's refusal of an ask its kind.
func askRefusal(err error) error {
	if errors.Is(err, sched.ErrInvalidPartition) {
		return refuse(ErrInvalidLabel, "%w", err)
	}
	return refuse(ErrInvalidResource, "%w", err)
}
