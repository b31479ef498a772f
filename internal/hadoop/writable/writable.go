// Package writable reads and writes the primitives of Hadoop's Writable
// encoding, which credentials and the MapReduce shuffle use.
package writable

import (
	"errors"
	"math/bits"
)

// ErrTruncated reports data that ends before a value does.
var ErrTruncated = errors.New("the data is cut short")

// AppendInt appends a variable-length integer: small values are one byte, and
// others a marker that gives their sign and width, then their magnitude.
func AppendInt(b []byte, n int64) []byte {
	if n >= -112 && n <= 127 {
		return append(b, byte(n))
	}
	marker := -112
	if n < 0 {
		n, marker = ^n, -120
	}
	width := (bits.Len64(uint64(n)) + 7) / 8
	b = append(b, byte(marker-width))
	for i := width - 1; i >= 0; i-- {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

// AppendBytes appends a length and that many bytes. Hadoop's Text is the same.
func AppendBytes[T string | []byte](b []byte, value T) []byte {
	return append(AppendInt(b, int64(len(value))), value...)
}

// Reader takes values from the front of a buffer. After a failure every read
// gives a zero value, so a caller checks Err once, at the end.
type Reader struct {
	rest []byte
	err  error
}

// NewReader returns a reader of data. Byte slices that it returns alias data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	first := r.take(1)
	if first == nil {
		return 0
	}
	marker := int64(int8(first[0]))
	if marker >= -112 {
		return marker
	}
	width, sign := -112-marker, int64(0)
	if marker < -120 {
		width, sign = -120-marker, -1
	}
	var n int64
	for _, b := range r.take(width) {
		n = n<<8 | int64(b)
	}
	return n ^ sign
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(r.Int()) }

// Text reads what AppendBytes wrote, as a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

func (r *Reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.err = ErrTruncated
	}
	if r.err != nil {
		return nil
	}
	value := r.rest[:n:n]
	r.rest = r.rest[n:]
	return value
}
