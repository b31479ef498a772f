package conf

import (
	"bytes"
	"encoding/xml"
	"fmt"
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

func escape(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s)) // a Builder cannot fail
	return readable.Replace(b.String())
}
