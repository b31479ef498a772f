// Package localize brings the files that containers need onto the node, and
// keeps them in a cache of bounded size.
package localize

import (
	"context"
	"io"
	"io/fs"

	"heddle/internal/agent/account"
)

// Type says what to do with a resource once it has been fetched.
type Type string

// Hadoop's types of resource.
const (
	File    Type = "FILE"    // copied
	Archive Type = "ARCHIVE" // unpacked
	Pattern Type = "PATTERN" // a jar that is kept, beside those of its entries that match
)

// Visibility says who shares one copy of a resource.
type Visibility string

// Hadoop's visibilities.
const (
	Public      Visibility = "PUBLIC"      // everybody
	Private     Visibility = "PRIVATE"     // one user
	Application Visibility = "APPLICATION" // one application
)

// Resource is a file or folder that a container needs.
type Resource struct {
	Scheme     string     `json:"scheme"`
	Host       string     `json:"host,omitempty"` // with user and port, if any
	Path       string     `json:"path"`
	Timestamp  int64      `json:"timestamp"` // the source's modification time, in Unix milliseconds
	Type       Type       `json:"type"`
	Visibility Visibility `json:"visibility"`
	Pattern    string     `json:"pattern,omitempty"`
}

// String returns the resource's URL.
func (r Resource) String() string { return r.Scheme + "://" + r.Host + r.Path }

// Owner is whom a resource is fetched for.
type Owner struct {
	App     string
	User    string
	Account *account.Account
	Tokens  []byte // in Hadoop's credentials format
}

// Source is a file system, as one owner may read it.
type Source interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.FileInfo, error)
	Open(path string) (io.ReadCloser, error)
	Close() error
}

// Opener connects to the file system that holds a resource. The source stops
// working when ctx ends.
type Opener func(ctx context.Context, r Resource, owner Owner) (Source, error)
