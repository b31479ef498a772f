package tfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// The indexed format keeps its index in Java's object serialization. This is as
// much of that as the index needs.
const (
	javaStream = "\xac\xed\x00\x05"

	tagNull      = 0x70
	tagReference = 0x71
	tagClass     = 0x72
	tagObject    = 0x73
	tagString    = 0x74
	tagBlock     = 0x77
	tagEnd       = 0x78
	tagEnum      = 0x7e

	firstHandle = 0x7e0000
	maxNesting  = 32

	writesItself, serializable, isEnum = 0x01, 0x02, 0x10
)

// javaClass describes a class. Its fields come in Java's order: numbers first, each kind by name.
type javaClass struct {
	name    string
	version uint64
	flags   byte
	fields  []javaField
	parent  *javaClass
}

// javaField has the JVM's name for its type, such as "J" or "Ljava/lang/String;".
type javaField struct{ name, kind string }

// javaObject has fields that are int64, string, *javaObject or nil. A list's items, or a
// map's keys and values in turn, are its contents. An enum's constant is just its name.
type javaObject struct {
	class    *javaClass
	fields   map[string]any
	block    []byte // what a collection writes before its contents
	contents []any
}

type javaEnum struct {
	class *javaClass
	name  string
}

var (
	enumClass = &javaClass{name: "java.lang.Enum", flags: serializable | isEnum}
	listClass = &javaClass{"java.util.ArrayList", 0x7881d21d99c7619d, serializable | writesItself, []javaField{{"size", "I"}}, nil}
	mapClass  = &javaClass{"java.util.HashMap", 0x0507dac1c31660d1, serializable | writesItself, []javaField{{"loadFactor", "F"}, {"threshold", "I"}}, nil}

	numberWidths = map[string]int{"B": 1, "Z": 1, "C": 2, "S": 2, "I": 4, "F": 4, "J": 8, "D": 8}
)

func javaList(items []any) *javaObject {
	return &javaObject{listClass, map[string]any{"size": int64(len(items))}, binary.BigEndian.AppendUint32(nil, uint32(len(items))), items}
}

func javaMap(pairs []any) *javaObject {
	const threeQuarters, buckets = 0x3f400000, 16 // Java sizes the table anew
	block := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, buckets), uint32(len(pairs)/2))
	return &javaObject{mapClass, map[string]any{"loadFactor": int64(threeQuarters), "threshold": int64(12)}, block, pairs}
}

func (o *javaObject) text(field string) string  { s, _ := o.fields[field].(string); return s }
func (o *javaObject) number(field string) int64 { n, _ := o.fields[field].(int64); return n }

// contentsOf returns nothing unless value is a collection.
func contentsOf(value any) []any {
	if o, ok := value.(*javaObject); ok {
		return o.contents
	}
	return nil
}

// objectsOf leaves out a map's keys.
func objectsOf(value any) (objects []*javaObject) {
	for _, item := range contentsOf(value) {
		if o, ok := item.(*javaObject); ok {
			objects = append(objects, o)
		}
	}
	return objects
}

// appendJava repeats what Java would refer back to, which its reader allows.
func appendJava(b []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return appendUTF(append(b, tagString), v)
	case javaEnum:
		return appendJava(appendClass(append(b, tagEnum), v.class), v.name)
	case *javaObject:
		b = appendClass(append(b, tagObject), v.class)
		for _, f := range v.class.fields {
			if width, isNumber := numberWidths[f.kind]; isNumber {
				b = append(b, binary.BigEndian.AppendUint64(nil, uint64(v.number(f.name)))[8-width:]...)
			} else {
				b = appendJava(b, v.fields[f.name])
			}
		}
		if v.class.flags&writesItself == 0 {
			return b
		}
		b = append(append(b, tagBlock, byte(len(v.block))), v.block...)
		for _, item := range v.contents {
			b = appendJava(b, item)
		}
		return append(b, tagEnd)
	}
	return append(b, tagNull)
}

func appendClass(b []byte, c *javaClass) []byte {
	if c == nil {
		return append(b, tagNull)
	}
	b = binary.BigEndian.AppendUint64(appendUTF(append(b, tagClass), c.name), c.version)
	b = binary.BigEndian.AppendUint16(append(b, c.flags), uint16(len(c.fields)))
	for _, f := range c.fields {
		if b = appendUTF(append(b, f.kind[0]), f.name); len(f.kind) > 1 {
			b = appendJava(b, f.kind)
		}
	}
	return appendClass(append(b, tagEnd), c.parent)
}

// javaReader remembers its first failure, as its decoder does.
type javaReader struct {
	*decoder
	handles []any
	depth   int
}

// endOfContents is what value returns for tagEnd.
type endOfContents struct{}

func (r *javaReader) number(width int) int64 {
	return r.shift(0, int64(width))
}

func (r *javaReader) remember(value any) any {
	r.handles = append(r.handles, value)
	return value
}

func (r *javaReader) value() any {
	if r.depth++; r.depth > maxNesting {
		r.fail(errors.New("its objects are nested too deeply"))
	}
	defer func() { r.depth-- }()
	switch tag := r.number(1); {
	case r.err != nil, tag == tagEnd:
		return endOfContents{}
	case tag == tagNull:
	case tag == tagString:
		return r.remember(r.utf())
	case tag == tagBlock:
		return r.bytes(r.number(1))
	case tag == tagClass:
		return r.class()
	case tag == tagObject:
		return r.object()
	case tag == tagEnum:
		r.value() // its class
		at := len(r.handles)
		r.remember(nil)
		name := r.value()
		r.handles[at] = name
		return name
	case tag == tagReference:
		if at := r.number(4) - firstHandle; at >= 0 && at < int64(len(r.handles)) {
			return r.handles[at]
		}
		r.fail(errors.New("it refers to an object that it does not hold"))
	default:
		r.fail(fmt.Errorf("it holds a Java value of kind %#x", tag))
	}
	return nil
}

func (r *javaReader) class() *javaClass {
	c := &javaClass{name: r.utf(), version: uint64(r.number(8)), flags: byte(r.number(1))}
	r.remember(c)
	for n := r.number(2); n > 0 && r.err == nil; n-- {
		f := javaField{kind: string(r.bytes(1))}
		if f.name = r.utf(); numberWidths[f.kind] == 0 {
			r.value() // the name of its class
		}
		c.fields = append(c.fields, f)
	}
	r.contents()
	c.parent, _ = r.value().(*javaClass)
	return c
}

func (r *javaReader) object() *javaObject {
	o := &javaObject{fields: map[string]any{}}
	o.class, _ = r.value().(*javaClass)
	r.remember(o)
	var lineage []*javaClass
	for c := o.class; c != nil && len(lineage) < maxNesting; c = c.parent {
		lineage = append(lineage, c)
	}
	for _, c := range slices.Backward(lineage) {
		for _, f := range c.fields {
			if r.err != nil {
				return o
			} else if width, isNumber := numberWidths[f.kind]; isNumber {
				o.fields[f.name] = r.number(width)
			} else {
				o.fields[f.name] = r.value()
			}
		}
		if c.flags&writesItself != 0 {
			o.contents = append(o.contents, r.contents()...)
		}
	}
	return o
}

func (r *javaReader) contents() (items []any) {
	for {
		switch item := r.value(); item.(type) {
		case endOfContents:
			return items
		case []byte:
		default:
			items = append(items, item)
		}
	}
}

func (r *javaReader) fail(err error) { r.err = cmp.Or(r.err, err) }
