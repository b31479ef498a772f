package kerberos

import (
	"strings"
	"testing"
)

const testRules = `
	RULE:[2:$1@$0]([rn]m@EXAMPLE\.COM)s/.*/yarn/
	RULE:[1:$1@$0](.*@CORP\.EXAMPLE)s/@.*///L
	RULE:[2:$1;$2](.*;admin)s/(.*);.*/$1_admin/
	RULE:[1:$1](a\.b\.c)s/\./_/g
	RULE:[1:$1@$0](raw@.*)
	DEFAULT`

func TestLocalNames(t *testing.T) {
	rules, err := ParseRules(testRules)
	if err != nil {
		t.Fatal(err)
	}
	for principal, want := range map[string]string{
		"nm/host@EXAMPLE.COM": "yarn", "anm/host@EXAMPLE.COM": "anm", "nm@EXAMPLE.COM": "nm", "Ann@CORP.EXAMPLE": "ann",
		"bob/admin@OTHER": "bob_admin", "a.b.c@OTHER": "a_b_c", "plain": "plain",
		"ann@OTHER": "", "nm/host@EXAMPLE.COM.EVIL": "", "raw@EXAMPLE.COM": "", "a/b/c@EXAMPLE.COM": "",
	} {
		if got, err := rules.LocalName(principal, "EXAMPLE.COM"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s became %q, with error %v; want %q", principal, got, err, want)
		}
	}
	rules.KeepForeign = true
	if got, _ := rules.LocalName("ann@OTHER", "EXAMPLE.COM"); got != "ann@OTHER" {
		t.Errorf("with the mechanism mit, a foreign principal became %q", got)
	}
}

func TestBadRules(t *testing.T) {
	for text, want := range map[string]string{
		"DEFAULT RULES:[1:$1]": `"RULES:[1:$1]" is not`, "RULE:[1:$2]": "$2 is not from $0 to $1", "RULE:[1:$1]([)": "missing closing ]",
	} {
		if _, err := ParseRules(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", text, err, want)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add(testRules, "nm/host@EXAMPLE.COM")
	f.Fuzz(func(t *testing.T, text, principal string) {
		rules, _ := ParseRules(text)
		if user, _ := rules.LocalName(principal, "EXAMPLE.COM"); strings.ContainsAny(user, "/@") {
			t.Errorf("%q became the user %q", principal, user)
		}
	})
}
