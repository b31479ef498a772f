package web

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// One request searches until it has this many lines, or has read this much.
const (
	maxMatches  = 200
	maxSearched = 256 << 20
	// aroundMatch is how much of a long line is shown on each side.
	aroundMatch = 200
)

// Searches take the manager's own CPU and memory.
const (
	searchesAtOnce = 4
	maxSearchText  = 1000
)

// logMatches are the lines that hold a text, between the offsets Start and End.
type logMatches struct {
	Lines      []logMatch
	Start, End int64
	// NextLine is the number of the line at End. More is set unless the search reached the file's end.
	NextLine int64
	More     bool
}

type logMatch struct {
	Line, Offset         int64
	Before, Match, After string
}

func (v *logView) search(finder *logFinder, offset, line int64) (*logMatches, error) {
	if len(v.Search.Text) > maxSearchText {
		return nil, fmt.Errorf("a search takes at most %d bytes; search for a part of that text", maxSearchText)
	}
	defer finder.ui.searches.Add(-1)
	if finder.ui.searches.Add(1) > searchesAtOnce {
		return nil, fmt.Errorf("%d other searches are under way; search again in a moment, or download the file", searchesAtOnce)
	}
	response, err := finder.open(v.Logs, v.File.Name, offset, v.File.Size-offset)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	found := &logMatches{Start: offset, End: offset, NextLine: line}
	err = found.scan(response.Body, v.Search.Text)
	found.More = found.End < v.File.Size
	return found, err
}

// scan finds the first match of each line, in either case of the letters A to Z.
func (m *logMatches) scan(log io.Reader, text string) error {
	wanted, lines := appendLower(nil, []byte(text)), bufio.NewReaderSize(log, 64<<10)
	// A long line comes in pieces. Each begins with the end of the last, in case a match lies across them.
	var piece, lower []byte
	for matched := false; ; {
		read, err := lines.ReadSlice('\n')
		start := m.End - int64(len(piece))
		piece, m.End = append(piece, read...), m.End+int64(len(read))
		lower = appendLower(lower[:0], piece)
		if i := bytes.Index(lower, wanted); i >= 0 && !matched {
			from, end := max(i-aroundMatch, 0), i+len(wanted)
			after := bytes.TrimRight(piece[end:min(end+aroundMatch, len(piece))], "\r\n")
			m.Lines = append(m.Lines, logMatch{m.NextLine, start + int64(from), legible(piece[from:i]), legible(piece[i:end]), legible(after)})
			matched = true
		}
		switch {
		case err == nil:
			piece, matched = piece[:0], false
			m.NextLine++
		case errors.Is(err, bufio.ErrBufferFull):
			piece = append(piece[:0], piece[max(len(piece)-len(wanted)+1, 0):]...)
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
		if err == nil && len(m.Lines) == maxMatches || m.End-m.Start >= maxSearched {
			m.End -= int64(len(piece))
			return nil
		}
	}
}

// appendLower keeps every offset, as bytes.ToLower does not.
func appendLower(to, text []byte) []byte {
	for _, b := range text {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		to = append(to, b)
	}
	return to
}
