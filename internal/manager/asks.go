package manager

import (
	"errors"

	"heddle/internal/sched"
)

// askAgain restores the demand behind a grant that its master never heard of,
// since the master still waits for it.
func (m *Manager) askAgain(c *container) {
	if err := m.sched.AskAgain(c.Container); err != nil {
		m.warn("a lost grant cannot be asked for again", "container", c.ID, "error", err.Error())
	}
}

// Rows turns asks as they are stored into asks as the scheduler takes them.
func Rows(asks []Ask) []sched.Ask {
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
