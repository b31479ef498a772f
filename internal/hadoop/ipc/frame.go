// Package ipc speaks Hadoop RPC, as a server and as a client.
//
// A connection opens with seven bytes. After those, everything is a frame: a
// 32-bit length, then protobuf messages that each follow their own length. The
// first frames authenticate with SASL, if the client asked to; the next names
// the user; the rest are calls and their answers, in any order.
package ipc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The opening bytes are the magic, the version, a service class that nobody
// reads, and the kind of authentication.
const (
	magic       = "hrpc"
	version     = 9
	openingSize = 7
	withoutSASL = 0x00
	withSASL    = 0xdf
)

// Call ids below zero mark frames that are not calls.
const (
	unknownCall int32 = -1 // in an answer to a frame that could not be read
	contextCall int32 = -3
	pingCall    int32 = -4
	saslCall    int32 = -33
)

// maxHandshakeFrame has room for a Kerberos ticket with a large list of groups.
const maxHandshakeFrame = 128 << 10

var errMalformed = errors.New("malformed RPC frame: it does not hold the messages it should")

// errOversized marks a frame that is refused unread.
var errOversized = errors.New("oversized RPC frame")

// frameReader cuts a stream into frames.
type frameReader struct{ *bufio.Reader }

func newFrameReader(r io.Reader) frameReader { return frameReader{bufio.NewReader(r)} }

// next returns a frame, which is valid until the following read.
func (r frameReader) next(limit int) ([]byte, error) {
	size, err := r.size(limit)
	if err != nil {
		return nil, err
	}
	return r.body(size, nil)
}

func (r frameReader) size(limit int) (int, error) {
	prefix, err := r.Peek(4)
	if err != nil {
		return 0, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if int64(size) > int64(limit) {
		return 0, fmt.Errorf("%w: it is %d bytes, and the limit is %d", errOversized, size, limit)
	}
	_, err = r.Discard(4)
	return int(size), err
}

// body puts a frame that does not fit the reader's own buffer in overflow, or
// else in a new one. That grows only as data arrives.
func (r frameReader) body(size int, overflow *bytes.Buffer) (frame []byte, err error) {
	if size <= r.Size() {
		if frame, err = r.Peek(size); err == nil {
			_, err = r.Discard(size)
		}
	} else {
		if overflow == nil {
			overflow = new(bytes.Buffer)
		}
		err = r.copyTo(overflow, size)
		frame = overflow.Bytes()
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("truncated RPC frame: %d of its %d bytes arrived: %w", len(frame), size, io.ErrUnexpectedEOF)
	}
	return frame, err
}

// copyTo is io.CopyN without its allocations.
func (r frameReader) copyTo(b *bytes.Buffer, size int) error {
	for b.Len() < size {
		b.Grow(min(size-b.Len(), largeFrame))
		room := b.AvailableBuffer()
		n, err := r.Read(room[:min(size-b.Len(), cap(room))])
		if b.Write(room[:n]); err != nil {
			return err
		}
	}
	return nil
}

// cutMessage splits off the first message of a frame.
func cutMessage(frame []byte) (message, rest []byte, err error) {
	message, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, nil, errMalformed
	}
	return message, frame[n:], nil
}

// decode reads the first message of a frame into m.
func decode(frame []byte, m proto.Message) error {
	message, _, err := cutMessage(frame)
	if err != nil {
		return err
	}
	return unmarshal(message, m)
}

func unmarshal(encoded []byte, m proto.Message) error {
	// YARN's messages nest a few levels, but an exception's cause can without end.
	return proto.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(encoded, m)
}

// buffers holds empty ones, for frames that are being read or written.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(b *bytes.Buffer) {
	if b.Cap() <= 2*largeFrame {
		b.Reset()
		buffers.Put(b)
	}
}

// writeFrame sends encoded messages as one frame.
func writeFrame(w io.Writer, messages ...[]byte) error {
	size := 0
	for _, message := range messages {
		size += protowire.SizeBytes(len(message))
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	buffer.Grow(4 + size)
	frame := binary.BigEndian.AppendUint32(buffer.AvailableBuffer(), uint32(size))
	for _, message := range messages {
		frame = protowire.AppendBytes(frame, message)
	}
	_, err := w.Write(frame)
	return err
}
