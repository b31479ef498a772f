package policy

import (
	"os"
	"strings"
	"testing"
)

// Package site checks the keys that are read.
func TestTheManualListsKeysWithNoEffect(t *testing.T) {
	page, err := os.ReadFile("../../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Keys that have no effect")
	for _, key := range ineffective {
		if !strings.Contains(section, "."+key.start) {
			t.Errorf("add %s, in full, to the last table of docs/keys.md: %s", key.start, key.why)
		}
	}
}
