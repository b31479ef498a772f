package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// schemaVersion rises when a heddle that knows only the one before would misuse the tables.
const schemaVersion = 1

// spans are the lengths, in hours, of the periods for which amounts are summed.
// A report reads the longest that fit, so a month costs about as much as ten days.
var spans = [...]int64{144, 24, 1}

const hour = 3600

// schema suits both databases, and is described in docs/usage.md.
const schema = `
CREATE TABLE heddle_series (
	id BIGINT PRIMARY KEY, queue TEXT NOT NULL, user_name TEXT NOT NULL, partition_name TEXT NOT NULL,
	app_type TEXT NOT NULL, measure TEXT NOT NULL, item TEXT NOT NULL) /*clustered*/;
CREATE TABLE heddle_amounts (
	hours INTEGER NOT NULL, start BIGINT NOT NULL, series BIGINT NOT NULL, amount DOUBLE PRECISION NOT NULL,
	PRIMARY KEY (hours, start, series)) /*clustered*/;
CREATE VIEW heddle_usage AS
	SELECT start, queue, user_name, partition_name, app_type, measure, item, amount
	FROM heddle_amounts JOIN heddle_series ON id = series WHERE hours = 1;
CREATE TABLE heddle_applications (
	id TEXT PRIMARY KEY, name TEXT NOT NULL, user_name TEXT NOT NULL, queue TEXT NOT NULL, app_type TEXT NOT NULL,
	state TEXT NOT NULL, final_status TEXT NOT NULL, submitted BIGINT NOT NULL, finished BIGINT NOT NULL,
	memory_mb_seconds BIGINT NOT NULL, vcore_seconds BIGINT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX heddle_applications_by_end ON heddle_applications (finished);
CREATE INDEX heddle_applications_by_user ON heddle_applications (user_name, finished);
CREATE TABLE heddle_terms (
	term BIGINT PRIMARY KEY, since_ms BIGINT NOT NULL, until_ms BIGINT NOT NULL, batch BIGINT NOT NULL, closed INTEGER NOT NULL);
CREATE TABLE heddle_gaps (since_ms BIGINT NOT NULL, until_ms BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE heddle_samples (at_ms BIGINT PRIMARY KEY, partitions TEXT NOT NULL)`

// begin starts a transaction that excludes every other writer, and creates the tables if there are none.
func (l *Ledger) begin(ctx context.Context) (*sql.Tx, error) {
	if err := l.makeFile(); err != nil {
		return nil, err
	}
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	if err := l.prepare(ctx, tx); err != nil {
		_ = tx.Rollback() // the first error says more
		return nil, err
	}
	return tx, nil
}

func (l *Ledger) prepare(ctx context.Context, tx *sql.Tx) error {
	tables := strings.ReplaceAll(schema, "/*clustered*/", "WITHOUT ROWID")
	if l.config.URL != "" {
		// The limit frees the lock if a manager hangs while it holds it.
		const lock = `SET LOCAL idle_in_transaction_session_timeout = '60s'; SELECT pg_advisory_xact_lock(hashtext('heddle'))`
		if _, err := tx.ExecContext(ctx, lock); err != nil {
			return err
		}
		tables = schema
	}
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS heddle_schema (version INTEGER NOT NULL)`); err != nil {
		return err
	}
	var version int
	err := tx.QueryRowContext(ctx, `SELECT COALESCE(MAX(version), 0) FROM heddle_schema`).Scan(&version)
	switch {
	case err != nil:
	case version == 0:
		_, err = tx.ExecContext(ctx, fmt.Sprintf(`%s; INSERT INTO heddle_schema VALUES (%d)`, tables, schemaVersion))
	case version > schemaVersion:
		err = fmt.Errorf("its schema has version %d, from a newer heddle, and this one knows version %d; run the newer heddle", version, schemaVersion)
	}
	return err
}
