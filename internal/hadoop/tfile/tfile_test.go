package tfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
)

type testLog struct{ container, name, content string }

var (
	testHeader = Header{Owner: "ann", ViewACL: "ann,bob ops", ModifyACL: " "}
	testLogs   = []testLog{
		{"container_1_0001_01_000001", "stdout", "hello\n"},
		{"container_1_0001_01_000001", "stderr", ""},
		{"container_1_0001_01_000002", "é€😀\x00.log", strings.Repeat("0123456789", 30_000)},
	}
)

func write(t testing.TB, compress bool, logs []testLog) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, testHeader, compress)
	for _, log := range logs {
		err = errors.Join(err, w.Add(Log{Container: log.container, Name: log.name, Size: int64(len(log.content))}, strings.NewReader(log.content)))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (header Header, logs []testLog, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var log Log
		var content []byte
		if log, err = r.Next(); errors.Is(err, io.EOF) {
			return r.Header, logs, nil
		} else if err == nil {
			content, err = io.ReadAll(r)
			logs = append(logs, testLog{log.Container, log.Name, string(content)})
		}
	}
	return Header{}, nil, err
}

func TestRoundTrip(t *testing.T) {
	for _, compress := range []bool{false, true} {
		header, logs, err := read(write(t, compress, testLogs))
		if err != nil || header != testHeader || len(logs) != len(testLogs) {
			t.Fatalf("read %v and %d logs, with error %v", header, len(logs), err)
		}
		for i, log := range logs {
			if log != testLogs[i] {
				t.Errorf("log %d came back as %.60q", i, log)
			}
		}
	}
}

func TestALogThatShrankIsPadded(t *testing.T) {
	var file bytes.Buffer
	w, _ := NewWriter(&file, testHeader, false)
	if err := errors.Join(w.Add(Log{Container: "c", Name: "short", Size: 5}, strings.NewReader("ab")), w.Add(Log{Container: "c", Name: "long", Size: 2}, strings.NewReader("abcde")), w.Close()); err != nil {
		t.Fatal(err)
	}
	if _, logs, err := read(file.Bytes()); err != nil || logs[0].content != "ab   " || logs[1].content != "ab" {
		t.Errorf("read %q, with error %v", logs, err)
	}
}

func TestAnUnfinishedFileIsRefused(t *testing.T) {
	file := write(t, false, testLogs[:2])
	for size := range len(file) {
		if _, _, err := read(file[:size]); err == nil {
			t.Fatalf("the first %d of %d bytes passed for a whole file", size, len(file))
		}
	}
}

func TestIntegersOfEveryWidth(t *testing.T) {
	for n, width := range map[int64]int{
		-32: 1, 127: 1, -33: 2, 128: 2, 5119: 2, -5120: 2, 5120: 3, 1<<20 - 1: 3, -1 << 20: 3, 1 << 20: 4, 1<<27 - 1: 4,
		1 << 27: 5, math.MaxInt32: 5, math.MinInt32: 5, 1 << 31: 6, 1 << 47: 8, math.MaxInt64: 9, math.MinInt64: 9,
	} {
		encoded := appendInt(nil, n)
		if got := newDecoder(bytes.NewReader(encoded)).int(); got != n || len(encoded) != width {
			t.Errorf("%d became % x, and then %d; want %d bytes", n, encoded, got, width)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(write(f, false, testLogs[:2]))
	f.Add(write(f, true, testLogs[:2]))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, logs, err := read(file); err == nil && len(logs) > 0 && !bytes.HasSuffix(file, []byte(magic)) {
			t.Error("a file without a tail was read")
		}
	})
}
