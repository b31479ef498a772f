package tfile

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	chunkSize = 64 << 10
	// maxText keeps a string within writeUTF's 16-bit length, which can be twice its UTF-8.
	maxText = 1<<15 - 1
)

// Writer writes one file, in one pass and constant memory.
type Writer struct {
	out   *bufio.Writer // it remembers the first failure, which Close reports
	file  counter
	codec string

	block      counter // of the open block's bytes before compression
	blockStart int64
	zlib       *zlib.Writer

	key     string // of the open record
	records int64
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.n += int64(len(p))
	return c.Writer.Write(p)
}

func (c *counter) put(p []byte) { _, _ = c.Write(p) } // Writer.out keeps any failure

// NewWriter starts a file. With compress, it is as with Hadoop's codec "gz".
func NewWriter(out io.Writer, header Header, compress bool) (*Writer, error) {
	if err := header.check(); err != nil {
		return nil, err
	}
	w := &Writer{out: bufio.NewWriterSize(out, chunkSize), codec: plain}
	if compress {
		w.codec = compressed
	}
	w.file.Writer = w.out
	w.file.put([]byte(magic))
	w.openBlock()
	w.openRecord(versionKey)
	w.chunk(binary.BigEndian.AppendUint32(nil, 1))
	w.openRecord(aclKey)
	w.chunk(appendUTF(appendUTF(appendUTF(appendUTF(nil, viewACL), header.ViewACL), modifyACL), header.ModifyACL))
	w.openRecord(ownerKey)
	w.chunk(appendUTF(nil, header.Owner))
	return w, nil
}

// Add writes one log. A container's logs must be added one after another. If
// content gives less than log.Size, the rest is filled with spaces, so that the
// file stays readable; a failure to read is returned after that.
func (w *Writer) Add(log Log, content io.Reader) error {
	if len(log.Name) > maxText || log.Size < 0 {
		return fmt.Errorf("cannot aggregate the log %.100q of %d bytes", log.Name, log.Size)
	}
	if log.Container != w.key {
		w.openRecord(log.Container)
	}
	w.chunk(appendUTF(appendUTF(nil, log.Name), strconv.FormatInt(log.Size, 10)))
	copied, err := io.Copy(chunker{w}, io.LimitReader(content, log.Size))
	for left := log.Size - copied; left > 0; left -= chunkSize {
		w.chunk([]byte(strings.Repeat(" ", int(min(left, chunkSize)))))
	}
	return err
}

type chunker struct{ *Writer }

func (c chunker) Write(p []byte) (int, error) {
	c.chunk(p)
	_, err := c.out.Write(nil)
	return len(p), err
}

// chunk adds to the open record's value. A negative length says that more follows.
func (w *Writer) chunk(p []byte) {
	if len(p) > 0 {
		w.block.put(appendInt(nil, -int64(len(p))))
		w.block.put(p)
	}
}

func (w *Writer) openRecord(key string) {
	w.closeRecord()
	w.block.put(appendKey(nil, key))
	w.key = key
	w.records++
}

func (w *Writer) closeRecord() {
	if w.records > 0 {
		w.block.put(appendInt(nil, 0))
	}
}

func appendKey(b []byte, key string) []byte { return appendString(b, string(appendUTF(nil, key))) }

func (w *Writer) openBlock() {
	w.block, w.blockStart = counter{Writer: &w.file}, w.file.n
	if w.codec == compressed {
		w.zlib = zlib.NewWriter(&w.file)
		w.block.Writer = w.zlib
	}
}

// closeBlock returns the block's region: its offset, stored size and raw size.
func (w *Writer) closeBlock() []byte {
	if w.zlib != nil {
		_ = w.zlib.Close() // Writer.out keeps any failure
	}
	return appendInt(appendInt(appendInt(nil, w.blockStart), w.file.n-w.blockStart), w.block.n)
}

// Close completes the file, and leaves the underlying writer open.
func (w *Writer) Close() error {
	w.closeRecord()
	data := w.closeBlock()
	index := appendInt(nil, 3)
	named := func(name string, content []byte) {
		w.openBlock()
		w.block.put(content)
		index = append(appendString(appendString(index, name), w.codec), w.closeBlock()...)
	}
	firstKey, lastKey := appendKey(nil, versionKey), appendInt(appendKey(nil, w.key), w.records)
	named("data:TFile.meta", appendString(appendInt([]byte(version), w.records), ""))
	named("data:TFile.index", appendString(appendString(nil, string(firstKey)), string(lastKey)))
	named(blockIndex, append(appendInt(appendString(nil, w.codec), 1), data...))
	w.file.put(append(binary.BigEndian.AppendUint64(index, uint64(w.file.n)), version+magic...))
	return w.out.Flush()
}
