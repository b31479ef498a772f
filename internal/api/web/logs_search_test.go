package web

import (
	"fmt"
	"strings"
	"testing"
)

func TestSearchingALog(t *testing.T) {
	// The second line's match lies across the first two pieces in which it is read.
	long := strings.Repeat("x", 64<<10-2) + "OutOfMemory" + strings.Repeat("y", 200<<10) + "outofmemory\n"
	log := "İ \xff outofmemory\r\n" + long + "nothing\nlast OUTOFMEMORY"
	found := &logMatches{NextLine: 1}
	if err := found.scan(strings.NewReader(log), "outOfMemory"); err != nil || found.End != int64(len(log)) {
		t.Fatal(err, found.End)
	}
	var got []string
	for _, m := range found.Lines {
		if at := strings.Index(log[m.Offset:], m.Match); at < 0 || at > aroundMatch {
			t.Errorf("line %d has no match near offset %d", m.Line, m.Offset)
		}
		got = append(got, fmt.Sprint(m.Line, " ", m.Match, " ", len(m.After)))
	}
	if want := "[1 outofmemory 0 2 OutOfMemory 200 4 OUTOFMEMORY 0]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestASearchGoesOnWhereItStopped(t *testing.T) {
	log := strings.Repeat("error\nfine\n", 2*maxMatches+1)
	var lines []logMatch
	for last := (&logMatches{NextLine: 1}); last.End < int64(len(log)); {
		last = &logMatches{Start: last.End, End: last.End, NextLine: last.NextLine}
		if err := last.scan(strings.NewReader(log[last.Start:]), "error"); err != nil || len(last.Lines) > maxMatches {
			t.Fatal(err, len(last.Lines))
		}
		lines = append(lines, last.Lines...)
	}
	if n := len(lines); n != 2*maxMatches+1 || lines[n-1].Line != int64(2*n-1) || lines[n-1].Offset != int64(11*(n-1)) {
		t.Errorf("%d lines, ending with %+v", n, lines[n-1])
	}
}
