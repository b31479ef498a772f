package sched

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Anywhere is the Place of the row that is an ask's demand.
const Anywhere = "*"

// The bounds on one attempt's table of asks.
const (
	MaxRows  = 500_000
	MaxCount = 1_000_000
	// MaxSizes counts different sizes, since a decision looks at each one in its leaf.
	MaxSizes = 1000
)

// Ask is one row of an application's table of asks, which is keyed by
// Priority, RequestID and Place. Only the row for Anywhere is demand, and gives
// the size and partition; rows for hosts and racks are preferences.
type Ask struct {
	// Priority orders an application's asks, lowest first.
	Priority  int32
	RequestID int64
	// Place is a host, a rack (it starts with a slash), or Anywhere. Empty means Anywhere.
	Place string
	// Count replaces the row's earlier count.
	Count int
	Size  resource.Vector
	// Strict is relaxLocality=false: it forbids grants at this row's level.
	Strict bool
	// Partition is the label expression, if Labelled or not empty. Otherwise the
	// application's applies, then the queue's.
	Partition string
	Labelled  bool
}

func (row *Ask) isDemand() bool { return row.Place == Anywhere || row.Place == "" }

// The classes of refused asks, for errors.Is.
var (
	ErrInvalidAsk       = errors.New("invalid ask")
	ErrInvalidPartition = errors.New("invalid partition")
)

func refuse(class error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", class, fmt.Sprintf(format, args...))
}

// SetAsks applies the rows, all or none.
func (s *Scheduler) SetAsks(a *App, rows []Ask) error {
	if len(rows) == 0 {
		return nil
	}
	most := s.allowedTo(a)
	if err := s.checkAsks(a, rows, &most); err != nil {
		return err
	}
	changed := make([]*ask, 0, 8)
	for i := range rows {
		row := &rows[i]
		key := askKey{row.Priority, row.RequestID}
		k := a.asks[key]
		if k == nil {
			if row.Count == 0 {
				continue
			}
			k = a.newAsk(key)
			a.asks[key] = k
		}
		if !k.changed {
			k.changed, changed = true, append(changed, k)
		}
		k.apply(row, &most)
	}
	for _, k := range changed {
		k.changed = false
		k.requeue()
	}
	if len(a.asks) > a.sweepAt {
		a.sweepAsks()
	}
	return nil
}

// CheckAsks returns the error that SetAsks would, and changes nothing.
func (s *Scheduler) CheckAsks(a *App, rows []Ask) error {
	most := s.allowedTo(a)
	return s.checkAsks(a, rows, &most)
}

func (s *Scheduler) checkAsks(a *App, rows []Ask, most *vector) error {
	if !a.running {
		return refuse(ErrInvalidAsk, "%s has no attempt running", a.ID)
	}
	if len(a.asks)+a.rows+len(rows) > MaxRows && a.rowsAfter(rows) > MaxRows {
		return refuse(ErrInvalidAsk, "an attempt may have at most %d rows of asks; ask for more containers in each", MaxRows)
	}
	for i := range rows {
		if err := s.checkRow(&rows[i], a.queue.Settings, a.Partition, most); err != nil {
			return err
		}
	}
	if len(a.sizes)+len(rows) > MaxSizes && a.tooManySizes(rows, most) {
		return refuse(ErrInvalidAsk, "an attempt may ask for at most %d different sizes of container at once", MaxSizes)
	}
	return nil
}

func (a *App) tooManySizes(rows []Ask, most *vector) bool {
	count := func() int {
		added := map[vector]bool{}
		for i := range rows {
			if row := &rows[i]; row.isDemand() && row.Count > 0 {
				if size := a.s.normalise(&row.Size, most); a.sizes[size] == 0 {
					added[size] = true
				}
			}
		}
		return len(a.sizes) + len(added)
	}
	if count() <= MaxSizes {
		return false
	}
	a.sweepAsks()
	return count() > MaxSizes
}

// rowsAfter counts the rows that the table would have, at most, with these applied.
func (a *App) rowsAfter(rows []Ask) int {
	n := len(a.open) + a.rows
	for i := range rows {
		row := &rows[i]
		k := a.asks[askKey{row.Priority, row.RequestID}]
		known := k != nil && (row.isDemand() && k.count > 0 || k.hosts[row.Place].count+k.racks[row.Place].count > 0)
		if row.Count > 0 && !known {
			n++
		}
	}
	return n
}

func (k *ask) apply(row *Ask, most *vector) {
	a := k.app
	s := a.s
	if !row.isDemand() {
		if len(k.hosts)+len(k.racks) == 0 {
			k.since = s.now
		}
		k.setPreference(row.Place, preference{row.Count, row.Strict})
		return
	}
	if row.Count > 0 {
		k.setDemand(demand{s.normalise(&row.Size, most), s.partition(partitionOf(row, a.queue.Settings, a.Partition)), row.Strict})
	}
	k.setCount(row.Count)
}

// sweepAsks forgets the asks with no rows left. They are kept for a while, as
// most masters ask for the same again.
func (a *App) sweepAsks() {
	for key, k := range a.asks {
		if k.count > 0 {
			continue
		}
		k.clearDemand()
		if len(k.hosts)+len(k.racks) == 0 {
			delete(a.asks, key)
		}
	}
	a.sweepAt = 2*len(a.asks) + 32
}

func partitionOf(row *Ask, leaf *policy.Settings, appPartition string) string {
	switch {
	case row.Labelled || row.Partition != "":
		return row.Partition
	case appPartition != "":
		return appPartition
	}
	return leaf.DefaultPartition.Value
}

func (s *Scheduler) checkRow(row *Ask, leaf *policy.Settings, appPartition string, most *vector) error {
	switch {
	case row.Count < 0 || row.Count > MaxCount:
		return refuse(ErrInvalidAsk, "a count of %d containers is not between 0 and %d", row.Count, MaxCount)
	case !row.isDemand() && row.Partition != "":
		return refuse(ErrInvalidPartition, "the row for %s names partition %q, which only the row for %s may", row.Place, row.Partition, Anywhere)
	case !row.isDemand() || row.Count == 0:
		return nil
	}
	if err := s.checkPartition(partitionOf(row, leaf, appPartition), leaf); err != nil {
		return err
	}
	return s.checkSize(&row.Size, leaf, most)
}

func (s *Scheduler) checkPartition(name string, leaf *policy.Settings) error {
	if name == "" {
		return nil
	}
	if _, found := s.searchPartition(name); !found {
		var names []string
		for _, p := range s.partitions {
			names = append(names, p.name)
		}
		return refuse(ErrInvalidPartition, "the cluster has no partition %q; it has %q", name, names)
	}
	if !leaf.CanAccess(name) {
		return refuse(ErrInvalidPartition, "queue %s may not use partition %q; add it to %s", leaf.Path, name, leaf.Labels.Source.ShortKey())
	}
	return nil
}

// Asks returns the application's outstanding rows, the master's among them.
func (a *App) Asks() (rows []Ask) {
	for _, k := range a.allAsks() {
		if k.count > 0 && k.grows == nil {
			rows = append(rows, k.rows()...)
		}
	}
	return rows
}

func (k *ask) rows() []Ask {
	row := Ask{Priority: k.key.priority, RequestID: k.key.requestID, Size: k.size}
	rows := []Ask{k.row(k.key, k.count)}
	for _, named := range []map[string]preference{k.racks, k.hosts} {
		for _, row.Place = range slices.Sorted(maps.Keys(named)) {
			row.Count, row.Strict = named[row.Place].count, named[row.Place].strict
			rows = append(rows, row)
		}
	}
	return rows
}

func (d demand) row(key askKey, count int) Ask {
	return Ask{
		Priority: key.priority, RequestID: key.requestID, Place: Anywhere, Count: count,
		Size: d.size, Strict: d.strict, Partition: d.partition.name, Labelled: true,
	}
}

// AskAgain puts back the rows that a grant used up, for a master that never heard of it.
func (s *Scheduler) AskAgain(c *Container) error {
	if c.askedIn == nil {
		return nil
	}
	key := askKey{c.Priority, c.RequestID}
	k := cmp.Or(c.App.asks[key], &ask{})
	rows := []Ask{demand{c.Size, c.askedIn, c.strict}.row(key, k.count+1)}
	if rack := c.Node.Rack; c.used.rack {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: rack, Count: k.racks[rack].count + 1, Strict: c.used.strictRack})
	}
	if host := c.Node.Host; c.used.host {
		rows = append(rows, Ask{Priority: c.Priority, RequestID: c.RequestID, Place: host, Count: k.hosts[host].count + 1})
	}
	return s.SetAsks(c.App, rows)
}

// WithdrawAsks cancels every row of the application's table.
func (s *Scheduler) WithdrawAsks(a *App) {
	for _, k := range a.allAsks() {
		if k.grows == nil {
			k.cancel()
		}
	}
}
