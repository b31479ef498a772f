package manager

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// The kinds of record. Each value is one byte of format, then JSON, or for
// kindLaunch the opaque bytes. Released formats must stay readable for ever:
// add fields freely, and raise the format only if an older heddle would
// misread the record.
const (
	kindTerm   = "term"   // one record
	kindLabels = "labels" // one record
	kindPolicy = "policy" // by version
	kindQueue  = "queue"  // auto-created leaves, by the hash of their path
	kindApp    = "app"    // by application id
	kindLaunch = "launch" // by application id, until the application ends

	onlyKey      = "current"
	recordFormat = 1
)

// termRecord keeps the ids of one term apart from those of all earlier ones.
type termRecord struct {
	ClusterID int64 `json:"clusterId"`
	Epoch     int64 `json:"epoch"`
}

// appRecord is all of an application that survives a restart.
type appRecord struct {
	Submission Submission `json:"submission"`
	User       string     `json:"user"`
	Queue      string     `json:"queue"`
	Priority   int32      `json:"priority,omitempty"`
	// Types names the places of this record's vectors, as they may change between terms.
	Types []string `json:"types"`

	Submitted time.Time `json:"submitted"`
	Launched  time.Time `json:"launched,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`

	MasterPartition string          `json:"masterPartition,omitempty"`
	MasterSize      resource.Vector `json:"masterSize,omitzero"`

	Attempts []*attemptRecord `json:"attempts,omitempty"`
	// Failures are the times of the failed attempts that count towards the limit.
	Failures []time.Time `json:"failures,omitempty"`
	Meter    meter       `json:"meter,omitzero"`
	// Waited leaves out what the scheduler has counted in this term.
	Waited map[string]time.Duration `json:"waited,omitempty"`

	End *ending `json:"end,omitempty"`
	// Nodes is set once the application is closed; see view.Containers.
	Nodes map[string]string `json:"nodes,omitempty"`
}

type attemptRecord struct {
	Seq         int32             `json:"seq"`
	State       view.AttemptState `json:"state"`
	Started     time.Time         `json:"started"`
	Finished    time.Time         `json:"finished,omitzero"`
	Diagnostics string            `json:"diagnostics,omitempty"`

	Master          yarnid.Container `json:"master,omitzero"`
	Node            string           `json:"node,omitempty"`
	NodeHTTPAddress string           `json:"nodeHttpAddress,omitempty"`

	Host        string `json:"host,omitempty"`
	RPCPort     int32  `json:"rpcPort,omitempty"`
	TrackingURL string `json:"trackingUrl,omitempty"`
}

// ending is an application's outcome.
type ending struct {
	State       view.AppState    `json:"state"`
	Status      view.FinalStatus `json:"status"`
	Diagnostics string           `json:"diagnostics,omitempty"`
	Time        time.Time        `json:"time"`
}

func encode(kind, key string, value any) Record {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("record %s/%s cannot be encoded: %v", kind, key, err))
	}
	return rawRecord(kind, key, text)
}

func rawRecord(kind, key string, content []byte) Record {
	return Record{kind, key, slices.Concat([]byte{recordFormat}, content)}
}

func (r Record) content() ([]byte, error) {
	switch {
	case len(r.Value) == 0 || r.Value[0] == 0:
		return nil, r.damaged("it has no format mark")
	case r.Value[0] > recordFormat:
		return nil, fmt.Errorf("record %s/%s has format %d, from a newer heddle; this one reads up to format %d. "+
			"Run the newer heddle, or restore a backup made by this one", r.Kind, r.Key, r.Value[0], recordFormat)
	}
	return r.Value[1:], nil
}

func (r Record) decode(value any) error {
	text, err := r.content()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return r.damaged(err)
	}
	return nil
}

func (r Record) damaged(cause any) error {
	return fmt.Errorf("record %s/%s of the store is damaged: %v. The store was left as it is; restore a backup", r.Kind, r.Key, cause)
}

func (m *Manager) termRecord() Record {
	return encode(kindTerm, onlyKey, termRecord{m.clusterID, m.epoch})
}

// save stores an application as it will be when the write's turn comes.
func (m *Manager) save(a *app, done func(error)) {
	a.touch()
	m.remember(func() []Record {
		key := a.id.String()
		record := a.appRecord
		record.Waited = m.waited(a)
		records := []Record{encode(kindApp, key, &record)}
		if a.End != nil {
			records = append(records, Record{Kind: kindLaunch, Key: key})
		}
		return records
	}, done)
}

// saveThen is save for a step that must follow the write.
func (m *Manager) saveThen(a *app, stored func()) {
	m.save(a, func(err error) {
		if err == nil {
			stored()
		}
	})
}

// epochsAfterBackup is more terms than a cluster sees between a backup and its restore.
const epochsAfterBackup = 1000

// RestoredTerm returns the term record for a store that is being restored, from
// the records of the backup and of what it replaces; false if neither has one.
// Containers may be running that later terms granted than the backup knows of.
// Their ids must count as old, and must not be issued again.
func RestoredTerm(records []Record) (Record, bool) {
	var latest termRecord
	found := false
	for _, r := range records {
		var term termRecord
		if r.Kind == kindTerm && r.decode(&term) == nil {
			latest, found = termRecord{max(latest.ClusterID, term.ClusterID), max(latest.Epoch, term.Epoch)}, true
		}
	}
	latest.Epoch += epochsAfterBackup
	return encode(kindTerm, onlyKey, latest), found
}
