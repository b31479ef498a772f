package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// load writes files into a fresh working folder, and loads a.xml.
func load(t *testing.T, files map[string]string) (*Config, Problems) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load("a.xml")
}

func document(body string) string { return "<configuration>" + body + "</configuration>" }

func dump(c *Config) string {
	var lines []string
	for p := range c.All() {
		lines = append(lines, fmt.Sprintf("%s %s=%q", p.Source, p.Key, p.Value))
	}
	return strings.Join(lines, "\n")
}

func TestEveryFormOfProperty(t *testing.T) {
	c, problems := load(t, map[string]string{"a.xml": `<?xml version="1.0"?>
<configuration>
  <property>
    <name> spaced </name><value> kept </value><description>a <b>note</b></description>
  </property>
  <property name="attribute" value=""/>
  <property name="child" value="loses"><value><![CDATA[a<b]]><!-- note -->c</value></property>
  <property><name>spaced</name><value/></property>
  <configuration><property name="nested" value="1"><final>true</final></property></configuration>
  <property name="nested" value="2"/>
  <property name="twice" value="1"/>
  <property name="twice" value="2"/>
</configuration>`})
	want := `a.xml:4 spaced=" kept "
a.xml:6 attribute=""
a.xml:7 child="a<bc"
a.xml:9 nested="1"
a.xml:12 twice="2"`
	if got := dump(c); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	want = `a.xml:10: warning: nested: is ignored, because it is marked final at a.xml:9
a.xml:12: warning: twice: is also set at a.xml:11; this later value wins`
	if problems.Error() != want {
		t.Errorf("got\n%s\nwant\n%s", problems, want)
	}
}

func TestEncodings(t *testing.T) {
	text := func(encoding string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\r\n" + document(`<property name="k" value="é"/>`)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text("UTF-16"))
	latin1, _ := charmap.ISO8859_1.NewEncoder().String(text("ISO-8859-1"))
	for name, data := range map[string]string{"mark": "\ufeff" + text("UTF-8"), "utf-16": utf16, "latin-1": latin1} {
		if c, problems := Parse("a.xml", []byte(data)); dump(c) != `a.xml:2 k="é"` {
			t.Errorf("%s: got %s %v", name, dump(c), problems)
		}
	}
}

func TestIncludes(t *testing.T) {
	c, problems := load(t, map[string]string{
		"a.xml": document(`
<xi:include href="sub/b.xml"><xi:fallback><property name="unused" value="1"/></xi:fallback></xi:include>
<xi:include href="gone.xml"><xi:fallback><property name="fallback" value="1"/></xi:fallback></xi:include>`),
		"sub/b.xml": document(`<xi:include href="c.xml"/>`),
		"sub/c.xml": `<property name="deep" value="1"/>`,
	})
	if got := dump(c); got != "sub/c.xml:1 deep=\"1\"\na.xml:3 fallback=\"1\"" || problems != nil {
		t.Errorf("got %s %v", got, problems)
	}
}

func TestRefusals(t *testing.T) {
	include := func(href string) string { return `<xi:include href="` + href + `"/>` }
	deep := map[string]string{"a.xml": document(include("0.xml"))}
	for i := range MaxIncludeDepth + 1 {
		deep[fmt.Sprint(i, ".xml")] = document(include(fmt.Sprint(i+1, ".xml")))
	}
	one := func(text string) map[string]string { return map[string]string{"a.xml": text} }
	for want, files := range map[string]map[string]string{
		"a.xml: error: cannot be read: no such file": {},
		"a.xml:2: error: malformed XML":              one("<configuration>\n<property></configuration>"),
		"there is no <configuration>":                one(""),
		"comes after the end":                        one(document("") + "<property/>"),
		"its root is <allocations>":                  one("<allocations/>"),
		"inside another":                             one(document("<property><property/></property>")),
		"entities declared":                          one(`<!DOCTYPE c [<!ENTITY x SYSTEM "b.xml">]>` + document("&x;")),
		`unsupported version "1.1"`:                  one(`<?xml version="1.1"?>` + document("")),
		"elements are nested deeper":                 one(strings.Repeat("<a>", 1000)),
		"no such file, and no <xi:fallback>":         one(document(include("b.xml"))),
		"only local files":                           one(document(include("http://example.invalid/b.xml"))),
		"not a regular file":                         one(document(include("."))),
		"cycle: a.xml -> b.xml -> a.xml":             {"a.xml": document(include("b.xml")), "b.xml": document(include("a.xml"))},
		"more includes than":                         {"a.xml": document(strings.Repeat(include("b.xml"), MaxIncludes+1)), "b.xml": document("")},
		"includes are nested deeper":                 deep,
		"larger than the limit":                      one(strings.Repeat(" ", MaxBytes+1)),
	} {
		t.Run(want, func(t *testing.T) {
			if _, problems := load(t, files); !problems.HasErrors() || !strings.Contains(problems.Error(), want) {
				t.Errorf("got %q", problems)
			}
		})
	}
}

func TestParseReachesNeitherFilesNorEnvironment(t *testing.T) {
	t.Setenv("SECRET", "s")
	c, problems := Parse("request", []byte(document(`<property name="k" value="${env.SECRET}"/><xi:include href="b.xml"/>`)))
	if !strings.Contains(problems.Error(), "only a file on disk may include") {
		t.Errorf("got %q", problems)
	}
	if got := NewReader(c).String("k", ""); got != "${env.SECRET}" {
		t.Errorf("got %q", got)
	}
}

// What parses is written back to the same keys and values.
func FuzzParse(f *testing.F) {
	f.Add(document(`<property name="a" value=""/><property><name>b</name><value> "x" &lt;&amp;#34; &#xD;` + "\n" + `]]&gt;</value><final>true</final></property>`))
	f.Add(`<property name="a" value="${a}${b}"><value>${c${a}}</value></property>`)
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := Parse("a", []byte(text))
		again, problems := Parse("a", c.XML())
		same := func(a, b Property) bool { return a.Key == b.Key && a.Value == b.Value && a.Final == b.Final }
		if problems != nil || !slices.EqualFunc(c.properties, again.properties, same) {
			t.Fatalf("%s\nbecame\n%s\n%v", dump(c), dump(again), problems)
		}
		for p := range c.All() {
			NewReader(c).Duration(p.Key, 0, 1)
		}
	})
}

func TestXMLInPlaceKeepsLines(t *testing.T) {
	c, _ := Parse("a.xml", []byte(document("\n\n<property>\n<name>a</name><value>1\n\"2\"</value></property>\n<property name='b' value=''/>")))
	if again, problems := Parse("a.xml", c.XMLInPlace("a.xml")); dump(again) != dump(c) || c.Len() != 2 {
		t.Errorf("%s\nbecame\n%s\n%v", dump(c), dump(again), problems)
	}
}
