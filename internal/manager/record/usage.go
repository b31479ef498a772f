package record

import (
	"slices"
	"time"

	"heddle/internal/manager/view"
)

// Account is whom use is counted for. A guarantee has no User or Type.
type Account struct{ Queue, User, Partition, Type string }

// The measures of use. All but the last two are resource-seconds.
const (
	Allocated  = "allocated"
	Reserved   = "reserved"
	Preempted  = "preempted"
	Guaranteed = "guaranteed"
	// Measured is the allocation of the containers whose real use is in Used.
	Measured = "measured"
	Used     = "used"
	// Waited is seconds, and Applications a count.
	Waited       = "waited"
	Applications = "applications"
)

// Series is one measure of an account. Item is the resource, or the reason of a wait.
type Series struct {
	Account
	Measure, Item string
}

// Amount is what a series gained in the hour that starts at Hour, in Unix seconds.
type Amount struct {
	Series
	Hour  int64
	Value float64
}

// Stretch is use at a steady rate per second that is learnt of afterwards. One of
// Allocated is for a container that an earlier term may have counted in part.
type Stretch struct {
	Series
	Since, Until time.Time
	Rate         float64
}

// Join adds use to a stretch. Its ends move to the means by rate, which keeps the sum.
func (s *Stretch) Join(since, until time.Time, rate float64) {
	s.Rate += rate
	s.Since = s.Since.Add(time.Duration(float64(since.Sub(s.Since)) * rate / s.Rate))
	s.Until = s.Until.Add(time.Duration(float64(until.Sub(s.Until)) * rate / s.Rate))
}

// Usage is what a manager has to tell the ledger about a part of its term.
type Usage struct {
	// Term is the cluster id, and Previous that of the term before, or 0.
	Term, Previous int64
	Since, Until   time.Time
	Amounts        []Amount
	Stretches      []Stretch
	// Ended may repeat applications that an earlier term has told of.
	Ended []*EndedApp
	// Open and Partitions are as of Until.
	Open       map[Account]int
	Partitions []view.Partition
}

// EndedApp is what the ledger keeps of an application. It holds no secrets.
type EndedApp struct{ App }

// Whole reports whether a decoded application has all that readers rely on.
func (e *EndedApp) Whole() bool { return e.End != nil && !slices.Contains(e.Attempts, nil) }
