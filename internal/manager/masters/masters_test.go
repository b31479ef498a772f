package masters

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/manager/tokens"
	"heddle/internal/resource"
)

var (
	quiet     = slog.New(slog.DiscardHandler)
	app       = yarnid.App{ClusterTime: 1700000000000, Seq: 1}
	hdfsToken = token.Token{Identifier: []byte("id"), Password: []byte("secret"), Kind: "HDFS_DELEGATION_TOKEN"}
)

func submitted(t *testing.T, cancelTokens bool) []byte {
	var credentials token.Credentials
	credentials.Add("hdfs", hdfsToken)
	encoded, err := EncodeContext(&yarnpb.ApplicationSubmissionContextProto{
		AmContainerSpec:          &yarnpb.ContainerLaunchContextProto{Command: []string{"true"}, Tokens: credentials.Marshal()},
		CancelTokensWhenComplete: &cancelTokens,
	})
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// outcomes stands in for the loop.
type outcomes struct {
	launched chan error
	delays   int
}

func (*outcomes) ClusterID() int64 { return app.ClusterTime }
func (o *outcomes) MasterLaunched(_ yarnid.Attempt, err error) error {
	o.launched <- err
	return nil
}
func (o *outcomes) MasterLaunchDelayed(yarnid.Attempt, error) error {
	o.delays++
	return nil
}

// launchOn launches a master on an agent that answers with start.
func launchOn(t *testing.T, retryFor time.Duration, start func(*yarnpb.StartContainerRequestProto) error) (delays int, err error) {
	issuer, err := tokens.Open(t.Context(), tokens.Config{Store: store.NewMemory(), Types: resource.Basic(), Now: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	agent := ipc.NewServer(ipc.ServerConfig{TokenOnly: true, Log: quiet, Tokens: func(id []byte) (ipc.TokenHolder, error) {
		return ipc.TokenHolder{Password: issuer.NodeKeys().Current.Password(id), User: "master"}, nil
	}})
	ipc.Handle(agent, yarnpb.AgentProtocol, "startContainers", func(_ *ipc.Conn, r *yarnpb.StartContainersRequestProto) (*yarnpb.StartContainersResponseProto, error) {
		return nil, start(r.StartContainerRequest[0])
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = agent.Serve(listener) }()
	defer agent.Close()

	m := New(Config{
		Settings: settings.Masters{RetryEvery: time.Millisecond, RetryFor: retryFor}, Tokens: issuer, Log: quiet,
		Login: func(t token.Token) ipc.Login { return ipc.Login{Token: &t} },
	})
	defer m.Close()
	loop := &outcomes{launched: make(chan error)}
	m.Attach(loop)
	m.Launch(manager.Launch{
		Container: manager.Grant{ID: app.Attempt(1).Container(0, 1), User: "alice", Node: listener.Addr().String(), Master: true},
		Context:   submitted(t, true),
	})
	err = <-loop.launched
	return loop.delays, err
}

func TestLaunchWaitsForTheAgentAndAddsTheMastersToken(t *testing.T) {
	requests := make(chan *yarnpb.ContainerLaunchContextProto, 3)
	delays, err := launchOn(t, time.Hour, func(r *yarnpb.StartContainerRequestProto) error {
		if requests <- r.ContainerLaunchContext; len(requests) < 3 {
			return ipc.AgentNotReady.Errorf("starting")
		}
		return nil
	})
	if err != nil || delays != 2 {
		t.Fatalf("launched with %v after %d delays; want 2", err, delays)
	}
	spec := <-requests
	credentials, _ := token.ParseCredentials(spec.Tokens)
	if credentials.Tokens[""].Kind != token.KindMaster || credentials.Tokens["hdfs"].Kind != hdfsToken.Kind {
		t.Errorf("the master's tokens are %v", credentials.Tokens)
	}
	if got := spec.Environment[0].GetValue(); got != "/proxy/"+app.String() {
		t.Errorf("the proxy base is %q", got)
	}
}

func TestLaunchGivesUp(t *testing.T) {
	_, err := launchOn(t, 0, func(*yarnpb.StartContainerRequestProto) error { return ipc.AgentNotReady.Errorf("starting") })
	if err == nil || !strings.Contains(err.Error(), "could not be reached") {
		t.Errorf("with an agent that is never ready: %v", err)
	}
	delays, err := launchOn(t, time.Hour, func(*yarnpb.StartContainerRequestProto) error { return ipc.InvalidToken.Errorf("bad key") })
	if err == nil || delays != 0 {
		t.Errorf("a refusal ended with %v after %d retries; want it at once", err, delays)
	}
}

// nameNode notes the hour of each call, and renews for ten hours.
type nameNode struct {
	mu    sync.Mutex
	start time.Time
	calls []string
}

func (n *nameNode) note(call string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls = append(n.calls, call+" "+time.Since(n.start).String())
}

func (n *nameNode) Renew(context.Context, token.Token) (time.Time, error) {
	n.note("renew")
	return time.Now().Add(10 * time.Hour), nil
}

func (n *nameNode) Cancel(context.Context, token.Token) error {
	n.note("cancel")
	return nil
}

func TestSharedTokenLivesUntilItsLastApplicationEnds(t *testing.T) {
	for cancelTokens, want := range map[bool][]string{
		true:  {"renew 0s", "renew 9h0m0s", "renew 18h0m0s", "cancel 21h0m0s"},
		false: {"renew 0s", "renew 9h0m0s", "renew 18h0m0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			hdfs := &nameNode{start: time.Now()}
			m := New(Config{Settings: settings.Masters{KeepTokens: time.Hour}, Renewers: map[string]Renewer{hdfsToken.Kind: hdfs}, Log: quiet})
			child := yarnid.App{ClusterTime: app.ClusterTime, Seq: 2}
			m.Accepted(app, "alice", submitted(t, true))
			m.Accepted(child, "alice", submitted(t, cancelTokens))
			m.Finished(app)
			time.Sleep(20 * time.Hour) // on the test's own clock
			m.Finished(child)
			time.Sleep(100 * time.Hour)
			m.Close()
			if !slices.Equal(hdfs.calls, want) {
				t.Errorf("got %q; want %q", hdfs.calls, want)
			}
		})
	}
}
