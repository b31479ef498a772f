package settings

import (
	"net/url"
	"time"
)

// Ledger says where use and ended applications are kept.
type Ledger struct {
	Enabled bool
	// URL is that of PostgreSQL. Without it, Path is SQLite's file.
	URL, Path string
	Retention time.Duration
}

// String names the database without its password.
func (l Ledger) String() string {
	if u, err := url.Parse(l.URL); l.URL != "" && err == nil {
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	return l.Path
}
