package jaxb

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// WriteJSON writes the document in its dialect.
func (d Document) WriteJSON(w io.Writer) error {
	out := jsonWriter{writer{bufio.NewWriter(w)}, d.Dialect == Mapped}
	if d.Dialect == Wrapped {
		out.object(Object{d.Root: d.Body})
	} else {
		out.object(d.Body)
	}
	return out.buf.Flush()
}

// WriteXML writes the document as XML.
func (d Document) WriteXML(w io.Writer) error {
	out := xmlWriter{writer{bufio.NewWriter(w)}}
	out.put(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`)
	out.element(d.Root, d.Body)
	return out.buf.Flush()
}

// A writer keeps its first error for Flush.
type writer struct{ buf *bufio.Writer }

func (w writer) put(parts ...string) {
	for _, part := range parts {
		_, _ = w.buf.WriteString(part)
	}
}

type jsonWriter struct {
	writer
	mapped bool
}

func (w jsonWriter) object(o Object) {
	names := o.names()
	if w.mapped && len(names) == 0 {
		w.put("null")
		return
	}
	w.put("{")
	comma := ""
	field := func(name string, value any) {
		w.put(comma, `"`, strings.TrimPrefix(name, "@"), `":`)
		w.value(value)
		comma = ","
	}
	for _, name := range names {
		if repeated, ok := o[name].(Repeated); ok && !w.mapped {
			for _, each := range repeated {
				field(name, each)
			}
		} else {
			field(name, o[name])
		}
	}
	w.put("}")
}

func (w jsonWriter) value(value any) {
	if list, ok := elements(value); ok {
		w.list(list)
		return
	}
	switch v := value.(type) {
	case Object:
		w.object(v)
	case string:
		quoted, _ := json.Marshal(v) // A string always encodes.
		_, _ = w.buf.Write(quoted)
	default:
		if w.mapped {
			w.put(`"`, scalar(v), `"`)
		} else {
			w.put(scalar(v))
		}
	}
}

func (w jsonWriter) list(list iter.Seq[any]) {
	if w.mapped {
		all := slices.Collect(list)
		if len(all) == 1 {
			w.value(all[0])
			return
		}
		list = slices.Values(all)
	}
	w.put("[")
	comma := ""
	for each := range list {
		w.put(comma)
		w.value(each)
		comma = ","
	}
	w.put("]")
}

type xmlWriter struct{ writer }

func (w xmlWriter) element(name string, value any) {
	if list, ok := elements(value); ok {
		for each := range list {
			w.element(name, each)
		}
		return
	}
	object, isObject := value.(Object)
	w.put("<", name)
	if class, ok := object[Type].(string); ok {
		w.put(` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="`, class, `"`)
	}
	w.put(">")
	if !isObject {
		_ = xml.EscapeText(w.buf, []byte(scalar(value)))
	}
	for _, child := range object.names() {
		if child != Type {
			w.element(child, object[child])
		}
	}
	w.put("</", name, ">")
}

func scalar(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float32:
		return decimal(float64(v), 32)
	case float64:
		return decimal(v, 64)
	}
	return fmt.Sprint(value)
}

// decimal keeps Java's ".0", by which typed readers know a float.
func decimal(v float64, bits int) string {
	s := strconv.FormatFloat(v, 'f', -1, bits)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}
