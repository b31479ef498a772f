package store

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// shakyEtcd is empty, and fails its first reads.
type shakyEtcd struct {
	clientv3.KV
	failures []error
}

func (e *shakyEtcd) Get(context.Context, string, ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if len(e.failures) == 0 {
		return &clientv3.GetResponse{Header: new(etcdserverpb.ResponseHeader)}, nil
	}
	err := e.failures[0]
	e.failures = e.failures[1:]
	return nil, err
}

func TestANewLeaderWaitsOutASilentEtcd(t *testing.T) {
	for name, c := range map[string]struct {
		failures []error
		want     error
	}{
		"an election in etcd": {[]error{context.DeadlineExceeded, rpctypes.ErrLeaderChanged}, nil},
		"a long outage":       {slices.Repeat([]error{rpctypes.ErrNoLeader}, 1000), ErrDeposed},
		"a refusal":           {[]error{rpctypes.ErrPermissionDenied}, rpctypes.ErrPermissionDenied},
	} {
		synctest.Test(t, func(t *testing.T) {
			term := &etcdTerm{etcd: &Etcd{members: &members{clients: []*clientv3.Client{{KV: &shakyEtcd{failures: c.failures}}}}}, ctx: t.Context()}
			term.extend(time.Now(), 10)
			if _, err := term.Load(t.Context()); !errors.Is(err, c.want) {
				t.Errorf("%s gave %v; want %v", name, err, c.want)
			}
		})
	}
}

// slowEtcd is empty, and takes its time over each read.
type slowEtcd struct {
	clientv3.KV
	delay time.Duration
}

func (e slowEtcd) Get(ctx context.Context, _ string, _ ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	pause(ctx, e.delay)
	return &clientv3.GetResponse{Header: new(etcdserverpb.ResponseHeader)}, ctx.Err()
}

func TestAHungMemberCostsOneSecondAndASlowEtcdIsWaitedFor(t *testing.T) {
	const slow = 1500 * time.Millisecond
	for name, c := range map[string]struct {
		delays []time.Duration
		want   time.Duration // for ten reads
	}{
		"one is hung":  {[]time.Duration{time.Hour, 0, 0}, time.Second},
		"all are slow": {[]time.Duration{slow, slow, slow}, 3*time.Second + retryPause + 10*slow},
	} {
		synctest.Test(t, func(t *testing.T) {
			term := &etcdTerm{etcd: &Etcd{members: &members{}}, ctx: t.Context()}
			for _, delay := range c.delays {
				term.etcd.members.clients = append(term.etcd.members.clients, &clientv3.Client{KV: slowEtcd{delay: delay}})
			}
			start := time.Now()
			term.extend(start, 60)
			for range 10 {
				if _, err := term.Load(t.Context()); err != nil {
					t.Fatal(name, err)
				}
			}
			if took := time.Since(start); took != c.want {
				t.Errorf("%s: took %s, want %s", name, took, c.want)
			}
		})
	}
}
