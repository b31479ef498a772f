package manager

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// version is the record of one accepted change of policy. It is immutable.
type version struct {
	Version int64       `json:"version"`
	Time    time.Time   `json:"time"`
	Author  string      `json:"author"`
	Route   string      `json:"route"`
	Comment string      `json:"comment,omitempty"`
	Diff    policy.Diff `json:"diff,omitempty"`
	// Document is the whole policy, if this version is a checkpoint.
	Document []conf.Property `json:"document,omitempty"`
	// FileSum is the fingerprint of the policy file as it was last taken. If the
	// policy's own differs, it has been edited through the API since.
	FileSum string `json:"fileSum"`

	bytes int
}

// The routes by which a version comes.
const (
	routeFile     = "file"
	routeApply    = "apply"
	routeEdit     = "edit"
	routeRollback = "rollback"
)

const (
	checkpointEvery = 50
	maxHistoryBytes = 64 << 20
)

// history is the kept versions, oldest first. It starts with a checkpoint, and
// is replaced rather than changed, so that other goroutines can read a copy.
type history []*version

func (h history) current() *version { return h[len(h)-1] }

func (v *version) checkpoint() bool { return len(v.Document) > 0 }

func (v *version) key() string { return fmt.Sprintf("%012d", v.Version) }

func (h history) checkpointDue() bool {
	return !slices.ContainsFunc(h[max(len(h)-checkpointEvery+1, 0):], (*version).checkpoint)
}

// document rebuilds a version from the checkpoint before it.
func (h history) document(number int64) (*conf.Config, error) {
	last := slices.IndexFunc(h, func(v *version) bool { return v.Version == number })
	if last < 0 {
		return nil, refuse(ErrNotFound, "there is no version %d of the policy; the history has %d to %d", number, h[0].Version, h.current().Version)
	}
	first := last
	for first > 0 && !h[first].checkpoint() {
		first--
	}
	document := conf.New(h[first].Document...)
	for _, v := range h[first+1 : last+1] {
		var err error
		if document, err = policy.Patch(document, v.Diff); err != nil {
			return nil, Record{Kind: kindPolicy, Key: v.key()}.damaged(err)
		}
	}
	return document, nil
}

// with returns the history after a new version, and the writes that store it.
// Old versions go a checkpoint at a time.
func (h history) with(v *version, limit int) (history, []Record) {
	records := []Record{encode(kindPolicy, v.key(), v)}
	v.bytes = len(records[0].Value)
	h = append(slices.Clip(h), v)
	kept, bytes := 0, 0
	for i := len(h) - 1; i > 0; i-- {
		kept, bytes = kept+1, bytes+h[i].bytes
		if h[i].checkpoint() && (kept >= limit || bytes >= maxHistoryBytes) {
			for _, old := range h[:i] {
				records = append(records, Record{Kind: kindPolicy, Key: old.key()})
			}
			return h[i:], records
		}
	}
	return h, records
}

// fingerprint identifies a document by its keys and values alone.
func fingerprint(document *conf.Config) string {
	sum := sha256.New()
	for _, p := range slices.SortedFunc(document.All(), func(a, b conf.Property) int { return strings.Compare(a.Key, b.Key) }) {
		sum.Write([]byte(p.Key + "\x00" + p.Value + "\x00"))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func changeViews(diff policy.Diff) []view.KeyChange {
	changes := make([]view.KeyChange, len(diff))
	for i, c := range diff {
		changes[i] = view.KeyChange{Key: c.Key, Before: c.Old, After: c.New, Text: c.String()}
		if c.Splices == nil {
			continue
		}
		before, after := []string{"..."}, []string{"..."}
		for _, s := range c.Splices {
			before, after = append(append(before, s.Removed...), "..."), append(append(after, s.Added...), "...")
		}
		changes[i].Before, changes[i].After = new(strings.Join(slices.Compact(before), c.Separator)), new(strings.Join(slices.Compact(after), c.Separator))
	}
	return changes
}
