package javamap

import (
	"maps"
	"strings"
	"testing"
)

func TestRoundTripAndEveryTruncation(t *testing.T) {
	want := map[string]string{"a": "", "naïve": "\x00€🧵", "long": strings.Repeat("x", 70000)}
	data := Encode(want)
	if got, err := Decode(data); err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %.100q, %v", got, err)
	}
	delete(want, "long")
	data = Encode(want)
	for n := range data {
		if _, err := Decode(data[:n]); err == nil {
			t.Errorf("the first %d bytes are accepted", n)
		}
	}
}

func TestReferencesNameEarlierStrings(t *testing.T) {
	data := Encode(map[string]string{"a": "b"})
	data = append(data[:len(data)-5], tagReference, 0, 0x7e, 0, 2, tagEnd)
	if got, err := Decode(data); err != nil || got["a"] != "a" {
		t.Errorf("got %q, %v", got, err)
	}
}
