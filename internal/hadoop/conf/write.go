package conf

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

// XML returns c as a document that [Parse] and Hadoop read back to the same values.
func (c *Config) XML() []byte {
	var b bytes.Buffer
	b.WriteString(xml.Header + "<configuration>\n")
	for _, p := range c.properties {
		// An empty <value/> sets nothing; only the attribute sets "".
		attribute, value := ` value=""`, ""
		if p.Value != "" {
			attribute, value = "", "    <value>"+escape(p.Value)+"</value>\n"
		}
		fmt.Fprintf(&b, "  <property%s>\n    <name>%s</name>\n%s", attribute, escape(p.Key), value)
		if p.Final {
			b.WriteString("    <final>true</final>\n")
		}
		b.WriteString("  </property>\n")
	}
	b.WriteString("</configuration>\n")
	return b.Bytes()
}

// readable undoes the escapes that text between tags does not need, so that
// JSON rules and long lists stay legible.
var readable = strings.NewReplacer("&#34;", `"`, "&#39;", "'", "&#xA;", "\n", "&#x9;", "\t")

func escape(s string) string { return readable.Replace(escapeAll(s)) }

func escapeAll(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s)) // a Builder cannot fail
	return b.String()
}

// XMLInPlace is like [Config.XML], but keeps each property of the named file on
// its own line number, so that whoever reads it reports the right lines. The
// properties of other files go on the first line.
func (c *Config) XMLInPlace(file string) []byte {
	lineOf := func(p Property) int {
		if p.File != file {
			return 1
		}
		return p.Line
	}
	b := bytes.NewBufferString("<configuration>")
	line := 1
	for _, p := range slices.SortedStableFunc(c.All(), func(a, b Property) int { return lineOf(a) - lineOf(b) }) {
		for ; line < lineOf(p); line++ {
			b.WriteByte('\n')
		}
		fmt.Fprintf(b, `<property name="%s" value="%s" final="%t"/>`, escapeAll(p.Key), escapeAll(p.Value), p.Final)
	}
	b.WriteString("</configuration>\n")
	return b.Bytes()
}
