// Package javamap reads and writes a HashMap of strings in Java's serialization,
// which is how Hadoop keeps the scheduler's configuration in ZooKeeper.
package javamap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"unicode/utf16"
)

// header is the stream's magic and the description of the class, with its two fields.
const header = "\xac\xed\x00\x05sr\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03\x00\x02" +
	"F\x00\x0aloadFactorI\x00\x09thresholdxp"

const (
	tagNull       = 0x70
	tagReference  = 0x71
	tagString     = 0x74
	tagBlock      = 0x77
	tagEnd        = 0x78
	tagLongString = 0x7c
	// firstString is the first handle after those of the class and the map.
	firstString = 0x7e0002
)

var errMalformed = errors.New("it is not a Java HashMap of strings")

// Encode returns the map as ObjectOutputStream would write it.
func Encode(m map[string]string) []byte {
	b := append([]byte(header), 0x3f, 0x40, 0, 0, 0, 0, 0, 12, tagBlock, 8, 0, 0, 0, 16) // Java sizes the table anew
	b = binary.BigEndian.AppendUint32(b, uint32(len(m)))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		b = appendString(appendString(b, key), m[key])
	}
	return append(b, tagEnd)
}

// appendString writes Java's own UTF-8, which encodes each half of a surrogate pair, and NUL in two bytes.
func appendString(b []byte, s string) []byte {
	var text []byte
	for _, u := range utf16.Encode([]rune(s)) {
		switch {
		case u > 0 && u < 0x80:
			text = append(text, byte(u))
		case u < 0x800:
			text = append(text, 0xc0|byte(u>>6), 0x80|byte(u&0x3f))
		default:
			text = append(text, 0xe0|byte(u>>12), 0x80|byte(u>>6&0x3f), 0x80|byte(u&0x3f))
		}
	}
	if len(text) > 0xffff {
		return append(binary.BigEndian.AppendUint64(append(b, tagLongString), uint64(len(text))), text...)
	}
	return append(binary.BigEndian.AppendUint16(append(b, tagString), uint16(len(text))), text...)
}

// Decode is the reverse of Encode. It reads a null as "".
func Decode(data []byte) (map[string]string, error) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	d := &decoder{rest: rest, bad: !ok}
	d.take(14)
	m := map[string]string{}
	for n := d.number(4); n > 0 && !d.bad; n-- {
		key := d.string()
		m[key] = d.string()
	}
	if d.number(1) != tagEnd || d.bad {
		return nil, errMalformed
	}
	return m, nil
}

type decoder struct {
	rest    []byte
	strings []string
	bad     bool
}

func (d *decoder) take(n uint64) (taken []byte) {
	if d.bad = d.bad || n > uint64(len(d.rest)); !d.bad {
		taken, d.rest = d.rest[:n], d.rest[n:]
	}
	return taken
}

func (d *decoder) number(size uint64) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) string() string {
	var text []byte
	switch d.number(1) {
	case tagNull:
		return ""
	case tagString:
		text = d.take(d.number(2))
	case tagLongString:
		text = d.take(d.number(8))
	case tagReference:
		if i := d.number(4) - firstString; i < uint64(len(d.strings)) {
			return d.strings[i]
		}
		fallthrough
	default:
		d.bad = true
	}
	var units []uint16
	for _, b := range text {
		switch last := len(units) - 1; {
		case b < 0x80:
			units = append(units, uint16(b))
		case b >= 0xc0:
			units = append(units, uint16(b&0x1f))
		case last >= 0:
			units[last] = units[last]<<6 | uint16(b&0x3f)
		}
	}
	d.strings = append(d.strings, string(utf16.Decode(units)))
	return d.strings[len(d.strings)-1]
}
