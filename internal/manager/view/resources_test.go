package view

import (
	"encoding/json"
	"testing"

	"heddle/internal/resource"
)

func TestResourcesSurviveJSON(t *testing.T) {
	types, _ := resource.NewTypes(resource.Type{Name: resource.GPUName}, resource.Type{Name: "disk"})
	text, _ := json.Marshal(Resources{Types: types, Vector: resource.Of(4096, 2, 1, 7)})
	if want := `{"memory-mb":4096,"vcores":2,"yarn.io/gpu":1,"disk":7}`; string(text) != want {
		t.Fatalf("got %s, want %s", text, want)
	}
	var back Resources
	if err := json.Unmarshal(text, &back); err != nil || back.Memory() != 4096 || back.VCores() != 2 || back.Get(resource.GPUName) != 1 || back.Get("disk") != 7 {
		t.Errorf("it came back as %v, %v", back, err)
	}
}

func TestAMemoryOnlyLimitHasNoOtherAmounts(t *testing.T) {
	text, _ := json.Marshal(Resources{Types: resource.Basic(), Vector: resource.Of(4096, 1), MemoryOnly: true})
	var back Resources
	if err := json.Unmarshal(text, &back); err != nil || string(text) != `{"memory-mb":4096,"vcores":null}` || back.String() != "4 GiB" {
		t.Errorf("%s came back as %v, %v", text, back, err)
	}
}
