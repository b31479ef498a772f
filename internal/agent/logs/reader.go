package logs

import (
	"io"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/yarnid"
)

// Reader reads one log file. A file on the node may grow past Size meanwhile.
type Reader struct {
	File
	Node       string
	Aggregated bool
	io.Reader
	io.Closer
}

// Skip moves a fresh reader to an offset, which if negative counts from the end,
// and returns where it got to.
func (r *Reader) Skip(offset int64) (int64, error) {
	if offset < 0 {
		offset = max(0, r.Size+offset)
	}
	offset = min(offset, r.Size)
	if seeker, ok := r.Reader.(io.Seeker); ok {
		return seeker.Seek(offset, io.SeekStart)
	}
	return io.CopyN(io.Discard, r.Reader, offset)
}

// Read opens one of a container's log files. If there is none, the error is fs.ErrNotExist.
func (l Local) Read(id yarnid.Container, name string, owner *account.Account) (*Reader, error) {
	file, err := l.open(id, name, owner)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Reader{File: File{name, info.Size(), info.ModTime().UnixMilli()}, Node: l.Node, Reader: file, Closer: file}, nil
}

// Tail returns the end of a log file, or nothing if it cannot be read.
func (l Local) Tail(id yarnid.Container, name string, owner *account.Account, size int64) string {
	file, err := l.Read(id, name, owner)
	if err != nil {
		return ""
	}
	defer file.Close()
	if _, err := file.Skip(-size); err != nil {
		return ""
	}
	tail, _ := io.ReadAll(io.LimitReader(file, size))
	return string(tail)
}
