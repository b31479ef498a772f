package masters

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/settings"
)

const silentKind = "SILENT"

// silentServer never answers.
type silentServer struct{ Renewer }

func (silentServer) Renew(ctx context.Context, _ token.Token) (time.Time, error) {
	<-ctx.Done()
	return time.Time{}, ctx.Err()
}

// withCopies returns a submission with n tokens like t, which differ in their passwords.
func withCopies(t token.Token, n int, owner string) ([]byte, error) {
	var credentials token.Credentials
	for i := range n {
		t.Password = []byte(owner + strconv.Itoa(i))
		credentials.Add(strconv.Itoa(i), t)
	}
	return EncodeContext(&yarnpb.ApplicationSubmissionContextProto{
		AmContainerSpec: &yarnpb.ContainerLaunchContextProto{Tokens: credentials.Marshal()},
	})
}

func appNumber(seq int32) yarnid.App { return yarnid.App{ClusterTime: app.ClusterTime, Seq: seq} }

// withRenewers runs a test on its own clock, and checks the calls that HDFS got.
func withRenewers(t *testing.T, want []string, test func(*testing.T, *Masters)) {
	synctest.Test(t, func(t *testing.T) {
		hdfs := &nameNode{start: time.Now()}
		m := New(Config{
			Settings: settings.Masters{KeepTokens: time.Hour}, Log: quiet,
			Renewers: map[string]Renewer{hdfsToken.Kind: hdfs, silentKind: silentServer{}},
		})
		test(t, m)
		synctest.Wait()
		m.Close()
		if !slices.Equal(hdfs.calls, want) {
			t.Errorf("got %q; want %q", hdfs.calls, want)
		}
	})
}

func acceptCopies(t *testing.T, m *Masters, id yarnid.App, user string, like token.Token, n int) {
	encoded, err := withCopies(like, n, user)
	if err != nil {
		t.Fatal(err)
	}
	m.Accepted(id, user, encoded)
	synctest.Wait()
}

func TestOneUsersSilentServerHoldsUpNoOtherRenewal(t *testing.T) {
	withRenewers(t, []string{"renew 0s"}, func(t *testing.T, m *Masters) {
		acceptCopies(t, m, appNumber(2), "bob", token.Token{Kind: silentKind}, maxTokens)
		m.Accepted(app, "alice", submitted(t, true))
	})
}

func TestASilentServerHoldsUpNoLaunch(t *testing.T) {
	withRenewers(t, nil, func(t *testing.T, m *Masters) {
		for i := range int32(maxCalls) {
			acceptCopies(t, m, appNumber(i), strconv.Itoa(int(i)), token.Token{Kind: silentKind}, 2)
		}
		if len(m.renewing) != maxCalls || len(m.launching) > 0 {
			t.Errorf("renewals hold %d of their own slots, and %d of the launches'", len(m.renewing), len(m.launching))
		}
	})
}

func TestACopyWithAnotherPasswordIsAnotherToken(t *testing.T) {
	withRenewers(t, []string{"renew 0s", "renew 0s"}, func(t *testing.T, m *Masters) {
		acceptCopies(t, m, appNumber(2), "bob", hdfsToken, 1)
		m.Accepted(app, "alice", submitted(t, true))
	})
}

func TestTheLastApplicationHasItsFullTimeToUploadLogs(t *testing.T) {
	withRenewers(t, []string{"renew 0s", "cancel 1h59m0s"}, func(t *testing.T, m *Masters) {
		for seq := range int32(2) {
			m.Accepted(appNumber(seq), "alice", submitted(t, true))
			m.Finished(appNumber(seq))
			time.Sleep(59 * time.Minute)
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if len(m.renewals.byToken)+len(m.renewals.owners) > 0 {
			t.Errorf("%+v is left over", m.renewals)
		}
	})
}

func TestTooManyTokensAreRefused(t *testing.T) {
	if _, err := withCopies(hdfsToken, maxTokens+1, "bob"); err == nil || !strings.Contains(err.Error(), "the limit is 1000") {
		t.Errorf("got %v", err)
	}
}
