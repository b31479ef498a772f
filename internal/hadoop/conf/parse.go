package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxElementDepth is how deeply the elements of a document may nest.
const MaxElementDepth = 64

// annotations are the elements of a <property> that Hadoop and Ambari write for people.
var annotations = []string{"description", "source", "tag", "display-name"}

// NewDecoder returns an XML decoder that honours a byte-order mark and the
// document's declared encoding.
func NewDecoder(data []byte) *xml.Decoder {
	d := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	d.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // already decoded, by its mark
		}
		return charset.NewReaderLabel(label, input)
	}
	return d
}

// parser reads one document.
type parser struct {
	*loader
	decoder *xml.Decoder
	name    string
	depth   int
}

func (l *loader) document(name string, data []byte) {
	p := &parser{loader: l, decoder: NewDecoder(data), name: name}
	if l.config.Len() == 0 { // a guess, which few real properties are short enough to cut
		l.config.reserve(min(bytes.Count(data, []byte("</property>")), len(data)/64))
	}
	err := p.root()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		l.fail(Source{name, syntax.Line}, "malformed XML: %s", syntax.Msg)
	} else if err != nil {
		l.fail(p.here(), "%v", err)
	}
}

func (p *parser) here() Source {
	line, _ := p.decoder.InputPos()
	return Source{p.name, line}
}

func (p *parser) root() error {
	var root string
	before := p.config.Len()
	err := p.children(nil, func(e xml.StartElement) error {
		if root != "" {
			return fmt.Errorf("malformed XML: <%s> comes after the end of <%s>", e.Name.Local, root)
		}
		root = e.Name.Local
		return p.element(e)
	})
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case root == "":
		return errors.New("malformed XML: there is no <configuration> element")
	case root != "configuration" && len(p.open) <= 1 && p.config.Len() == before:
		return fmt.Errorf("this is not a Hadoop configuration: its root is <%s>, not <configuration>", root)
	}
	return nil
}

// children reads to the end of the current element. It hands each child to
// visit, which must consume it, and gathers text if text is not nil.
func (p *parser) children(text *strings.Builder, visit func(xml.StartElement) error) error {
	if p.depth++; p.depth > MaxElementDepth {
		return fmt.Errorf("elements are nested deeper than the limit of %d", MaxElementDepth)
	}
	defer func() { p.depth-- }()
	for afterText := false; ; {
		start := p.here()
		token, err := p.decoder.Token()
		// A tag that lacks its ">" fails at the next one, which may be lines later.
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok && afterText {
			syntax.Line = start.Line
		}
		_, afterText = token.(xml.CharData)
		switch t := token.(type) {
		case xml.StartElement:
			err = visit(t)
		case xml.EndElement:
			return nil
		case xml.CharData:
			if text != nil {
				text.Write(t)
			}
		case xml.Directive:
			if bytes.Contains(t, []byte("<!ENTITY")) {
				err = errors.New("entities declared in a DOCTYPE are not supported; use ${property} or <xi:include>")
			}
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) skip(xml.StartElement) error { return p.children(nil, p.skip) }

// element finds properties at any depth, as Hadoop does.
func (p *parser) element(e xml.StartElement) error {
	switch e.Name.Local {
	case "property":
		return p.property(e)
	case "include":
		return p.splice(e)
	case "name":
		return p.strayName()
	}
	return p.children(nil, p.element)
}

// strayName warns of a setting that Hadoop would pass over without a word.
func (p *parser) strayName() error {
	at := p.here()
	key, err := p.text()
	p.warn(Property{Key: key, Source: at}, "has no effect, since its <name> is not inside a <property>; add that, in lower case")
	return err
}

func (p *parser) warn(about Property, format string, args ...any) {
	about.Key = strings.TrimSpace(about.Key)
	p.problems = append(p.problems, about.Warnf(format, args...))
}

func (p *parser) property(e xml.StartElement) error {
	property := Property{Source: p.here()}
	var hasValue bool
	var unknown string // an element with text, which may be meant for the value
	property.Key, _ = attribute(e, "name")
	property.Value, hasValue = attribute(e, "value")
	final, _ := attribute(e, "final")
	err := p.children(nil, func(child xml.StartElement) error {
		if child.Name.Local == "property" {
			return errors.New("a <property> inside another: close the one before with </property>")
		}
		at := p.here()
		text, err := p.text()
		switch {
		case text == "":
		case child.Name.Local == "name":
			if property.Key != "" && property.Key != text {
				p.warn(property, "has no effect, since another <name> follows in the same <property>; give each its own")
			}
			property.Key, property.Source = text, at
		case child.Name.Local == "value":
			property.Value, hasValue = text, true
		case child.Name.Local == "final":
			final = text
		case !slices.Contains(annotations, child.Name.Local):
			unknown = child.Name.Local
		}
		return err
	})
	property.Key, property.Final = strings.TrimSpace(property.Key), final == "true"
	switch {
	case err == nil && !hasValue && unknown != "":
		p.warn(property, "has no effect, since it has <%s> but no <value>", unknown)
	case err != nil || !hasValue:
	case property.Key == "":
		p.warn(property, "a <property> with no <name> is skipped")
	default:
		p.add(property)
	}
	return err
}

func (p *parser) text() (string, error) {
	var text strings.Builder
	err := p.children(&text, p.skip)
	return text.String(), err
}

func (p *parser) splice(e xml.StartElement) error {
	href, _ := attribute(e, "href")
	at := p.here()
	err := p.include(p.name, strings.TrimSpace(href))
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return fmt.Errorf("cannot include %q: %w", href, err)
	}
	err = p.children(nil, func(child xml.StartElement) error {
		if missing && child.Name.Local == "fallback" {
			missing = false
			return p.children(nil, p.element)
		}
		return p.skip(child)
	})
	if missing {
		p.fail(at, "cannot include %q: there is no such file, and no <xi:fallback>", href)
	}
	return err
}

func attribute(e xml.StartElement, name string) (string, bool) {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value, true
		}
	}
	return "", false
}
