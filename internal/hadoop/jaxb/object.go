// Package jaxb writes and reads the bodies of Hadoop's REST APIs.
//
// Hadoop describes each body as an XML element and derives its JSON from that,
// in one of three dialects. So a body is built once here, as an [Object], and
// written in whichever form the caller asked for.
package jaxb

import (
	"iter"
	"maps"
	"slices"
)

// An Object is an element's children, by name. A value is a string, bool, int,
// int32, int64, float32, float64, Object, []Object, []string, iter.Seq[Object]
// or [Repeated]. As in Hadoop, nil values and empty lists are left out.
type Object map[string]any

// Type is the key of an Object's class: "type" in JSON, xsi:type in XML.
const Type = "@type"

// Repeated is a list that JSON shows as one key given many times, which is how
// Hadoop writes Java maps in its natural dialects.
type Repeated []Object

// A Dialect is one of the ways in which Hadoop turns an element into JSON.
type Dialect int

const (
	// Wrapped has a root key, real numbers and booleans, and arrays for lists.
	Wrapped Dialect = iota
	// Bare is Wrapped without the root key.
	Bare
	// Mapped has no root key. Scalars are strings, a list of one is its
	// element, and an empty element is null.
	Mapped
)

// A Document is a whole body.
type Document struct {
	Root    string
	Dialect Dialect
	Body    Object
}

// Optional returns s, or for an empty s the nil that leaves a field out.
func Optional(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// Each lists the objects made from items. They are made as they are written,
// so that a long list is never in memory at once.
func Each[T any](items []T, object func(T) Object) any {
	if len(items) == 0 {
		return nil
	}
	return iter.Seq[Object](func(yield func(Object) bool) {
		for _, item := range items {
			if !yield(object(item)) {
				return
			}
		}
	})
}

// names returns the keys to write, in order. [Type] sorts first, where Java's
// readers need it.
func (o Object) names() []string {
	names := slices.AppendSeq(make([]string, 0, len(o)), maps.Keys(o))
	names = slices.DeleteFunc(names, func(name string) bool { return absent(o[name]) })
	slices.Sort(names)
	return names
}

func absent(value any) bool {
	switch v := value.(type) {
	case Object:
		return v == nil
	case []Object:
		return len(v) == 0
	case Repeated:
		return len(v) == 0
	case []string:
		return len(v) == 0
	}
	return value == nil
}

// elements returns the members of a list, or false for any other value.
func elements(value any) (iter.Seq[any], bool) {
	switch v := value.(type) {
	case []string:
		return boxed(slices.Values(v)), true
	case []Object:
		return boxed(slices.Values(v)), true
	case Repeated:
		return boxed(slices.Values(v)), true
	case iter.Seq[Object]:
		return boxed(v), true
	}
	return nil, false
}

func boxed[T any](seq iter.Seq[T]) iter.Seq[any] {
	return func(yield func(any) bool) {
		for v := range seq {
			if !yield(v) {
				return
			}
		}
	}
}
