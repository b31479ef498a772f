package tfile

import (
	"cmp"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Reader reads a file's logs in order. Like a tar reader, Next moves to a log
// and Read gives its content.
type Reader struct {
	// Header is complete once Next has returned.
	Header Header

	file   io.ReadSeeker
	codec  string
	blocks []region // not yet opened

	block   *decoder
	value   *decoder // of the open record
	key     string
	content io.LimitedReader
}

type region struct{ offset, size int64 }

func (d *decoder) region() region {
	r := region{d.int(), d.int()}
	d.int() // the size before compression
	return r
}

// NewReader opens a file that heddle or Hadoop wrote.
func NewReader(file io.ReadSeeker) (*Reader, error) {
	r := &Reader{file: file}
	if err := r.readIndex(); err != nil {
		return nil, fmt.Errorf("not a complete aggregated log in the TFile format: %w", err)
	}
	return r, nil
}

func (r *Reader) readIndex() error {
	end, err := r.file.Seek(-int64(tailSize), io.SeekEnd)
	if err != nil {
		return err
	}
	tail := newDecoder(r.file)
	start := tail.shift(0, 8)
	if string(tail.bytes(int64(tailSize-8))) != version+magic {
		return cmp.Or(tail.err, errors.New("it does not end as one does"))
	}
	index, err := r.open(region{start, end - start}, plain)
	if err != nil {
		return err
	}
	for index.int(); index.err == nil; {
		if name, codec, at := index.string(), index.string(), index.region(); name == blockIndex {
			return r.readBlocks(at, codec)
		}
	}
	return index.err
}

func (r *Reader) readBlocks(at region, codec string) error {
	list, err := r.open(at, codec)
	if err != nil {
		return err
	}
	r.codec = list.string()
	const maxBlocks = 1 << 22 // a terabyte, in Hadoop's smallest blocks
	for n := min(list.int(), maxBlocks); n > 0 && list.err == nil; n-- {
		r.blocks = append(r.blocks, list.region())
	}
	return list.err
}

func (r *Reader) open(at region, codec string) (*decoder, error) {
	if _, err := r.file.Seek(at.offset, io.SeekStart); err != nil {
		return nil, err
	}
	stored := io.LimitReader(r.file, at.size)
	switch codec {
	case plain:
		return newDecoder(stored), nil
	case compressed:
		inflated, err := zlib.NewReader(stored)
		if err != nil {
			return nil, fmt.Errorf("a block is not compressed as it says: %s", err.Error()) // and must not pass for io.EOF
		}
		return newDecoder(inflated), nil
	}
	return nil, fmt.Errorf("it is compressed with %q, and only none and gz can be read", codec)
}

// Next moves to the next log. After the last it returns io.EOF.
func (r *Reader) Next() (Log, error) {
	if _, err := io.Copy(io.Discard, r); err != nil {
		return Log{}, err
	}
	for r.value == nil || r.value.atEnd() {
		if err := r.nextRecord(); err != nil {
			return Log{}, err
		}
	}
	name := r.value.utf()
	size, err := strconv.ParseUint(r.value.utf(), 10, 63)
	if err := cmp.Or(r.value.err, err); err != nil {
		return Log{}, fmt.Errorf("the aggregated log is damaged at %s: %w", r.key, err)
	}
	r.content = io.LimitedReader{R: r.value, N: int64(size)}
	return Log{Container: r.key, Name: name, Size: int64(size)}, nil
}

// Read reads the log that Next moved to.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if errors.Is(err, io.EOF) && r.content.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// nextRecord opens a record, and consumes it if it is part of the header.
func (r *Reader) nextRecord() (err error) {
	for r.block == nil || r.block.atEnd() {
		if len(r.blocks) == 0 {
			return io.EOF
		}
		if r.block, err = r.open(r.blocks[0], r.codec); err != nil {
			return err
		}
		r.blocks = r.blocks[1:]
	}
	r.block.int() // the key's length, which the key repeats
	r.key, r.value = r.block.utf(), newDecoder(&chunks{block: r.block})
	switch r.key {
	case versionKey:
		r.value.bytes(4)
	case ownerKey:
		r.Header.Owner = r.value.utf()
	case aclKey:
		for r.value.err == nil && !r.value.atEnd() {
			if kind, acl := r.value.utf(), r.value.utf(); kind == viewACL {
				r.Header.ViewACL = acl
			} else {
				r.Header.ModifyACL = acl
			}
		}
	}
	return cmp.Or(r.block.err, r.value.err)
}

// chunks joins the pieces of one record's value.
type chunks struct {
	block *decoder
	left  int64
	last  bool
}

func (c *chunks) Read(p []byte) (int, error) {
	for c.left <= 0 && c.block.err == nil {
		if c.last {
			return 0, io.EOF
		}
		size := c.block.int()
		c.left, c.last = max(size, -size), size >= 0
	}
	if c.block.err != nil {
		return 0, c.block.err
	}
	n, err := c.block.Read(p[:min(int64(len(p)), c.left)])
	if c.left -= int64(n); n > 0 {
		return n, nil // an error that came with data comes again
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return 0, err
}
