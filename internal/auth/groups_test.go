package auth

import (
	"context"
	"errors"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/conf"
)

func TestACL(t *testing.T) {
	for text, want := range map[string]string{
		"*": "alice bob carol", " *": "alice bob carol", "": "", " ": "", "alice,bob": "alice bob",
		" ops": "bob", "alice, bob": "alice", "carol eng, ops": "alice bob carol",
	} {
		var admitted []string
		for _, u := range [][]string{{"alice", "eng"}, {"bob", "ops"}, {"carol"}} {
			if ParseACL(ParseACL(text).String()).Allows(u[0], u[1:]) {
				admitted = append(admitted, u[0])
			}
		}
		if got := strings.Join(admitted, " "); got != want {
			t.Errorf("%q admits %q; want %q", text, got, want)
		}
	}
}

func TestGroupsAreCachedForTheirTime(t *testing.T) {
	options := ReadGroupOptions(conf.NewReader(conf.FromMap(map[string]string{"hadoop.user.group.static.mapping.overrides": "fixed=a, b;none=;"})))
	g, now := NewGroups(options), time.Unix(0, 0)
	var asked []string
	g.now = func() time.Time { return now }
	g.lookup = func(_ context.Context, user string) ([]string, error) {
		if asked = append(asked, user); user == "broken" {
			return nil, errors.New("the directory is down")
		}
		return map[string][]string{"alice": {"eng"}}[user], nil
	}
	expect := func(lookups string) {
		t.Helper()
		asked = nil
		for _, c := range [][2]string{{"fixed", "a b"}, {"none", ""}, {"alice", "eng"}, {"stranger", ""}, {"broken", ""}} {
			if groups, err := g.Of(t.Context(), c[0]); strings.Join(groups, " ") != c[1] || (err != nil) != (c[0] == "broken") {
				t.Errorf("%s is in %v, %v; want %q", c[0], groups, err, c[1])
			}
		}
		if got := strings.Join(asked, " "); got != lookups {
			t.Errorf("at %v, looked up %q; want %q", now.Unix(), got, lookups)
		}
	}
	expect("alice stranger broken")
	expect("broken")
	now = now.Add(time.Minute)
	expect("stranger broken")
	now = now.Add(5 * time.Minute)
	expect("alice stranger broken")
	g.Reset(options)
	expect("alice stranger broken")
}

func TestAHangingGroupLookupFails(t *testing.T) {
	g := NewGroups(GroupOptions{Timeout: time.Millisecond})
	g.lookup = func(ctx context.Context, _ string) ([]string, error) {
		<-ctx.Done()
		return nil, nil
	}
	if _, err := g.Of(t.Context(), "alice"); err == nil {
		t.Error("a lookup that timed out passed for a user with no groups")
	}
}

func TestSystemGroups(t *testing.T) {
	primary, err := user.LookupGroupId("0")
	if err != nil {
		t.Fatal(err)
	}
	if groups, err := systemGroups(t.Context(), "root"); slices.Index(groups, primary.Name) != 0 {
		t.Errorf("root is in %v, %v; want %s first", groups, err, primary.Name)
	}
	for _, name := range []string{"no-such-user", "0", "+0", "--help", ""} {
		if groups, err := systemGroups(t.Context(), name); len(groups) > 0 || err != nil {
			t.Errorf("%q is in %v, %v; want no groups", name, groups, err)
		}
	}
}
