// Package storetest checks what every store.Store must do.
package storetest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"heddle/internal/manager/store"
)

// Run tests a store that starts empty. Each call of reopen opens it anew.
func Run(t *testing.T, reopen func() store.Store) {
	t.Helper()
	s := reopen()
	step := func(want []store.Record, writes ...store.Write) {
		t.Helper()
		if err := s.Commit(t.Context(), writes); err != nil {
			t.Fatal(err)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		s = reopen()
		Holds(t, s, want)
	}
	record := func(key string, value []byte) store.Record { return store.Record{Kind: "app", Key: key, Value: value} }

	// The last write to a record wins, and an empty value is not a deletion.
	small := []store.Record{record("a", []byte("2")), record("a/b", []byte{})}
	step(small, record("a/b", []byte{}), record("a", []byte("1")), record("c", []byte("3")), small[0], record("c", nil))

	// One commit can be far larger, in bytes and in records, than etcd takes at once.
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large, undo := []store.Record{record("a", noise), small[1]}, []store.Write{small[0]}
	for i := range 700 {
		key := fmt.Sprintf("n%04d", i)
		large, undo = append(large, record(key, noise[i:i+100])), append(undo, record(key, nil))
	}
	step(large, large...)
	step(small, undo...)

	if err := s.Commit(t.Context(), []store.Write{record("a", nil), record("", []byte("x"))}); err == nil {
		t.Error("a record without a key was stored")
	}
	Holds(t, s, small)
}

// Holds fails the test unless the store loads exactly these records.
func Holds(t *testing.T, s store.Store, want []store.Record) {
	t.Helper()
	got, err := s.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	Equal(t, got, want)
}

// Equal fails the test unless both lists hold the same records in the same order.
func Equal(t *testing.T, got, want []store.Record) {
	t.Helper()
	same := func(a, b store.Record) bool {
		return a.Kind == b.Kind && a.Key == b.Key && bytes.Equal(a.Value, b.Value) && (a.Value == nil) == (b.Value == nil)
	}
	if !slices.EqualFunc(got, want, same) {
		t.Fatalf("got %d records, want %d:\n got %.20q\nwant %.20q", len(got), len(want), got[:min(len(got), 4)], want[:min(len(want), 4)])
	}
}
