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
	return r.body(size)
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

// body takes memory only as data arrives, and none for a frame that fits the buffer.
func (r frameReader) body(size int) (frame []byte, err error) {
	if size <= r.Size() {
		if frame, err = r.Peek(size); err == nil {
			_, err = r.Discard(size)
		}
	} else {
		grown := bytes.NewBuffer(make([]byte, 0, min(size, largeFrame)+bytes.MinRead))
		_, err = io.CopyN(grown, r, int64(size))
		frame = grown.Bytes()
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("truncated RPC frame: %d of its %d bytes arrived: %w", len(frame), size, io.ErrUnexpectedEOF)
	}
	return frame, err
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
	// YARN's messages nest a few levels, but an exception's cause can without end.
	return proto.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(message, m)
}

// frameWriter builds one frame in a pooled buffer.
type frameWriter struct{ b []byte }

var frameWriters = sync.Pool{New: func() any { return &frameWriter{b: make([]byte, 0, 1024)} }}

// writeFrame sends encoded headers and then body, which may be nil.
func writeFrame(w io.Writer, body proto.Message, headers ...[]byte) error {
	f := frameWriters.Get().(*frameWriter)
	f.b = append(f.b[:0], 0, 0, 0, 0)
	for _, header := range headers {
		f.b = protowire.AppendBytes(f.b, header)
	}
	var err error
	if body != nil {
		options := proto.MarshalOptions{AllowPartial: true}
		f.b = protowire.AppendVarint(f.b, uint64(options.Size(body)))
		options.UseCachedSize = true
		f.b, err = options.MarshalAppend(f.b, body)
	}
	if err == nil {
		binary.BigEndian.PutUint32(f.b, uint32(len(f.b)-4))
		_, err = w.Write(f.b)
	}
	if cap(f.b) <= largeFrame {
		frameWriters.Put(f)
	}
	return err
}
