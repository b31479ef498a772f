package record

import (
	"crypto/sha256"
	"fmt"
	"math"
	"time"

	"heddle/internal/manager/view"
)

// Term keeps the ids of one term apart from those of all earlier ones.
type Term struct {
	ClusterID int64 `json:"clusterId"`
	Epoch     int64 `json:"epoch"`
}

// epochsAfterBackup is more terms than a cluster sees between a backup and its restore.
const epochsAfterBackup = 1000

// RestoredTerm returns the term record for a store that is being restored, from
// the records of the backup and of what it replaces; false if neither has one.
// Containers may be running that later terms granted than the backup knows of.
// Their ids must count as old, and must not be issued again.
func RestoredTerm(records []Record) (Record, bool) {
	var latest Term
	found := false
	for _, r := range records {
		var term Term
		if r.Kind == KindTerm && r.Decode(&term) == nil {
			latest, found = Term{max(latest.ClusterID, term.ClusterID), max(latest.Epoch, term.Epoch)}, true
		}
	}
	latest.Epoch += epochsAfterBackup
	return Encode(KindTerm, OnlyKey, latest), found
}

// maxEpoch is half of what a container's id can hold, to leave room for later terms.
const maxEpoch = 1 << 22

// AgeBackup raises a backup's epoch by its age. A store that is lost again remembers
// nothing of a first restore, so only the clock can keep the second's ids apart.
// The square root gives 5 epochs a second at 100 seconds, 10 a minute at a day, and
// fewer than two million in all at ten years. Without a date, the age is the term's.
func AgeBackup(records []Record, taken, now time.Time) error {
	for i, r := range records {
		var term Term
		if r.Kind != KindTerm || r.Decode(&term) != nil {
			continue
		}
		if taken.IsZero() {
			taken = time.UnixMilli(term.ClusterID)
		}
		if term.Epoch += int64(100 * math.Sqrt(max(now.Sub(taken).Seconds(), 0))); term.Epoch > maxEpoch {
			return fmt.Errorf("a backup taken at %s would start at epoch %d, and the limit is %d; check this machine's clock, or start empty",
				taken.UTC().Format(time.RFC3339), term.Epoch, maxEpoch)
		}
		records[i] = Encode(r.Kind, r.Key, term)
	}
	return nil
}

// Labels is the stored record of partitions. A change replaces it whole.
type Labels struct {
	// Exclusive has an entry for each partition but the default one.
	Exclusive map[string]bool `json:"exclusive"`
	// Nodes holds the operator's assignments, by "host:port" or by host.
	Nodes map[string]string `json:"nodes"`
}

// Queue is an auto-created leaf.
type Queue struct {
	Path    string    `json:"path"`
	Created time.Time `json:"created"`
}

// QueueKey hashes the path, which a user chose and may be too long for a key.
func QueueKey(path string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(path))) }

// Node is what operators have set for one node, or for all those of a host.
type Node struct {
	// Name is "host:port", or a host.
	Name  string           `json:"name"`
	Drain *view.DrainOrder `json:"drain,omitempty"`
	// Size replaces the agent's own offer, for as long as that is Offered.
	Size    map[string]int64 `json:"size,omitempty"`
	Offered map[string]int64 `json:"offered,omitempty"`
}

// Record returns the write that stores n, or deletes it if it sets nothing.
func (n Node) Record() Record {
	if n.Drain == nil && n.Size == nil {
		return Record{Kind: KindNode, Key: QueueKey(n.Name)}
	}
	return Encode(KindNode, QueueKey(n.Name), n)
}

// LostNode is a node that fell silent and has not come back.
type LostNode struct {
	ID          string `json:"id"`
	Host        string `json:"host"`
	Port        int32  `json:"port"`
	Address     string `json:"address,omitempty"`
	HTTPAddress string `json:"httpAddress"`
	Rack        string `json:"rack"`
	Version     string `json:"version"`
	// Partition is the one that its agent named.
	Partition    string           `json:"partition,omitempty"`
	Total        map[string]int64 `json:"total"`
	HealthReport string           `json:"healthReport,omitempty"`
	HealthTime   time.Time        `json:"healthTime"`
	Outage       view.Outage      `json:"outage"`
}
