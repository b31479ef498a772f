// Package wire reads and writes protobuf fields in place, without allocating.
//
// It is for the few messages that a cluster sends thousands of times a second.
// Generated code gives each of their fields an allocation, and collecting those
// costs more than scheduling does. Every other message uses the generated code,
// and whatever is coded with this package is tested against it.
package wire

import (
	"math"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Number is a field's number.
type Number = protowire.Number

// A Writer builds a message. Fields written in order of number give the same
// bytes as any protobuf library would.
type Writer struct{ b []byte }

var writers = sync.Pool{New: func() any { return new(Writer) }}

// maxPooled keeps one large message from holding its memory for good.
const maxPooled = 64 << 10

// NewWriter returns an empty Writer, which Free lets others use again.
func NewWriter() *Writer {
	w, _ := writers.Get().(*Writer)
	w.b = w.b[:0]
	return w
}

// Free ends the use of the Writer, and of its Encoded bytes.
func (w *Writer) Free() {
	if cap(w.b) <= maxPooled {
		writers.Put(w)
	}
}

// Encoded returns the message so far.
func (w *Writer) Encoded() []byte { return w.b }

// Int writes an int32, int64 or enum field.
func (w *Writer) Int(number Number, value int64) {
	w.b = protowire.AppendVarint(protowire.AppendTag(w.b, number, protowire.VarintType), uint64(value))
}

// Bool writes a bool field.
func (w *Writer) Bool(number Number, value bool) { w.Int(number, int64(protowire.EncodeBool(value))) }

// Float writes a float field.
func (w *Writer) Float(number Number, value float32) {
	w.b = protowire.AppendFixed32(protowire.AppendTag(w.b, number, protowire.Fixed32Type), math.Float32bits(value))
}

// Text writes a string field.
func (w *Writer) Text(number Number, value string) {
	w.b = protowire.AppendString(protowire.AppendTag(w.b, number, protowire.BytesType), value)
}

// Bytes writes a bytes field, or a message that is already encoded.
func (w *Writer) Bytes(number Number, value []byte) {
	w.b = protowire.AppendBytes(protowire.AppendTag(w.b, number, protowire.BytesType), value)
}

// Fields adds fields that are already encoded.
func (w *Writer) Fields(encoded []byte) { w.b = append(w.b, encoded...) }

// Merge adds the fields of a generated message.
func (w *Writer) Merge(message proto.Message) {
	// Only a missing required field fails, and AllowPartial waives that check.
	w.b, _ = proto.MarshalOptions{AllowPartial: true}.MarshalAppend(w.b, message)
}

// Marshal encodes a generated message by itself.
func Marshal(message proto.Message) []byte {
	var w Writer
	w.Merge(message)
	return w.b
}

// A Mark is where a nested message starts.
type Mark int

// Begin opens a field that holds a message. What is written until End goes into it.
func (w *Writer) Begin(number Number) Mark {
	w.b = append(protowire.AppendTag(w.b, number, protowire.BytesType), 0)
	return Mark(len(w.b))
}

// End closes the message that Begin opened, and returns its bytes, which are
// valid until the next End.
func (w *Writer) End(mark Mark) []byte {
	start, size := int(mark), len(w.b)-int(mark)
	// Begin left one byte for the length, which is enough for most messages.
	if extra := protowire.SizeVarint(uint64(size)) - 1; extra > 0 {
		w.b = slices.Grow(w.b, extra)[:len(w.b)+extra]
		copy(w.b[start+extra:], w.b[start:])
	}
	protowire.AppendVarint(w.b[:start-1], uint64(size))
	return w.b[len(w.b)-size:]
}
