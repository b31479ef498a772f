// Package history is the log of the policy's versions: each is stored as its
// difference from the last, with the whole policy at checkpoints.
package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/record"
	"heddle/internal/policy"
)

const (
	// CheckpointEvery is the most versions from one checkpoint to the next.
	CheckpointEvery = 50
	maxHistoryBytes = 64 << 20
)

// ErrNoVersion means that a version was never made, or is no longer kept.
var ErrNoVersion = errors.New("no version")

// Log is the kept versions, oldest first. It starts with a checkpoint, and
// is replaced rather than changed, so that other goroutines can read a copy.
type Log []*record.PolicyVersion

// Current is the version in force.
func (h Log) Current() *record.PolicyVersion { return h[len(h)-1] }

// CheckpointDue reports whether the next version must hold the whole policy.
func (h Log) CheckpointDue() bool {
	return !slices.ContainsFunc(h[max(len(h)-CheckpointEvery+1, 0):], (*record.PolicyVersion).Checkpoint)
}

// Document rebuilds a version from the checkpoint before it.
func (h Log) Document(number int64) (*conf.Config, error) {
	last := slices.IndexFunc(h, func(v *record.PolicyVersion) bool { return v.Version == number })
	if last < 0 {
		return nil, fmt.Errorf("there is %w %d of the policy; the history has %d to %d", ErrNoVersion, number, h[0].Version, h.Current().Version)
	}
	first := last
	for first > 0 && !h[first].Checkpoint() {
		first--
	}
	document := conf.New(h[first].Document...)
	for _, v := range h[first+1 : last+1] {
		var err error
		if document, err = policy.Patch(document, v.Diff); err != nil {
			return nil, record.Record{Kind: record.KindPolicy, Key: v.Key()}.Damaged(err)
		}
	}
	return document, nil
}

// With returns the history after a new version, and the writes that store it.
// Old versions go a checkpoint at a time.
func (h Log) With(v *record.PolicyVersion, limit int) (Log, []record.Record) {
	records := []record.Record{record.Encode(record.KindPolicy, v.Key(), v)}
	v.Bytes = len(records[0].Value)
	h = append(slices.Clip(h), v)
	kept, bytes := 0, 0
	for i := len(h) - 1; i > 0; i-- {
		kept, bytes = kept+1, bytes+h[i].Bytes
		if h[i].Checkpoint() && (kept >= limit || bytes >= maxHistoryBytes) {
			for _, old := range h[:i] {
				records = append(records, record.Record{Kind: record.KindPolicy, Key: old.Key()})
			}
			return h[i:], records
		}
	}
	return h, records
}

// Fingerprint identifies a document by its keys and values alone.
func Fingerprint(document *conf.Config) string {
	sum := sha256.New()
	for _, p := range slices.SortedFunc(document.All(), func(a, b conf.Property) int { return strings.Compare(a.Key, b.Key) }) {
		sum.Write([]byte(p.Key + "\x00" + p.Value + "\x00"))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Divergence says which sides have moved since the file was last taken. If they
// are the same again, neither has.
func (h Log) Divergence(live, file *conf.Config) (edited, changed bool) {
	liveSum, fileSum := Fingerprint(live), Fingerprint(file)
	if liveSum == fileSum {
		return false, false
	}
	return liveSum != h.Current().FileSum, fileSum != h.Current().FileSum
}

// DescribeConflict says how the file and the API have each changed the policy, and what to do.
func (h Log) DescribeConflict(live, file *conf.Config) string {
	const advice = "To keep the edits, merge them into the file (heddle export prints the policy in force). Then, or to drop them, run heddle apply on the file."
	since := slices.IndexFunc(h, func(v *record.PolicyVersion) bool { return v.FileSum == h.Current().FileSum })
	for i, v := range h {
		if i > since && v.Route == record.RouteFile {
			since = i
		}
	}
	base, err := h.Document(h[since].Version)
	if err != nil || Fingerprint(base) != h.Current().FileSum {
		return fmt.Sprintf("the policy file has changed, and so has the policy, through the API, since the file was last read.\n"+
			"From the policy in force to the file:\n%s\n%s", policy.Compare(live, file), advice)
	}
	return fmt.Sprintf("the policy file has changed, and so has the policy, through the API, since the file was last read (version %d).\n"+
		"Changed in the file:\n%s\nChanged through the API:\n%s\n%s", h[since].Version, policy.Compare(base, file), policy.Compare(base, live), advice)
}
