package manager

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// Measurement is what one of heddle's agents says that an ended container really used.
type Measurement struct {
	ID yarnid.Container
	view.RealUse
}

// stoppedContainer was ended by the manager, and its agent has yet to say what it used.
type stoppedContainer struct {
	*container
	ended time.Time
}

// maxStopped bounds a node's stopped containers, since some never get a measurement.
const maxStopped = 256

func (m *Manager) awaitMeasurement(c *container) {
	if n := c.node; n.measures {
		n.stopped = keepLast(n.stopped, stoppedContainer{c, m.now}, maxStopped)
	}
}

// TakeMeasurements comes before the Heartbeat that reports the containers' ends.
func (m *Manager) TakeMeasurements(h *Heartbeat) {
	if !h.Measures {
		return
	}
	n := m.nodes[h.Node]
	if n == nil {
		return
	}
	n.measures = true
	for _, measured := range h.Measured {
		if c := m.containerOn(n, measured.ID); c != nil {
			m.bookMeasurement(c, m.now, measured.RealUse)
		}
		for i, s := range n.stopped {
			if s.ID == measured.ID {
				m.bookMeasurement(s.container, s.ended, measured.RealUse)
				n.stopped = append(n.stopped[:i], n.stopped[i+1:]...)
				break
			}
		}
	}
}

// bookMeasurement counts a container as if it had held its peak memory throughout, which is what it needed to be allocated.
func (m *Manager) bookMeasurement(c *container, ended time.Time, use view.RealUse) {
	ran, a := ended.Sub(c.created), c.app
	if c.use != (view.RealUse{}) || use.PeakMemoryMB == 0 || ran <= 0 {
		return
	}
	c.use = use
	if a.open() {
		a.Meter.PeakMemoryMB, a.Meter.CPUSeconds = max(a.Meter.PeakMemoryMB, use.PeakMemoryMB), a.Meter.CPUSeconds+use.CPUSeconds
	}
	if c.account == nil {
		return
	}
	ac := m.books.find(c.account.Account)
	for i, rate := range [...]float64{resource.Memory: float64(use.PeakMemoryMB), resource.VCores: use.CPUSeconds / ran.Seconds()} {
		if c.created.Before(m.books.hour) {
			m.bookStretch(record.Series{Account: ac.Account, Measure: record.Measured, Item: m.types[i].Name}, c.created, ended, float64(c.Size[i]))
			m.bookStretch(record.Series{Account: ac.Account, Measure: record.Used, Item: m.types[i].Name}, c.created, ended, rate)
		} else {
			ac.measured[i] += float64(c.Size[i]) * ran.Seconds()
			ac.used[i] += rate * ran.Seconds()
		}
	}
}
