package wire

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed means that some bytes are not a protobuf message.
var ErrMalformed = errors.New("it is not valid protobuf")

// A Reader steps through the fields of a message. A number that is asked of
// another kind of field is zero; bytes or a message are malformed.
type Reader struct {
	// Number is the current field's.
	Number Number

	message []byte
	// The field is message[start:end], and its value begins at value. Slices in their
	// place would make the compiler put *err on the heap.
	start, value, end int
	kind              protowire.Type
	integer           uint64
	err               *error
}

// NewReader returns a Reader that is before the first field. If it, or a Reader
// of a nested message, meets malformed bytes, it stops and sets *err.
func NewReader(encoded []byte, err *error) Reader { return Reader{message: encoded, err: err} }

// Next moves to the next field, and reports whether there is one.
func (r *Reader) Next() bool {
	if r.end == len(r.message) || *r.err != nil {
		return false
	}
	r.start = r.end
	tag, ok := r.varint()
	r.Number, r.kind = protowire.DecodeTag(tag)
	r.integer = 0
	var size uint64
	switch {
	case !ok || r.Number < protowire.MinValidNumber || r.Number > protowire.MaxValidNumber:
		ok = false
	case r.kind == protowire.VarintType:
		r.integer, ok = r.varint()
	case r.kind == protowire.BytesType:
		size, ok = r.varint()
	case r.kind == protowire.Fixed32Type:
		size = 4
	case r.kind == protowire.Fixed64Type:
		size = 8
	default: // Hadoop has no groups
		ok = false
	}
	if !ok || size > uint64(len(r.message)-r.end) {
		*r.err = ErrMalformed
		return false
	}
	r.value, r.end = r.end, r.end+int(size)
	return true
}

func (r *Reader) varint() (uint64, bool) {
	if r.end < len(r.message) && r.message[r.end] < 0x80 {
		r.end++
		return uint64(r.message[r.end-1]), true
	}
	value, size := protowire.ConsumeVarint(r.message[r.end:])
	r.end += max(size, 0)
	return value, size > 0
}

// Int returns an int64 field.
func (r Reader) Int() int64 { return int64(r.integer) }

// Int32 returns an int32 or enum field.
func (r Reader) Int32() int32 { return int32(r.integer) }

// Bool returns a bool field.
func (r Reader) Bool() bool { return r.integer != 0 }

// Float returns a float field.
func (r Reader) Float() float32 {
	if r.kind != protowire.Fixed32Type {
		return 0
	}
	bits, _ := protowire.ConsumeFixed32(r.message[r.value:r.end])
	return math.Float32frombits(bits)
}

// Bytes returns a string or bytes field, or a message undecoded. It does not copy.
func (r Reader) Bytes() []byte {
	if r.kind != protowire.BytesType {
		*r.err = ErrMalformed
		return nil
	}
	return r.message[r.value:r.end]
}

// Message returns a Reader of the message in the field.
func (r Reader) Message() Reader { return Reader{message: r.Bytes(), err: r.err} }

// Find returns a Reader that is at the next field of that number, or else reads as zero.
func (r Reader) Find(number Number) Reader {
	for r.Next() {
		if r.Number == number {
			return r
		}
	}
	return Reader{kind: protowire.BytesType, err: r.err}
}

// Field returns the field as it was encoded, with its number.
func (r Reader) Field() []byte { return r.message[r.start:r.end] }

// Span returns the encoded fields from the one that first was at to the current one.
// first is an earlier copy of this Reader.
func (r Reader) Span(first Reader) []byte { return r.message[first.start:r.end] }
