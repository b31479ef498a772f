package tokens

import (
	"encoding/json"
	"os"
	"testing"

	"heddle/internal/hadoop/token"
	"heddle/internal/manager/store"
)

// The fixture is what a release stored in the middle of a key's roll, with two
// tokens that it had issued. It must never be written again.
func TestTokensOfFormat1StayValid(t *testing.T) {
	var fixture struct {
		Master, Delegation string
		Records            []struct {
			Kind  string
			Key   string
			Value json.RawMessage
		}
	}
	text, _ := os.ReadFile("testdata/format1.json")
	if err := json.Unmarshal(text, &fixture); err != nil {
		t.Fatal(err)
	}
	c := newCluster(t)
	for _, r := range fixture.Records {
		if err := c.store.Commit(t.Context(), []store.Write{{Kind: r.Kind, Key: r.Key, Value: r.Value}}); err != nil {
			t.Fatal(err)
		}
	}
	c.now = c.now.Add(day)
	c.restart()

	master, _ := token.Decode(fixture.Master)
	c.expect("from the fixture", master, "outdated")
	delegation, _ := token.Decode(fixture.Delegation)
	if d, err := c.Delegations.Verify(delegation); err != nil || d.Owner != "alice" || d.RealUser != "hue" || d.Renewer != "oozie" {
		t.Errorf("the delegation token is of %q via %q for %q: %v", d.Owner, d.RealUser, d.Renewer, err)
	}
}
