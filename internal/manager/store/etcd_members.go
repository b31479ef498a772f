package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// How long one member has to answer.
const (
	shortPatience = time.Second
	longPatience  = 5 * time.Second
)

// members sends every request to one member of etcd, until that one is silent.
// etcd's own client takes them in turn, so a hung member costs it every third request.
type members struct {
	clients []*clientv3.Client

	mu       sync.Mutex
	current  int
	silences int // since the last prompt answer
	log      *slog.Logger
}

func dialMembers(endpoints []string, tlsConfig *tls.Config) (*members, error) {
	// Without this a request waits for a connection, and its error keeps no cause, such as a refused certificate.
	failFast := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
	}
	reconnect := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: retryPause, Multiplier: 2, MaxDelay: time.Second}, MinConnectTimeout: longPatience}
	m := &members{}
	for _, endpoint := range endpoints {
		client, err := clientv3.New(clientv3.Config{
			Endpoints: []string{endpoint}, TLS: tlsConfig, Logger: zap.NewNop(), MaxUnaryRetries: 1,
			DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: longPatience,
			DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(failFast), grpc.WithConnectParams(reconnect)},
		})
		if err != nil {
			return nil, errors.Join(fmt.Errorf("etcd at %s: %w", endpoint, err), m.close())
		}
		m.clients = append(m.clients, client)
	}
	return m, nil
}

func (m *members) close() error {
	var errs []error
	for _, client := range m.clients {
		errs = append(errs, client.Close())
	}
	return errors.Join(errs...)
}

func (m *members) logTo(log *slog.Logger) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = log
}

// choose returns the member to ask, and how long to wait for it. That doubles with each
// round of silences, so that an etcd that is only slow is not given up.
func (m *members) choose(least time.Duration) (int, time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.clients) == 1 {
		return 0, longPatience
	}
	return m.current, min(least<<min(m.silences/len(m.clients), 3), longPatience)
}

// A request is what to ask of a member.
type request func(context.Context, *clientv3.Client) error

// askOne makes a request once, and waits at least patience for the answer.
func (m *members) askOne(ctx context.Context, patience time.Duration, ask request) error {
	i, patience := m.choose(patience)
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	start := time.Now()
	err := ask(limited, m.clients[i])

	m.mu.Lock()
	defer m.mu.Unlock()
	switch silent := isSilence(err); {
	case silent && i == m.current:
		if m.silences < len(m.clients) && m.log != nil {
			m.log.Warn("a member of etcd does not answer", "member", m.clients[i].Endpoints()[0], "cause", err)
		}
		m.current, m.silences = (i+1)%len(m.clients), m.silences+1
	case err == nil && time.Since(start) < shortPatience:
		m.silences = 0
	case errors.Is(err, rpctypes.ErrNoSpace):
		err = fmt.Errorf("%w; etcd has reached its quota: run etcdctl compact REVISION, etcdctl defrag --cluster and etcdctl alarm disarm, as operations.md shows", err)
	}
	return err
}

// askAny goes round the members with a request that is safe to repeat, until one answers.
func (m *members) askAny(ctx context.Context, patience time.Duration, ask request) (err error) {
	for range m.clients {
		if err = m.askOne(ctx, patience, ask); !isSilence(err) || ctx.Err() != nil {
			break
		}
	}
	return err
}
