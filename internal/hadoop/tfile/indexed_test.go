package tfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"heddle/internal/hadoop/yarnid"
)

func indexedFile(t testing.TB, compress bool) []byte {
	var file bytes.Buffer
	w, err := NewIndexedWriter(&file, Header{"ann", "bob ops", "*"}, compress, yarnid.App{ClusterTime: 1, Seq: 1}, "node:1")
	err = errors.Join(err, w.Add(Log{Container: "c1", Name: "😀.log", Size: 5}, strings.NewReader("hello, and more since")),
		w.Add(Log{Container: "c1", Name: "empty"}, strings.NewReader("")), w.Add(Log{Container: "c2", Name: "shrunk", Size: 9}, strings.NewReader("ab")), w.Close())
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readIndexed(file []byte) (string, error) {
	r, err := NewIndexedReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return "", err
	}
	all := r.Header.Owner + "/" + r.Header.ViewACL + "/" + r.Header.ModifyACL
	for log, end := r.Next(); end == nil && err == nil; log, end = r.Next() {
		var text []byte
		text, err = io.ReadAll(r)
		all += " " + log.Container + ":" + log.Name + "=" + string(text)
	}
	return all, err
}

func TestAnIndexedFileIsReadBack(t *testing.T) {
	for _, compress := range []bool{false, true} {
		if got, err := readIndexed(indexedFile(t, compress)); err != nil || got != "ann/bob ops/* c1:😀.log=hello c1:empty= c2:shrunk=ab" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

// Users can write to their own folders, so a file may hold anything.
func TestADamagedIndexedFileIsRefusedOrReadButNeverPanics(t *testing.T) {
	file, refused := indexedFile(t, true), 0
	for i := range file {
		for _, b := range []byte{0, tagReference, tagObject, tagEnum, 0xff} {
			damaged := bytes.Clone(file)
			damaged[i] = b
			if _, err := readIndexed(damaged); err != nil {
				refused++
			}
		}
		if _, err := readIndexed(file[:i]); err == nil {
			t.Errorf("its first %d bytes were taken for a whole file", i)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
