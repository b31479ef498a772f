package record

import (
	"crypto/sha256"
	"fmt"
	"time"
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
