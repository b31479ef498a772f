package jaxb

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

// maxDepth is far above the seven levels of Hadoop's deepest body.
const maxDepth = 32

var (
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", maxDepth)
	errTrailing = errors.New("more follows the end of the document")
)

// An Element is a body that was read, in whichever form it came. An array
// becomes repeated children, and a null no child. The methods of a nil Element
// return zero values, so a path needs no check at each step.
type Element struct {
	name     string
	text     string
	children []*Element
	// problems is shared by all elements of one body.
	problems *[]error
}

func (e *Element) add(name string) *Element {
	child := &Element{name: name, problems: e.problems}
	e.children = append(e.children, child)
	return child
}

// ReadJSON reads any dialect. A root key, if present, must be named root.
func ReadJSON(r io.Reader, root string) (*Element, error) {
	d := json.NewDecoder(r)
	d.UseNumber()
	top := &Element{problems: new([]error)}
	if first, err := d.Token(); err != nil {
		return nil, err
	} else if first != json.Delim('{') {
		return nil, errors.New("expected a JSON object")
	}
	if err := top.readFields(d, 0); err != nil {
		return nil, err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return nil, errTrailing
	}
	if len(top.children) == 1 && top.children[0].name == root && len(top.children[0].children) > 0 {
		return top.children[0], nil
	}
	return top, nil
}

// readFields reads by token, since Hadoop's clients may repeat a key.
func (e *Element) readFields(d *json.Decoder, depth int) error {
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		if err := e.readValue(d, fmt.Sprint(key), depth+1); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

func (e *Element) readValue(d *json.Decoder, name string, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	token, err := d.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token == json.Delim('{'):
		return e.add(name).readFields(d, depth)
	case token == json.Delim('['):
		for d.More() {
			if err := e.readValue(d, name, depth+1); err != nil {
				return err
			}
		}
		_, err = d.Token()
		return err
	}
	e.add(name).text = fmt.Sprint(token)
	return nil
}

// ReadXML reads a document whose top element is named root.
func ReadXML(r io.Reader, root string) (*Element, error) {
	d := xml.NewDecoder(r)
	d.CharsetReader = charset.NewReaderLabel
	document := &Element{problems: new([]error)}
	if err := document.readContent(d, 0); !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.children) != 1 || document.children[0].name != root {
		return nil, fmt.Errorf("expected one <%s> element", root)
	}
	return document.children[0], nil
}

func (e *Element) readContent(d *xml.Decoder, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	var text strings.Builder
	for {
		token, err := d.Token()
		switch t := token.(type) {
		case xml.StartElement:
			err = e.add(t.Name.Local).readContent(d, depth+1)
		case xml.CharData:
			text.Write(t)
		case xml.EndElement:
			e.text = text.String()
			return nil
		}
		if err != nil {
			return err
		}
	}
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
	if len(*e.problems) < enough {
		*e.problems = append(*e.problems, fmt.Errorf(format, args...))
	}
}

// Err returns the problems that reading values from this body has met so far.
func (e *Element) Err() error { return errors.Join(*e.problems...) }
