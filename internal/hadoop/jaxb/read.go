package jaxb

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heddle/internal/hadoop/conf"
)

const (
	// maxDepth is far above the seven levels of Hadoop's deepest body.
	maxDepth = 32
	// maxElements bounds memory, since an element can be written in two bytes.
	maxElements = 1_000_000
)

var (
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", maxDepth)
	errTooMany  = fmt.Errorf("more than %d elements", maxElements)
	errTrailing = errors.New("more follows the end of the document")
)

// A body is what all elements of one document share.
type body struct {
	elements int
	problems []error
}

// check refuses a document that has passed a limit.
func (b *body) check(depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case b.elements > maxElements:
		return errTooMany
	}
	return nil
}

func (e *Element) add(name string) *Element {
	child := &Element{name: name, body: e.body}
	e.elements++
	e.children = append(e.children, child)
	return child
}

// ReadJSON reads any dialect. A root key, if present, must be named root.
func ReadJSON(r io.Reader, root string) (*Element, error) {
	d := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	d.UseNumber()
	top := &Element{body: new(body)}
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
	if err := e.check(depth); err != nil {
		return err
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
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	d := conf.NewDecoder(text)
	document := &Element{body: new(body)}
	if err := document.readContent(d, 0); !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.children) != 1 || document.children[0].name != root {
		return nil, fmt.Errorf("expected one <%s> element", root)
	}
	return document.children[0], nil
}

func (e *Element) readContent(d *xml.Decoder, depth int) error {
	if err := e.check(depth); err != nil {
		return err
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
