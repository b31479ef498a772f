package fair

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// element is an XML element and the line on which it starts.
type element struct {
	name       string
	line       int
	attributes []xml.Attr
	text       string
	children   []*element
	read       bool
}

// parse returns the document's root element, or else an error and its line.
func parse(data []byte) (root *element, line int, err error) {
	if len(data) > conf.MaxBytes {
		return nil, 1, fmt.Errorf("the file is larger than the limit of %d MiB", conf.MaxBytes>>20)
	}
	d := conf.NewDecoder(data)
	document := &element{}
	err = document.fill(d, 0)
	line, _ = d.InputPos()
	switch {
	case !errors.Is(err, io.EOF):
		return nil, line, fmt.Errorf("malformed XML: %w", err)
	case len(document.children) != 1 || document.children[0].name != "allocations":
		return nil, 1, errors.New("this is not a Fair Scheduler allocation file, whose top element is <allocations>")
	}
	return document.children[0], 0, nil
}

func (e *element) fill(d *xml.Decoder, depth int) error {
	var text strings.Builder
	for {
		token, err := d.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			e.text = text.String()
			return nil
		case xml.StartElement:
			if depth == conf.MaxElementDepth {
				return fmt.Errorf("elements nest deeper than the limit of %d", conf.MaxElementDepth)
			}
			child := &element{name: token.Name.Local, attributes: token.Attr}
			child.line, _ = d.InputPos()
			e.children = append(e.children, child)
			if err := child.fill(d, depth+1); err != nil {
				return err
			}
		}
	}
}

func (e *element) attribute(name string) string {
	for _, a := range e.attributes {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

func (e *element) value() string { return strings.TrimSpace(e.text) }

// all returns the children with one of the names, and marks them as read.
func (e *element) all(names ...string) (found []*element) {
	for _, child := range e.children {
		if slices.Contains(names, child.name) {
			child.read, found = true, append(found, child)
		}
	}
	return found
}

// one returns the last such child, which is the one that counts, or nil.
func (e *element) one(names ...string) *element {
	if found := e.all(names...); len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}
