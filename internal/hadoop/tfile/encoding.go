// Package tfile writes and reads aggregated logs: one file for each application
// and node, in the TFile format or the indexed one, both of which `yarn logs` reads.
//
// A TFile is a magic number, blocks of key-value records, three named blocks
// that describe those, an index of the named blocks, and a tail that points at
// the index. The first records name the owner and the ACLs; each further one
// holds all the logs of one container.
package tfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

const (
	magic    = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	version  = "\x00\x01\x00\x00"
	tailSize = 8 + len(version) + len(magic)

	// The codecs. Hadoop's "gz" is a zlib stream.
	plain      = "none"
	compressed = "gz"

	blockIndex = "data:BCFile.index"

	versionKey = "VERSION"
	aclKey     = "APPLICATION_ACL"
	ownerKey   = "APPLICATION_OWNER"
	viewACL    = "VIEW_APP"
	modifyACL  = "MODIFY_APP"
)

// Header says whose logs a file holds, and who else may see them.
type Header struct{ Owner, ViewACL, ModifyACL string }

func (h Header) check() error {
	if max(len(h.Owner), len(h.ViewACL), len(h.ModifyACL)) > maxText {
		return fmt.Errorf("an application's owner or ACL is longer than the %d bytes that aggregated logs allow", maxText)
	}
	return nil
}

// Log describes one log file of a container.
type Log struct {
	Container, Name string
	Size            int64
	Modified        int64 // in Unix milliseconds; only the indexed format keeps it
}

// FileName returns the name of the file of the node host:port.
func FileName(node string) string { return strings.ReplaceAll(node, ":", "_") }

// appendInt appends TFile's own kind of variable-length integer. The first byte
// gives the width, and for up to four bytes also holds the highest bits.
func appendInt(b []byte, n int64) []byte {
	var first, width int64
	switch {
	case n >= -32 && n < 128:
		first = n
	case n >= -20<<8 && n < 20<<8:
		first, width = n>>8-52, 1
	case n >= -1<<20 && n < 1<<20:
		first, width = n>>16-88, 2
	case n >= -1<<27 && n < 1<<27:
		first, width = n>>24-112, 3
	default:
		for width = 4; width < 8 && n>>(8*width-1) != n>>63; width++ {
		}
		first = width - 129
	}
	return append(append(b, byte(first)), binary.BigEndian.AppendUint64(nil, uint64(n))[8-width:]...)
}

func appendString(b []byte, s string) []byte { return append(appendInt(b, int64(len(s))), s...) }

// appendUTF appends a string as Java's writeUTF does: each UTF-16 unit on its
// own, and zero in two bytes.
func appendUTF(b []byte, s string) []byte {
	var body []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		switch {
		case unit > 0 && unit < 0x80:
			body = append(body, byte(unit))
		case unit < 0x800:
			body = append(body, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			body = append(body, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return append(binary.BigEndian.AppendUint16(b, uint16(len(body))), body...)
}

// decoder reads values until one fails, and then gives zeros.
type decoder struct {
	*bufio.Reader
	err error
}

func newDecoder(r io.Reader) *decoder { return &decoder{Reader: bufio.NewReader(r)} }

func (d *decoder) atEnd() bool {
	_, err := d.Peek(1)
	return errors.Is(err, io.EOF)
}

func (d *decoder) bytes(n int64) []byte {
	if d.err == nil && (n < 0 || n > 1<<16) {
		d.err = fmt.Errorf("a name is said to be %d bytes long", n)
	}
	if d.err != nil {
		return nil
	}
	b := make([]byte, n)
	if _, d.err = io.ReadFull(d, b); errors.Is(d.err, io.EOF) {
		d.err = io.ErrUnexpectedEOF
	}
	return b
}

// shift appends width bytes to the low end of n.
func (d *decoder) shift(n, width int64) int64 {
	for _, b := range d.bytes(width) {
		n = n<<8 | int64(b)
	}
	return n
}

func (d *decoder) int() int64 {
	switch first := int64(int8(d.shift(0, 1))); {
	case first >= -32:
		return first
	case first >= -72:
		return d.shift(first+52, 1)
	case first >= -104:
		return d.shift(first+88, 2)
	case first >= -120:
		return d.shift(first+112, 3)
	default:
		return d.shift(int64(int8(d.shift(0, 1))), first+128)
	}
}

func (d *decoder) string() string { return string(d.bytes(d.int())) }

func (d *decoder) utf() string {
	var units []uint16
	for _, b := range d.bytes(d.shift(0, 2)) {
		switch {
		case b < 0x80:
			units = append(units, uint16(b))
		case b >= 0xc0:
			units = append(units, uint16(b&0x1f))
		case len(units) > 0:
			units[len(units)-1] = units[len(units)-1]<<6 | uint16(b&0x3f)
		}
	}
	return string(utf16.Decode(units))
}
