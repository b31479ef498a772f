package conf

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestExpansion(t *testing.T) {
	t.Setenv("SET", "x")
	t.Setenv("EMPTY", "")
	for value, want := range map[string]string{
		"${a}-${b}":                        "1-11",
		"${n${a}}":                         "nested",
		"${a}${unbound}${a}":               "1${unbound}${a}",
		"${a}${k}":                         "${a}${k}",
		"${env.SET}${env.EMPTY:-d}":        "xd",
		"${env.EMPTY-d}${env.NOT_SET_-e} ": "e",
	} {
		c := FromMap(map[string]string{"k": value, "a": "1", "b": "${a}${a}", "n1": "nested"})
		c.Variables = ProcessVariables
		if got := NewReader(c).String("k", ""); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	r := NewReader(FromMap(map[string]string{"a": "${b}", "b": "${a}", "big": strings.Repeat("x", 1<<20), "c": "${big}"}))
	r.String("a", "")
	for range MaxExpansionBytes >> 20 {
		r.String("c", "")
	}
	if got := r.Problems().Error(); !strings.Contains(got, "refer to each other") || !strings.Contains(got, "more than 64 MiB") {
		t.Errorf("got %q", got)
	}
}

func TestTypedValues(t *testing.T) {
	getters := map[string]func(*Reader) any{
		"int":      func(r *Reader) any { return r.IntIn("k", 7, 0, 100) },
		"float":    func(r *Reader) any { return r.Float("k", 7) },
		"bool":     func(r *Reader) any { return r.Bool("k", false) },
		"list":     func(r *Reader) any { return r.Strings("k") },
		"enum":     func(r *Reader) any { return r.Enum("k", "pack", "pack", "spread") },
		"interval": func(r *Reader) any { return r.Interval("k", time.Second, time.Millisecond) },
	}
	for _, test := range []struct{ kind, text, want, problem string }{
		{"int", " 010\n", "10", ""},
		{"int", "0x10", "16", ""},
		{"int", "1,000", "7", `error: k: "1,000" is not a whole number`},
		{"int", "-1", "7", "the least is 0"},
		{"int", "99999999999999999999", "7", "the most is 100"},
		{"float", "0.5f", "0.5", ""},
		{"float", "NaN", "7", "not a finite number"},
		{"bool", " TRUE ", "true", ""},
		{"bool", "yes", "false", "warning: k:"},
		{"list", " a,,b\r\n c ,a", "[a b c]", ""},
		{"enum", "Spread", "spread", ""},
		{"enum", "heap", "pack", "not one of pack, spread"},
		{"interval", "1500", "1.5s", ""},
		{"interval", "2M", "2m0s", ""},
		{"interval", "9223372036854775807", "438000h0m0s", ""},
		{"interval", "0", "1s", "must be above zero"},
		{"interval", "5mm", "1s", "not a length of time"},
	} {
		r := NewReader(FromMap(map[string]string{"k": test.text}))
		got, problems := fmt.Sprint(getters[test.kind](r)), r.Problems().Error()
		if got != test.want || !strings.Contains(problems, test.problem) || (problems == "") != (test.problem == "") {
			t.Errorf("%s %q: got %s (%s), want %s (%s)", test.kind, test.text, got, problems, test.want, test.problem)
		}
	}
}

func TestUnreadLeavesOutWhatWasReadOrReferredTo(t *testing.T) {
	c := FromMap(map[string]string{"read": "${used}", "used": "1", "deleted": "1", "left": "1"})
	c.Delete("deleted")
	r := NewReader(c)
	r.Int("read", 0)
	r.Has("left")
	if unread := r.Unread(); len(unread) != 1 || unread[0].Key != "left" {
		t.Errorf("got %v", unread)
	}
}
