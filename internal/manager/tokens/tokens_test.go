package tokens

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

const (
	day    = 24 * time.Hour
	notice = 15 * time.Minute
)

var attempt = yarnid.App{ClusterTime: 1700000000000, Seq: 1}.Attempt(1)

type cluster struct {
	*testing.T
	*Issuer
	store *store.Memory
	now   time.Time
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, store: store.NewMemory(), now: time.UnixMilli(1700000000000)}
	c.restart()
	return c
}

func (c *cluster) restart() {
	rotation := settings.Rotation{Every: day, Notice: notice}
	var err error
	c.Issuer, err = Open(c.Context(), Config{
		Tokens: settings.Tokens{MasterKeys: rotation, NodeKeys: rotation, ContainerKeys: rotation, RenewWithin: day, Lifetime: 2 * day},
		Store:  c.store, Types: resource.Basic(), Now: func() time.Time { return c.now }, Log: slog.New(slog.DiscardHandler),
		Service: func(_ context.Context, address string) (string, error) {
			return strings.Replace(address, "node1", "127.0.0.1", 1), nil
		},
	})
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) pass(d time.Duration) {
	c.now = c.now.Add(d)
	if err := c.Advance(c.Context()); err != nil {
		c.Fatal(err)
	}
}

// standing says how the manager takes a master's token.
func (c *cluster) standing(t token.Token) string {
	master, password, err := c.IdentifyMaster(t.Identifier)
	switch {
	case err != nil || !bytes.Equal(password, t.Password) || master.Attempt != attempt:
		return "refused"
	case c.Outdated(master):
		return "outdated"
	}
	return "current"
}

func (c *cluster) expect(when string, t token.Token, want string) {
	c.Helper()
	if got := c.standing(t); got != want {
		c.Errorf("%s, the token is %s; want %s", when, got, want)
	}
}

func TestMasterKeyRollsAndSurvivesRestarts(t *testing.T) {
	c := newCluster(t)
	old := c.MasterToken(attempt)
	c.restart()
	c.expect("after a restart", old, "current")

	c.pass(day)
	fresh := c.MasterToken(attempt)
	c.expect("after the roll", old, "outdated")

	c.now = c.now.Add(time.Hour)
	c.restart()
	c.pass(notice - time.Second)
	c.expect("after an outage longer than the notice", old, "outdated")

	c.pass(time.Second)
	c.expect("after the notice", old, "refused")
	c.expect("after the notice", fresh, "current")
}

func TestMasterKeyIsNotUsedUntilStored(t *testing.T) {
	c := newCluster(t)
	c.store.Fail(errors.New("disk full"))
	c.now = c.now.Add(day)
	if err := c.Advance(t.Context()); err == nil {
		t.Error("the failed write was not reported")
	}
	issued := c.MasterToken(attempt)
	c.restart()
	c.expect("after a restart", issued, "current")
}

func TestAgentsHearOfAKeyBeforeItSigns(t *testing.T) {
	c := newCluster(t)
	sign := func() token.Token {
		return token.FromProto(c.Container(&manager.Grant{ID: attempt.Container(0, 2), Node: "node1:8041"}, 1).ContainerToken)
	}
	c.pass(day)
	keys := c.ContainerKeys()
	if keys.Next == nil || !keys.Current.Signed(sign()) {
		t.Fatal("during the notice, the old key must sign and the next be announced")
	}
	c.pass(notice)
	if !keys.Next.Signed(sign()) {
		t.Error("after the notice, the announced key must sign")
	}
}

func TestNodeTokenNamesTheResolvedAddress(t *testing.T) {
	c := newCluster(t)
	c.Resolve(t.Context(), "node1:8041")
	if got := c.NodeToken(attempt, "alice", "node1:9000").Token.GetService(); got != "127.0.0.1:9000" {
		t.Errorf("the service is %q", got)
	}
}

func TestDelegationLifetime(t *testing.T) {
	c, ctx := newCluster(t), t.Context()
	issued, err := c.Delegations.Issue(ctx, manager.Caller{User: "alice"}, "oozie")
	if err != nil {
		t.Fatal(err)
	}
	good, forged := issued.Token(), issued.Token()
	forged.Password = []byte("guess")
	for name, try := range map[string]func() error{
		"renewal by the owner": func() error { _, err := c.Delegations.Renew(ctx, "alice", good); return err },
		"renewal of a forgery": func() error { _, err := c.Delegations.Renew(ctx, "oozie", forged); return err },
		"a stranger's cancel":  func() error { return c.Delegations.Cancel(ctx, "bob", good) },
	} {
		if err := try(); !errors.Is(err, manager.ErrDenied) {
			t.Errorf("%s ended with %v", name, err)
		}
	}
	for range 2 {
		c.pass(20 * time.Hour)
		c.restart()
		if _, err := c.Delegations.Renew(ctx, "oozie", good); err != nil {
			t.Fatal(err)
		}
	}
	if d, err := c.Delegations.Verify(good); err != nil || !d.Expires.Equal(issued.Ends) {
		t.Errorf("renewed until %v (%v); want the end of its lifetime, %v", d.Expires, err, issued.Ends)
	}
	c.pass(8 * time.Hour)
	if _, err := c.Delegations.Verify(good); err == nil {
		t.Error("an expired token was accepted")
	}
	if records, _ := c.store.Load(ctx); len(records) != 3 {
		t.Errorf("the store holds %d records; want only the two kinds of key, and the sequence number", len(records))
	}
}

func TestCancelledDelegationStaysCancelled(t *testing.T) {
	c := newCluster(t)
	issued, _ := c.Delegations.Issue(t.Context(), manager.Caller{User: "alice"}, "")
	if err := c.Delegations.Cancel(t.Context(), "alice", issued.Token()); err != nil {
		t.Fatal(err)
	}
	c.restart()
	if _, err := c.Delegations.Verify(issued.Token()); err == nil {
		t.Error("a cancelled token was accepted")
	}
}
