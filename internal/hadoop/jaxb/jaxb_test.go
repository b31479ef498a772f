package jaxb

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestDialects(t *testing.T) {
	body := Object{
		Type: "leaf", "n": 3, "share": float32(50), "on": true, "name": `<"a">`,
		"one": []string{"x"}, "none": []string{}, "gone": nil, "empty": Object{},
		"map":  Object{"entry": Repeated{{"key": "a"}, {"key": "b"}}},
		"lazy": Each([]int{1, 2}, func(i int) Object { return Object{"i": i} }),
	}
	const natural = `{"type":"leaf","empty":{},"lazy":[{"i":1},{"i":2}],"map":{"entry":{"key":"a"},"entry":{"key":"b"}},` +
		`"n":3,"name":"\u003c\"a\"\u003e","on":true,"one":["x"],"share":50.0}`
	for dialect, want := range map[Dialect]string{
		Wrapped: `{"root":` + natural + `}`,
		Bare:    natural,
		Mapped: `{"type":"leaf","empty":null,"lazy":[{"i":"1"},{"i":"2"}],"map":{"entry":[{"key":"a"},{"key":"b"}]},` +
			`"n":"3","name":"\u003c\"a\"\u003e","on":"true","one":"x","share":"50.0"}`,
	} {
		var got strings.Builder
		if err := (Document{"root", dialect, body}).WriteJSON(&got); err != nil || got.String() != want {
			t.Errorf("dialect %d: %v\n got %s\nwant %s", dialect, err, &got, want)
		}
	}
}

func TestAcceptChoosesTheForm(t *testing.T) {
	for accept, want := range map[string]string{
		"":                                 `{"a":{"type":"t","b":"1\u00262"}}`,
		"*/*":                              `{"a":`,
		"application/xml;q=0.5, */*;q=0.9": `{"a":`,
		"application/xml":                  `xsi:type="t"><b>1&amp;2</b></a>`,
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.Header.Set("Accept", accept)
		Document{Root: "a", Body: Object{Type: "t", "b": "1&2"}}.Respond(w, r, 200)
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("Accept %q: got %s, want %s", accept, w.Body, want)
		}
	}
}

var sameBody = []string{
	`{"n":5,"on":true,"e":[{"k":"a"},{"k":"b"}]}`,
	"\ufeff" + `{"n":5,"on":true,"e":[{"k":"a"},{"k":"b"}]}` + "\r\n",
	`{"top":{"n":5,"on":true,"e":[{"k":"a"},{"k":"b"}]}}`,
	`{"n":"5","on":"true","e":{"k":"a"},"e":{"k":"b"},"x":null}`,
	"\ufeff<?xml version=\"1.0\"?>\r\n<top>\r\n <n> 5 </n><on>true</on><e><k>a</k></e><e><k>b</k></e></top>\r\n",
}

func read(text string) (*Element, error) {
	if strings.Contains(text, "<") {
		return ReadXML(strings.NewReader(text), "top")
	}
	return ReadJSON(strings.NewReader(text), "top")
}

func TestEveryFormReadsAlike(t *testing.T) {
	for _, text := range sameBody {
		e, err := read(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var keys []string
		for _, each := range e.All("e") {
			keys = append(keys, each.Text("k"))
		}
		e.Only("n", "on", "e")
		if e.Int32("n") != 5 || !e.Bool("on", false) || !slices.Equal(keys, []string{"a", "b"}) || e.Err() != nil {
			t.Errorf("%s: misread: %v, %v", text, keys, e.Err())
		}
	}
}

func TestBadBodiesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`[1]`:                             "expected a JSON object",
		`{"n":1} {}`:                      "more follows",
		`{"n":1`:                          "EOF",
		`{"n":` + strings.Repeat("[", 99): "nested more than",
		strings.Repeat("<top>", 99):       "nested more than",
		`{"n":[` + strings.Repeat("1,", maxElements+9): "elements",
		`<other/>`:         "expected one <top>",
		`<top><n>1</n>`:    "unexpected EOF",
		`{"n":4294967296}`: "not a whole number of 32 bits",
		`{"n":{"m":1}}`:    "expected text",
		`{"m":1}`:          `unknown field "m"`,
	} {
		e, err := read(text)
		if err == nil {
			e.Int32("n")
			e.Only("n")
			err = e.Err()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range sameBody {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := read(text); (e == nil) == (err == nil) {
			t.Fatalf("element %v with error %v", e, err)
		}
	})
}
