// Package store keeps the manager's records: in a bbolt file for one manager,
// or in etcd for several, where it also elects their leader. It knows nothing
// of what the records mean. Package zookeeper, below it, shares Hadoop's store instead.
package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/manager/record"
)

// Format is the version of the layout that this build writes.
const Format = 1

// Limits on one record.
const (
	MaxKeyBytes   = 1 << 10
	MaxValueBytes = 64 << 20
)

// Record is one stored value. Neither Kind nor Key may be empty or hold a NUL.
type Record = record.Record

// Write sets a record, or deletes it when Value is nil.
type Write = Record

// Store is safe for concurrent use.
type Store interface {
	// Load returns every record, ordered by kind and then key.
	Load(ctx context.Context) ([]Record, error)
	// Commit applies the writes in order, durably, and all or none of them.
	// An error means none, except for ErrDeposed.
	Commit(ctx context.Context, writes []Write) error
	// Held reports whether no other manager can be using the store yet. The
	// manager asks before each reply, so it must be quick, and right after a pause.
	Held() bool
	Close() error
}

// nameOf joins kind and key so that names sort as Load promises.
func nameOf(r Record) string { return r.Kind + "\x00" + r.Key }

func recordNamed(name string, value []byte) Record {
	kind, key, _ := strings.Cut(name, "\x00")
	return Record{Kind: kind, Key: key, Value: value}
}

func checkWrites(writes []Write) error {
	for _, w := range writes {
		switch {
		case w.Kind == "" || w.Key == "" || strings.Count(nameOf(w), "\x00") != 1 || len(nameOf(w)) > MaxKeyBytes:
			return fmt.Errorf("record %q of kind %q: a name must be 1 to %d bytes, none of them NUL", w.Key, w.Kind, MaxKeyBytes)
		case len(w.Value) > MaxValueBytes:
			return fmt.Errorf("record %q of kind %q is %d bytes, and the limit is %d", w.Key, w.Kind, len(w.Value), MaxValueBytes)
		}
	}
	return nil
}

func checkFormat(where, stored string) error {
	format, err := strconv.Atoi(stored)
	switch {
	case err != nil || format < 1:
		return damaged(where, fmt.Sprintf("its format mark is %q", stored))
	case format > Format:
		return fmt.Errorf("%s has format %d, from a newer heddle; this one reads up to format %d. Run the newer heddle, or restore a backup made by this one", where, format, Format)
	}
	return nil
}

func damaged(where string, cause any) error {
	return fmt.Errorf("%s is damaged, or is not heddle's: %v. It was left as it is; move it aside, then restore a backup or start empty", where, cause)
}

// contents holds values by record name.
type contents map[string][]byte

func (c contents) apply(writes []Write) {
	for _, w := range writes {
		if w.Value == nil {
			delete(c, nameOf(w))
		} else {
			c[nameOf(w)] = slices.Clone(w.Value)
		}
	}
}

func (c contents) records() []Record {
	records := make([]Record, 0, len(c))
	for _, name := range slices.Sorted(maps.Keys(c)) {
		records = append(records, recordNamed(name, c[name]))
	}
	return records
}

// lastWrites keeps only the final write to each record.
func lastWrites(writes []Write) []Write {
	last := slices.Clone(writes)
	slices.Reverse(last)
	slices.SortStableFunc(last, func(a, b Write) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
	return slices.CompactFunc(last, func(a, b Write) bool { return a.Kind == b.Kind && a.Key == b.Key })
}
