package resource

import (
	"strings"
	"testing"
)

func TestParseAmount(t *testing.T) {
	memory := Basic()[Memory]
	for text, want := range map[string]int64{
		"4096": 4096, "10Gi": 10240, "10G": 9536, "1.5Gi": 1536, " 2 GiB ": 2048, "2gi": 2048, "0": 0, "1Ti": 1 << 20,
	} {
		if got, err := memory.ParseAmount(text); got != want || err != nil {
			t.Errorf("ParseAmount(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "not an amount", "NaN": "not an amount", "1e9": "not an amount", "-1": "negative",
		"2g": "unknown unit", "512m": "check the unit", "99999999999999999999": "above the limit", "2000Pi": "above the limit",
	} {
		if _, err := memory.ParseAmount(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseAmount(%q) failed with %v; want %q", text, err, want)
		}
	}
}

func TestNewTypesRefusals(t *testing.T) {
	var many []Type
	for _, name := range strings.Split("abcdefg", "") {
		many = append(many, Type{Name: name})
	}
	for want, extra := range map[string][]Type{
		"built in":            {{Name: "memory"}},
		"twice":               {{Name: GPUName}, {Name: GPUName}},
		"not a resource type": {{Name: "a b"}},
		"unknown unit":        {{Name: "disk", Unit: "X"}},
		"the limit is 8":      many,
	} {
		if _, err := NewTypes(extra...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("NewTypes(%v) failed with %v; want %q", extra, err, want)
		}
	}
}

func TestFormatIsExact(t *testing.T) {
	types, _ := NewTypes(Type{Name: GPUName}, Type{Name: "disk", Unit: "Gi"})
	for v, want := range map[Vector]string{
		Of(9216, 1):         "9 GiB, 1 vcore",
		Of(1536, 2, 1):      "1.5 GiB, 2 vcores, 1 GPU",
		Of(71679, 0, 0, 20): "71679 MiB, 0 vcores, 20Gi disk",
		Of(3<<20, 2, 2):     "3 TiB, 2 vcores, 2 GPUs",
	} {
		if got := types.Format(v); got != want {
			t.Errorf("Format(%v) = %q; want %q", v, got, want)
		}
		if back, err := types.FromMap(types.Map(v)); back != v || err != nil {
			t.Errorf("%v came back from a map as %v, %v", v, back, err)
		}
	}
}
