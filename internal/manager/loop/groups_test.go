package loop

import (
	"context"
	"errors"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

func TestGroupLimitsHoldAcrossRestartsAndFollowMembership(t *testing.T) {
	config := configOf(store.NewMemory(), "root.group-maximum.interns=[memory=512]")
	var app yarnid.App
	term := func(groups []string, lookupErr error) *Loop {
		config.Groups = func(context.Context, string) ([]string, error) { return groups, lookupErr }
		l := start(t, config)
		addNode(t, l, "n1", resource.Of(8192, 8))
		l.reviewGroups(t.Context())
		return l
	}
	stopped := func(l *Loop) bool {
		x, err := l.Explain(app)
		must(t, err)
		return len(x.Waits) == 1 && x.Waits[0].Reason == "group-maximum"
	}

	l := term([]string{"interns"}, nil)
	app, err := submit(l, alice, "", nil)
	must(t, err)
	if !stopped(l) {
		t.Error("the limit does not hold")
	}
	l.Close()

	l = term(nil, errors.New("LDAP is down"))
	if !stopped(l) {
		t.Error("the limit lapsed in a restart without a directory")
	}
	if _, err := submit(l, alice, "", nil); !errors.Is(err, manager.ErrBusy) {
		t.Errorf("with unknown groups, Submit = %v", err)
	}
	l.Close()

	l = term(nil, nil)
	if !stopped(l) {
		t.Error("the limit lapsed when the machine knew no such user")
	}
	_, err = submit(l, alice, "", nil)
	if must(t, err); !stopped(l) {
		t.Error("the limit lapsed when that user submitted again")
	}
	l.Close()

	if stopped(term([]string{"staff"}, nil)) {
		t.Error("the limit still holds somebody who has left the group")
	}
}
