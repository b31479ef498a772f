package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file has two buckets: meta holds the format, and records holds each
// value behind a checksum, since bbolt checks only its own header pages.
var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	formatKey     = []byte("format")
)

// lockWait lets a manager that is just exiting let go of the file.
const lockWait = 500 * time.Millisecond

var errHeld = errors.New("is held by another manager; stop that one, or give this one its own --data folder")

// Bolt is a Store in one file, which it holds locked.
type Bolt struct {
	db      *bbolt.DB
	backups net.Listener // nil if the socket could not be made
}

// OpenBolt opens the store at path, creating it if there is none. It refuses,
// without writing to it, a file that is damaged, newer or in use.
func OpenBolt(path string) (*Bolt, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createBolt(path); err != nil {
			return nil, fmt.Errorf("creating the store %s: %w", path, err)
		}
	}
	if _, err := readBolt(path); err != nil {
		return nil, err
	}
	db, err := openDB(path, false)
	if err != nil {
		return nil, err
	}
	b := &Bolt{db: db}
	b.serveBackups(path)
	return b, nil
}

// createBolt builds the file under another name first, so that an incomplete
// file at path always means damage, and never a first start that was cut short.
func createBolt(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.new%d", path, os.Getpid())
	defer func() { _ = os.Remove(draft) }()
	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		if _, err := tx.CreateBucket(recordsBucket); err != nil {
			return err
		}
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(Format)))
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace a store that another manager just made.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func openDB(path string, readOnly bool) (db *bbolt.DB, err error) {
	defer asDamage(path, &err, debug.SetPanicOnFault(true))
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, damaged("the store "+path, "the file is empty")
	}
	db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: readOnly, FreelistType: bbolt.FreelistMapType})
	var system *fs.PathError
	switch {
	case err == nil:
		return db, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the store %s %w", path, errHeld)
	case errors.As(err, &system):
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	return nil, damaged("the store "+path, err)
}

// asDamage turns the panics and memory faults with which bbolt meets a bad page into an error.
func asDamage(path string, err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		*err = damaged("the store "+path, cause)
	}
}

// readBolt reads a store that no manager holds.
func readBolt(path string) ([]Record, error) {
	db, err := openDB(path, true)
	if err != nil {
		return nil, err
	}
	records, err := readDB(db)
	return records, errors.Join(err, db.Close())
}

func readDB(db *bbolt.DB) (records []Record, err error) {
	defer asDamage(db.Path(), &err, debug.SetPanicOnFault(true))
	where := "the store " + db.Path()
	err = db.View(func(tx *bbolt.Tx) error {
		if info, err := os.Stat(db.Path()); err == nil && info.Size() < tx.Size() {
			return damaged(where, "the file is cut short")
		}
		meta := tx.Bucket(metaBucket)
		if meta == nil {
			return damaged(where, "it has no format mark")
		}
		if err := checkFormat(where, string(meta.Get(formatKey))); err != nil {
			return err
		}
		return tx.Bucket(recordsBucket).ForEach(func(name, stored []byte) error {
			if len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != checksum(name, stored[crc32.Size:]) {
				return damaged(where, fmt.Sprintf("record %.80q fails its checksum", name))
			}
			records = append(records, recordNamed(string(name), slices.Clone(stored[crc32.Size:])))
			return nil
		})
	})
	return records, err
}

func checksum(name, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(name), crc32.IEEETable, value)
}

// Load implements Store.
func (b *Bolt) Load(context.Context) ([]Record, error) { return readDB(b.db) }

// Commit implements Store.
func (b *Bolt) Commit(_ context.Context, writes []Write) error {
	if err := checkWrites(writes); err != nil {
		return err
	}
	err := b.db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(recordsBucket)
		// bbolt inserts sorted keys in linear time, and others in quadratic.
		for _, w := range lastWrites(writes) {
			if err := writeRecord(bucket, w); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing to the store %s: %w", b.db.Path(), err)
	}
	return nil
}

func writeRecord(bucket *bbolt.Bucket, w Write) error {
	name := []byte(nameOf(w))
	if w.Value == nil {
		return bucket.Delete(name)
	}
	return bucket.Put(name, append(binary.BigEndian.AppendUint32(nil, checksum(name, w.Value)), w.Value...))
}

// Close implements Store.
func (b *Bolt) Close() error {
	if b.backups != nil {
		_ = b.backups.Close()
	}
	return b.db.Close()
}

// Held implements Store. The file's lock lasts until Close.
func (b *Bolt) Held() bool { return true }
