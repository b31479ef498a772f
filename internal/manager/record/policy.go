package record

import (
	"fmt"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// PolicyVersion is the record of one accepted change of policy. It is immutable.
type PolicyVersion struct {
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

	// Bytes is the size of the encoded record.
	Bytes int `json:"-"`
}

// The routes by which a version comes.
const (
	RouteFile     = "file"
	RouteApply    = "apply"
	RouteEdit     = "edit"
	RouteRollback = "rollback"
)

// Checkpoint reports whether the version holds the whole policy.
func (v *PolicyVersion) Checkpoint() bool { return len(v.Document) > 0 }

// Key sorts versions by their number.
func (v *PolicyVersion) Key() string { return fmt.Sprintf("%012d", v.Version) }
