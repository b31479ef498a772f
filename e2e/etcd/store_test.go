//go:build interop

// Package etcd tests the store and the election against a real etcd.
package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"heddle/e2e/harness"
	"heddle/internal/manager/store"
	"heddle/internal/manager/store/storetest"
)

var (
	quiet  = slog.New(slog.DiscardHandler)
	sample = []store.Record{{Kind: "app", Key: "1", Value: []byte("first")}}
)

// longLease never runs out during a test.
const longLease = 10 * time.Minute

func dial(t *testing.T, endpoint string, lease time.Duration) *store.Etcd {
	t.Helper()
	e, err := store.DialEtcd(store.EtcdConfig{Endpoints: []string{endpoint}, Prefix: "/" + t.Name(), Lease: lease})
	must(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func lead(t *testing.T, e *store.Etcd, id string) store.Term {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	term, err := e.Campaign(ctx, store.Member{ID: id}, quiet)
	must(t, err)
	return term
}

func raw(t *testing.T, endpoint string) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEtcd(t *testing.T) {
	endpoint, etcd := harness.New(t).Etcd()

	// With so long a lease, each reopening also shows that the lead is handed over at once.
	t.Run("keeps the contract", func(t *testing.T) {
		e := dial(t, endpoint, longLease)
		storetest.Run(t, func() store.Store { return lead(t, e, "rm1") })
	})

	t.Run("fences a leader that has not noticed its fall", func(t *testing.T) {
		e := dial(t, endpoint, longLease)
		old := lead(t, e, "rm1")
		must(t, old.Commit(t.Context(), sample))
		_, err := raw(t, endpoint).Delete(t.Context(), "/"+t.Name()+"/leader")
		must(t, err)
		next := lead(t, e, "rm2")
		if err := old.Commit(t.Context(), []store.Write{{Kind: "app", Key: "1"}}); !errors.Is(err, store.ErrDeposed) || old.Held() {
			t.Errorf("the old leader's write ended with %v, and Held is %v", err, old.Held())
		}
		storetest.Holds(t, next, sample)
		if leader, _, err := e.Leader(t.Context()); leader.ID != "rm2" {
			t.Errorf("the leader is %q, %v", leader.ID, err)
		}
	})

	t.Run("a commit cut off midway is whole or absent", func(t *testing.T) {
		e, watcher := dial(t, endpoint, longLease), raw(t, endpoint)
		var large []store.Record
		for i := range 5000 {
			large = append(large, store.Record{Kind: "app", Key: fmt.Sprintf("%04d", i), Value: []byte("v")})
		}
		old := lead(t, e, "rm1")
		applying := watcher.Watch(t.Context(), "/"+t.Name()+"/records/", clientv3.WithPrefix(), clientv3.WithRev(1))
		committed := make(chan error)
		go func() { committed <- old.Commit(t.Context(), large) }()
		<-applying
		must(t, old.Close())
		must(t, <-committed)

		next := lead(t, e, "rm2")
		storetest.Holds(t, next, large)
		must(t, next.Commit(t.Context(), []store.Write{{Kind: "app", Key: "4999"}}))
		storetest.Holds(t, next, large[:4999])
	})

	t.Run("refuses a newer format", func(t *testing.T) {
		_, err := raw(t, endpoint).Put(t.Context(), "/"+t.Name()+"/format", "99")
		must(t, err)
		_, err = dial(t, endpoint, longLease).Campaign(t.Context(), store.Member{ID: "rm1"}, quiet)
		if err == nil || !strings.Contains(err.Error(), "format 99, from a newer heddle") {
			t.Errorf("campaigning ended with %v", err)
		}
	})

	t.Run("a term ends by itself when etcd is silent", func(t *testing.T) {
		term := lead(t, dial(t, endpoint, 2*time.Second), "rm1")
		etcd.Signal(syscall.SIGSTOP)
		defer etcd.Signal(syscall.SIGCONT)
		<-term.Done()
		if err := term.Commit(t.Context(), sample); !errors.Is(err, store.ErrDeposed) {
			t.Errorf("a write ended with %v", err)
		}
	})
}

func TestFullEtcdRefusesWritesButKeepsTheLeader(t *testing.T) {
	endpoint, _ := harness.New(t).Etcd("--quota-backend-bytes", "1000000")
	term := lead(t, dial(t, endpoint, longLease), "rm1")
	var stored []store.Record
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		record := store.Record{Kind: "app", Key: fmt.Sprintf("%04d", i), Value: []byte(strings.Repeat(rand.Text(), 4000))}
		if err = term.Commit(t.Context(), []store.Write{record}); err == nil {
			stored = append(stored, record)
		}
	}
	if err == nil || !strings.Contains(err.Error(), "database space exceeded") || !term.Held() {
		t.Fatalf("filling etcd ended with %v, and Held is %v", err, term.Held())
	}
	storetest.Holds(t, term, stored)
}
