package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
)

// A backup is gzipped JSON lines: this header, then one line for each record.
// It is the same for every store, so it also moves state between them.
type backupHeader struct {
	Format  int `json:"heddleBackup"`
	Records int `json:"records"`
}

// WriteBackup writes records in the backup format. They include secret keys.
func WriteBackup(w io.Writer, records []Record) error {
	zipped := gzip.NewWriter(w)
	zipped.ModTime = time.Now()
	lines := json.NewEncoder(zipped)
	if err := lines.Encode(backupHeader{Format, len(records)}); err != nil {
		return err
	}
	for _, r := range records {
		if err := lines.Encode(r); err != nil {
			return err
		}
	}
	return zipped.Close()
}

// ReadBackup reads a whole backup, or none of it. Errors call it name.
func ReadBackup(r io.Reader, name string) ([]Record, error) {
	records, _, err := ReadDatedBackup(r, name)
	return records, err
}

// ReadDatedBackup also returns when the backup was taken, which is zero for one of the first release.
func ReadDatedBackup(r io.Reader, name string) ([]Record, time.Time, error) {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, time.Time{}, notABackup(name, err)
	}
	zipped.Multistream(false) // the ledger may follow, and a caller that passes a bufio.Reader can go on to read it
	records, err := readLines(zipped, name)
	return records, zipped.ModTime, err
}

func notABackup(name string, cause error) error {
	return fmt.Errorf("%s is not a whole heddle backup: %w", name, cause)
}

func readLines(zipped io.Reader, name string) ([]Record, error) {
	lines := json.NewDecoder(zipped)
	var header backupHeader
	if err := lines.Decode(&header); err != nil {
		return nil, notABackup(name, err)
	}
	if err := checkFormat(name, strconv.Itoa(header.Format)); err != nil {
		return nil, err
	}
	var records []Record
	for {
		var record Record
		if err := lines.Decode(&record); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, notABackup(name, err)
		}
		records = append(records, record)
	}
	if len(records) != header.Records {
		return nil, notABackup(name, fmt.Errorf("it has %d of %d records", len(records), header.Records))
	}
	return records, nil
}

// ErrNotEmpty is Restore's refusal to overwrite a store unasked.
var ErrNotEmpty = errors.New("the store already holds state")

// Restore makes the store hold exactly these records, in one commit. A store
// that holds any is refused unless replace is set.
func Restore(ctx context.Context, s Store, records []Record, replace bool) error {
	old, err := s.Load(ctx)
	if err != nil {
		return err
	}
	if len(old) > 0 && !replace {
		return fmt.Errorf("%w (%d records)", ErrNotEmpty, len(old))
	}
	writes := make([]Write, 0, len(old)+len(records))
	for _, r := range old {
		writes = append(writes, Write{Kind: r.Kind, Key: r.Key})
	}
	return s.Commit(ctx, append(writes, records...))
}
