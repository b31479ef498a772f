package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"heddle/internal/manager/store"
	"heddle/internal/manager/store/storetest"
)

func open(t *testing.T, path string) *store.Bolt {
	t.Helper()
	s, err := store.OpenBolt(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestMemoryKeepsTheContract(t *testing.T) {
	s := store.NewMemory()
	storetest.Run(t, func() store.Store { return s })
}

func TestBoltKeepsTheContract(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	storetest.Run(t, func() store.Store { return open(t, path) })
}

var sample = []store.Record{{Kind: "app", Key: "1", Value: []byte("a recognisable value")}}

// filled returns the path of a closed store that holds the sample.
func filled(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	s := open(t, path)
	if err := errors.Join(s.Commit(t.Context(), sample), s.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func refusedUntouched(t *testing.T, path, want string) {
	t.Helper()
	before, _ := os.ReadFile(path)
	if _, err := store.OpenBolt(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
		t.Errorf("opening failed with %v; want the path and %q", err, want)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}

func TestDamagedStoreIsRefusedUntouched(t *testing.T) {
	page := os.Getpagesize()
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":       func([]byte) []byte { return nil },
		"not a store":   func([]byte) []byte { return bytes.Repeat([]byte("text\n"), 9999) },
		"cut short":     func(b []byte) []byte { return b[:3*page] },
		"flipped value": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("recog"), []byte("Recog")) },
		"wiped pages":   func(b []byte) []byte { return append(b[:2*page], bytes.Repeat([]byte{0xff}, len(b)-2*page)...) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filled(t)
			whole, _ := os.ReadFile(path)
			if err := os.WriteFile(path, damage(whole), 0o600); err != nil {
				t.Fatal(err)
			}
			refusedUntouched(t, path, "is damaged")
		})
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	path := filled(t)
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) })
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	refusedUntouched(t, path, "format 99, from a newer heddle")
}

func TestHeldStoreIsRefusedButBackedUp(t *testing.T) {
	t.Chdir(filepath.Dir(filled(t))) // keeps the socket's path short
	open(t, "./s")
	refusedUntouched(t, "./s", "held by another manager")
	records, err := store.SnapshotBolt(t.Context(), "./s")
	if err != nil {
		t.Fatal(err)
	}
	storetest.Equal(t, records, sample)
}

func TestRestoreReplacesOnlyWhenAsked(t *testing.T) {
	s := open(t, filled(t))
	other := []store.Record{{Kind: "policy", Key: "1", Value: []byte("p")}}
	if err := store.Restore(t.Context(), s, other, false); !errors.Is(err, store.ErrNotEmpty) {
		t.Errorf("restoring over state failed with %v", err)
	}
	if err := store.Restore(t.Context(), s, other, true); err != nil {
		t.Fatal(err)
	}
	storetest.Holds(t, s, other)
}

func TestBackupCutShortIsRefused(t *testing.T) {
	var backup bytes.Buffer
	if err := store.WriteBackup(&backup, sample); err != nil {
		t.Fatal(err)
	}
	for n := range backup.Len() {
		if _, err := store.ReadBackup(bytes.NewReader(backup.Bytes()[:n]), "b"); err == nil {
			t.Errorf("the first %d of %d bytes passed for a backup", n, backup.Len())
		}
	}
}
