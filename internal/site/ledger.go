package site

import (
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/settings"
)

const ledgerPrefix = "heddle.ledger."

// readLedger puts the embedded ledger beside the store's file: state.db has ledger.db.
func readLedger(r *conf.Reader, storePath string) settings.Ledger {
	folder, name := filepath.Split(storePath)
	l := settings.Ledger{
		Enabled:   r.Bool(ledgerPrefix+"enabled", true),
		URL:       r.String(ledgerPrefix+"url", ""),
		Path:      filepath.Join(folder, strings.TrimSuffix(name, "state.db")+"ledger.db"),
		Retention: time.Duration(r.IntIn(ledgerPrefix+"retention-days", 400, 1, 36500)) * 24 * time.Hour,
	}
	if u, err := url.Parse(l.URL); l.URL != "" && (err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql") {
		r.Errorf(ledgerPrefix+"url", "is not a URL of PostgreSQL; write one such as postgres://heddle@db.example.com/heddle, or unset it for SQLite")
	}
	return l
}
