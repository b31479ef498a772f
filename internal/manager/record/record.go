// Package record defines what the manager stores, and how it is encoded. The
// keys and delegation tokens that share its store are package tokens'.
//
// Each value is one byte of format, then JSON, or for KindLaunch the opaque
// bytes. Released formats must stay readable for ever: add fields freely, and
// raise the format only if an older heddle would misread the record.
package record

import (
	"encoding/json"
	"fmt"
	"slices"
)

// The kinds of record, with the type and the key of each.
const (
	KindTerm   = "term"   // Term, under OnlyKey
	KindLabels = "labels" // Labels, under OnlyKey
	KindPolicy = "policy" // PolicyVersion, under its Key
	KindQueue  = "queue"  // Queue, under QueueKey
	KindNode   = "node"   // Node, under the QueueKey of its name
	KindLost   = "lost"   // LostNode, under the QueueKey of its id
	KindApp    = "app"    // App, under its id
	KindLaunch = "launch" // Submission.Launch, under the application's id, until it ends
)

// OnlyKey is the key of a kind that has one record.
const OnlyKey = "current"

const format = 1

// Record is a stored value; in a Commit, a nil Value deletes it.
type Record struct {
	Kind  string `json:"kind"`
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Encode returns the record that holds a value as JSON.
func Encode(kind, key string, value any) Record {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("record %s/%s cannot be encoded: %v", kind, key, err))
	}
	return Raw(kind, key, text)
}

// Raw returns the record that holds opaque bytes.
func Raw(kind, key string, content []byte) Record {
	return Record{kind, key, slices.Concat([]byte{format}, content)}
}

// Content returns the value without its format mark, which it checks.
func (r Record) Content() ([]byte, error) {
	switch {
	case len(r.Value) == 0 || r.Value[0] == 0:
		return nil, r.Damaged("it has no format mark")
	case r.Value[0] > format:
		return nil, fmt.Errorf("record %s/%s has format %d, from a newer heddle; this one reads up to format %d. "+
			"Run the newer heddle, or restore a backup made by this one", r.Kind, r.Key, r.Value[0], format)
	}
	return r.Value[1:], nil
}

// Decode is the reverse of Encode.
func (r Record) Decode(value any) error {
	text, err := r.Content()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return r.Damaged(err)
	}
	return nil
}

// Damaged returns the error for a record that cannot be read.
func (r Record) Damaged(cause any) error {
	return fmt.Errorf("record %s/%s of the store is damaged: %v. The store was left as it is; restore a backup", r.Kind, r.Key, cause)
}
