package shuffle

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"heddle/internal/hadoop/writable"
)

// segment is one reducer's part of one map's output.
type segment struct {
	path           string
	header         []byte
	offset, length int64
}

// send finds every segment first, so that a missing one is a plain error and
// the answer's length is known.
func (s *Service) send(w http.ResponseWriter, wanted request) {
	var segments []segment
	var total int64
	for _, attempt := range wanted.maps {
		found, err := s.locate(wanted, attempt)
		if err != nil {
			s.log.Warn("cannot serve a map's output", "app", wanted.app, "map", attempt, "error", err)
			http.Error(w, fmt.Sprintf("the output of %s: %v", attempt, err), http.StatusInternalServerError)
			return
		}
		segments, total = append(segments, found), total+int64(len(found.header))+found.length
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(total, 10))
	for _, part := range segments {
		// An answer that falls short of its length ends the connection, and the reducer asks again.
		if err := s.copy(w, wanted, part); err != nil {
			s.log.Warn("a map's output was cut short", "app", wanted.app, "file", part.path, "error", err)
			return
		}
	}
}

// locate reads one record of a map's index. The index's checksum would cost a
// read of all of it for every reducer; the segment has a checksum of its own,
// which the reducer verifies.
func (s *Service) locate(wanted request, attempt string) (segment, error) {
	path := "output/" + attempt + "/file.out"
	index, err := s.open(wanted.app, path+".index")
	if err != nil {
		return segment{}, err
	}
	defer index.Close()
	var record struct{ Offset, RawLength, Length int64 }
	size := int64(binary.Size(record))
	if err := binary.Read(io.NewSectionReader(index, wanted.reduce*size, size), binary.BigEndian, &record); err != nil {
		return segment{}, fmt.Errorf("its index has no record for reducer %d: %w", wanted.reduce, err)
	}
	data, err := s.open(wanted.app, path)
	if err != nil {
		return segment{}, err
	}
	defer data.Close()
	info, err := data.Stat()
	if err != nil {
		return segment{}, err
	}
	if record.Offset < 0 || record.Length < 0 || record.Length > info.Size()-record.Offset {
		return segment{}, fmt.Errorf("its index points outside its %d bytes", info.Size())
	}
	header := writable.AppendBytes(nil, attempt)
	for _, n := range []int64{record.Length, record.RawLength, wanted.reduce} {
		header = writable.AppendInt(header, n)
	}
	return segment{path, header, record.Offset, record.Length}, nil
}

func (s *Service) copy(w io.Writer, wanted request, part segment) error {
	data, err := s.open(wanted.app, part.path)
	if err != nil {
		return err
	}
	defer data.Close()
	if _, err := data.Seek(part.offset, io.SeekStart); err != nil {
		return err
	}
	if _, err := w.Write(part.header); err != nil {
		return err
	}
	_, err = io.CopyN(w, data, part.length) // which the kernel does, with sendfile
	return err
}
