package jaxb

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Element is a body that was read, in whichever form it came. An array
// becomes repeated children, and a null no child. The methods of a nil Element
// return zero values, so a path needs no check at each step.
type Element struct {
	name     string
	text     string
	children []*Element
	*body
}

// All returns the children with the given name.
func (e *Element) All(name string) []*Element {
	if e == nil {
		return nil
	}
	var all []*Element
	for _, child := range e.children {
		if child.name == name {
			all = append(all, child)
		}
	}
	return all
}

// Child returns the last child with the given name, or nil.
func (e *Element) Child(name string) *Element {
	if all := e.All(name); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Raw returns the element's text with the spaces around it.
func (e *Element) Raw() string {
	if e == nil {
		return ""
	}
	if len(e.children) > 0 {
		e.fail("%s: expected text, found the field %q", e.name, e.children[0].name)
	}
	return e.text
}

// Text returns a child's text, trimmed.
func (e *Element) Text(name string) string { return strings.TrimSpace(e.Child(name).Raw()) }

// Texts returns the trimmed text of each child with the given name.
func (e *Element) Texts(name string) []string {
	var texts []string
	for _, child := range e.All(name) {
		texts = append(texts, strings.TrimSpace(child.Raw()))
	}
	return texts
}

// Int64 returns a child's number, or 0 if there is no such child.
func (e *Element) Int64(name string) int64 { return e.number(name, 64) }

// Int32 returns a child's number, or 0 if there is no such child.
func (e *Element) Int32(name string) int32 { return int32(e.number(name, 32)) }

func (e *Element) number(name string, bits int) int64 {
	if e.Child(name) == nil {
		return 0
	}
	n, err := strconv.ParseInt(e.Text(name), 10, bits)
	if err != nil {
		e.fail("%s: %q is not a whole number of %d bits", name, e.Text(name), bits)
	}
	return n
}

// Bool returns a child's truth, or fallback if there is no such child.
func (e *Element) Bool(name string, fallback bool) bool {
	if e.Child(name) == nil {
		return fallback
	}
	b, err := strconv.ParseBool(e.Text(name))
	if err != nil {
		e.fail("%s: %q is neither true nor false", name, e.Text(name))
	}
	return b
}

// Only records a problem for the first child that has none of the given names,
// and for text where fields belong.
func (e *Element) Only(names ...string) {
	if e == nil {
		return
	}
	if strings.TrimSpace(e.text) != "" {
		e.fail("%s: expected the fields %s, found text", e.name, strings.Join(names, ", "))
	}
	if unknown := e.Others(names...); len(unknown) > 0 {
		e.fail("unknown field %q: expected %s", unknown[0], strings.Join(names, ", "))
	}
}

// Others returns the names of the children that have none of the given names.
func (e *Element) Others(names ...string) []string {
	var others []string
	for _, child := range e.children {
		if !slices.Contains(names, child.name) {
			others = append(others, child.name)
		}
	}
	return others
}

func (e *Element) fail(format string, args ...any) {
	const enough = 10
	if len(e.problems) < enough {
		e.problems = append(e.problems, fmt.Errorf(format, args...))
	}
}

// Err returns the problems that reading values from this body has met so far.
func (e *Element) Err() error { return errors.Join(e.problems...) }
